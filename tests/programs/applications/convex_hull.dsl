"""Gift wrapping, the shoelace area and a test for points inside."""
import numpy as np

def turn(o, a, b):
    return (a[0] - o[0]) * (b[1] - o[1]) - (a[1] - o[1]) * (b[0] - o[0])

def main(points: f64[n, 2], probe: f64[2]):
    first = current = int(points[:, 0].argmin())
    hull = []
    while True:
        hull.append(points[current])
        candidate = (current + 1) % n
        for i, p in enumerate(points):
            if turn(points[current], points[candidate], p) < 0:
                candidate = i
        current = candidate
        if current == first:
            break
    corners = np.array(hull)
    x, y = corners.T
    area = 0.5 * abs(np.dot(x, np.roll(y, -1)) - np.dot(y, np.roll(x, -1)))
    inside = all(turn(corners[i - 1], corners[i], probe) >= 0 for i in range(len(corners)))
    return corners, area, inside

# call: [[1,1],[0,0],[4,0.5],[2,1.5],[3,3],[0.5,2.5]] [2,2]
# want: [[0.0,0.0],[4.0,0.5],[3.0,3.0],[0.5,2.5]]
# want: 8.25
# want: true
