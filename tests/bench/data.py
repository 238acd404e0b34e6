"""Random inputs that several benchmarks use."""

import numpy as np


def normal(rng, *shape, scale=1.0):
    return rng.standard_normal(shape, dtype=np.float32) * np.float32(scale)


def image(rng, *shape):
    return rng.integers(0, 256, shape, dtype=np.uint8)
