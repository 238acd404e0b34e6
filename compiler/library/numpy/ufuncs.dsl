"""Gives elementwise functions a ufunc's keywords and methods."""

import elementary
import intrinsics as ir
import numpy.arithmetic as arithmetic
import numpy.reducing as reducing
from numpy.arguments import (
    as_floats,
    axis_of,
    casts_within_kind,
    deliver,
    dtype_or,
    operand,
    operands,
    with_unit_axes,
)
from numpy.arithmetic import truth
from numpy.loops import accumulate, over
from numpy.shaping import broadcast_arrays, ravel
from numpy.types import inf


def inputs(xs, dtype):
    if dtype is None:
        return operands(*xs)
    dtype = ir.as_dtype(dtype)
    for x in xs:
        source = ir.result_type(operand(x), dtype) if ir.is_weak(x) else ir.asarray(x).dtype
        if not casts_within_kind(source, dtype):
            raise TypeError(f"cannot compute on {source.name} with dtype={dtype.name}")
    return [ir.asarray(x, dtype) for x in xs]


def evaluate(f, xs, out, where, dtype):
    result = f(*inputs(xs, dtype))
    if result.dtype != dtype_or(dtype, result.dtype):
        raise TypeError(f"this function cannot compute with dtype={ir.as_dtype(dtype).name}")
    return deliver(result, out, where)


def unary(name, f):
    def ufunc(x, out=None, *, where=True, dtype=None):
        return evaluate(f, (x,), out, where, dtype)

    return ir.function_object(ufunc, __name__=name)


def fold(f, identity):
    """A ufunc's `reduce` as a loop, from left to right."""

    def fold_rows(rows, initial):
        if initial is None:
            ir.check(len(rows) > 0, ValueError, "cannot reduce no elements without initial=")
        first = rows[0] if initial is None else ir.broadcast_to(ir.asarray(initial), rows.shape[1:])
        total = ir.copy(ir.asarray(first, rows.dtype))
        for i in range(1 if initial is None else 0, len(rows)):
            total = f(total, rows[i])
        return total

    def reduce(array, axis=0, dtype=None, out=None, keepdims=False, initial=identity):
        array = as_result(f, array, dtype)
        axes = reducing.reduced_axes(array, axis)
        if len(axes) > 1 and identity is None:
            raise ValueError("this ufunc reduces one axis at a time")
        for k in axes[::-1]:
            start = initial if k == axes[0] else identity
            array = over(k, lambda rows: fold_rows(rows, start), array)
        return reducing.finish(array, axes, keepdims, out)

    return reduce


def as_result(f, array, dtype):
    """The array in the element type that f gives for two of its elements."""
    array = ir.asarray(array, dtype_or(dtype, None))
    return ir.asarray(array, f(array.dtype(1), array.dtype(1)).dtype)


def along_first_axis(reduction, takes_dtype=True):
    def reduce(array, axis=0, dtype=None, out=None, keepdims=False, **options):
        if takes_dtype:
            return reduction(array, axis, dtype, out, keepdims, **options)
        return reduction(ir.asarray(array, dtype_or(dtype, None)), axis, out, keepdims, **options)

    return reduce


def by_op(name, convert=ir.asarray):
    def reduction(array, axis, out, keepdims):
        array = convert(array)
        axes = reducing.reduced_axes(array, axis)
        return reducing.finish(reducing.reduce(name, array, axes), axes, keepdims, out)

    return along_first_axis(reduction, False)


def update_each(f):
    """A ufunc's `at` as a loop, which applies f once for each time that an index appears."""

    def at(a, indices, b):
        indexes = broadcast_arrays(*(indices if isinstance(indices, tuple) else (indices,)))
        if any([index.dtype.kind not in "iu" for index in indexes]):
            raise NotImplementedError("this ufunc's `at` takes only integers and arrays of them")
        rest = a.shape[len(indexes) :]
        values = ir.broadcast_to(ir.asarray(b), indexes[0].shape + rest)
        indexes = [ravel(index) for index in indexes]
        values = ir.reshape(values, indexes[0].shape + rest)
        for i in range(len(values)):
            place = tuple([index[i] for index in indexes])
            a[place] = f(a[place], values[i])

    return at


def binary(name, f, reduce=None, identity=None, running=None, at=None):
    def ufunc(x1, x2, out=None, *, where=True, dtype=None):
        return evaluate(f, (x1, x2), out, where, dtype)

    def outer(A, B, **options):
        A, B = ir.asarray(A), ir.asarray(B)
        return ufunc(with_unit_axes(A, list(range(A.ndim, A.ndim + B.ndim))), B, **options)

    def accumulate_along(array, axis=0, dtype=None, out=None):
        axis = axis_of(axis, ir.asarray(array).ndim)
        if running is not None:
            return running(array, axis, dtype, out)
        array = as_result(f, array, dtype)
        return deliver(accumulate(f, array, axis, None, name in ("minimum", "maximum")), out)

    return ir.function_object(
        ufunc,
        __name__=name,
        reduce=fold(f, identity) if reduce is None else reduce,
        accumulate=accumulate_along,
        outer=outer,
        at=update_each(f) if at is None else at,
    )


def on_floats(f):
    return lambda *xs: f(*as_floats(*xs))


def add_at(a, indices, b):
    if a.dtype.kind == "b":
        hits = ir.asarray(a, i64)
        ir.add_at(hits, indices, operand(b))
        a[...] = hits != 0
    else:
        ir.add_at(a, indices, operand(b))


def subtract_at(a, indices, b):
    ir.add_at(a, indices, -ir.asarray(b, ir.result_type(a, operand(b))))


