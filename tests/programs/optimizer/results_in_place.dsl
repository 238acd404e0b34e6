# call: [[1,2],[3,-4]] 1
# want: [2.0,4.0,6.0,-8.0,1.0,2.0]
# want: [1.0,3.0,3.0,-1.0,2.0,-4.0,0.0]
# want: [[2.0,3.0]]
# want: [[2.0,3.0]]
# want: [1.0,2.0,3.0]
# want: [1.0,2.0,3.0,-4.0,3.0,-4.0]
# call: [[5],[-6],[7]] 0
# want: [10.0,-12.0,14.0,5.0]
# want: [5.0,-6.0,7.0,5.0,-6.0,7.0,0.0]
# want: []
# want: []
# want: [-6.0]
# want: [-5.0,6.0,-7.0,7.0]
import numpy as np


def main(x: f64[n, d], k: int):
    """First parts of concatenations, and arrays whose sizes come from values."""
    sums = np.concatenate([vmap(np.cumsum)(x).ravel(), x[:, -1]])
    head = x[: int(x[0, 0] < 2)] + 1
    chosen = x[x > 0] if k else x[x < 0]
    either = x.copy() if k else -x
    return (
        np.concatenate([(2 * x).ravel(), x[0]]),
        np.append(sums, 0),
        head,
        head,
        chosen,
        np.concatenate([either.ravel(), x[-1]]),
    )
