"""A long f32 sum along a contiguous axis does not stall at 2**24."""

import numpy as np

def main(k: int):
    x = np.ones(k, dtype=np.float32)
    return np.sum(x), np.sum(np.ones((2, k), dtype=np.float32), axis=1)

# tolerance: 1e-6
# optimised-only: sixty million terms
# call: 20000000
# want: 20000000.0
# want: [20000000.0,20000000.0]
# call: 0
# want: 0.0
# want: [0.0,0.0]
# call: 1025
# want: 1025.0
# want: [1025.0,1025.0]
