"""sorted, map and filter work on run-time values; sorting in reverse is stable."""

import numpy as np


def main(x: f64[n], a: f64, b: f64):
    lo, hi = sorted((a, b))
    return (
        lo,
        hi,
        np.array(sorted(x)),
        np.array(sorted(range(n), key=lambda i: x[i], reverse=True)),
        sorted([3, 1, 2]),
        sorted(["b", "a"])[0] == "a",
        np.array(list(map(abs, x))),
        np.array(list(filter(lambda v: v > 0, x))),
    )


# call: [3,-1,3,2] 5 4
# want: 4.0
# want: 5.0
# want: [-1.0,2.0,3.0,3.0]
# want: [0,2,3,1]
# want: 1
# want: 2
# want: 3
# want: true
# want: [3.0,1.0,3.0,2.0]
# want: [3.0,3.0,2.0]
