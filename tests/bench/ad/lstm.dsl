"""A recurrent network with diagonal weights: a long loop that updates its state in place."""

import numpy as np
from scipy.special import expit


@export
def objective(main: f64[rows, 4 * b], extra: f64[3, b], start: f64[rows, b], sequence: f64[c, b]):
    state = start.copy()
    total = 0.0
    for t in range(c - 1):
        u = sequence[t] * extra[0]
        for k in range(0, rows, 2):
            weight, bias = main[k].reshape(4, b), main[k + 1].reshape(4, b)
            hidden = state[k]
            forget = expit(u * weight[0] + bias[0])
            entering = expit(hidden * weight[1] + bias[1])
            leaving = expit(u * weight[2] + bias[2])
            change = np.tanh(hidden * weight[3] + bias[3])
            cell = state[k + 1] * forget + entering * change
            u = leaving * np.tanh(cell)
            state[k], state[k + 1] = u, cell
        y = u * extra[1] + extra[2]
        total += np.sum(sequence[t + 1] * (y - np.log(2 + np.sum(np.exp(y)))))
    return -total / ((c - 1) * b)


@export
def derivative(main: f64[rows, 4 * b], extra: f64[3, b], start: f64[rows, b], sequence: f64[c, b]):
    by_main, by_extra = grad(objective, argnums=(0, 1))(main, extra, start, sequence)
    return np.concatenate([by_main.ravel(), by_extra.ravel()])
