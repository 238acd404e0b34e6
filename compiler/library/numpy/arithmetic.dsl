"""The mathematics of the ufuncs, and the other elementwise routines.

A function that ufuncs.dsl wraps receives arrays and Python numbers, at least one of them an array.
"""

import intrinsics as ir
from elementary import float_fmod, float_power, logaddexp
from numpy.arguments import (
    as_float,
    as_floats,
    as_integer,
    deliver,
    equals,
    filled,
    operand,
    operands,
    promoted,
)
from numpy.types import finfo, iinfo, inf, of_width, signedinteger

PI = 3.141592653589793
LN2 = 0.6931471805599453

# Multiplying a float power out loses about half an ULP for each unit of the exponent.
LARGEST_MULTIPLIED_POWER = 16


def select(condition, x, y):
    return ir.elementwise("select", condition, x, y)


def truth(x):
    return ir.asarray(x, bool)


def numbers(*xs):
    """Arrays of one type, for the ufuncs that treat bool as int8."""
    return [ir.asarray(x, i8) if x.dtype.kind == "b" else x for x in promoted(*xs)]


def minimum(x1, x2):
    return ir.elementwise("and" if ir.result_type(x1, x2).kind == "b" else "min", x1, x2)


def maximum(x1, x2):
    return ir.elementwise("or" if ir.result_type(x1, x2).kind == "b" else "max", x1, x2)


def ignoring_nan(extreme):
    return lambda x1, x2: select(x1 != x1, x2, select(x2 != x2, x1, extreme(x1, x2)))


def absolute(x):
    return ir.copy(x) if x.dtype.kind in "bu" else ir.elementwise("abs", x)


def sign(x):
    if x.dtype.kind == "b":
        raise TypeError("sign does not take bool")
    result = ir.asarray(x > 0, x.dtype) - ir.asarray(x < 0, x.dtype)
    return select(x != x, stop_gradient(x), result) if x.dtype.kind == "f" else result


def signbit(x):
    return ir.bitcast(x, of_width(signedinteger, x.dtype)) < 0 if x.dtype.kind == "f" else x < 0


def copysign(x1, x2):
    return ir.elementwise("copysign", *as_floats(x1, x2))


def heaviside(x1, x2):
    x1, x2 = as_floats(x1, x2)
    return select(x1 == 0, x2, maximum(sign(x1), 0))


def nextafter(x1, x2):
    x1, x2 = as_floats(stop_gradient(x1), stop_gradient(x2))
    bits = ir.bitcast(x1, of_width(signedinteger, x1.dtype))
    moved = ir.bitcast(select((x2 > x1) == (x1 > 0), bits + 1, bits - 1), x1.dtype)
    moved = select(x1 == 0, copysign(finfo(x1).smallest_subnormal, x2), moved)
    return select((x1 != x1) | (x2 != x2), x1 + x2, select(x1 == x2, x2, moved))


def isnan(x):
    return x != x


def isinf(x):
    return absolute(x) == inf


def isfinite(x):
    return absolute(x) < inf


def rounding(name):
    return lambda x: ir.elementwise(name, x) if x.dtype.kind == "f" else ir.copy(x)


def rint(x):
    return ir.elementwise("rint", as_float(x))


def sqrt(x):
    return ir.elementwise("sqrt", as_float(x))


def square(x):
    x = numbers(x)[0]
    return x * x


def reciprocal(x):
    x = numbers(x)[0]
    return 1 / x if x.dtype.kind == "f" else select(absolute(x) == 1, x, 0)


def deg2rad(x):
    return as_float(x) * (PI / 180)


def rad2deg(x):
    x = as_float(x)
    return x * (180 / x.dtype(PI))


def logaddexp2(x1, x2):
    return logaddexp(x1 * LN2, x2 * LN2) / LN2


# Division


def floored_quotient(x, y):
    """x // y for floats, from the exact remainder, since x / y may round up to a whole."""
    x, y = stop_gradient(x), stop_gradient(y)
    rest = float_fmod(x, y)
    quotient = (x - rest) / y
    quotient = select((rest != 0) & ((rest < 0) != (y < 0)), quotient - 1, quotient)
    whole = ir.elementwise("floor", quotient)
    whole = select(quotient - whole > 0.5, whole + 1, whole)
    return select(y == 0, x / y, select(quotient == 0, copysign(0.0, x / y), whole))


@custom_jvp
def floored_remainder(x, y):
    rest = float_fmod(x, y)
    return select(rest == 0, copysign(0.0, y), select((rest < 0) != (y < 0), rest + y, rest))


@floored_remainder.defjvp
def floored_remainder_jvp(primals, tangents):
    (x, y), (dx, dy) = primals, tangents
    return floored_remainder(x, y), dx - ir.elementwise("strong_mul", floored_quotient(x, y), dy)


def floor_divide(x1, x2):
    x1, x2 = numbers(x1, x2)
    return floored_quotient(x1, x2) if x1.dtype.kind == "f" else x1 // x2


def remainder(x1, x2):
    x1, x2 = numbers(x1, x2)
    return floored_remainder(x1, x2) if x1.dtype.kind == "f" else x1 % x2


