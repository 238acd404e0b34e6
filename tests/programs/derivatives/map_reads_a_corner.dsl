# call: [[1,2,3],[4,5,6]] [2,-1] 2 1
# want: [[1.0,2.0,0.0],[0.0,0.0,0.0]]
# want: [[0.0,0.0,0.0],[0.0,0.0,2.0]]
# want: [[0.0,0.0,0.0],[0.0,1.0,1.0]]
# want: [[0.0,0.0,0.0],[0.0,2.0,0.0]]
# call: [[1,2,3],[4,5,6]] [] 2 1000000000000
# want: [[0.0,0.0,0.0],[0.0,0.0,0.0]]
# want: [[0.0,0.0,0.0],[0.0,0.0,0.0]]
# want: [[0.0,0.0,0.0],[0.0,0.0,0.0]]
# want: [[0.0,0.0,0.0],[0.0,0.0,0.0]]
import numpy as np


def main(a: f64[m, n], x: f64[p], k: int, row: int):
    """With no trips, an index that is out of bounds is never used."""

    def slopes(f):
        return grad(lambda a: np.sum(vmap(lambda v: f(a, v))(x)))(a)

    def backwards(a, v):
        total = 0.0
        for j in range(k):
            total += a[row, n - 1 - j] * v
        return total

    return (
        slopes(lambda a, v: np.polyval(a[0, :k], v)),
        slopes(lambda a, v: a[row, k] * v if v > 0 else 0.0),
        slopes(backwards),
        slopes(lambda a, v: a[row, 1]),
    )
