"""Makes arrays: filled, counted, and with a pattern."""

import intrinsics as ir
from numpy.arguments import (
    as_inexact,
    as_integer,
    as_shape,
    as_size,
    choose,
    dtype_or,
    equals,
    filled,
    on_axis,
    operand,
    positions,
    promoted,
    require_axes,
    require_rank,
    with_unit_axes,
)
from numpy.shaping import broadcast_arrays, diagonal, moveaxis, ravel, unstack, with_rank
from numpy.types import can_cast, nan, ndarray


def row_major(order):
    choose("order", order, ("C", "K", "A", None))


def asarray(a, dtype=None, order=None, *, copy=None):
    row_major(order)
    choose("copy", copy, (None, True))
    converted = ir.asarray(a, dtype_or(dtype, None))
    if copy or not ir.is_array(a):
        return ir.copy(converted, True, "C" if order == "C" else "K")
    return ir.reshape(converted, converted.shape, True) if order == "C" else converted


def array(object, dtype=None, *, copy=True, order="K", ndmin=0):
    return with_rank(asarray(object, dtype, order, copy=copy), ndmin)


def ascontiguousarray(a, dtype=None):
    return with_rank(asarray(a, dtype, "C"), 1)


def copy(a, order="K"):
    return asarray(a, None, order, copy=True)


def astype(x, dtype, order="K", casting="unsafe", *, copy=True):
    x, dtype = ir.asarray(x), ir.as_dtype(dtype)
    if not can_cast(x.dtype, dtype, casting):
        raise TypeError(f'cannot convert {x.dtype.name} to {dtype.name} with casting="{casting}"')
    result = asarray(x, dtype, order, copy=True if copy else None)
    return result[()] if x.ndim == 0 and not isinstance(x, ndarray) else result


def full(shape, fill_value, dtype=None, order="C"):
    row_major(order)
    return ir.copy(filled(as_shape(shape), fill_value, dtype_or(dtype, None)), True, "C")


def zeros(shape, dtype=None, order="C"):
    return full(shape, 0, dtype_or(dtype, f64), order)


def ones(shape, dtype=None, order="C"):
    return full(shape, 1, dtype_or(dtype, f64), order)


def empty(shape, dtype=None, order="C"):
    return zeros(shape, dtype, order)


def full_like(a, fill_value, dtype=None, order="K", *, shape=None):
    a = ir.asarray(a)
    return full(a.shape if shape is None else shape, fill_value, dtype_or(dtype, a.dtype), order)


def zeros_like(a, dtype=None, order="K", *, shape=None):
    return full_like(a, 0, dtype, order, shape=shape)


def ones_like(a, dtype=None, order="K", *, shape=None):
    return full_like(a, 1, dtype, order, shape=shape)


def empty_like(prototype, dtype=None, order="K", *, shape=None):
    return zeros_like(prototype, dtype, order, shape=shape)


