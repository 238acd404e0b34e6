"""One step of the Adam optimiser: three results from one pass."""
import numpy as np


def main(w: f32[n], g: f32[n], m: f32[n], v: f32[n]):
    m = 0.9 * m + 0.1 * g
    v = 0.999 * v + 0.001 * g * g
    return w - 1e-3 * m / (np.sqrt(v) + 1e-8), m, v
