# call: [[1,2],[3,4],[5,6]]
# want: [[3.0,4.0],[6.0,8.0],[3.0,4.0]]
# want: [[2.0,4.0],[12.0,16.0],[10.0,12.0]]
import numpy as np


def over_grid(f, rows, columns):
    """Each trip of the inner map reads a column, but only near the row of the outer one."""
    return np.sum(vmap(lambda i: vmap(lambda j: f(i, j))(np.arange(columns)))(np.arange(rows)))


def main(a: f64[m, n]):
    return (
        grad(lambda a: over_grid(lambda i, j: a[i, j] * a[i + 1, j], m - 1, n))(a),
        grad(lambda a: over_grid(lambda i, j: np.sum(a[i : i + 2, j] ** 2), m - 1, n))(a),
    )
