"""Sinkhorn's iteration in the log domain: reductions along rows and columns in turn."""
import numpy as np
from scipy.special import logsumexp


def main(cost: f32[n, m], steps: int):
    f = np.zeros(n, np.float32)
    g = np.zeros(m, np.float32)
    for _ in range(steps):
        f = -logsumexp(g - cost, axis=1)
        g = -logsumexp(f[:, None] - cost, axis=0)
    return f, g
