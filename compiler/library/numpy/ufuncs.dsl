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


def unary(f):
    def ufunc(x, out=None, *, where=True, dtype=None):
        return evaluate(f, (x,), out, where, dtype)

    return ufunc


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


def binary(f, reduce=None, identity=None, running=None, at=None):
    def ufunc(x1, x2, out=None, *, where=True, dtype=None):
        return evaluate(f, (x1, x2), out, where, dtype)

    def outer(A, B, **options):
        A, B = ir.asarray(A), ir.asarray(B)
        return ufunc(with_unit_axes(A, list(range(A.ndim, A.ndim + B.ndim))), B, **options)

    def accumulate_along(array, axis=0, dtype=None, out=None):
        axis = axis_of(axis, ir.asarray(array).ndim)
        if running is not None:
            return running(array, axis, dtype, out)
        return deliver(accumulate(f, as_result(f, array, dtype), axis), out)

    return ir.function_object(
        ufunc,
        reduce=fold(f, identity) if reduce is None else reduce,
        accumulate=accumulate_along,
        outer=outer,
        at=update_each(f) if at is None else at,
    )


def on_floats(f):
    return lambda *xs: f(*as_floats(*xs))


def add_at(a, indices, b):
    ir.add_at(a, indices, operand(b))


def subtract_at(a, indices, b):
    ir.add_at(a, indices, -ir.asarray(b, ir.result_type(a, operand(b))))


add = binary(lambda x, y: x + y, along_first_axis(reducing.sum), running=reducing.cumsum, at=add_at)
subtract = binary(lambda x, y: x - y, at=subtract_at)
multiply = binary(lambda x, y: x * y, along_first_axis(reducing.prod), running=reducing.cumprod)
divide = binary(lambda x, y: x / y)
floor_divide = binary(arithmetic.floor_divide)
remainder = binary(arithmetic.remainder)
fmod = binary(arithmetic.fmod)
power = binary(arithmetic.power)
float_power = binary(lambda x, y: arithmetic.power(f64(x), f64(y)))
gcd = binary(arithmetic.gcd, identity=0)
lcm = binary(arithmetic.lcm)
negative = unary(lambda x: -x)
positive = unary(ir.copy)
absolute = unary(arithmetic.absolute)
fabs = unary(on_floats(arithmetic.absolute))
sign = unary(arithmetic.sign)
signbit = unary(arithmetic.signbit)
copysign = binary(arithmetic.copysign)
heaviside = binary(arithmetic.heaviside)
nextafter = binary(arithmetic.nextafter)
sqrt = unary(arithmetic.sqrt)
square = unary(arithmetic.square)
reciprocal = unary(arithmetic.reciprocal)

minimum = binary(arithmetic.minimum, along_first_axis(reducing.amin, False))
maximum = binary(arithmetic.maximum, along_first_axis(reducing.amax, False))
fmin = binary(arithmetic.ignoring_nan(arithmetic.minimum), along_first_axis(reducing.nanmin, False))
fmax = binary(arithmetic.ignoring_nan(arithmetic.maximum), along_first_axis(reducing.nanmax, False))

floor = unary(arithmetic.rounding("floor"))
ceil = unary(arithmetic.rounding("ceil"))
trunc = unary(arithmetic.rounding("trunc"))
rint = unary(arithmetic.rint)
isnan = unary(arithmetic.isnan)
isinf = unary(arithmetic.isinf)
isfinite = unary(arithmetic.isfinite)

equal = binary(lambda x, y: x == y)
not_equal = binary(lambda x, y: x != y)
less = binary(lambda x, y: x < y)
less_equal = binary(lambda x, y: x <= y)
greater = binary(lambda x, y: x > y)
greater_equal = binary(lambda x, y: x >= y)

logical_and = binary(lambda x, y: truth(x) & truth(y), along_first_axis(reducing.all, False))
logical_or = binary(lambda x, y: truth(x) | truth(y), along_first_axis(reducing.any, False))
logical_xor = binary(lambda x, y: truth(x) ^ truth(y), by_op("xor", truth))
logical_not = unary(lambda x: ~truth(x))
bitwise_and = binary(lambda x, y: x & y, by_op("and"))
bitwise_or = binary(lambda x, y: x | y, by_op("or"))
bitwise_xor = binary(lambda x, y: x ^ y, by_op("xor"))
invert = unary(lambda x: ~x)
left_shift = binary(lambda x, y: x << y)
right_shift = binary(lambda x, y: x >> y)

exp = unary(on_floats(elementary.exp))
exp2 = unary(on_floats(elementary.exp2))
expm1 = unary(on_floats(elementary.expm1))
log = unary(on_floats(elementary.log))
log2 = unary(on_floats(elementary.log2))
log10 = unary(on_floats(elementary.log10))
log1p = unary(on_floats(elementary.log1p))
logaddexp = binary(on_floats(elementary.logaddexp), identity=-inf)
logaddexp2 = binary(on_floats(arithmetic.logaddexp2), identity=-inf)
cbrt = unary(on_floats(elementary.cbrt))
hypot = binary(on_floats(elementary.hypot), identity=0)

sin = unary(on_floats(elementary.sin))
cos = unary(on_floats(elementary.cos))
tan = unary(on_floats(elementary.tan))
arcsin = unary(on_floats(elementary.arcsin))
arccos = unary(on_floats(elementary.arccos))
arctan = unary(on_floats(elementary.arctan))
arctan2 = binary(on_floats(elementary.arctan2))
sinh = unary(on_floats(elementary.sinh))
cosh = unary(on_floats(elementary.cosh))
tanh = unary(on_floats(elementary.tanh))
arcsinh = unary(on_floats(elementary.arcsinh))
arccosh = unary(on_floats(elementary.arccosh))
arctanh = unary(on_floats(elementary.arctanh))
deg2rad = unary(arithmetic.deg2rad)
rad2deg = unary(arithmetic.rad2deg)


def divmod(x1, x2):
    return floor_divide(x1, x2), remainder(x1, x2)


def modf(x):
    x = as_floats(x)[0]
    return copysign(arithmetic.select(isinf(x), 0, x - trunc(x)), x), trunc(x)


def sinc(x):
    angle = arithmetic.PI * ir.asarray(x)
    small = abs(angle) < 1e-4
    return arithmetic.select(small, 1 - angle * angle / 6, sin(angle) / angle)
