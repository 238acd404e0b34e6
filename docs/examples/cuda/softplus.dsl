import numpy as np


def softplus(x, sharpness):
    return np.logaddexp(0, sharpness * x) / sharpness


@export
def slope(x: f32[n], sharpness: f32):
    return grad(lambda x: np.sum(softplus(x, sharpness)))(x)
