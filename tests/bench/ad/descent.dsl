"""The minimiser of particle and saddle. A `mode` is jacfwd or grad."""

import numpy as np


def argmin(mode, f, x):
    step, moves = 1e-5, 0
    value, slope = f(x), mode(f)(x)
    while np.linalg.norm(slope) > 1e-5:
        if moves == 10:
            step, moves = 2 * step, 0
        trial = x - step * slope
        if np.linalg.norm(x - trial) <= 1e-5:
            break
        lower = f(trial)
        if lower < value:
            x, value, slope, moves = trial, lower, mode(f)(trial), moves + 1
        else:
            step, moves = step / 2, 0
    return x


def argmax(mode, f, x):
    return argmin(mode, lambda x: -f(x), x)
