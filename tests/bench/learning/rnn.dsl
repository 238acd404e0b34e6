"""Backpropagation through time in a small gated recurrent network."""
import numpy as np
from scipy.special import expit


def loss(params, xs):
    wz, uz, wh, uh = params
    state = np.zeros((xs.shape[1], len(uz)), np.float32)
    for x in xs:
        gate = expit(x @ wz + state @ uz)
        state = (1 - gate) * state + gate * np.tanh(x @ wh + state @ uh)
    return np.mean(state**2)


def main(wz: f32[d, h], uz: f32[h, h], wh: f32[d, h], uh: f32[h, h], xs: f32[t, b, d]):
    return value_and_grad(loss)((wz, uz, wh, uh), xs)
