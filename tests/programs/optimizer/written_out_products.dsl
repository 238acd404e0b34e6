# call: [[1,2,3],[4,5,6]] [[1,0],[2,1],[0,-3]] [[10,20],[30,40]]
# want: [[6.5,20.5],[22.0,43.5]]
# want: [[15.0,33.0],[33.0,78.0]]
# want: [-1.0,0.25]
# want: [[5.0,-7.0],[14.0,-13.0]]
# want: [[130.0,180.0],[170.0,240.0],[210.0,300.0]]
# call: [[2]] [[3]] [[1]]
# want: [[-2.0]]
# want: [[5.0]]
# want: [0.5]
# want: [[6.0]]
# want: [[2.0]]
import numpy as np


def main(a: f64[n, p], b: f64[p, m], start: f64[n, m]):
    scaled = start.copy()
    gram = np.empty((n, n))
    signs = np.empty(n)
    for i in range(n):
        for j in range(m):
            for k in range(p):
                scaled[i, j] -= 0.5 * a[i, k] * b[p - 1 - k, j]
    for i in range(n):
        row = a[i]
        for j in range(n):
            total = 1.0
            for k in range(p):
                total += row[k] * a[j, k]
            gram[i, j] = total
    for i in range(n):
        if a[i, 0] > 1:
            signs[i] = 1 / a[i, 0]
        else:
            signs[i] = -1
    return scaled, gram, signs, np.sum(a[:, :, None] * b, axis=1), np.sum(a.T[:, :, None] * start, axis=1)
