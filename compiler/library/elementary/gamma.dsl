"""The gamma function and the derivatives of its logarithm.

Small arguments step by gamma(x + 1) = x gamma(x) to within 1/2 of 2, where a polynomial takes
over. Large ones use an asymptotic series, after reflection if they are negative.
"""

from elementary.coefficients import *
from elementary.exponential import moderate_expm1
from elementary.kernel import *
from elementary.logarithm import log_kernel, small_log1p, split

_ASYMPTOTIC = 8
_STIRLING_OFFSET = 0.4189385332046728  # (log(2 pi) - 1) / 2
# B(2 k) / (2 k)! for k from 1, where B are Bernoulli's numbers.
_EULER_MACLAURIN = (
    1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160, -691 / 1307674368000,
    1 / 74724249600, -3617 / 10670622842880000,
)


def _is_pole(x):
    return (x <= 0) & (elementwise("floor", x) == x)


def _past_integer(x):
    return x - elementwise("rint", x)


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


def gammaln_kernel(x):
    """Negative arguments step from further out, since reflection would cancel near the poles."""
    a = abs(x)
    if (by_type(x, -24, -48) < x) & (x < _ASYMPTOTIC):
        t, product = _fold_steps(x, lambda total, step: total * step, like(x, 1))
        steps = log_kernel(abs(product))
        return fma(t, polynomial(t, GAMMALN), steps if x >= 1.5 else -steps)
    reciprocal = 1 / a
    series = fma(reciprocal, polynomial(reciprocal * reciprocal, GAMMALN_TAIL), _STIRLING_OFFSET)
    y = fma(a - 0.5, log_kernel(a) - 1, series)
    if x < 0:
        sine = odd_polynomial(abs(_past_integer(x)), SIN_PI)
        y = INF if _is_pole(x) else -apply(log_kernel, a * sine) - y
    return y


def _extended_product(product, factor):
    """A product is a head of half a mantissa, and a tail that takes all the rounding."""
    head, tail = product
    exact = head * leading_half(factor)
    tail = fma(tail, factor, head * (factor - leading_half(factor)))
    head = leading_half(exact + tail)
    return head, (exact - head) + tail


def gamma_kernel(x):
    """Steps all the way, so a factorial that is a float is exact. The product starts small, so that
    it stays finite for every x whose result is neither 0 nor infinite."""
    reach = by_type(x, 43.5, 185.5)
    scale = by_type(x, 2.0**-60, 2.0**-128) if abs(x) > _ASYMPTOTIC else like(x, 1)
    limited = at_most(at_least(x, -reach), reach)
    t, (head, tail) = _fold_steps(limited, _extended_product, (scale, like(x, 0)))
    near_two = 1 + moderate_expm1(t * polynomial(t, GAMMALN))
    if x >= 1.5:
        y = fma(near_two, head, near_two * tail) / scale
    else:
        y = near_two / (head + tail) * scale
    return NAN if _is_pole(x) & (x != 0) else 1 / x if x == 0 else y


def _add_reciprocal(total, step):
    """A sum is a head, and a tail that takes the rounding of the additions."""
    (head, tail), term = total, 1 / step
    rounded = head + term
    added = rounded - head
    return rounded, tail + ((head - (rounded - added)) + (term - added))


def _log_less_reciprocal(a, t, rest):
    """log(a) - 1 / t + rest. The large terms are exact, as they cancel at each zero of digamma."""
    m, shift = split(a)
    ln2_head, ln2_tail = entry(LN2_PIECES, a)
    quotient, t_head = leading_half(1 / t), leading_half(t)
    remainder = fma(-quotient, t - t_head, fma(-quotient, t_head, 1)) / t
    small = fma(shift, -ln2_tail, small_log1p(m - 1)) + (rest - remainder)
    return fma(shift, -ln2_head, -quotient) + small


def digamma_kernel(x):
    a = abs(x)
    if a < _ASYMPTOTIC:
        t, (head, tail) = _fold_steps(x, _add_reciprocal, (like(x, 0), like(x, 0)))
        sign = like(x, 1) if x >= 1.5 else -1
        y = fma(sign, head, fma(sign, tail if abs(head) < INF else 0, polynomial(t, DIGAMMA)))
    else:
        reciprocal = 1 / x
        series = fma(reciprocal, polynomial(reciprocal * reciprocal, DIGAMMA_TAIL), -0.5)
        y = fma(reciprocal, series, log_kernel(a))
        if x < 0:
            t = _past_integer(x)
            y = _log_less_reciprocal(a, t, fma(-t, polynomial(t * t, COT_PI), reciprocal * series))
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
