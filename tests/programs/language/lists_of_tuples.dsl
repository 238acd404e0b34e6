"""A list that grows at run time may hold tuples."""

import numpy as np


def main(x: f64[n]):
    pairs = []
    for i in range(n):
        if x[i] > 0:
            pairs.append((i, x[i]))
    total = 0
    for i, v in pairs:
        total += i * v
    return total, len(pairs), np.array([v for _, v in reversed(pairs)])


# call: [3,-1,2]
# want: 4.0
# want: 2
# want: [2.0,3.0]
# call: []
# want: 0
# want: 0
# want: []
