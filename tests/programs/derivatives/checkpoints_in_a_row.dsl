"""Checkpoints change no derivative, whether they follow each other, nest or are mapped."""
import numpy as np


def step(x, scale):
    y = np.sin(x * scale)
    y[0] *= x[-1]
    return y, scale * y.sum()


def chain(wrap):
    once = wrap(step)
    twice = wrap(lambda x, scale: once(*once(x, scale)))

    def f(x):
        y, scale = twice(*once(x, x[0]))
        for _ in range(len(x)):
            y, scale = once(*once(y, scale))
        return scale + vmap(lambda a: once(x, a)[1])(y).sum()

    return f


def main(x: f64[n]):
    plain, kept = chain(lambda f: f), chain(checkpoint)
    along = jvp(grad(plain), (x,), (x,))[1]
    return np.allclose(grad(lambda y: grad(kept)(y) @ x)(x), along)

# call: [0.9,1.3,0.7]
# want: true