def range_length(start, stop, step):
    ir.check(step != 0, ValueError, "the step of arange must not be zero")
    if isinstance(start + stop + step, int):
        return max(-((start - stop) // step), 0)
    length = ir.elementwise("ceil", f64(stop - start) / step)
    ir.check(length < 2.0**63, ValueError, "the length of arange is too large, or not a number")
    return max(ir.weak(i64(length)), 0)


def arange(start=None, stop=None, step=1, dtype=None):
    if stop is None:
        start, stop = 0, start
    if stop is None:
        raise TypeError("arange needs a stop")
    ends = (0 if start is None else start, stop, 1 if step is None else step)
    for end in ends:
        require_rank("each argument of arange", ir.asarray(end), 0)
    dtype = dtype_or(dtype, ir.result_type(i64, *ends))
    start, stop, step = [ir.weak(end) for end in ends]
    counts = ir.iota((range_length(start, stop, step),), 0, dtype)
    if equals(start, 0) and equals(step, 1):
        return counts
    # NumPy takes the step from the first two elements, after they are rounded.
    first, second = dtype(ir.asarray(start)), dtype(ir.asarray(ends[0] + ends[2]))
    return first + counts * (second - first)


def linspace(start, stop, num=50, endpoint=True, retstep=False, dtype=None, axis=0):
    num = as_integer("num", num)
    ir.check(num >= 0, ValueError, f"the number of samples, {num}, must not be negative")
    start, stop = broadcast_arrays(*[as_inexact(end) for end in promoted(start, stop)])
    gaps = num - 1 if endpoint else num
    step = (stop - start) / max(gaps, 1)
    index = with_unit_axes(positions(num), list(range(1, start.ndim + 1)))
    samples = ir.asarray(index, step.dtype) * step + start
    samples = moveaxis(ir.elementwise("select", index == max(gaps, 1), stop, samples), 0, axis)
    dtype = dtype_or(dtype, samples.dtype)
    samples = ir.asarray(ir.elementwise("floor", samples) if dtype.kind in "iu" else samples, dtype)
    return (samples, step if gaps > 0 else step * nan) if retstep else samples


def logspace(start, stop, num=50, endpoint=True, base=10.0, dtype=None, axis=0):
    require_rank("the base of logspace", ir.asarray(base), 0)
    return asarray(base ** linspace(start, stop, num, endpoint, axis=axis), dtype)


def geomspace(start, stop, num=50, endpoint=True, dtype=None):
    start, stop = f64(start), f64(stop)
    require_rank("each end of geomspace", start + stop, 0)
    ir.check((start != 0) & (stop != 0), ValueError, "a geometric sequence cannot include zero")
    fractions = linspace(0.0, 1.0, num, endpoint)
    samples = ir.elementwise("select", fractions == 1, stop, start * (stop / start) ** fractions)
    return asarray(samples, dtype)


def diagonal_numbers(rows, columns):
    """Which diagonal each element of a matrix is on: 0 for the main one, and positive above it."""
    shape = as_size(rows), as_size(rows if columns is None else columns)
    return ir.iota(shape, 1, i64) - ir.iota(shape, 0, i64)


def eye(N, M=None, k=0, dtype=float):
    return ir.asarray(diagonal_numbers(N, M) == k, dtype_or(dtype, f64))


def identity(n, dtype=None):
    return eye(n, dtype=dtype)


def tri(N, M=None, k=0, dtype=float):
    return ir.asarray(diagonal_numbers(N, M) <= k, dtype_or(dtype, f64))


def triangle(m, keeps):
    m = ir.asarray(m)
    require_axes("a triangle", m, 1)
    numbers = diagonal_numbers(m.shape[-2 if m.ndim > 1 else -1], m.shape[-1])
    return ir.elementwise("select", keeps(numbers), m, m.dtype(0))


def tril(m, k=0):
    return triangle(m, lambda number: number <= k)


def triu(m, k=0):
    return triangle(m, lambda number: number >= k)


def diag(v, k=0):
    v, k = ir.asarray(v), as_integer("k", k)
    if v.ndim == 2:
        return diagonal(v, k)
    if v.ndim != 1:
        raise ValueError(f"diag needs a vector or a matrix, not an array of dimension {v.ndim}")
    if not equals(k, 0):
        v = ir.concatenate([zeros(max(k, 0), v.dtype), v, zeros(max(-k, 0), v.dtype)], 0)
    return ir.elementwise("select", diagonal_numbers(len(v), len(v)) == k, v, v.dtype(0))


def diagflat(v, k=0):
    return diag(ravel(v), k)


def fill_diagonal(a, val):
    require_rank("fill_diagonal", a, 2)
    steps = positions(min(a.shape))
    a[steps, steps] = operand(val)


def vander(x, N=None, increasing=False):
    x = ir.asarray(x)
    require_rank("vander", x, 1)
    x = ir.asarray(x, ir.result_type(x, i64))
    exponents = positions(len(x) if N is None else as_size(N))
    return x[:, None] ** (exponents if increasing else exponents[::-1])


def meshgrid(*xi, copy=True, sparse=False, indexing="xy"):
    choose("indexing", indexing, ("xy", "ij"))
    places = list(range(len(xi)))
    if indexing == "xy" and len(xi) > 1:
        places[0], places[1] = 1, 0
    grids = [on_axis(ravel(x), place, len(xi)) for x, place in zip(xi, places)]
    grids = grids if sparse else broadcast_arrays(*grids)
    return tuple([ir.copy(grid) if copy else grid for grid in grids])


def indices(dimensions, dtype=int):
    shape = as_shape(dimensions)
    return ir.asarray([ir.iota(shape, axis, ir.as_dtype(dtype)) for axis in range(len(shape))])


def fromfunction(function, shape, *, dtype=float, **kwargs):
    return function(*unstack(indices(shape, dtype)), **kwargs)
