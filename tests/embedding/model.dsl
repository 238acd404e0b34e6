"""Entries of every kind. A comment's end, */, is text here; so is ??/"""

import numpy as np

T = f32 | f64


@export
def scaled(x: T[n], by: T = 2) -> T[n]:
    """Multiplies by "by", with no \\ in sight.

    The default doubles.
    """
    return x * by


@export
def pick(x: f64[n], i: int):
    return x[i]


@export
def positives(x: f64[n]):
    return x[x > 0]


@export
def summary(x: f64[n, d]):
    return {"total": np.sum(x, axis=0), "rows": n}, [x[1:], np.max(x) > 1]


@export
def shift(x: f64[n], by: f64[n]):
    x += by


@export
def narrow(double: i8, new: u16[k], context: bool, errno: f32):
    return (double + np.sum(new) if context else 0) * errno


@export
def squares(count: int):
    return np.sum(np.sqrt(np.arange(count) * 1.0) ** 2)


@export
@vectorize(identity=0)
def norm(a: T, b: T) -> T:
    """The length of (a, b)."""
    return np.sqrt(a * a + b * b)


@export
@vectorize
def split(a: i64, b: i64):
    assert b != 0, "no parts"
    return a // b, a % b


@export
@vectorize
def digits(number: i64, digit: i64) -> i64:
    assert digit < 10, "not a digit"
    return 10 * number + digit


@export
@guvectorize("(m,n),(n)->(m)")
def apply(a: f64[m, n], v: f64[n]):
    return a @ v


@export
@vectorize
def edges(x: f64[n]) -> f64[n + 1]:
    return np.concatenate([np.zeros(1), np.cumsum(x)])
