"""Logarithms. All scale their argument by a power of two to a mantissa near 1."""

from elementary.coefficients import ATANH, LOG1P, LOG10_2_PIECES
from elementary.exponential import exp_kernel, expit
from elementary.kernel import *

LOG10_E = 0.4342944819032518


def _split_normal(x):
    """(m, shift) with m = x * 2**shift within a factor sqrt(2) of 1, for a normal x > 0."""
    lowest, width = bits(like(x, SQRT_HALF)), fraction_bits(x)
    offset = bits(x) + (bits(like(x, 1)) - lowest)
    tagged_exponent = from_bits(offset >> width | bits(like(x, rounder(x))))
    m = from_bits((offset & (2**width - 1)) + lowest)
    return m, (rounder(x) + exponent_bias(x)) - tagged_exponent


def split(x):
    """The same for any x. Where log(x) is not finite, the shift is -log(x) and m is near 1."""
    m, shift = _split_normal(x)
    if not is_positive_normal(x):
        m, shift = _split_normal(x * 2.0**64)
        shift = shift + 64 if x < INF else -x
        if not x > 0:
            shift = like(x, INF) if x == 0 else NAN
    return m, shift


def log1p_by_quotient(f, coefficients):
    """log1p(f) = 2 arctanh(s) for s = f / (2 + f). Since 2 s = f - s f, f itself leads the sum."""
    s = f / (2 + f)
    square = s * s
    return fma(-s, fma(-square, polynomial(square, coefficients), f), f)


def small_log1p(f):
    if f.dtype == f32:
        return fma(f * f, polynomial(f, LOG1P), f)
    return log1p_by_quotient(f, ATANH)


def log_kernel(x):
    m, shift = split(x)
    return fma(shift, -LN2, small_log1p(m - 1))


def log2_kernel(x):
    m, shift = split(x)
    return fma(small_log1p(m - 1), LOG2_E, -shift)


def log10_kernel(x):
    """Exact at the powers of ten."""
    m, shift = split(x)
    head, tail = entry(LOG10_2_PIECES, x)
    y = fma(shift, -head, fma(small_log1p(m - 1), LOG10_E, shift * -tail))
    return y if abs(shift) < INF else -shift


def moderate_log1p(x):
    """For -1 < x < 2**120. The mantissa less 1 is formed from x, so 1 + x may round freely."""
    _, shift = _split_normal(1 + x)
    scale = times_power_of_two(like(x, 1), shift + rounder(x))
    return fma(shift, -LN2, small_log1p(fma(x, scale, -(1 - scale))))


def log1p_kernel(x):
    y = moderate_log1p(x)
    if not (x > -1) & (x < 2.0**120):
        y = apply(log_kernel, 1 + x)
    return y


def _gap_kernel(x, y):
    """x - y, where equal infinities are a tie."""
    return 0 if x == y else x - y


def logaddexp_kernel(x, y):
    return at_least(x, y) + moderate_log1p(exp_kernel(-abs(_gap_kernel(x, y))))


log = differentiable(log_kernel, lambda t, y, x: t / x)
log2 = differentiable(log2_kernel, lambda t, y, x: t * (LOG2_E / x))
log10 = differentiable(log10_kernel, lambda t, y, x: t * (LOG10_E / x))
log1p = differentiable(log1p_kernel, lambda t, y, x: t / (1 + x))
_gap = differentiable(_gap_kernel, lambda t, gap, x, y: t, lambda t, gap, x, y: -t)
logaddexp = differentiable(
    logaddexp_kernel,
    lambda t, z, x, y: t * expit(_gap(x, y)),
    lambda t, z, x, y: t * expit(-_gap(x, y)),
)
