"""Constant loops keep the arrays of a list or dict apart, and update them in place."""

import numpy as np


def main(x: f64[d]):
    sizes = [d, 4, 3, 1]
    ws = []
    for i in range(len(sizes) - 1):
        ws.append(np.ones((sizes[i], sizes[i + 1])) * i)
    bs = [np.zeros(2) for _ in range(3)]
    for t in range(5):
        for w in ws:
            w += 0.1
        for i in range(3):
            bs[i] += t
    h = x
    for i in range(3):
        h = np.tanh(h @ ws[i])
    p = {}
    for i in range(2):
        p[f"w{i}"] = ws[i] * 2
    return h, bs, p


# call: [1,2]
# want: [0.9999993878434675]
# want: [10.0,10.0]
# want: [10.0,10.0]
# want: [10.0,10.0]
# want: [[1.0,1.0,1.0,1.0],[1.0,1.0,1.0,1.0]]
# want: [[3.000000000000001,3.000000000000001,3.000000000000001],[3.000000000000001,3.000000000000001,3.000000000000001],[3.000000000000001,3.000000000000001,3.000000000000001],[3.000000000000001,3.000000000000001,3.000000000000001]]
