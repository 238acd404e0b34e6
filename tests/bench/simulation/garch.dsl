"""The likelihood of a GARCH(1,1) model and its gradient: one long scalar recurrence."""
import numpy as np


def misfit(params, returns):
    variance = 1.0
    total = 0.0
    for r in returns:
        total += np.log(variance) + r * r / variance
        variance = params[0] + params[1] * r * r + params[2] * variance
    return 0.5 * total


def main(params: f64[3], returns: f64[t]):
    return value_and_grad(misfit)(params, returns)
