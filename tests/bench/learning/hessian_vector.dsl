"""A Hessian-vector product of softmax regression, forward over reverse."""
import numpy as np
from scipy.special import logsumexp


def main(w: f32[d, k], direction: f32[d, k], x: f32[n, d], labels: i64[n]):
    def loss(w):
        z = x @ w
        return np.mean(logsumexp(z, axis=1) - z[np.arange(n), labels])

    return jvp(grad(loss), (w,), (direction,))[1]
