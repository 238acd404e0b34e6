"""Nadaraya-Watson regression: a pairwise kernel whose short axis is a run-time size."""
import numpy as np


def main(queries: f32[m, d], points: f32[n, d], values: f32[n]):
    weights = np.exp(-0.5 * np.sum((queries[:, None] - points[None]) ** 2, axis=-1))
    return weights @ values / weights.sum(axis=1)
