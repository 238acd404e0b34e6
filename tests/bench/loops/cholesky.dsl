"""Cholesky factorisation, one inner product for each element."""
import math

import numpy as np


def main(a: f64[n, n]):
    lower = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            total = 0.0
            for k in range(j):
                total += lower[i, k] * lower[j, k]
            if i == j:
                lower[i, j] = math.sqrt(a[i, i] - total)
            else:
                lower[i, j] = (a[i, j] - total) / lower[j, j]
    return lower
