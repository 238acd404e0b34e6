"""The gamma function and the derivatives of its logarithm.

Small arguments step by gamma(x + 1) = x gamma(x) to within 1/2 of 2, where a polynomial takes
over. Large ones use an asymptotic series, after reflection if they are negative.
"""

from elementary.coefficients import DIGAMMA, DIGAMMA_TAIL, GAMMALN, GAMMALN_TAIL
from elementary.exponential import exp_kernel
from elementary.kernel import *
from elementary.logarithm import log_kernel
from elementary.trigonometric import half_turns

_ASYMPTOTIC = 8
_STIRLING_OFFSET = 0.4189385332046728  # (log(2 pi) - 1) / 2
# B(2 k) / (2 k)! for k from 1, where B are Bernoulli's numbers.
_EULER_MACLAURIN = (
    1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000,
    1 / 74724249600, -3617 / 10670622842880000,
)


def _is_pole(x):
    return (x <= 0) & (elementwise("floor", x) == x)


def _fold_steps(x, combine, total):
    """t = x - rint(x), and `total` combined with each number in steps of 1 from the lesser of x
    and 2 + t up to, but not including, the greater."""
    n = elementwise("rint", x)
    t = x - n
    k, end = at_most(n, 2), at_least(n, 2)
    while k < end:
        total = combine(total, t + k)
        k += 1
    return t, total


def _steps_product(x):
    return _fold_steps(x, lambda product, factor: product * factor, like(x, 1))


def gammaln_kernel(x):
    a = abs(x)
    if a < _ASYMPTOTIC:
        t, product = _steps_product(x)
        steps = log_kernel(abs(product))
        return fma(t, polynomial(t, GAMMALN), steps if x >= 1.5 else -steps)
    reciprocal = 1 / a
    series = fma(reciprocal, polynomial(reciprocal * reciprocal, GAMMALN_TAIL), _STIRLING_OFFSET)
    y = fma(a - 0.5, log_kernel(a) - 1, series)
    if x < 0:
        y = INF if _is_pole(x) else -log_kernel(abs(half_turns(x)[0]) * (a / PI)) - y
    return y


def gamma_kernel(x):
    """Exact at the integers whose factorials are floats. The rounding errors of the steps add up,
    so f32 takes them in f64, and f64 is within about sqrt(|x|) ULP."""
    if x.dtype == f32:
        return f32(gamma_kernel(f64(x)))
    t, product = _steps_product(at_most(at_least(x, -200.5), 200))
    near_two = exp_kernel(t * polynomial(t, GAMMALN))
    y = near_two * product if x >= 1.5 else near_two / product
    return NAN if _is_pole(x) & (x != 0) else 1 / x if x == 0 else y


def digamma_kernel(x):
    a = abs(x)
    if a < _ASYMPTOTIC:
        t, steps = _fold_steps(x, lambda total, step: total + 1 / step, like(x, 0))
        y = polynomial(t, DIGAMMA) + (steps if x >= 1.5 else -steps)
    else:
        reciprocal = 1 / x
        series = fma(reciprocal, polynomial(reciprocal * reciprocal, DIGAMMA_TAIL), -0.5)
        y = fma(reciprocal, series, log_kernel(a))
        if x < 0:
            sine, cosine = half_turns(x)
            y -= PI * cosine / sine
    return -1 / x if x == 0 else NAN if _is_pole(x) else y


def _inverse_power(x, s):
    """x**-s, for a whole s >= 1."""
    y = reciprocal = 1 / x
    while s > 1:
        y *= reciprocal
        s -= 1
    return y


def _positive_zeta(s, x):
    total = like(x, 0)
    while x < s + 12:
        total += _inverse_power(x, s)
        x += 1
    reciprocal = 1 / x
    series, factor = like(x, 0.5), s * reciprocal
    for k, c in enumerate(_EULER_MACLAURIN):
        series = fma(factor, c, series)
        factor *= (s + (2 * k + 1)) * (s + (2 * k + 2)) * (reciprocal * reciprocal)
    return total + _inverse_power(x, s - 1) * fma(series, reciprocal, 1 / (s - 1))


def _zeta_kernel(s, x):
    """Hurwitz's sum of (x + k)**-s over k >= 0, for a whole s >= 2."""
    whole = at_most(elementwise("floor", x), 0)
    y = _positive_zeta(s, x - whole)
    if x < 0:
        negative_terms = _positive_zeta(s, (whole + 1) - x) - _positive_zeta(s, 1 - x)
        y += negative_terms if elementwise("floor", s / 2) * 2 == s else -negative_terms
    return y


gammaln = differentiable(gammaln_kernel, lambda t, y, x: t * digamma(x))
gamma = differentiable(gamma_kernel, lambda t, y, x: t * (y * digamma(x)))
digamma = differentiable(digamma_kernel, lambda t, y, x: t * _zeta(like(x, 2), x))
_zeta = differentiable(_zeta_kernel, None, lambda t, y, s, x: t * (-s * _zeta(s + 1, x)))
