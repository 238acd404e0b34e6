"""Runge-Kutta integration: reverse mode through a time loop."""

import numpy as np


@export
def objective(x: f64[n], steps: int):
    def rates(y):
        result = np.empty(n)
        result[0] = x[0]
        result[1:] = x[1:] * y[:-1]
        return result

    y, h = np.zeros(n), 2 / steps
    for _ in range(steps):
        k1 = rates(y)
        k2 = rates(y + h * k1 / 2)
        k3 = rates(y + h * k2 / 2)
        k4 = rates(y + h * k3)
        y = y + h * (k1 + 2 * k2 + 2 * k3 + k4) / 6
    return y


@export
def derivative(x: f64[n], steps: int):
    return grad(lambda x: objective(x, steps)[-1])(x)
