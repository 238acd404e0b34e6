"""Index arithmetic does not overflow 32 bits."""

import numpy as np

def main(rows: int, columns: int):
    a = np.ones(rows, dtype=np.int8)
    b = np.ones(columns, dtype=np.int8)
    return np.sum(a[:, None] * b[None, :])

# differs: too large for the reference; the sum is rows * columns
# optimised-only: the product would take 2 GB if it were stored
# call: 3 5
# want: 15
# call: 65536 32769
# want: 2147549184
