"""The inverses of sin, cos and tan."""

from elementary.coefficients import ASIN, ATAN
from elementary.kernel import *
from elementary.power import hypot


def _folded_arcsin(x):
    """Whether |x| > 1/2; and arccos(|x|) / 2 if so, or else arcsin(|x|)."""
    a = abs(x)
    folded = a > 0.5
    square = fma(a, -0.5, 0.5) if folded else a * a
    s = sqrt(square) if folded else a
    return folded, fma(s * square, polynomial(square, ASIN), s)


def arcsin_kernel(x):
    folded, angle = _folded_arcsin(x)
    return copysign(fma(angle, -2, PI / 2) if folded else angle, x)


def arccos_kernel(x):
    folded, angle = _folded_arcsin(x)
    if not folded:
        return PI / 2 - copysign(angle, x)
    return fma(angle, -2, PI) if x < 0 else 2 * angle


def _first_quadrant(steep, ratio):
    angle = odd_polynomial(ratio, ATAN)
    return PI / 2 - angle if steep else angle


def arctan_kernel(x):
    a = abs(x)
    return copysign(_first_quadrant(a > 1, at_most(a, 1 / a)), x)


def arctan2_kernel(y, x):
    rise, run = abs(y), abs(x)
    steep = rise > run
    ratio = (run if steep else rise) / (rise if steep else run)
    if rise == run:  # which may be 0 or infinite
        ratio = 0 if rise == 0 else like(x, 1)
    angle = _first_quadrant(steep, ratio)
    return copysign(PI - angle if copysign(1, x) < 0 else angle, y)


def _arctan_slope_kernel(x):
    """1 / (1 + x**2), scaled so that the square does not overflow before the result vanishes."""
    scale = 2.0**-40 if abs(x) > 2.0**40 else like(x, 1)
    return scale * scale / fma(x * scale, x * scale, scale * scale)


def _over_squared_length(part, y, x):
    length = hypot(y, x)
    return part / length / length


arcsin = differentiable(arcsin_kernel, lambda t, y, x: t / sqrt((1 - x) * (1 + x)))
arccos = differentiable(arccos_kernel, lambda t, y, x: t / -sqrt((1 - x) * (1 + x)))
arctan = differentiable(arctan_kernel, lambda t, y, x: t * _arctan_slope(x))
_arctan_slope = differentiable(
    _arctan_slope_kernel, lambda t, s, x: t * (-2 * strong_product(x, s) * s)
)
arctan2 = differentiable(
    arctan2_kernel,
    lambda t, z, y, x: t * _over_squared_length(x, y, x),
    lambda t, z, y, x: t * _over_squared_length(-y, y, x),
)
