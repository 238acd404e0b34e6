"""Connected components by union-find, with helpers that update the caller's arrays."""
import numpy as np

def main(edges: i64[e, 2], count: int):
    parent = np.arange(count)
    size = np.ones(count, dtype=np.int64)

    def root(i):
        while parent[i] != i:
            parent[i] = parent[parent[i]]
            i = parent[i]
        return i

    for a, b in edges:
        ra, rb = root(a), root(b)
        if ra == rb:
            continue
        if size[ra] < size[rb]:
            ra, rb = rb, ra
        parent[rb] = ra
        size[ra] += size[rb]
    labels = np.array([root(i) for i in range(count)])
    return labels, len(np.unique(labels))

# call: [[0,1],[2,3],[1,3],[5,6]] 8
# want: [0,0,0,0,4,5,5,7]
# want: 4
