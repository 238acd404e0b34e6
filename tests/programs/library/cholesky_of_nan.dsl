"""A NaN spreads through a Cholesky factor, where a negative pivot is an error."""

import numpy as np


def main(a: f64[n, n]):
    return np.linalg.cholesky(a)[:, -1]


# call: [[4,0],[2,NaN]]
# want: [0.0,NaN]
# call: [[4,NaN],[2,-1]]
# fails: 7
