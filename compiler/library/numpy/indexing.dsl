"""Finds the places of elements, and takes elements by their places."""

import intrinsics as ir
from numpy.arguments import (
    as_indexes,
    as_shape,
    as_size,
    at_axis,
    choose,
    deliver,
    filled,
    on_axis,
    operand,
    positions,
    product,
    promoted,
    replaced,
    require_axes,
)
from numpy.arithmetic import clip, select, truth
from numpy.making import diagonal_numbers
from numpy.parallel import places_counted
from numpy.reducing import count_nonzero, cumsum
from numpy.shaping import along, ravel

STRETCH = 256  # of a mask, which is passed over if it is all false


@ir.unchecked
def record_stretch(stretch, places, count, outer, start):
    """Every element is written, and kept only by counting it, so that the loop does not branch."""
    i = 0
    for batch in (0, 1, 2, 3), (0,):
        while i + len(batch) <= len(stretch) and count + len(batch) <= len(places[0]):
            for k, is_true in [(k, stretch[i + k]) for k in batch]:
                for along_axis, index in zip(places, outer + (start + i + k,)):
                    along_axis[count] = index
                count += int(is_true)
            i += len(batch)
    return count


@ir.unchecked
def record_places(mask, places, count, outer):
    """Appends each true element's indexes to `places`, and returns the new count."""
    if mask.ndim > 1:
        for i in range(len(mask)):
            count = record_places(mask[i], places, count, outer + (i,))
        return count
    for start in range(0, len(mask), STRETCH):
        stretch = mask[start : start + STRETCH]
        if len(stretch) < STRETCH or ir.reduce("max", u8(stretch), (0,)):
            count = record_stretch(stretch, places, count, outer, start)
    return count


def unraveled(flat, shape):
    """The indexes along each axis, for row-major places that are within the shape."""
    if len(shape) <= 1:
        return (ir.copy(flat),) * len(shape)
    rows = flat // shape[-1]
    return unraveled(rows, shape[:-1]) + (flat - rows * shape[-1],)


def nonzero(a):
    mask = truth(ir.asarray(a))
    require_axes("nonzero", mask, 1)
    count = max(ir.weak(count_nonzero(mask)), 0)
    if ir.on_gpu():
        return unraveled(places_counted(cumsum(mask), count), mask.shape)
    places = ir.unchecked(lambda: tuple([filled((count,), 0, i64) for _ in mask.shape]))()
    record_places(mask, places, 0, ())
    return places


def flatnonzero(a):
    return nonzero(ravel(a))[0]


def argwhere(a):
    return ir.transpose(ir.concatenate([places[None] for places in nonzero(a)], 0), (1, 0))


def where(condition, x=None, y=None):
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("where takes both x and y, or neither")
    chosen = select(truth(ir.asarray(condition)), *promoted(x, y))
    # Of scalars NumPy makes an array of rank 0, which an update changes under all its names.
    return chosen if chosen.ndim else ir.copy(chosen, True)


def select_first(condlist, choicelist, default=0):
    if len(condlist) != len(choicelist):
        raise ValueError("select needs as many conditions as choices")
    values = promoted(default, *choicelist)
    result = values[0]
    for condition, choice in zip(condlist[::-1], values[::-1]):
        result = where(condition, choice, result)
    return result


def compress(condition, a, axis=None):
    return take(a, flatnonzero(condition), axis)


def extract(condition, arr):
    return take(arr, flatnonzero(condition))


def take(a, indices, axis=None, out=None, mode="raise"):
    choose("mode", mode, ("raise", "wrap", "clip"))
    a, axis = along(a, axis)
    indices = as_indexes("indices", indices)
    if mode == "wrap":
        indices = indices % a.shape[axis]
    elif mode == "clip":
        indices = clip(indices, 0, a.shape[axis] - 1)
    return deliver(ir.copy(a[at_axis(axis, indices)]), out)


def index_along(arr, indices, axis):
    """The index of arr that picks `indices` along one axis, and every place along the others."""
    indices = as_indexes("indices", indices)
    if indices.ndim != arr.ndim:
        raise ValueError(f"the indices have dimension {indices.ndim}, but the array has {arr.ndim}")
    every = [on_axis(positions(size), k, arr.ndim) for k, size in enumerate(arr.shape)]
    return replaced(every, axis, indices)


def take_along_axis(arr, indices, axis=-1):
    arr, axis = along(arr, axis)
    return arr[index_along(arr, indices, axis)]


def put_along_axis(arr, indices, values, axis):
    if axis is None:
        raise NotImplementedError("put_along_axis needs an axis")
    arr[index_along(arr, indices, along(arr, axis)[1])] = operand(values)


def copyto(dst, src, where=True):
    deliver(ir.asarray(src, ir.result_type(dst, src) if ir.is_weak(src) else None), dst, where)


def require_within(indices, size):
    is_within = (indices >= 0) & (indices < size)
    ir.check(is_within, ValueError, f"an index is out of bounds for size {size}")


def unravel_index(indices, shape, order="C"):
    choose("order", order, ("C", "F"))
    indices, shape = as_indexes("indices", indices), as_shape(shape)
    require_within(indices, product(shape))
    return unraveled(indices, shape) if order == "C" else unraveled(indices, shape[::-1])[::-1]


def ravel_multi_index(multi_index, dims):
    dims = as_shape(dims)
    ir.check(
        len(multi_index) == len(dims), ValueError, "ravel_multi_index needs an index for each size"
    )
    flat = 0
    for axis, size in enumerate(dims):
        index = as_indexes("indices", multi_index[axis])
        require_within(index, size)
        flat = flat * size + index
    return flat


def ix_(*args):
    vectors = [ir.asarray(x) for x in args]
    vectors = [flatnonzero(x) if x.dtype.kind == "b" else as_indexes("indices", x) for x in vectors]
    return tuple([on_axis(vector, k, len(args)) for k, vector in enumerate(vectors)])


def diag_indices(n, ndim=2):
    return (positions(as_size(n)),) * ndim


def tril_indices(n, k=0, m=None):
    return nonzero(diagonal_numbers(n, m) <= k)


def triu_indices(n, k=0, m=None):
    return nonzero(diagonal_numbers(n, m) >= k)
