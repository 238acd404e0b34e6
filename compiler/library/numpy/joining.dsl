"""Joins, repeats, rolls and pads arrays. Each result is a new array."""

import intrinsics as ir
from numpy.arguments import (
    as_indexes,
    as_integer,
    as_shape,
    as_size,
    as_tuple,
    at_axis,
    axis_of,
    choose,
    deliver,
    dtype_or,
    elements,
    equals,
    filled,
    is_sequence,
    is_unit,
    positions,
    replaced,
    require_axes,
    require_rank,
    span,
    with_unit_axes,
)
from numpy.arithmetic import clip, minimum
from numpy.reducing import cumsum
from numpy.shaping import along, atleast_3d, moveaxis, ndim, ravel, transpose, with_rank


def is_fixed(arrays):
    """Whether this is a tuple or list whose length is known at compile time."""
    return is_sequence(arrays) and ir.is_constant(len(arrays))


def require_some(name, count):
    ir.check(count > 0, ValueError, f"need at least one array to {name}")


def merged(x, axis):
    """x with axes `axis` and `axis + 1` made into one."""
    size = x.shape[axis] * x.shape[axis + 1]
    return ir.reshape(x, x.shape[:axis] + (size,) + x.shape[axis + 2 :])


def concatenate(arrays, axis=0, out=None, *, dtype=None):
    dtype = dtype_or(dtype, None)
    require_some("concatenate", len(arrays))
    if not is_fixed(arrays):
        parts = ir.copy(ir.asarray(arrays, dtype))
        if axis is None:
            return deliver(ravel(parts), out)
        axis = axis_of(axis, parts.ndim - 1)
        return deliver(merged(moveaxis(parts, 0, axis), axis), out)
    parts = [ravel(ir.asarray(x, dtype)) if axis is None else ir.asarray(x, dtype) for x in arrays]
    if any([part.ndim == 0 for part in parts]):
        raise ValueError("scalars cannot be concatenated", "use np.array or np.hstack")
    if any([part.ndim != parts[0].ndim for part in parts]):
        raise ValueError("the arrays to concatenate must have the same number of dimensions")
    return deliver(ir.concatenate(parts, 0 if axis is None else axis_of(axis, parts[0].ndim)), out)


def stack(arrays, axis=0, out=None, *, dtype=None):
    require_some("stack", len(arrays))
    if not is_fixed(arrays):
        return deliver(moveaxis(ir.copy(ir.asarray(arrays, dtype_or(dtype, None))), 0, axis), out)
    axis = axis_of(axis, ndim(arrays[0]) + 1)
    if any([ndim(x) != ndim(arrays[0]) for x in arrays]):
        raise ValueError("the arrays to stack must have the same shape")
    parts = [with_unit_axes(ir.asarray(x), [axis]) for x in arrays]
    return concatenate(parts, axis, out, dtype=dtype)


def each(f, arrays):
    """A view f of each array, however the arrays are held."""
    if is_fixed(arrays):
        return [f(ir.asarray(x)) for x in arrays]
    stacked = ir.asarray(arrays)
    return ir.map(len(stacked), lambda i: f(ir.asarray(stacked[i])))


def hstack(tup, *, dtype=None):
    parts = each(lambda x: with_rank(x, 1), tup)
    require_some("stack", len(parts))
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


def vstack(tup, *, dtype=None):
    return concatenate(each(lambda x: with_rank(x, 2), tup), 0, dtype=dtype)


def dstack(tup):
    return concatenate(each(atleast_3d, tup), 2)


def column_stack(tup):
    return concatenate(each(lambda x: transpose(with_rank(x, 2)) if x.ndim < 2 else x, tup), 1)


def nesting(blocks):
    """The depth of the lists, and the greatest rank within them."""
    if isinstance(blocks, tuple):
        raise TypeError("np.block takes nested lists, not tuples")
    if not isinstance(blocks, list):
        return 0, ndim(blocks)
    inner = [nesting(item) for item in blocks]
    if not inner or any([depth != inner[0][0] for depth, _ in inner]):
        raise ValueError("the lists of np.block must be nested equally deeply, and not be empty")
    return inner[0][0] + 1, max([rank for _, rank in inner])


def block(arrays):
    depth, rank = nesting(arrays)

    def assemble(blocks, level):
        if level == 0:
            return ir.copy(with_rank(blocks, max(depth, rank)))
        return concatenate([assemble(item, level - 1) for item in blocks], -level)

    return assemble(arrays, depth)


def append(arr, values, axis=None):
    return concatenate([arr, values], axis)


def insert(arr, obj, values, axis=None):
    arr, axis = along(arr, axis)
    place, size = as_integer("the place to insert at", obj), arr.shape[axis]
    ir.check(abs(place) <= size, IndexError, f"index {place} is out of bounds for size {size}")
    values = moveaxis(with_rank(ir.asarray(values, arr.dtype), arr.ndim), 0, axis)
    values = ir.broadcast_to(values, replaced(arr.shape, axis, values.shape[axis]))
    parts = [span(arr, axis, None, place), values, span(arr, axis, place, None)]
    result = ir.concatenate(parts, axis)
    return ir.cast_shape(result, replaced(arr.shape, axis, size + values.shape[axis]))


