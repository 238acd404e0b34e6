"""PageRank on a list of edges: a gather and a scatter in each step."""
import numpy as np


def main(sources: i64[e], targets: i64[e], start: f64[n], steps: int):
    degree = np.maximum(np.bincount(sources, minlength=n), 1)
    rank = start
    for _ in range(steps):
        share = rank / degree
        rank = 0.15 / n + 0.85 * np.bincount(targets, weights=share[sources], minlength=n)
    return rank
