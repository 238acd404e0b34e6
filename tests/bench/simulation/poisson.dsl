"""Conjugate gradients for Poisson's equation, with the operator as a stencil."""
import numpy as np


def laplacian(u):
    p = np.pad(u, 1)
    return 4 * u - p[2:, 1:-1] - p[:-2, 1:-1] - p[1:-1, 2:] - p[1:-1, :-2]


def main(source: f64[n, m], steps: int):
    u = np.zeros((n, m))
    residual = source
    direction = source
    norm = np.sum(residual**2)
    for _ in range(steps):
        image = laplacian(direction)
        step = norm / np.sum(direction * image)
        u = u + step * direction
        residual = residual - step * image
        previous, norm = norm, np.sum(residual**2)
        direction = residual + norm / previous * direction
    return u
