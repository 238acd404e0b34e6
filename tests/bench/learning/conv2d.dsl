"""A 3-by-3 convolution with a rectifier, and the gradient of its filters."""
import numpy as np


def energy(filters, x):
    h, w = x.shape[1] - 2, x.shape[2] - 2
    y = sum(x[:, i : i + h, j : j + w] @ filters[i, j] for i in range(3) for j in range(3))
    return np.mean(np.maximum(y, 0) ** 2)


def main(filters: f32[3, 3, c, k], x: f32[b, h, w, c]):
    return value_and_grad(energy)(filters, x)
