"""Sums, products, extremes and their running forms.

`sum`, `all` and `any` here are NumPy's, and hide the builtins.
"""

import intrinsics as ir
from numpy.arguments import (
    as_inexact,
    at_axis,
    axes_of,
    axis_of,
    deliver,
    dtype_or,
    equals,
    filled,
    flat_positions,
    product,
    replaced,
    with_unit_axes,
)
from numpy.arithmetic import isclose, maximum, minimum, select, sqrt, truth
from numpy.loops import accumulate
from numpy.shaping import diagonal, ravel, with_rank
from numpy.types import iinfo, inf, nan

BLOCK = 4096  # elements, in the search for the place of an extreme


def reduced_axes(a, axis):
    """NumPy lets a reduction of a scalar name axis 0 or -1."""
    return () if a.ndim == 0 and axis in (0, -1) else tuple(sorted(axes_of(axis, a.ndim)))


def reduce(name, a, axes):
    if a.dtype.kind == "b":
        name = {"add": "or", "max": "or", "mul": "and", "min": "and"}.get(name, name)
    if not axes:
        return ir.copy(a)
    if name == "mul" and a.dtype.kind == "f":
        return reduce(name, multiply_along(a, axes[-1]), axes[:-1])
    return ir.reduce(name, a, axes)


def finish(result, axes, keepdims, out=None):
    return deliver(with_unit_axes(result, axes) if keepdims else result, out)


def masked(a, where, neutral):
    if equals(where, True):
        return a
    return select(ir.broadcast_to(truth(where), a.shape), a, a.dtype(neutral))


def widened(a, dtype):
    """The terms of a sum or product, where integers count in 64 bits."""
    a = ir.asarray(a)
    wide = {"b": i64, "i": i64, "u": u64, "f": a.dtype}[a.dtype.kind]
    return ir.asarray(a, dtype_or(dtype, wide))


