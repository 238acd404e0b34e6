"""sin, cos and tan. All write |x| as n pi / 2 + r and evaluate both sin(r) and cos(r), so a loop
that needs two of them, or a value and its slope, pays for little more than one."""

from elementary.coefficients import COS, HALF_PI_PIECES, SIN, TWO_OVER_PI
from elementary.kernel import *

_HALF_PI_TAIL = 6.123233995736766e-17  # pi / 2 less its nearest f64


def _high_product(a, b):
    """The upper 64 bits of a * b."""
    a_high, a_low, b_high, b_low = a >> 32, a & 0xFFFFFFFF, b >> 32, b & 0xFFFFFFFF
    first = a_high * b_low + (a_low * b_low >> 32)
    second = a_low * b_high + (first & 0xFFFFFFFF)
    return a_high * b_high + (first >> 32) + (second >> 32)


def _window(start, digits):
    """192 bits of a constant in base 2**64, from bit `start` on."""
    words = tuple([u64(digit) for digit in digits])
    while start >= 64:
        words = (*words[1:], words[-1])
        start -= 64
    return [words[i] << start | words[i + 1] >> (64 - start) for i in range(3)]


def _reduce_huge(a, digits):
    """Payne and Hanek's reduction of an f64: its mantissa times the bits of 2 / pi that give
    neither whole turns nor negligible terms."""
    mantissa = bits(a) & (2**52 - 1) | 2**52
    w = _window((bits(a) >> 52) - (1023 + 52 - 62), digits)
    carried = _high_product(mantissa, w[2])
    low = mantissa * w[1] + carried
    high = mantissa * w[0] + _high_product(mantissa, w[1]) + u64(low < carried)
    # (high, low) counts quarter turns, with two bits before the point.
    fraction = bitcast(high << 2 | low >> 62, i64)
    head = fraction >> 11 << 11
    tail = fma(f64(bitcast(low << 2 >> 11, i64)), 2.0**-53, f64(fraction - head))
    total = f64(head) + tail
    tail -= total - f64(head)
    r = fma(total, PI / 2, fma(total, _HALF_PI_TAIL, tail * (PI / 2))) * 2.0**-64
    return r if a < INF else NAN, (high + 2**61) >> 62


def _reduce(a, digits):
    """(r, n) for a >= 0; only the last two bits of n are meant."""
    n, tagged = nearest_integer(a, 2 / PI)
    r, quarters = minus_multiple(a, n, HALF_PI_PIECES), bits(tagged)
    if a.dtype == f32:
        if a > 2.0**12:
            wide, wide_quarters = _reduce(f64(a), digits)
            r, quarters = f32(wide), u32(wide_quarters & 3)
    elif a > 2.0**20:
        r, quarters = _reduce_huge(a, digits)
    return r, quarters


def _small_sin_cos(r):
    return odd_polynomial(r, SIN), fma(r * r, polynomial(r * r, COS), 1)


def _quadrant(x):
    """sin(r), cos(r) and n."""
    r, quarters = _reduce(abs(x), by_type(x, TWO_OVER_PI[:6], TWO_OVER_PI))
    sine, cosine = _small_sin_cos(r)
    return sine, cosine, quarters


def _in_sign_position(quarters, bit):
    return quarters << (by_type(quarters, 31, 63) - bit)


def _is_odd(quarters):
    return bitcast(_in_sign_position(quarters, 0), by_type(quarters, i32, i64)) < 0


def _flipped(y, pattern):
    """-y where the top bit of `pattern` is set."""
    return from_bits(bits(y) ^ (pattern & 2 ** by_type(y, 31, 63)))


def sin_kernel(x):
    sine, cosine, quarters = _quadrant(x)
    y = cosine if _is_odd(quarters) else sine
    return _flipped(y, _in_sign_position(quarters, 1) ^ bits(x))


def cos_kernel(x):
    sine, cosine, quarters = _quadrant(x)
    y = sine if _is_odd(quarters) else cosine
    return _flipped(y, _in_sign_position(quarters + 1, 1))


def tan_kernel(x):
    sine, cosine, quarters = _quadrant(x)
    above, below = (cosine, sine) if _is_odd(quarters) else (sine, cosine)
    return _flipped(above / below, _in_sign_position(quarters, 0) ^ bits(x))


def half_turns(x):
    """sin(pi x) and cos(pi x), both negated where x is nearest to an odd integer."""
    fraction = x - elementwise("rint", x)
    near_axis = abs(fraction) <= 0.25
    sine, cosine = _small_sin_cos(PI * (abs(fraction) if near_axis else 0.5 - abs(fraction)))
    return copysign(sine if near_axis else cosine, fraction), cosine if near_axis else sine


sin = differentiable(sin_kernel, lambda t, y, x: t * cos(x))
cos = differentiable(cos_kernel, lambda t, y, x: t * -sin(x))
tan = differentiable(tan_kernel, lambda t, y, x: t * (1 + y * y))
