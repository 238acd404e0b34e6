# call: [[4,-1],[0,9]] [[1,2],[3,4]]
# want: [[3.0,2.0],[3.0,7.0]]
# want: [[1.0,2.0],[0.0,36.0]]
# want: [[9.0,2.0],[3.0,4.0]]
# want: [[4,2],[3,2]]
# want: [[0.25,0.0],[0.0,0.16666666666666666]]
import numpy as np


def roots_added(x, y):
    y = y.copy()
    y[x > 0] += np.sqrt(x[x > 0])
    return y


def main(x: f64[n, d], y: f64[n, d]):
    rows, reordered, whole = y.copy(), y.copy(), y.astype(i32)
    is_wanted = x[:, 1] > 0
    rows[is_wanted] *= x[is_wanted]
    reordered[x > 0] = x[x > 0][::-1]
    whole[x > 0] = x[x > 0] / y[x > 0]
    return roots_added(x, y), rows, reordered, whole, grad(lambda x: roots_added(x, y).sum())(x)
