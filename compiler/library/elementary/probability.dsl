"""The error function, its relatives, and logit. erfcx(x) stands for erfc(x) exp(x**2)."""

from elementary.coefficients import *
from elementary.exponential import decay, decays, exp, exp_of_sum, scaled
from elementary.kernel import *
from elementary.logarithm import log_kernel, moderate_log1p

_SQRT_PI = 1.772453850905516
_ERF_SLOPE = 1.1283791670955126  # 2 / sqrt(pi)
_NORMAL_PEAK = 0.3989422804014327  # 1 / sqrt(2 pi)


def erf_kernel(x):
    """1 - e erfcx(|x|) for e = exp(-x**2), regrouped as (1 - e) + e (1 - erfcx(|x|)). Both terms
    are positive, so one formula serves every x."""
    e, e_less_one = decays(x * x)
    a = at_most(abs(x), by_type(x, 4, 6))
    quotient = polynomial(a, ERF_NUMERATOR) / polynomial(a, ERF_DENOMINATOR)
    return copysign(fma(e * a, fma(-a, quotient, _ERF_SLOPE), -e_less_one), x)


def _bell_kernel(x):
    """exp(-x**2), computed along with erf."""
    return decay(x * x)


def _upper_tail(x, factor, squared_factor):
    """erfc(|x| factor). The squared factor is a power of two, and the exponent is not rounded."""
    a = at_most(abs(x), 40)
    head = leading_half(a)
    exact_part = head * head * -squared_factor
    p, tagged = exp_of_sum(exact_part, (a - head) * (a + head) * -squared_factor)
    a *= factor
    quotient = polynomial(a, ERFC_NUMERATOR) / polynomial(a, ERFC_DENOMINATOR)
    reciprocal = fma(a, 1.75, fma(a, (_SQRT_PI - 1.75) - quotient, 1))
    return scaled(p, tagged, exact_part) / reciprocal


def erfc_kernel(x):
    tail = _upper_tail(x, 1, 1)
    return 2 - tail if x < 0 else tail


def ndtr_kernel(x):
    tail = 0.5 * _upper_tail(x, SQRT_HALF, 0.5)
    return tail if x < 0 else 1 - tail


def erfinv_kernel(x):
    w = -log_kernel((1 - x) * (1 + x))
    ratio = polynomial(w - 3, ERFINV)
    if w > 6:
        s = sqrt(w)
        ratio = s + polynomial(s - 4, ERFINV_TAIL) if w < INF else w
    return x * ratio


def logit_kernel(p):
    """By symmetry from the smaller of p and 1 - p, which is exact."""
    q = at_most(p, 1 - p)
    y = moderate_log1p(fma(q, -2, 1) / q)
    if not q > 2.0**-100:
        y = -apply(log_kernel, q)
    return copysign(y, p - 0.5)


_bell = differentiable(_bell_kernel, lambda t, y, x: t * (-2 * strong_product(x, y)))
erf = differentiable(erf_kernel, lambda t, y, x: t * (_ERF_SLOPE * _bell(x)))
erfc = differentiable(erfc_kernel, lambda t, y, x: t * (-_ERF_SLOPE * _bell(x)))
ndtr = differentiable(ndtr_kernel, lambda t, y, x: t * (_NORMAL_PEAK * _bell(x * SQRT_HALF)))
erfinv = differentiable(erfinv_kernel, lambda t, y, x: t * (_SQRT_PI / 2 * exp(y * y)))
logit = differentiable(logit_kernel, lambda t, y, p: t / (p * (1 - p)))
