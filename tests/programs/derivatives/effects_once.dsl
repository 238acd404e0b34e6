"""Reverse mode runs code again, but its checks stay in the first run, whose values may be unused."""

import numpy as np

def f(x, k):
    total = 0.0
    for i in range(len(x)):
        total = checkpoint(lambda a: a * x[i] + 1)(total)
        unused = x[i + k]
    print("total", total)
    return total

def main(x: f64[n], k: int):
    return grad(f)(x, k)

# differs: the reference does not check indexes
# call: [2,3,4] 0
# want: [0.0,4.0,4.0]
# prints: total 17.0
# call: [2,3,4] 1
# fails: 9
