"""A run-time index into a short list gives the array itself, and `is` tells which it is."""

import numpy as np


def main(x: f64[n], steps: int):
    buffers = [x.copy(), np.zeros(n)]
    for t in range(steps):
        old, new = buffers[t % 2], buffers[(t + 1) % 2]
        new[1:] = old[:-1]
    sums = (np.zeros(2), np.zeros(2), np.zeros(2))
    for t in range(steps):
        sums[t % 3][:] += t + 1
    u, v = x, np.empty(n)
    for _ in range(steps):
        v[:] = 2 * u
        u, v = v, u
    if u is not x:
        x[:] = u
    return buffers[steps % 2], np.array(sums), u is x


# call: [1,2,3] 1
# want: [0.0,1.0,2.0]
# want: [[1.0,1.0],[0.0,0.0],[0.0,0.0]]
# want: false
# want: [2.0,4.0,6.0]
# call: [1,2,3] 4
# want: [1.0,0.0,1.0]
# want: [[5.0,5.0],[2.0,2.0],[3.0,3.0]]
# want: true
# want: [16.0,32.0,48.0]