def fmod(x1, x2):
    x1, x2 = numbers(x1, x2)
    if x1.dtype.kind == "f":
        return float_fmod(x1, x2)
    rest = x1 % x2
    return select((rest != 0) & ((x1 < 0) != (x2 < 0)), rest - x2, rest)


def euclid(a, b):
    while b != 0:
        a, b = b, a % b
    return abs(a)


def gcd(x1, x2):
    x1, x2 = promoted(x1, x2)
    if x1.dtype.kind not in "iu":
        raise TypeError(f"gcd and lcm need integers, not {x1.dtype.name}")
    return ir.apply(euclid, x1, x2)


def lcm(x1, x2):
    return absolute(x1 // gcd(x1, x2) * x2)


# Powers


def repeated_product(multiply, x, count):
    """x to a constant, positive power, by squaring."""
    if count == 1:
        return x
    half = repeated_product(multiply, x, count // 2)
    return multiply(half, half) if count % 2 == 0 else multiply(multiply(half, half), x)


def whole_power(x, k):
    if k == 0:
        return filled(x.shape, 1, x.dtype)
    result = ir.copy(x) if abs(k) == 1 else repeated_product(lambda a, b: a * b, x, abs(k))
    return result if k > 0 else 1 / result


def half_power(x, k):
    """x ** k by a square root, for a constant k that is half of an odd number."""

    @custom_jvp
    def raised(x):
        base = select(x == -inf, inf, x + 0.0)  # pow treats -inf and -0 as positive
        result = sqrt(base) if abs(k) < 1 else sqrt(base) * whole_power(base, int(abs(k)))
        return result if k > 0 else 1 / result

    @raised.defjvp
    def raised_jvp(primals, tangents):
        return raised(primals[0]), k * half_power(primals[0], k - 1) * tangents[0]

    return raised(x)


def power_by_squaring(base, exponent):
    result = base.dtype(1)
    while exponent > 0:
        if exponent & 1:
            result *= base
        base *= base
        exponent >>= 1
    return result


def power(x1, x2):
    x, y = numbers(x1, x2)
    k = ir.constant(x2) if ir.is_constant(x2) else None
    if x.dtype.kind != "f":
        ir.check(y >= 0, ValueError, "integers to negative integer powers are not allowed")
        return ir.apply(power_by_squaring, x, y) if k is None or k < 0 else whole_power(x, int(k))
    if k is not None and abs(k) <= LARGEST_MULTIPLIED_POWER and k == int(k):
        return whole_power(x, int(k))
    if k == 0.5:
        return sqrt(x)
    if k in (-2.5, -1.5, -0.5, 1.5, 2.5):
        return half_power(x, k)
    return float_power(x, y)


# Routines that are not ufuncs


def clip(a, a_min=None, a_max=None, out=None, *, min=None, max=None):
    a = ir.asarray(a)
    if (a_min is not None and min is not None) or (a_max is not None and max is not None):
        raise TypeError("clip was given the same bound twice")
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    result = ir.copy(a)
    if low is not None:
        result = maximum(result, bound_within(a.dtype, low, "min"))
    if high is not None:
        result = minimum(result, bound_within(a.dtype, high, "max"))
    return deliver(result, out)


def bound_within(dtype, bound, side):
    """A Python int beyond that side of an integer type clips nothing, and is no error."""
    if dtype.kind not in "iu" or not ir.is_weak(bound) or not isinstance(bound, int):
        return operand(bound)
    if side == "min":
        return max(bound, iinfo(dtype).min)
    return bound if dtype.itemsize == 8 else min(bound, iinfo(dtype).max)


def around(a, decimals=0, out=None):
    a, decimals = ir.asarray(a), as_integer("decimals", decimals)
    if a.dtype.kind in "iu":
        rounded = ir.copy(a) if decimals >= 0 else ir.asarray(around(f64(a), decimals), a.dtype)
    elif equals(decimals, 0):
        rounded = rint(a)
    else:
        scale = 10.0 ** abs(decimals)
        rounded = rint(a * scale) / scale if decimals >= 0 else rint(a / scale) * scale
    return deliver(rounded, out)


def isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    a, b = operands(a, b)
    b = b * 1.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & (abs(b) < inf) | (a == b)
    return close | (a != a) & (b != b) if equal_nan else close


def real(val):
    return operand(val)


def imag(val):
    val = ir.asarray(val)
    return ir.broadcast_to(val.dtype(0), val.shape)


def isposinf(x):
    return ir.asarray(x) == inf


def isneginf(x):
    return ir.asarray(x) == -inf


def nan_to_num(x, copy=True, nan=0.0, posinf=None, neginf=None):
    x = ir.asarray(x)
    if x.dtype.kind != "f":
        return ir.copy(x) if copy else x
    high = finfo(x).max if posinf is None else x.dtype(posinf)
    low = finfo(x).min if neginf is None else x.dtype(neginf)
    result = select(x != x, x.dtype(nan), select(x == inf, high, select(x == -inf, low, x)))
    return result if copy or x.ndim == 0 else deliver(result, x)
