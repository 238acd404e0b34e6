"""Builtins consume generators over run-time ranges, of numbers or of arrays."""

import numpy as np


def main(a: f64[n, d], w: f64[n]):
    return (
        sum(w[i] * a[i] for i in range(n)),
        sum(a),
        sum(r for r in a if r[0] > 1),
        max(np.sum(r) for r in a),
        min(range(n), key=lambda i: w[i]),
        any(r[0] > 2 for r in a),
        all(v > 0 for v in w),
    )


# call: [[1,2],[3,4],[5,6]] [3,1,2]
# want: [16.0,22.0]
# want: [9.0,12.0]
# want: [8.0,10.0]
# want: 11.0
# want: 1
# want: true
# want: true
