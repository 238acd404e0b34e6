"""Polynomial least squares: a double loop with a running product."""

import numpy as np


@export
def objective(x: f64[m], n: int):
    total = 0.0
    for i in range(n):
        t = -1 + 2 * i / (n - 1)
        residual, power = np.sign(t), 1.0
        for j in range(m):
            residual -= x[j] * power
            power *= t
        total += residual**2
    return total / 2


@export
def derivative(x: f64[m], n: int):
    return grad(objective)(x, n)
