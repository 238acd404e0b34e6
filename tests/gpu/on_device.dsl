"""The module that python_module.py calls with device arrays."""

import numpy as np

T = f32 | f64


@export
def scaled(x: T[n, d], by: T = 2):
    return x * by


@export
def product(a: f32[m, k], b: f32[k, n]):
    return a @ b


@export
def summary(x: f32[n]):
    return {"positive": x[x > 0], "total": x.sum(), "count": n}


@export
def shift(x: f32[n], by: f32[n]):
    x += by


@export
def centre(x: f32[n]):
    x -= x.sum()


@export
def pick(x: f32[n], stream: i32[k]):
    return x[stream]


@export
def slowly(x: f32[n], steps: int):
    """A copy of x, long after it was asked for."""
    for _ in range(steps):
        x = np.roll(x, 1)
    return np.roll(x, -steps)


@export
@vectorize(identity=0)
def norm(a: T, b: T) -> T:
    return np.sqrt(a * a + b * b)


@export
@vectorize
def split(a: i32, b: i32):
    return a // b, a % b == 0


@export
@guvectorize("(m,n),(n)->(m)")
def apply(a: f32[m, n], v: f32[n]):
    return a @ v
