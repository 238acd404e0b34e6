"""Medians and quantiles."""

import intrinsics as ir
from numpy.arguments import as_inexact, choose, deliver, operand, product, with_unit_axes
from numpy.arithmetic import maximum, minimum, rint, select
from numpy.indexing import index_along
from numpy.networks import network_sorted
from numpy.reducing import count_nonzero, reduced_axes
from numpy.shaping import transpose, with_rank
from numpy.sorting import sort
from numpy.types import inf, nan

# How many elements are sampled to bracket a quantile, and three standard errors of its place.
SAMPLES, MARGIN = 1024, 48


def as_rows(a, axes, skips_nan):
    """The axes as one, which is last, and how many of each row count: none if a NaN spoils it."""
    kept = [k for k in range(a.ndim) if k not in axes]
    rows = transpose(a, kept + list(axes))
    if len(axes) != 1:
        rows = ir.reshape(rows, rows.shape[: len(kept)] + (product(rows.shape[len(kept) :]),))
    count = count_nonzero(rows == rows, -1) if a.dtype.kind == "f" else i64(rows.shape[-1])
    return rows, count if skips_nan else select(count == rows.shape[-1], count, 0)


def narrowed(x, first, last):
    """The elements of a long vector whose ranks are near first..last, and the lowest such rank."""
    values = f64(stop_gradient(x))
    sample = values[:: len(x) // SAMPLES][:SAMPLES]
    sample = network_sorted(select(sample == sample, sample, inf), inf)
    low, high = first * SAMPLES // len(x) - MARGIN, last * SAMPLES // len(x) + MARGIN
    low, high = sample[low] if low >= 0 else -inf, sample[high] if high < SAMPLES else inf
    skipped, is_near = count_nonzero(values < low), (values >= low) & (values <= high)
    is_bracketed = (skipped <= first) & (last < skipped + count_nonzero(is_near))
    return x[is_near | ~is_bracketed], select(is_bracketed, skipped, 0)


def pick(rows, places):
    """An element of each row, for each leading index of `places`. An empty row gives zero."""
    shape = ir.broadcast_shapes(places.shape, rows.shape[:-1])
    if rows.shape[-1] == 0:
        return ir.copy(ir.broadcast_to(rows.dtype(0), shape))
    rows = with_rank(rows, len(shape) + 1)
    index = index_along(rows, ir.broadcast_to(maximum(places, 0), shape)[..., None], len(shape))
    return ir.copy(rows[index][..., 0])


@ir.unchecked
def with_ranks(rows, first, last):
    """The elements that sorting each row would put at two neighbouring places."""
    skipped = 0
    if not ir.on_gpu() and rows.ndim == 1 and first.ndim == 0 and len(rows) >= 8 * SAMPLES:
        rows, skipped = narrowed(rows, first, last)
    rows = sort(rows)
    return pick(rows, first - skipped), pick(rows, last - skipped)


def middle(a, axis, out, keepdims, skips_nan):
    a = ir.asarray(a)
    axes = reduced_axes(a, axis)
    rows, count = as_rows(a, axes, skips_nan)
    low, high = [as_inexact(x) for x in with_ranks(rows, (count - 1) // 2, count // 2)]
    result = select(count == 0, nan, select(count % 2 == 1, low, (low + high) / 2))
    return deliver(with_unit_axes(result, axes) if keepdims else result, out)


def median(a, axis=None, out=None, overwrite_input=False, keepdims=False):
    return middle(a, axis, out, keepdims, False)


def nanmedian(a, axis=None, out=None, overwrite_input=False, keepdims=False):
    return middle(a, axis, out, keepdims, True)


def between(low, high, fraction):
    """Interpolates from the nearer end, so that both ends are exact."""
    gap = high - low
    return select(fraction >= 0.5, high - gap * (1 - fraction), low + gap * fraction)


def quantiles(a, q, axis, out, method, keepdims, skips_nan):
    choose("method", method, ("linear", "lower", "higher", "nearest", "midpoint"))
    a = ir.asarray(a)
    dtype = ir.result_type(as_inexact(a), q)
    method = "lower" if method == "linear" and ir.result_type(q).kind != "f" else method
    q = ir.asarray(q, f64)
    ir.check((q >= 0) & (q <= 1), ValueError, "q must be from 0 to 1, or from 0 to 100 percent")
    axes = reduced_axes(a, axis)
    rows, count = as_rows(a, axes, skips_nan)
    if not skips_nan:
        ir.check(rows.shape[-1] > 0, IndexError, "cannot take a quantile of no elements")
    place = with_unit_axes(q, list(range(q.ndim, q.ndim + rows.ndim - 1))) * (count - 1)
    below, above = ir.elementwise("floor", place), ir.elementwise("ceil", place)
    if method in ("linear", "midpoint"):
        fraction = place - below if method == "linear" else (above - below) / 2
        low, high = with_ranks(rows, i64(below), minimum(i64(below) + 1, count - 1))
        result = between(as_inexact(low), as_inexact(high), dtype(fraction))
    else:
        rank = i64({"lower": below, "higher": above, "nearest": rint(place)}[method])
        result = with_ranks(rows, rank, rank)[0]
    result = select(count == 0, nan, result) if result.dtype.kind == "f" else result
    return deliver(with_unit_axes(result, [q.ndim + k for k in axes]) if keepdims else result, out)


def quantile(a, q, axis=None, out=None, overwrite_input=False, method="linear", keepdims=False):
    return quantiles(a, operand(q), axis, out, method, keepdims, False)


def percentile(a, q, axis=None, out=None, overwrite_input=False, method="linear", keepdims=False):
    return quantiles(a, operand(q) / 100, axis, out, method, keepdims, False)


def nanquantile(a, q, axis=None, out=None, overwrite_input=False, method="linear", keepdims=False):
    return quantiles(a, operand(q), axis, out, method, keepdims, True)


def nanpercentile(
    a, q, axis=None, out=None, overwrite_input=False, method="linear", keepdims=False
):
    return quantiles(a, operand(q) / 100, axis, out, method, keepdims, True)
