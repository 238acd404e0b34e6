"""A function with a custom rule may have a result whose size depends on values."""

import numpy as np

@custom_jvp
def positive(x):
    return x[x > 0]
positive.defjvp(lambda p, t: (positive(p[0]), 3 * t[0][p[0] > 0]))

@custom_vjp
def negative(x):
    return x[x < 0]

def backward(x, g):
    pulled = np.zeros_like(x)
    pulled[x < 0] = 5 * g
    return (pulled,)
negative.defvjp(lambda x: (negative(x), x), backward)

def main(x: f64[n]):
    f = lambda x: np.sum(positive(x) ** 2) + np.sum(negative(x) ** 2)
    return grad(f)(x), grad(lambda x: np.sum(grad(f)(x)))(x)

# differs: JAX needs sizes that do not depend on values
# call: [1,-2,3]
# want: [6.0,-20.0,18.0]
# want: [18.0,50.0,18.0]
