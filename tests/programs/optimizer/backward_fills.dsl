# call: [[1,2,3],[4,5,6]]
# want: [[7.0,6.0,4.0],[16.0,12.0,7.0]]
# want: [4.0,1.0]
# want: [1.0,4.0]
# call: [[7]]
# want: [[8.0]]
# want: [7.0]
# want: [7.0]
import numpy as np


def main(x: f64[n, m]):
    tails = np.ones((n, m))
    forward = np.zeros(n)
    backward = np.zeros(n)
    for i in range(n - 1, -1, -1):
        backward[i] = x[i, 0]
        forward[n - 1 - i] = x[i, 0]
        tail = 0.0
        for j in range(m - 1, -1, -1):
            tail += x[i, j]
            tails[i, j] += tail
    return tails, forward, backward
