"""A slope survives after its function has rounded to a limit, as long as f32 can hold it."""

import numpy as np
from scipy.special import erf, expit

def main(x: f32, big: f32):
    flat = grad(np.tanh)(x), grad(expit)(x), grad(np.expm1)(-x), grad(erf)(x / 5)
    far = grad(np.arctan)(big), grad(grad(np.arctan))(big / 1e8), grad(np.arctan2)(big, big)
    return flat, far, grad(np.hypot)(big, big), grad(np.power)(1 / big, f32(2.5))

# differs: JAX's formulas cancel or overflow here
# tolerance: 1e-4
# call: 45 1e20
# want: 3.277605e-39
# want: 2.862519e-20
# want: 2.862519e-20
# want: 7.492073e-36
# want: 1e-40
# want: -2e-36
# want: 5e-21
# want: 0.7071068
# want: 2.5e-30
