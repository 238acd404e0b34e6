"""What the kernels are written with.

A kernel takes scalars of one float type. Three rules keep it fast and right on every target:

- `fma` may round once or twice, so a product that must be exact has factors short enough for that.
- Rare arguments go behind an `if`, which is skipped when no lane takes it. Until that `if`
  replaces it, such a lane may hold anything. Long code there is called through `apply`, which
  keeps it out of line; it then runs on every lane, so its loops must end for any argument.
- The common path has no table look-ups, and no conversions between floats and integers.
"""

from intrinsics import apply, asarray, bitcast, broadcast_shapes, broadcast_to, elementwise

INF = float("inf")
NAN = float("nan")
PI = 3.141592653589793
LN2 = 0.6931471805599453
LOG2_E = 1.4426950408889634
SQRT_HALF = 0.7071067811865476


def differentiable(kernel, *rules):
    """`kernel` on each element, with a `rule(tangent, result, *arguments)` for each argument."""
    function = custom_jvp(lambda *xs: apply(kernel, *xs))
    function.defjvps(*rules)
    if len(rules) == 1:
        return function

    def broadcasting(*xs):
        shape = broadcast_shapes(*[x.shape for x in xs])
        return function(*[broadcast_to(x, shape) for x in xs])

    return broadcasting


def by_type(x, single, double):
    return single if x.dtype.itemsize == 4 else double


def like(x, number):
    return asarray(number, x.dtype)


def fma(a, b, c):
    return elementwise("fma", a, b, c)


def sqrt(x):
    return elementwise("sqrt", x)


def copysign(x, sign):
    return elementwise("copysign", x, sign)


def strong_product(x, y):
    """Zero where either factor is, at every order of derivative."""
    return elementwise("strong_mul", x, y)


def at_most(x, limit):
    """One instruction, which keeps a NaN in `x`."""
    return limit if limit < x else x


def at_least(x, limit):
    return limit if limit > x else x


# Representation


def fraction_bits(x):
    return by_type(x, 23, 52)


def exponent_bias(x):
    return by_type(x, 127, 1023)


def bits(x):
    return bitcast(x, by_type(x, u32, u64))


def from_bits(pattern):
    return bitcast(pattern, by_type(pattern, f32, f64))


def signed(pattern):
    return bitcast(pattern, by_type(pattern, i32, i64))


def is_positive_normal(x):
    """One more in the exponent carries infinities and NaNs into the sign."""
    unit = 2 ** fraction_bits(x)
    return signed(bits(x) + unit) >= 2 * unit


def leading(x, count):
    """`x` cut to its first `count` significant bits."""
    return from_bits(bits(x) & (2 ** by_type(x, 32, 64) - 2 ** (fraction_bits(x) + 1 - count)))


def leading_half(x):
    """A product of two such halves is exact."""
    return leading(x, by_type(x, 12, 26))


def rounder(x):
    """Adding this rounds to an integer n and *tags* it: n is in the low bits of the sum."""
    return 1.5 * 2.0 ** fraction_bits(x)


def nearest_integer(x, factor):
    """The integer nearest to `x * factor`, and its tagged form."""
    tagged = fma(x, factor, rounder(x))
    return tagged - rounder(x), tagged


def times_power_of_two(x, tagged):
    """x * 2**n, where both x and that product are normal numbers."""
    return from_bits(bits(x) + (bits(tagged) << fraction_bits(x)))


# Approximation


def entry(table, x):
    """The row of a table in elementary/coefficients.dsl for the type of `x`."""
    return table[by_type(x, "single", "double")]


def horner(x, coefficients):
    total = coefficients[-1]
    for c in coefficients[-2::-1]:
        total = fma(total, x, c)
    return total


def polynomial(x, table):
    """A long one takes its later terms in pairs, to halve the chain of dependent operations."""
    c = entry(table, x)
    if len(c) < 7:
        return horner(x, c)
    pairs = [horner(x, c[i : i + 2]) for i in range(2, len(c), 2)]
    return horner(x, (c[0], c[1], horner(x * x, pairs)))


def odd_polynomial(x, table):
    """x + x**3 P(x**2)"""
    square = x * x
    return fma(x * square, polynomial(square, table), x)


def minus_multiple(x, n, table):
    """x - n c, for a constant c given in pieces. Every piece but the last times n is exact."""
    for piece in entry(table, x):
        x = fma(n, -piece, x)
    return x
