"""Many tridiagonal systems by the Thomas algorithm: a gufunc with scratch arrays."""
import numpy as np


@vectorize
def solve(lower: f64[n], middle: f64[n], upper: f64[n], right: f64[n]):
    ratio = np.empty(n)
    x = np.empty(n)
    ratio[0] = upper[0] / middle[0]
    x[0] = right[0] / middle[0]
    for i in range(1, n):
        pivot = middle[i] - lower[i] * ratio[i - 1]
        ratio[i] = upper[i] / pivot
        x[i] = (right[i] - lower[i] * x[i - 1]) / pivot
    for i in range(n - 2, -1, -1):
        x[i] -= ratio[i] * x[i + 1]
    return x


def main(lower: f64[b, n], middle: f64[b, n], upper: f64[b, n], right: f64[b, n]):
    return solve(lower, middle, upper, right)