def delete(arr, obj, axis=None):
    arr, axis = along(arr, axis)
    keep = filled((arr.shape[axis],), True, bool)
    is_integral = not isinstance(obj, slice) and ir.asarray(obj).dtype.kind != "b"
    keep[as_indexes("the places to delete", obj) if is_integral else obj] = False
    return arr[at_axis(axis, keep)]


def rolled(a, shift, axis):
    size = a.shape[axis]
    start = size - as_integer("shift", shift) % max(size, 1)
    parts = [span(a, axis, start, None), span(a, axis, None, start)]
    return ir.cast_shape(ir.concatenate(parts, axis), a.shape)


def roll(a, shift, axis=None):
    a = ir.asarray(a)
    if axis is None:
        return ir.reshape(roll(ravel(a), shift, 0), a.shape)
    shifts, axes = elements(shift), as_tuple(axis)
    count = max(len(shifts), len(axes))
    if len(shifts) not in (1, count) or len(axes) not in (1, count):
        raise ValueError("roll needs one shift for each axis")
    for by, k in zip(shifts * count, (axes * count)[:count]):
        a = rolled(a, by, axis_of(k, a.ndim))
    return a


def copies(x, axis, count):
    """x with a new axis, along which it is repeated."""
    return ir.broadcast_to(with_unit_axes(x, [axis]), x.shape[:axis] + (count,) + x.shape[axis:])


def tile(A, reps):
    reps = as_shape(reps)
    A = with_rank(A, len(reps))
    for axis, count in enumerate((1,) * (A.ndim - len(reps)) + reps):
        if not is_unit(count):
            A = merged(copies(A, axis, count), axis)
    return ir.copy(A)


@ir.unchecked
def repeated_positions(counts):
    """Each position, as many times as its count."""
    total = max(ir.weak(ir.reduce("add", counts, (0,))), 0)
    ends_at = filled((total + 1,), 0, i64)
    ir.add_at(ends_at, cumsum(counts), 1)
    return cumsum(ends_at[:total])


def repeat(a, repeats, axis=None):
    a, axis = along(a, axis)
    counts = as_indexes("repeats", repeats)
    if counts.ndim == 0 or is_unit(len(counts)):
        count = as_size(repeats if counts.ndim == 0 else counts[0])
        return ir.copy(merged(copies(a, axis + 1, count), axis))
    require_rank("repeats", counts, 1)
    ir.same_size(len(counts), a.shape[axis], "the number of repeats and the size of the axis")
    ir.check(counts >= 0, ValueError, "repeats must not be negative")
    return ir.unchecked(lambda: a[at_axis(axis, repeated_positions(counts))])()


# Padding


def pairs(name, value, rank):
    """A (before, after) pair for each axis, from any of the forms that np.pad takes."""
    if ir.is_array(value) and value.ndim == 2:
        value = [value[i] for i in range(ir.constant(len(value)))]
    items = elements(value)
    nested = ndim(items[0]) > 0
    rows = [elements(item) for item in items] if nested else [items]
    if len(rows) not in (1, rank) or any([len(row) not in (1, 2) for row in rows]):
        raise ValueError(f"{name} must be one value, a pair, or a pair for each axis")
    return [(row[0], row[-1]) for row in rows * rank][:rank]


def source_places(places, size, mode):
    """Where each padded element comes from, by its place relative to the first original one."""
    if mode == "edge":
        return clip(places, 0, size - 1)
    if mode == "wrap":
        return places % size
    period = 2 * size if mode == "symmetric" else max(2 * size - 2, 1)
    phase = places % period
    return minimum(phase, (period - 1 if mode == "symmetric" else period) - phase)


@ir.unchecked
def padded(x, widths, mode, values):
    """`values` is one constant, or a pair for each axis. Later axes decide the corners."""
    shape = tuple([before + size + after for (before, after), size in zip(widths, x.shape)])
    result = filled(shape, ir.asarray(0 if is_sequence(values) else values), x.dtype)
    result[tuple([slice(before, before + size) for (before, _), size in zip(widths, x.shape)])] = x
    if not is_sequence(values):
        return result
    for axis, ((before, after), size) in enumerate(zip(widths, x.shape)):
        for start, width, value in zip((-before, size), (before, after), values[axis]):
            if not equals(width, 0):
                if mode != "constant":
                    sources = source_places(positions(width) + start, size, mode)
                    value = result[at_axis(axis, before + sources)]
                margin = slice(before + start, before + start + width)
                result[at_axis(axis, margin)] = ir.asarray(value)
    return result


def pad(array, pad_width, mode="constant", *, constant_values=None, reflect_type="even"):
    choose("mode", mode, ("constant", "edge", "wrap", "reflect", "symmetric"))
    choose("reflect_type", reflect_type, ("even",))
    if constant_values is not None and mode != "constant":
        raise ValueError(f'constant_values= does not go with mode "{mode}"')
    x, values = ir.asarray(array), 0 if constant_values is None else constant_values
    require_axes("pad", x, 1)
    widths = [as_shape(pair) for pair in pairs("pad_width", pad_width, x.ndim)]
    if mode != "constant":
        for (before, after), size in zip(widths, x.shape):
            can_pad = (size > 0) | (before + after == 0)
            ir.check(can_pad, ValueError, f'cannot pad an empty axis in mode "{mode}"')
    if mode != "constant" or ndim(values) > 0:
        values = pairs("constant_values", values, x.ndim)
    return padded(x, widths, mode, values)
