"""Logistic regression, for callers in C and Python."""

import numpy as np


def loss(w, x, y):
    z = x @ w
    return np.sum(np.logaddexp(0, z) - y * z)


@export
def loss_and_gradient(w: f64[d], x: f64[n, d], y: f64[n]):
    """The negative log-likelihood of the labels y, and its gradient in the weights."""
    return value_and_grad(loss)(w, x, y)


@export
def hessian_product(w: f64[d], v: f64[d], x: f64[n, d], y: f64[n]) -> f64[d]:
    return jvp(lambda w: grad(loss)(w, x, y), (w,), (v,))[1]


@export
def fit(x: f64[n, d], y: f64[n], steps: int = 200) -> f64[d]:
    """Weights found by gradient descent."""
    w = np.zeros(d)
    for _ in range(steps):
        w -= grad(loss)(w, x, y) / n
    return w


@export
@vectorize
def probability(x: f64[d], w: f64[d]) -> f64:
    return 1 / (1 + np.exp(-(x @ w)))
