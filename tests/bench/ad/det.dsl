"""The determinant by minors, with an explicit stack: scalar code in a while loop."""

import numpy as np


@export
def objective(a: f64[cells], ell: int):
    column = np.full(ell, -1)  # that each row down to the present one has taken
    is_taken = np.zeros(ell, dtype=bool)
    sign = np.ones(ell)
    minor = np.zeros(ell + 1)  # the sum so far for each row; below the last it is 1
    minor[ell] = 1
    row = 0
    while row >= 0:
        j = column[row]
        if j >= 0:
            minor[row] += sign[row] * a[row * ell + j] * minor[row + 1]
            sign[row] = -sign[row]
            is_taken[j] = False
        j += 1
        while j < ell and is_taken[j]:
            j += 1
        if j == ell:
            row -= 1
            continue
        column[row], is_taken[j] = j, True
        if row + 1 < ell:
            row += 1
            column[row], sign[row], minor[row] = -1, 1, 0
    return minor[0]


@export
def derivative(a: f64[cells], ell: int):
    return grad(objective)(a, ell)
