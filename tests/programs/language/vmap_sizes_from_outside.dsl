"""The shape of a mapped result may come from values, if they are the same for every element."""

import numpy as np


def powers(base, k):
    out = [1.0]
    while len(out) < k:
        out.append(out[-1] * base)
    return np.array(out)


def main(x: f64[m, n], w: f64[n], ends: i64[e], k: int):
    return (
        vmap(lambda row: row[w > 0])(x),
        vmap(lambda row: row[1:k])(x) + x[:, 1:k],
        vmap(lambda row: row[: ends[k - 2]])(x),
        vmap(powers, (0, None))(x[:, 1], k),
        grad(lambda v: vmap(lambda row: row[w > 0] ** 2)(v).sum())(x),
    )


# call: [[1,2,3],[4,5,6]] [1,-1,1] [9,1] 3
# want: [[1.0,3.0],[4.0,6.0]]
# want: [[4.0,6.0],[10.0,12.0]]
# want: [[1.0],[4.0]]
# want: [[1.0,2.0,4.0],[1.0,5.0,25.0]]
# want: [[2.0,0.0,6.0],[8.0,0.0,12.0]]
# call: [[1,2,3]] [1,-1,1] [9] 3
# fails: 17
