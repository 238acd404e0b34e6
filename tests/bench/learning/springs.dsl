"""The gradient of a graph layout's stress: rows gathered by edge, and scattered back."""
import numpy as np


def stress(positions, first, second, lengths):
    gaps = np.linalg.norm(positions[first] - positions[second], axis=1)
    return np.sum((gaps - lengths) ** 2)


def main(positions: f64[n, 3], first: i64[e], second: i64[e], lengths: f64[e]):
    return value_and_grad(stress)(positions, first, second, lengths)
