"""Powers, roots and remainders."""

from elementary.coefficients import ATANH, ATANH_EXTENDED, CBRT, EXPM1, LN2_PIECES
from elementary.exponential import exp_of_sum, scaled
from elementary.kernel import *
from elementary.logarithm import log, log1p_by_quotient, split

_SHORT_ATANH = {"double": ATANH["single"]}
_SHORT_EXPM1 = {"double": EXPM1["double"][:7]}
_CUBE_ROOTS = 1, 0.23311026195538673, 0.026810787939486458  # equals 2**(k / 3) at -1, 0 and 1


def _single_power(x, y):
    """x**y for x >= 0 in f32. In f64, with shortened polynomials, 31 bits of it come out right."""
    m, shift = split(x)
    logarithm = f64(y) * fma(f64(shift), -LN2, log1p_by_quotient(f64(m - 1), _SHORT_ATANH))
    logarithm = at_most(at_least(logarithm, -200), 200)
    n, tagged = nearest_integer(logarithm, LOG2_E)
    r = fma(n, -LN2, logarithm)
    p = fma(r, fma(r, polynomial(r, _SHORT_EXPM1), 1), 1)
    return f32(p * times_power_of_two(f64(1), tagged))


def _extended_log_mantissa(m):
    """log(m) to 64 bits, as a head of 26 bits and a tail.

    It is 2/3 of 3 s + s**3 + s**5 P(s**2), for s = (m - 1) / (m + 1). The first 17 bits h of s make
    3 h and h**3 exact, and the other terms are too small for their rounding to matter.
    """
    f = m - 1
    reciprocal = 1 / (2 + f)
    h = leading(f * reciprocal, 17)
    f_head = leading_half(f)
    low = fma(-h, f - f_head, fma(-h, f_head, fma(h, -2, f))) * reciprocal
    s = h + low
    square, cube = s * s, h * h * h
    series = s * square * square * polynomial(square, ATANH_EXTENDED)
    small = fma(low, fma(h, s + h, square) + 3, series)
    head = leading_half(fma(h, 3, cube + small))
    tail = fma(h, 3, -head) + cube + small
    quotient = leading_half(head * (2 / 3))
    return quotient, (fma(quotient, -1.5, head) + tail) * (2 / 3)


def _double_power(x, y):
    """x**y for x >= 0 in f64, where y log(x) is carried as an exact product and a small tail."""
    m, shift = split(x)
    m_head, m_tail = _extended_log_mantissa(m)
    ln2_head, ln2_tail = entry(LN2_PIECES, x)
    whole = shift * -ln2_head
    head = leading_half(whole + m_head)
    tail = whole - head + m_head + fma(shift, -ln2_tail, m_tail)
    y_head = leading_half(y)
    p, tagged = exp_of_sum(y_head * head, fma(y - y_head, head, y * tail))
    return scaled(p, tagged, y * fma(shift, -LN2, m_head))


def _is_integer(x):
    return elementwise("trunc", x) == x


def power_kernel(x, y):
    z = by_type(x, _single_power, _double_power)(abs(x), y)
    if not (x > 0) & (x < INF) & (abs(y) < INF):
        if _is_integer(y):
            z = z if _is_integer(0.5 * y) else copysign(z, x)
        elif (x < 0) & (x > -INF):
            z = like(x, NAN)
        if (y == 0) | (x == 1) | ((x == -1) & (abs(y) == INF)):
            z = like(x, 1)
    return z


def _lower_power_kernel(x, y, z):
    """x**(y - 1), given z = x**y."""
    lower = z / x
    if not is_positive_normal(abs(z)) & (x != 0):
        lower = apply(power_kernel, x, y - 1)
    return lower


def _slope_by_base(x, y, z):
    return strong_product(y, _lower_power(x, y, z))


def _slope_by_exponent(x, z):
    return strong_product(z, log(elementwise("select", x == 0, 1, x)))


def cbrt_kernel(x):
    """One step of Halley's method, from a guess whose square is exact: cubes have exact roots."""
    m, shift = split(abs(x))
    third, tagged = nearest_integer(shift, -1 / 3)
    left = fma(third, -3, -shift)
    a = times_power_of_two(m, left + rounder(x))
    root_of_left = horner(left, _CUBE_ROOTS)
    guess = leading_half(polynomial(m - 1, CBRT) * root_of_left)
    excess = fma(guess * guess, guess, -a)
    root = fma(-guess, excess / fma(a, 3, 2 * excess), guess)
    return copysign(times_power_of_two(root, tagged), x) if abs(shift) < INF else x


def hypot_kernel(x, y):
    square = fma(x, x, y * y)
    z = sqrt(square)
    if not (square > by_type(x, 2.0**-100, 2.0**-960)) & (square < INF):
        step = by_type(x, 2.0**90, 2.0**600)
        scale = step if square < 1 else like(x, 1 / step)
        x, y = x * scale, y * scale
        z = sqrt(fma(x, x, y * y)) * (1 / step if square < 1 else like(x, step))
        z = INF if (abs(x) == INF) | (abs(y) == INF) else z
    return z


def _short_remainder(x, y):
    """The exact remainder of x >= 0 by a finite y > 0, whose quotient fits half a mantissa."""
    quotient = elementwise("trunc", x / y)
    head = leading_half(y)
    r = fma(-quotient, y - head, fma(-quotient, head, x))
    return r + y if r < 0 else r


def fmod_kernel(x, y):
    """Long division, in digits of half a mantissa."""
    radix = by_type(x, 2.0**11, 2.0**25)
    r, divisor = abs(x), abs(y)
    if (r >= divisor * radix) & (r < INF) & (divisor > 0):
        multiple = divisor
        while r >= multiple * radix:
            multiple *= radix
        while multiple > divisor:
            r = _short_remainder(r, multiple)
            multiple *= 1 / radix
    return x if abs(x) < divisor else copysign(_short_remainder(r, divisor), x)


float_power = differentiable(
    power_kernel,
    lambda t, z, x, y: t * _slope_by_base(x, y, z),
    lambda t, z, x, y: t * _slope_by_exponent(x, z),
)
_lower_power = differentiable(
    _lower_power_kernel,
    lambda t, lower, x, y, z: t * _slope_by_base(x, y - 1, lower),
    lambda t, lower, x, y, z: t * _slope_by_exponent(x, lower),
    None,
)
cbrt = differentiable(cbrt_kernel, lambda t, y, x: t / (3 * y * y))
hypot = differentiable(
    hypot_kernel,
    lambda t, z, x, y: t * elementwise("strong_div", x, z),
    lambda t, z, x, y: t * elementwise("strong_div", y, z),
)
float_fmod = differentiable(
    fmod_kernel,
    lambda t, r, x, y: t,
    lambda t, r, x, y: t * elementwise("rint", (r - x) / y),
)
