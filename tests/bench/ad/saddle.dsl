"""A min-max problem: an optimiser inside an optimiser.

The letters of an entry give the outer mode and the inner one, forward or reverse.
"""

import numpy as np
from descent import argmax, argmin


def payoff(a, b):
    return a @ a - b @ b


def best_payoff(inner, a, start):
    return payoff(a, argmax(inner, lambda b: payoff(a, b), start))


def solve(outer, inner, start):
    a = argmin(outer, lambda a: best_payoff(inner, a, start), start)
    return np.concatenate([a, argmax(outer, lambda b: payoff(a, b), start)])


@export
def ff(start: f64[2]):
    return solve(jacfwd, jacfwd, start)


@export
def fr(start: f64[2]):
    return solve(jacfwd, grad, start)


@export
def rf(start: f64[2]):
    return solve(grad, jacfwd, start)


@export
def rr(start: f64[2]):
    return solve(grad, grad, start)
