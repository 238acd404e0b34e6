"""Exponentials. All write their argument as n log(2) + r, and scale a polynomial in r by 2**n."""

from elementary.coefficients import EXP, EXPM1, LN2_PIECES
from elementary.kernel import *


def normal_reach(x):
    """exp is a normal number for arguments smaller than this."""
    return by_type(x, 86.0, 707.0)


def scaled(p, tagged, logarithm):
    """p * 2**n, for p near 1. `logarithm` is roughly the result's, and decides the extremes."""
    y = times_power_of_two(p, tagged)
    if not abs(logarithm) < normal_reach(p):
        small = logarithm < 0
        y = times_power_of_two(p, tagged + (64 if small else like(p, -64)))
        y *= 2.0**-64 if small else like(p, 2.0**64)
        if not abs(logarithm) < normal_reach(p) + 40:
            y = 0 if small else logarithm * INF
    return y


def _small_exp(r):
    return fma(r, polynomial(r, EXP), 1)


def _small_expm1(r):
    return fma(r * r, polynomial(r, EXPM1), r)


def exp_kernel(x):
    n, tagged = nearest_integer(x, LOG2_E)
    return scaled(_small_exp(minus_multiple(x, n, LN2_PIECES)), tagged, x)


def exp2_kernel(x):
    tagged = x + rounder(x)
    return scaled(_small_exp((x - (tagged - rounder(x))) * LN2), tagged, x * LN2)


def half_exp(x):
    """exp(x) / 2 for x >= 0, which overflows later than exp does."""
    n, tagged = nearest_integer(x, LOG2_E)
    return scaled(1 + _small_expm1(minus_multiple(x, n, LN2_PIECES)), tagged - 1, x)


def exp_of_sum(head, tail):
    """exp(head + tail), as if the sum were not rounded, and exact where that is a float."""
    n, tagged = nearest_integer(head + tail, LOG2_E)
    ln2_head, ln2_tail = entry(LN2_PIECES, head)
    r_head, r_tail = fma(n, -ln2_head, head), fma(n, -ln2_tail, tail)
    r = r_head + r_tail
    return 1 + (r_head + fma(r * r, polynomial(r, EXPM1), r_tail)), tagged


def moderate_expm1(x):
    """For |x| within the normal reach. Zero loses its sign."""
    n, tagged = nearest_integer(x, LOG2_E)
    scale = times_power_of_two(like(x, 1), tagged)
    return fma(scale, _small_expm1(minus_multiple(x, n, LN2_PIECES)), scale - 1)


def expm1_kernel(x):
    y = copysign(moderate_expm1(at_least(x, -64)), x)
    if x > normal_reach(x):
        y = apply(exp_kernel, x)
    return y


# tanh and erf need expm1(-z), and their slopes need exp(-z). Both come from `decays`, so a loop
# that computes a value and its slope evaluates one exponential.


def _decay_reach(z):
    return by_type(z, 80.0, 700.0)


def decays(z):
    """exp(-z) and expm1(-z) for z >= 0, but as if z were rounded once more and were at most the
    decay reach."""
    z = at_most(z, _decay_reach(z))
    n, tagged = nearest_integer(z, -LOG2_E)
    scale = times_power_of_two(like(z, 1), tagged)
    rest = _small_expm1(fma(n, -LN2, -z))
    return fma(scale, rest, scale), fma(scale, rest, scale - 1)


def decay(z):
    """exp(-z), for any z >= 0."""
    y = decays(z)[0]
    if z > _decay_reach(z):
        y = apply(exp_kernel, -z)
    return y


def expit_kernel(x):
    e = exp_kernel(-abs(x))
    return (e if x < 0 else 1) / (1 + e)


def _expit_slope_kernel(x, y):
    """y (1 - y) for y = expit(x), with no cancellation."""
    larger = 1 - y if x < 0 else y
    return exp_kernel(-abs(x)) * (larger * larger)


exp = differentiable(exp_kernel, lambda t, y, x: t * y)
exp2 = differentiable(exp2_kernel, lambda t, y, x: t * (y * LN2))
expm1 = differentiable(expm1_kernel, lambda t, y, x: t * exp(x))
expit = differentiable(expit_kernel, lambda t, y, x: t * _expit_slope(x, y))
_expit_slope = differentiable(_expit_slope_kernel, lambda t, s, x, y: t * (s * (1 - 2 * y)), None)
