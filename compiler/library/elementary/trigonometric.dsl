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


def _two_over_pi_bits(start):
    """192 bits of 2 / pi, in three words, from bit `start` of its table on."""
    words = tuple([u64(digit) for digit in TWO_OVER_PI])
    while start >= 64:
        words = (*words[1:], words[-1])
        start -= 64
    return [words[i] << start | words[i + 1] >> (64 - start) for i in range(3)]


def _reduce_huge(a):
    """Payne and Hanek's reduction of an f64: its mantissa times the bits of 2 / pi that give
    neither whole turns nor negligible terms."""
    mantissa = bits(a) & (2**52 - 1) | 2**52
    w = _two_over_pi_bits((bits(a) >> 52) - (1023 + 52 - 62))
    carried = _high_product(mantissa, w[2])
    low = mantissa * w[1] + carried
    high = mantissa * w[0] + _high_product(mantissa, w[1]) + u64(low < carried)
    # (high, low) counts quarter turns, with two bits before the point.
    fraction = signed(high << 2 | low >> 62)
    head = fraction >> 11 << 11
    tail = fma(f64(signed(low << 2 >> 11)), 2.0**-53, f64(fraction - head))
    total = f64(head) + tail
    tail -= total - f64(head)
    r = fma(total, PI / 2, fma(total, _HALF_PI_TAIL, tail * (PI / 2))) * 2.0**-64
    return r if a < INF else NAN, (high + 2**61) >> 62


def _sine_of_parts(r, quarters):
    """sin(r + quarters pi / 2). Only the last two bits of `quarters` count."""
    sine, cosine = odd_polynomial(r, SIN), fma(r * r, polynomial(r * r, COS), 1)
    sign_bit = by_type(r, 31, 63)
    y = cosine if signed(quarters << sign_bit) < 0 else sine
    return from_bits(bits(y) ^ (quarters << (sign_bit - 1) & 2**sign_bit))


def _shifted_sine(a, quarters):
    """sin(a + quarters pi / 2), for a >= 0."""
    n, tagged = nearest_integer(a, 2 / PI)
    y = _sine_of_parts(minus_multiple(a, n, HALF_PI_PIECES), bits(tagged) + quarters)
    if a > by_type(a, 2.0**12, 2.0**20):  # n times a piece would no longer be exact
        y = apply(_far_sine, a, asarray(quarters, bits(a).dtype))
    return y


def _far_sine(a, quarters):
    if a.dtype == f32:
        return f32(_shifted_sine(f64(a), u64(quarters)))
    r, n = _reduce_huge(at_least(abs(a), 1))
    return _sine_of_parts(r, n + quarters)


def _odd_extension(y, x):
    """f(x), given y = f(|x|)."""
    return from_bits(bits(y) ^ (bits(x) & 2 ** by_type(x, 31, 63)))


def sin_kernel(x):
    return _odd_extension(_shifted_sine(abs(x), 0), x)


def cos_kernel(x):
    return _shifted_sine(abs(x), 1)


def tan_kernel(x):
    return sin_kernel(x) / cos_kernel(x)


sin = differentiable(sin_kernel, lambda t, y, x: t * cos(x))
cos = differentiable(cos_kernel, lambda t, y, x: t * -sin(x))
tan = differentiable(tan_kernel, lambda t, y, x: t * (1 + y * y))
