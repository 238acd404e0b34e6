"""Steering a charged particle: a gradient inside a while loop that is itself differentiated.

The letters of an entry give the outer mode and the inner one, forward or reverse.
"""

import numpy as np
from descent import argmin


def miss(inner, w):
    charges = np.array([[10, 10 - w], [10, 0]])

    def potential(x):
        return np.sum(1 / np.sqrt(np.sum((x - charges) ** 2, axis=1)))

    x, v = np.array([0.0, 8.0]), np.array([0.75, 0.0])
    while True:
        acceleration, moved = -inner(potential)(x), x + 0.1 * v
        if moved[1] <= 0:
            return (x[0] - v[0] * x[1] / v[1]) ** 2
        x, v = moved, v + 0.1 * acceleration


def solve(outer, inner, w):
    return argmin(outer, lambda w: miss(inner, w[0]), np.array([w]))[0]


@export
def objective(w: f64):
    return miss(grad, w)


@export
def derivative(w: f64):
    return grad(objective)(w)


@export
def ff(w: f64):
    return solve(jacfwd, jacfwd, w)


@export
def fr(w: f64):
    return solve(jacfwd, grad, w)


@export
def rf(w: f64):
    return solve(grad, jacfwd, w)


@export
def rr(w: f64):
    return solve(grad, grad, w)
