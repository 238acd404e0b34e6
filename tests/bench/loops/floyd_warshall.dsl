"""Shortest paths between all pairs of nodes."""


def main(lengths: f32[n, n]):
    distance = lengths.copy()
    for k in range(n):
        for i in range(n):
            via = distance[i, k]
            for j in range(n):
                distance[i, j] = min(distance[i, j], via + distance[k, j])
    return distance
