"""An array changes size from trip to trip and across a branch."""

import numpy as np


def main(x: f64[n]):
    out = np.zeros(0)
    rest = x
    while len(rest) > 1:
        out = np.append(out, rest[0] + rest[1])
        rest = rest[2:]
    if n > 3:
        y = x[:2]
    else:
        y = x
    return out, rest, y * 2


# call: [1,2,3,4,5]
# want: [3.0,7.0]
# want: [5.0]
# want: [2.0,4.0]
# call: [1]
# want: []
# want: [1.0]
# want: [2.0]
