"""Shapes, and the routines that return a view of their argument."""

import intrinsics as ir
from numpy.arguments import (
    as_integer,
    as_shape,
    as_size,
    as_tuple,
    at_axis,
    axes_of,
    axis_of,
    choose,
    elements,
    equals,
    positions,
    product,
    replaced,
    require_axes,
    span,
    with_unit_axes,
)


def shape(a):
    return ir.asarray(a).shape


def ndim(a):
    return ir.asarray(a).ndim


def size(a, axis=None):
    return product([shape(a)[k] for k in axes_of(axis, ndim(a))])


def isscalar(element):
    return (
        ir.is_weak(element)
        or isinstance(element, str)
        or (ir.is_array(element) and element.ndim == 0)
    )


def unknown_size(total, others):
    """What -1 stands for in a reshape."""
    known = product(others)
    ir.check(known != 0, ValueError, "cannot infer the size -1 when the other sizes multiply to 0")
    return ir.unchecked(lambda: total // known)()


def complete_shape(total, sizes):
    sizes = [as_integer("sizes", size) for size in elements(sizes)]
    unknown = [axis for axis, size in enumerate(sizes) if equals(size, -1)]
    if not unknown:
        return as_shape(sizes)
    if len(unknown) > 1:
        raise ValueError("only one size of a reshape can be -1")
    axis = unknown[0]
    others = as_shape(replaced(sizes, axis))
    return others[:axis] + (unknown_size(total, others),) + others[axis:]


def reshape(a, shape, order="C", *, copy=None):
    choose("order", order, ("C", "F"))
    choose("copy", copy, (None, True))
    a = ir.copy(ir.asarray(a)) if copy else ir.asarray(a)
    shape = complete_shape(product(a.shape), shape)
    if order == "F":
        return transpose(ir.reshape(transpose(a), shape[::-1]))
    return ir.reshape(a, shape)


def ravel(a, order="C"):
    choose("order", order, ("C", "F"))
    a = transpose(a) if order == "F" else ir.asarray(a)
    return ir.reshape(a, (product(a.shape),), contiguous=True)


def along(a, axis):
    """An array and one of its axes, where no axis means that of the flattened array."""
    a = ravel(a) if axis is None else ir.asarray(a)
    return a, 0 if axis is None else axis_of(axis, a.ndim)


def transpose(a, axes=None):
    a = ir.asarray(a)
    axes = list(range(a.ndim))[::-1] if axes is None else axes_of(axes, a.ndim)
    if len(axes) != a.ndim:
        raise ValueError(
            f"transposing an array of dimension {a.ndim} needs {a.ndim} axes, not {len(axes)}"
        )
    return a if axes == sorted(axes) else ir.transpose(a, tuple(axes))


def swapaxes(a, axis1, axis2):
    order = list(range(ndim(a)))
    i, j = axis_of(axis1, len(order)), axis_of(axis2, len(order))
    order[i], order[j] = j, i
    return transpose(a, order)


def matrix_transpose(x):
    require_axes("a matrix transpose", ir.asarray(x), 2)
    return swapaxes(x, -1, -2)


def moveaxis(a, source, destination):
    rank = ndim(a)
    sources, places = axes_of(source, rank), axes_of(destination, rank)
    if len(sources) != len(places):
        raise ValueError("moveaxis needs as many destinations as sources")
    order = [axis for axis in range(rank) if axis not in sources]
    for place in sorted(places):
        order.insert(place, sources[places.index(place)])
    return transpose(a, order)


def expand_dims(a, axis):
    a = ir.asarray(a)
    return with_unit_axes(a, axes_of(axis, a.ndim + len(as_tuple(axis))))


def squeeze(a, axis=None):
    a = ir.asarray(a)
    if axis is None:
        axes = [k for k, size in enumerate(a.shape) if ir.known(size <= 1) and not ir.known(size == 0)]
        for k, size in enumerate(a.shape):
            if k not in axes:
                ir.check(
                    size != 1,
                    ValueError,
                    "squeeze needs axis= for a size that is 1 only at run time",
                )
    else:
        axes = axes_of(axis, a.ndim)
    for k in axes:
        ir.check(
            a.shape[k] == 1, ValueError, f"cannot squeeze out axis {k}, whose size is {a.shape[k]}"
        )
    return a[tuple([0 if k in axes else slice(None) for k in range(a.ndim)])] if axes else a


def with_rank(a, rank):
    """A view with leading axes of 1 added, if it has fewer than `rank`."""
    a = ir.asarray(a)
    return with_unit_axes(a, list(range(rank - a.ndim)))


def one_or_all(results):
    return results[0] if len(results) == 1 else tuple(results)


def atleast_1d(*arys):
    return one_or_all([with_rank(a, 1) for a in arys])


def atleast_2d(*arys):
    return one_or_all([with_rank(a, 2) for a in arys])


def atleast_3d(*arys):
    return one_or_all([with_rank(a, 2)[:, :, None] if ndim(a) < 3 else ir.asarray(a) for a in arys])


def broadcast_to(array, shape):
    return ir.broadcast_to(ir.asarray(array), as_shape(shape))


def broadcast_shapes(*args):
    return ir.broadcast_shapes(*[as_shape(shape) for shape in args])


def broadcast_arrays(*args):
    common = ir.broadcast_shapes(*[shape(a) for a in args])
    return tuple([ir.broadcast_to(ir.asarray(a), common) for a in args])


def flip(m, axis=None):
    m = ir.asarray(m)
    axes = axes_of(axis, m.ndim)
    return m[tuple([slice(None, None, -1 if k in axes else None) for k in range(m.ndim)])]


def flipud(m):
    return flip(m, 0)


def fliplr(m):
    return flip(m, 1)


def rot90(m, k=1, axes=(0, 1)):
    first, second = axes_of(axes, ndim(m))
    turns = ir.constant(k) % 4
    if turns % 2 == 0:
        return flip(m, axes) if turns == 2 else ir.asarray(m)
    return swapaxes(flip(m, second if turns == 1 else first), first, second)


def diagonal(a, offset=0, axis1=0, axis2=1):
    a = ir.asarray(a)
    require_axes("diagonal", a, 2)
    a = moveaxis(a, (axis1, axis2), (-2, -1))
    offset = as_integer("offset", offset)
    row, column = max(-offset, 0), max(offset, 0)
    steps = positions(max(min(a.shape[-2] - row, a.shape[-1] - column), 0))
    return ir.shared(ir.unchecked(lambda: a[..., steps + row, steps + column])(), a)


def cut(ary, cuts, axis):
    ends = [0] + [as_integer("the places to split at", place) for place in cuts] + [None]
    return [span(ary, axis, start, stop) for start, stop in zip(ends[:-1], ends[1:])]


def section_count(sections):
    if not ir.is_constant(sections) or ir.constant(sections) <= 0:
        raise ValueError("the number of sections must be positive and known at compile time")
    return ir.constant(sections)


def array_split(ary, indices_or_sections, axis=0):
    ary, axis = along(ary, axis)
    if not isscalar(indices_or_sections):
        return cut(ary, elements(indices_or_sections), axis)
    count = section_count(indices_or_sections)
    each, extra = ary.shape[axis] // count, ary.shape[axis] % count
    return cut(ary, [k * each + min(k, extra) for k in range(1, count)], axis)


def split(ary, indices_or_sections, axis=0):
    ary, axis = along(ary, axis)
    if not isscalar(indices_or_sections):
        return cut(ary, elements(indices_or_sections), axis)
    count, length = section_count(indices_or_sections), ary.shape[axis]
    ir.check(
        length % count == 0, ValueError, f"cannot split a size of {length} into {count} equal parts"
    )
    each = length // count
    parts = cut(ary, [k * each for k in range(1, count)], axis)
    return [ir.cast_shape(part, replaced(ary.shape, axis, each)) for part in parts]


def hsplit(ary, indices_or_sections):
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0)


def vsplit(ary, indices_or_sections):
    require_axes("vsplit", ir.asarray(ary), 2)
    return split(ary, indices_or_sections, 0)


def unstack(x, *, axis=0):
    x, axis = along(x, axis)
    return tuple([x[at_axis(axis, k)] for k in range(ir.constant(x.shape[axis]))])


def windows(x, axis, width):
    """Axis `axis` becomes two: where a window of that width starts, and the place within it."""
    index = positions(max(x.shape[axis] - width + 1, 0))[:, None] + positions(width)
    return ir.unchecked(lambda: x[at_axis(axis, index)])()


def sliding_window_view(x, window_shape, axis=None):
    x = ir.asarray(x)
    widths = [as_size(width) for width in elements(window_shape)]
    axes = axes_of(axis, x.ndim)
    if len(widths) != len(axes):
        raise ValueError(f"window_shape has {len(widths)} sizes, for {len(axes)} axes")
    result = x
    for k, width in zip(axes, widths):
        ir.check(
            width <= x.shape[k],
            ValueError,
            f"a window of {width} does not fit a size of {x.shape[k]}",
        )
        result = moveaxis(windows(result, k, width), k + 1, -1)
    return ir.shared(result, x)
