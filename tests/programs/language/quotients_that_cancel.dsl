"""A common factor does not cancel where it is zero, or where the product wraps."""

import numpy as np


def main(k: i64, x: f64[n]):
    return (4 * k) // k > 1, k // k > 0, (4 * k) // 4 == k, np.int64(n) // n + 1 > 1


# call: 3 [1]
# want: true
# want: true
# want: true
# want: true
# call: 0 []
# want: false
# want: false
# want: true
# want: false
# call: 4611686018427387904 [1]
# want: false
# want: true
# want: false
# want: true
