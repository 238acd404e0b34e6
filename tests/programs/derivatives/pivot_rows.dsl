"""Each trip of an elimination reads a row that only other trips of the outer loop write."""
import numpy as np


def by_elements(a):
    for k in range(len(a)):
        for i in range(k + 1, len(a)):
            factor = a[i, k] / a[k, k]
            if factor != 0:
                for j in range(len(a) - 1, k, -1):
                    a[i, j] -= factor * a[k, j]
            else:
                a[i, k + 1 :] -= factor * a[k, k + 1 :]
    return np.prod(np.diag(a))


def by_rows(a):
    for k in range(len(a)):
        for i in range(k + 1, len(a)):
            a[i, k:] -= a[i, k] / a[k, k] * a[k, k:]
    return np.prod(np.diag(a))


def first_row_too(a):
    for i in range(len(a)):
        for j in range(len(a)):
            a[i, j] *= a[0, j]
    return a.sum()


def main(a: f64[n, n]):
    return grad(by_elements)(a), grad(by_rows)(a), grad(first_row_too)(a)

# call: [[2,1,0],[0,4,1],[1,2,2]]
# want: [[6.0,1.0,-4.0],[-2.0,4.0,-3.0],[1.0,-2.0,8.0]]
# want: [[6.0,1.0,-4.0],[-2.0,4.0,-3.0],[1.0,-2.0,8.0]]
# want: [[8.0,14.0,0.0],[4.0,1.0,0.0],[4.0,1.0,0.0]]
# call: [[3]]
# want: [[1.0]]
# want: [[1.0]]
# want: [[6.0]]
