"""Special functions, and sums of exponentials that do not overflow."""

import elementary.exponential as _exponential
import elementary.gamma as _gamma
import elementary.probability as _probability
import intrinsics as _ir
import numpy as np
from numpy.arguments import as_inexact as _as_inexact, promoted as _promoted


def erf(x):
    """The error function."""
    return _probability.erf(_as_inexact(x))


def erfc(x):
    """1 - erf(x), accurate for large x."""
    return _probability.erfc(_as_inexact(x))


def erfinv(y):
    """The inverse of erf."""
    return _probability.erfinv(np.asarray(y, _ir.result_type(np.asarray(y), f32)))


def ndtr(x):
    """The standard normal distribution function."""
    return _probability.ndtr(_as_inexact(x))


def expit(x):
    """The logistic function, 1 / (1 + exp(-x))."""
    return _exponential.expit(_as_inexact(x))


def logit(x):
    """The inverse of expit, log(x / (1 - x))."""
    return _probability.logit(_as_inexact(x))


def gamma(z):
    """The gamma function."""
    return _gamma.gamma(_as_inexact(z))


def gammaln(x):
    """log(abs(gamma(x)))."""
    x = _as_inexact(x)
    return _ir.elementwise("select", x == -np.inf, x, _gamma.gammaln(x))


def digamma(z):
    """The derivative of gammaln."""
    return _gamma.digamma(_as_inexact(z))


psi = digamma


def xlogy(x, y):
    """x * log(y), but 0 where x is 0 and y is not NaN."""
    x, y = [_as_inexact(v) for v in _promoted(x, y)]
    return _ir.elementwise("select", y != y, y, _ir.elementwise("strong_mul", x, np.log(y)))


# The shift of a row cancels in the result, so it has no derivative.


def _peak(x, axis):
    return np.max(stop_gradient(x), axis=axis, keepdims=True, initial=-np.inf)


def _finite_peak(x, axis):
    peak = _peak(x, axis)
    return np.where(np.isfinite(peak), peak, 0)


def logsumexp(a, axis=None, b=None, keepdims=False, return_sign=False):
    """log(sum(b * exp(a))). With return_sign, the logarithm of its magnitude, and its sign."""
    a = _as_inexact(a)
    if b is None:
        shift = _finite_peak(a, axis)
        terms = np.exp(a - shift)
    else:
        shift = _finite_peak(np.where(np.equal(b, 0), -np.inf, a), axis)
        terms = _ir.elementwise("strong_mul", b, np.exp(a - shift))
    total = np.sum(terms, axis=axis, keepdims=keepdims)
    shift = shift if keepdims else np.squeeze(shift, axis)
    if return_sign:
        return np.log(np.abs(total)) + shift, np.sign(total)
    return np.log(total) + shift


def softmax(x, axis=None):
    """exp(x) / sum(exp(x))."""
    x = _as_inexact(x)
    terms = np.exp(x - _peak(x, axis))
    return terms * (1 / np.sum(terms, axis=axis, keepdims=True))


def log_softmax(x, axis=None):
    """log(softmax(x)), accurate where softmax underflows."""
    x = _as_inexact(x)
    shifted = x - _finite_peak(x, axis)
    return shifted - np.log(np.sum(np.exp(shifted), axis=axis, keepdims=True))
