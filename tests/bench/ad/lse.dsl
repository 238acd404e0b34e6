"""Log-sum-exp, with no rule of its own: the derivative goes through the maximum."""

import numpy as np


@export
def objective(x: f64[n]):
    top = np.max(x)
    return top + np.log(np.sum(np.exp(x - top)))


@export
def derivative(x: f64[n]):
    return grad(objective)(x)