def sum(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    a = widened(a, dtype)
    axes = reduced_axes(a, axis)
    total = reduce("add", masked(a, where, 0), axes)
    return finish(total if initial is None else total + a.dtype(initial), axes, keepdims, out)


def prod(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    a = widened(a, dtype)
    axes = reduced_axes(a, axis)
    total = reduce("mul", masked(a, where, 1), axes)
    return finish(total if initial is None else total * a.dtype(initial), axes, keepdims, out)


def products_before(x, axis):
    ones = filled(replaced(x.shape, axis, 1), 1, x.dtype)
    shifted = ir.concatenate([ones, x], axis)[at_axis(axis, slice(-1))]
    return cumprod(ir.cast_shape(shifted, x.shape), axis)


def multiply_along(a, axis):
    """A product whose slopes multiply the other elements, and so never divide by zero."""

    @custom_jvp
    def multiply(x):
        return ir.reduce("mul", x, (axis,))

    @multiply.defjvp
    def multiply_jvp(primals, tangents):
        x, backwards = primals[0], at_axis(axis, slice(None, None, -1))
        others = products_before(x, axis) * products_before(x[backwards], axis)[backwards]
        return multiply(x), ir.reduce("add", others * tangents[0], (axis,))

    return multiply(a)


def element_count(a, axes):
    return product([a.shape[axis] for axis in axes])


def extreme(name, a, axis, out, keepdims, initial, where):
    a = ir.asarray(a)
    axes = reduced_axes(a, axis)
    if initial is None:
        if not equals(where, True):
            raise ValueError(f"{name} with where= needs initial= too")
        ir.check(element_count(a, axes) > 0, ValueError, f"cannot take the {name} of no elements")
        return finish(reduce(name, a, axes), axes, keepdims, out)
    combine = maximum if name == "max" else minimum
    result = combine(reduce(name, masked(a, where, initial), axes), a.dtype(initial))
    return finish(result, axes, keepdims, out)


def amax(a, axis=None, out=None, keepdims=False, initial=None, where=True):
    return extreme("max", a, axis, out, keepdims, initial, where)


def amin(a, axis=None, out=None, keepdims=False, initial=None, where=True):
    return extreme("min", a, axis, out, keepdims, initial, where)


def ptp(a, axis=None, out=None, keepdims=False):
    return deliver(amax(a, axis, keepdims=keepdims) - amin(a, axis, keepdims=keepdims), out)


def first_extreme(name, a, axes):
    """The first place that holds the extreme, or a NaN, among fewer than 2**31."""
    wins = a == with_unit_axes(reduce(name, a, axes), axes)
    wins = wins | (a != a) if a.dtype.kind == "f" else wins
    places = ir.iota(a.shape, axes[0], i32) if len(axes) == 1 else flat_positions(a.shape, i32)
    return i64(reduce("min", select(wins, places, iinfo(i32).max), axes))


def first_extreme_by_blocks(name, x):
    """The same for a vector of any length, which is read once but for the block that wins."""

    def block(i):
        return x[i * BLOCK : (i + 1) * BLOCK]

    extremes = ir.map((len(x) + BLOCK - 1) // BLOCK, lambda i: reduce(name, block(i), (0,)))
    best = ir.weak(first_extreme(name, extremes, (0,)))
    return best * BLOCK + first_extreme(name, block(best), (0,))


def place_of_extreme(name, a, axis, out, keepdims):
    a = stop_gradient(ir.asarray(a))
    axes = reduced_axes(a, axis if axis is None else axis_of(axis, max(a.ndim, 1)))
    count = element_count(a, axes)
    ir.check(count > 0, ValueError, f"cannot take the arg{name} of no elements")
    if len(axes) == a.ndim and count > 8 * BLOCK:
        place = ir.unchecked(first_extreme_by_blocks)(name, ravel(a))
    else:
        # A check here, where a branch would keep the rows from fusing with their neighbours.
        ir.check(count < 2**31, ValueError, f"arg{name} needs an axis shorter than 2**31")
        place = first_extreme(name, a, axes)
    return finish(place, axes, keepdims, out)


def argmax(a, axis=None, out=None, *, keepdims=False):
    return place_of_extreme("max", a, axis, out, keepdims)


def argmin(a, axis=None, out=None, *, keepdims=False):
    return place_of_extreme("min", a, axis, out, keepdims)


def all(a, axis=None, out=None, keepdims=False, *, where=True):
    return prod(truth(ir.asarray(a)), axis, bool, out, keepdims, None, where)


def any(a, axis=None, out=None, keepdims=False, *, where=True):
    return sum(truth(ir.asarray(a)), axis, bool, out, keepdims, None, where)


def count_nonzero(a, axis=None, *, keepdims=False):
    return sum(truth(ir.asarray(a)), axis, keepdims=keepdims)


def allclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False):
    return ir.weak(all(isclose(a, b, rtol, atol, equal_nan)))


def array_equal(a1, a2, equal_nan=False):
    a1, a2 = ir.asarray(a1), ir.asarray(a2)
    if a1.ndim != a2.ndim:
        return False
    for first, second in zip(a1.shape, a2.shape):
        if first != second:
            return False
    a2 = ir.cast_shape(a2, a1.shape)
    return ir.weak(all((a1 == a2) | (a1 != a1) & (a2 != a2) if equal_nan else a1 == a2))


def trace(a, offset=0, axis1=0, axis2=1, dtype=None, out=None):
    return sum(diagonal(a, offset, axis1, axis2), -1, dtype, out)


# Moments


def selected_count(a, axes, keepdims, where):
    if equals(where, True):
        return element_count(a, axes)
    return a.dtype(count_nonzero(ir.broadcast_to(truth(where), a.shape), axes, keepdims=keepdims))


def mean(a, axis=None, dtype=None, out=None, keepdims=False, *, where=True):
    a = as_inexact(a) if dtype is None else widened(a, dtype)
    axes = reduced_axes(a, axis)
    total = as_inexact(sum(a, axes, a.dtype, None, keepdims, None, where))
    return deliver(a.dtype(total / selected_count(as_inexact(a), axes, keepdims, where)), out)


def var(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, correction=None):
    a = as_inexact(a) if dtype is None else widened(a, dtype)
    if a.dtype.kind != "f":
        raise NotImplementedError("var and std with an integer dtype= are not supported")
    if correction is not None and not equals(ddof, 0):
        raise ValueError("ddof= and correction= mean the same, and cannot both be given")
    axes = reduced_axes(a, axis)
    gap = a - mean(a, axes, keepdims=True, where=where)
    ddof = ddof if correction is None else correction
    freedom = selected_count(a, axes, keepdims, where) - ddof
    total = sum(gap * gap, axes, keepdims=keepdims, where=where)
    return deliver(total / a.dtype(maximum(freedom, 0)), out)


def std(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True, correction=None):
    variance = var(a, axis, dtype, None, ddof, keepdims, where=where, correction=correction)
    return deliver(sqrt(variance), out)


# Running results


def running_operand(a, axis, dtype):
    a = widened(ravel(a) if axis is None else with_rank(a, 1), dtype)
    return a, 0 if axis is None else axis_of(axis, a.ndim)


def cumsum(a, axis=None, dtype=None, out=None):
    a, axis = running_operand(a, axis, dtype)
    return deliver(accumulate(lambda x, y: x + y, a, axis, -0.0, is_associative=True), out)


def cumprod(a, axis=None, dtype=None, out=None):
    a, axis = running_operand(a, axis, dtype)
    return deliver(accumulate(lambda x, y: x * y, a, axis, 1), out)


# Skipping NaN

NEVER_WINS = {"max": -inf, "min": inf}


def present(a):
    a = ir.asarray(a)
    return a == a if a.dtype.kind == "f" else True


def without_nan(a, neutral):
    return masked(ir.asarray(a), present(a), neutral)


def nansum(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    return sum(without_nan(a, 0), axis, dtype, out, keepdims, initial, where)


def nanprod(a, axis=None, dtype=None, out=None, keepdims=False, initial=None, where=True):
    return prod(without_nan(a, 1), axis, dtype, out, keepdims, initial, where)


def nancumsum(a, axis=None, dtype=None, out=None):
    return cumsum(without_nan(a, 0), axis, dtype, out)


def nancumprod(a, axis=None, dtype=None, out=None):
    return cumprod(without_nan(a, 1), axis, dtype, out)


def nanmean(a, axis=None, dtype=None, out=None, keepdims=False, *, where=True):
    return mean(a, axis, dtype, out, keepdims, where=present(a) & where)


def nanvar(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True):
    a, where = ir.asarray(a), present(a) & where
    result = var(a, axis, dtype, None, ddof, keepdims, where=where)
    if a.dtype.kind == "f":
        count = selected_count(a, reduced_axes(a, axis), keepdims, where)
        result = select(count > ddof, result, nan)
    return deliver(result, out)


def nanstd(a, axis=None, dtype=None, out=None, ddof=0, keepdims=False, *, where=True):
    return deliver(sqrt(nanvar(a, axis, dtype, None, ddof, keepdims, where=where)), out)


def extreme_present(name, a, axis, out, keepdims):
    result = extreme(name, without_nan(a, NEVER_WINS[name]), axis, None, keepdims, None, True)
    if result.dtype.kind == "f":
        result = select(any(present(a), axis, keepdims=keepdims), result, nan)
    return deliver(result, out)


def nanmax(a, axis=None, out=None, keepdims=False):
    return extreme_present("max", a, axis, out, keepdims)


def nanmin(a, axis=None, out=None, keepdims=False):
    return extreme_present("min", a, axis, out, keepdims)


def place_of_extreme_present(name, a, axis, out, keepdims):
    a = ir.asarray(a)
    ir.check(any(a == a, axis), ValueError, f"nanarg{name} found no element that is not NaN")
    return place_of_extreme(name, without_nan(a, NEVER_WINS[name]), axis, out, keepdims)


def nanargmax(a, axis=None, out=None, *, keepdims=False):
    return place_of_extreme_present("max", a, axis, out, keepdims)


def nanargmin(a, axis=None, out=None, *, keepdims=False):
    return place_of_extreme_present("min", a, axis, out, keepdims)