add = binary(
    "add", lambda x, y: x + y, along_first_axis(reducing.sum), running=reducing.cumsum, at=add_at
)
subtract = binary("subtract", lambda x, y: x - y, at=subtract_at)
multiply = binary(
    "multiply", lambda x, y: x * y, along_first_axis(reducing.prod), running=reducing.cumprod
)
divide = binary("divide", lambda x, y: x / y)
floor_divide = binary("floor_divide", arithmetic.floor_divide)
remainder = binary("remainder", arithmetic.remainder)
fmod = binary("fmod", arithmetic.fmod)
power = binary("power", arithmetic.power)
float_power = binary("float_power", lambda x, y: arithmetic.power(f64(x), f64(y)))
gcd = binary("gcd", arithmetic.gcd, identity=0)
lcm = binary("lcm", arithmetic.lcm)
negative = unary("negative", lambda x: -x)
positive = unary("positive", ir.copy)
absolute = unary("absolute", arithmetic.absolute)
fabs = unary("fabs", on_floats(arithmetic.absolute))
sign = unary("sign", arithmetic.sign)
signbit = unary("signbit", arithmetic.signbit)
copysign = binary("copysign", arithmetic.copysign)
heaviside = binary("heaviside", arithmetic.heaviside)
nextafter = binary("nextafter", arithmetic.nextafter)
sqrt = unary("sqrt", arithmetic.sqrt)
square = unary("square", arithmetic.square)
reciprocal = unary("reciprocal", arithmetic.reciprocal)

minimum = binary("minimum", arithmetic.minimum, along_first_axis(reducing.amin, False))
maximum = binary("maximum", arithmetic.maximum, along_first_axis(reducing.amax, False))
fmin = binary(
    "fmin", arithmetic.ignoring_nan(arithmetic.minimum), along_first_axis(reducing.nanmin, False)
)
fmax = binary(
    "fmax", arithmetic.ignoring_nan(arithmetic.maximum), along_first_axis(reducing.nanmax, False)
)

floor = unary("floor", arithmetic.rounding("floor"))
ceil = unary("ceil", arithmetic.rounding("ceil"))
trunc = unary("trunc", arithmetic.rounding("trunc"))
rint = unary("rint", arithmetic.rint)
isnan = unary("isnan", arithmetic.isnan)
isinf = unary("isinf", arithmetic.isinf)
isfinite = unary("isfinite", arithmetic.isfinite)

equal = binary("equal", lambda x, y: x == y)
not_equal = binary("not_equal", lambda x, y: x != y)
less = binary("less", lambda x, y: x < y)
less_equal = binary("less_equal", lambda x, y: x <= y)
greater = binary("greater", lambda x, y: x > y)
greater_equal = binary("greater_equal", lambda x, y: x >= y)

logical_and = binary(
    "logical_and", lambda x, y: truth(x) & truth(y), along_first_axis(reducing.all, False)
)
logical_or = binary(
    "logical_or", lambda x, y: truth(x) | truth(y), along_first_axis(reducing.any, False)
)
logical_xor = binary("logical_xor", lambda x, y: truth(x) ^ truth(y), by_op("xor", truth))
logical_not = unary("logical_not", lambda x: ~truth(x))
bitwise_and = binary("bitwise_and", lambda x, y: x & y, by_op("and"))
bitwise_or = binary("bitwise_or", lambda x, y: x | y, by_op("or"))
bitwise_xor = binary("bitwise_xor", lambda x, y: x ^ y, by_op("xor"))
invert = unary("invert", lambda x: ~x)
left_shift = binary("left_shift", lambda x, y: x << y)
right_shift = binary("right_shift", lambda x, y: x >> y)

exp = unary("exp", on_floats(elementary.exp))
exp2 = unary("exp2", on_floats(elementary.exp2))
expm1 = unary("expm1", on_floats(elementary.expm1))
log = unary("log", on_floats(elementary.log))
log2 = unary("log2", on_floats(elementary.log2))
log10 = unary("log10", on_floats(elementary.log10))
log1p = unary("log1p", on_floats(elementary.log1p))
logaddexp = binary("logaddexp", on_floats(elementary.logaddexp), identity=-inf)
logaddexp2 = binary("logaddexp2", on_floats(arithmetic.logaddexp2), identity=-inf)
cbrt = unary("cbrt", on_floats(elementary.cbrt))
hypot = binary("hypot", on_floats(elementary.hypot), identity=0)

sin = unary("sin", on_floats(elementary.sin))
cos = unary("cos", on_floats(elementary.cos))
tan = unary("tan", on_floats(elementary.tan))
arcsin = unary("arcsin", on_floats(elementary.arcsin))
arccos = unary("arccos", on_floats(elementary.arccos))
arctan = unary("arctan", on_floats(elementary.arctan))
arctan2 = binary("arctan2", on_floats(elementary.arctan2))
sinh = unary("sinh", on_floats(elementary.sinh))
cosh = unary("cosh", on_floats(elementary.cosh))
tanh = unary("tanh", on_floats(elementary.tanh))
arcsinh = unary("arcsinh", on_floats(elementary.arcsinh))
arccosh = unary("arccosh", on_floats(elementary.arccosh))
arctanh = unary("arctanh", on_floats(elementary.arctanh))
deg2rad = unary("deg2rad", arithmetic.deg2rad)
rad2deg = unary("rad2deg", arithmetic.rad2deg)


def divmod(x1, x2):
    return floor_divide(x1, x2), remainder(x1, x2)


def modf(x):
    x = as_floats(x)[0]
    return copysign(arithmetic.select(isinf(x), 0, x - trunc(x)), x), trunc(x)


def sinc(x):
    angle = arithmetic.PI * ir.asarray(x)
    small = abs(angle) < 1e-4
    return arithmetic.select(small, 1 - angle * angle / 6, sin(angle) / angle)
