"""A loop carries the entries of a dict that a callee changes, and promotes them."""

import numpy as np


def step(s, v):
    s["n"] += 1
    d = v - s["mean"]
    s["mean"] += d / s["n"]
    s["m2"] += d * (v - s["mean"])
    if v > s["hi"][0]:
        s["hi"] = (v, s["n"])


def main(x: f32[n]):
    s = {"n": 0, "mean": 0.0, "m2": 0, "hi": (-np.inf, 0)}
    for v in x:
        step(s, v)
    return s


# tolerance: 1e-6
# call: [1,5,2]
# want: 3
# want: 2.6666667461395264
# want: 8.666666984558105
# want: 5.0
# want: 2
