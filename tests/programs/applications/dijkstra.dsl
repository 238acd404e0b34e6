"""Dijkstra's algorithm on a dense matrix, and the path read back through a list."""
import numpy as np

def main(weights: f64[n, n], source: int, target: int):
    distance = np.full(n, np.inf)
    previous = -np.ones(n, dtype=np.int64)
    done = np.zeros(n, dtype=bool)
    distance[source] = 0
    while not done.all():
        u = np.argmin(np.where(done, np.inf, distance))
        if done[u] or np.isinf(distance[u]):
            break
        done[u] = True
        better = (weights[u] > 0) & ~done & (distance[u] + weights[u] < distance)
        distance[better] = distance[u] + weights[u][better]
        previous[better] = u
    path = []
    node = target
    while node != -1:
        path.append(node)
        node = previous[node]
    return distance, np.array(path[::-1])

# call: [[0,7,9,0,14],[7,0,10,15,0],[9,10,0,11,2],[0,15,11,0,0],[14,0,2,0,0]] 0 4
# want: [0.0,7.0,9.0,20.0,11.0]
# want: [0,2,4]
