"""Batch normalisation and its gradients: reductions over every axis but the second."""
import numpy as np


def normalise(x, gain, bias):
    centred = x - x.mean(axis=(0, 2, 3), keepdims=True)
    variance = np.mean(centred**2, axis=(0, 2, 3), keepdims=True)
    return centred / np.sqrt(variance + 1e-5) * gain[:, None, None] + bias[:, None, None]


def main(x: f32[b, c, h, w], gain: f32[c], bias: f32[c], dy: f32[b, c, h, w]):
    y, pullback = vjp(normalise, x, gain, bias)
    return y, pullback(dy)
