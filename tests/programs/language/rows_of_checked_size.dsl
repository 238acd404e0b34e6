"""Appended arrays may have a size that is equal on every trip without being provably so."""

import numpy as np


def main(x: f64[n], w: int):
    return np.array([x[i : i + w] for i in range(n - w + 1)]), np.stack(
        [x[i : n - w + 1 + i] for i in range(w)]
    )


# call: [1,2,3,4,5] 2
# want: [[1.0,2.0],[2.0,3.0],[3.0,4.0],[4.0,5.0]]
# want: [[1.0,2.0,3.0,4.0],[2.0,3.0,4.0,5.0]]
