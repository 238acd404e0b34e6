"""Hyperbolic functions and their inverses, from expm1 and log1p so that nothing cancels near 0."""

from elementary.exponential import decay, decays, half_exp, moderate_expm1, normal_reach
from elementary.kernel import *
from elementary.logarithm import log1p_kernel, log_kernel, moderate_log1p
from elementary.power import hypot

_LARGE = 2.0**30  # from here on, sqrt(x**2 + 1) rounds to x


def sinh_kernel(x):
    u = moderate_expm1(abs(x))
    y = 0.5 * (u + u / (u + 1))
    if abs(x) > normal_reach(x):
        y = apply(half_exp, abs(x))
    return copysign(y, x)


def cosh_kernel(x):
    half = half_exp(abs(x))
    return at_least(half + 0.25 / half, 1)


def tanh_kernel(x):
    _, u = decays(2 * abs(x))
    return copysign(u / (2 + u), x)


def _tanh_slope_kernel(x, y):
    """1 - y**2 for y = tanh(x), in a form that stays accurate after y has rounded to 1."""
    factor = 1 + abs(y)
    return decay(2 * abs(x)) * (factor * factor)


def arcsinh_kernel(x):
    a = abs(x)
    y = moderate_log1p(a + a * a / (1 + sqrt(fma(a, a, 1))))
    if a > _LARGE:
        y = apply(log_kernel, a) + LN2
    return copysign(y, x)


def arccosh_kernel(x):
    t = x - 1
    y = moderate_log1p(t + sqrt(fma(t, t, 2 * t)))
    if x > _LARGE:
        y = apply(log_kernel, x) + LN2
    return NAN if x < 1 else y


def arctanh_kernel(x):
    a = abs(x)
    return copysign(0.5 * log1p_kernel(2 * a / (1 - a)), x)


sinh = differentiable(sinh_kernel, lambda t, y, x: t * cosh(x))
cosh = differentiable(cosh_kernel, lambda t, y, x: t * sinh(x))
tanh = differentiable(tanh_kernel, lambda t, y, x: t * _tanh_slope(x, y))
_tanh_slope = differentiable(_tanh_slope_kernel, lambda t, s, x, y: t * (-2 * y * s), None)
arcsinh = differentiable(arcsinh_kernel, lambda t, y, x: t / hypot(x, like(x, 1)))
arccosh = differentiable(arccosh_kernel, lambda t, y, x: t / (sqrt(x - 1) * sqrt(x + 1)))
arctanh = differentiable(arctanh_kernel, lambda t, y, x: t / ((1 - x) * (1 + x)))
