"""Buffers swap as items of a list, or alternate as rows of one array."""

import numpy as np


def main(x: f64[n], steps: int):
    buf = [x.copy(), np.zeros(n)]
    for t in range(steps):
        buf[1][1:] = buf[0][:-1] * 2
        buf[0], buf[1] = buf[1], buf[0]
    g = np.zeros((2, n))
    g[0] = x
    for t in range(steps):
        src, dst = g[t % 2], g[(t + 1) % 2]
        dst[1:] = src[:-1] + 1
    return buf, g


# call: [1,9,3] 3
# want: [0.0,2.0,0.0]
# want: [1.0,0.0,4.0]
# want: [[1.0,1.0,3.0],[0.0,2.0,2.0]]
