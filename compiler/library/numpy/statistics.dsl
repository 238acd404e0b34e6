"""Averages, quantiles and covariances."""

import intrinsics as ir
from numpy.arguments import (
    as_inexact,
    axes_of,
    choose,
    deliver,
    dtype_or,
    operand,
    product,
    with_unit_axes,
)
from numpy.arithmetic import clip, maximum, rint, select, sqrt
from numpy.indexing import index_along
from numpy.reducing import count_nonzero, mean, reduced_axes, sum
from numpy.shaping import diagonal, transpose, with_rank
from numpy.sorting import sort
from numpy.types import nan


def average(a, axis=None, weights=None, returned=False, *, keepdims=False):
    a = ir.asarray(a)
    axes = reduced_axes(a, axis)
    if weights is None:
        result = mean(a, axes, keepdims=keepdims)
        total = result.dtype(product([a.shape[k] for k in axes]))
    else:
        weights = ir.asarray(weights)
        dtype = ir.result_type(as_inexact(a), weights)
        if weights.ndim != a.ndim:
            if axis is None or weights.ndim != len(axes):
                raise TypeError("the weights must have the shape of the array, or of its axis=")
            weights = transpose(weights, [axes_of(axis, a.ndim).index(k) for k in axes])
            weights = with_unit_axes(weights, [k for k in range(a.ndim) if k not in axes])
        for k in axes:
            ir.same_size(a.shape[k], weights.shape[k], "the sizes of the array and its weights")
        total = sum(weights, axes, dtype, keepdims=keepdims)
        ir.check(total != 0, ZeroDivisionError, "the weights sum to zero")
        result = sum(ir.asarray(a, dtype) * weights, axes, keepdims=keepdims) / total
    return (result, ir.copy(ir.broadcast_to(total, result.shape))) if returned else result


def sorted_samples(a, axes, skips_nan):
    """The axes as one, last and sorted, and how many of each row count: none if a NaN spoils it."""
    kept = [k for k in range(a.ndim) if k not in axes]
    rows = transpose(a, kept + list(axes))
    if len(axes) != 1:
        rows = ir.reshape(rows, rows.shape[: len(kept)] + (product(rows.shape[len(kept) :]),))
    count = count_nonzero(rows == rows, -1) if a.dtype.kind == "f" else i64(rows.shape[-1])
    return sort(rows), count if skips_nan else select(count == rows.shape[-1], count, 0)


def pick(rows, places):
    """An element of each row, for each leading index of `places`. An empty row gives zero."""
    shape = ir.broadcast_shapes(places.shape, rows.shape[:-1])
    if rows.shape[-1] == 0:
        return ir.copy(ir.broadcast_to(rows.dtype(0), shape))
    rows = with_rank(rows, len(shape) + 1)
    index = index_along(rows, ir.broadcast_to(maximum(places, 0), shape)[..., None], len(shape))
    return ir.copy(ir.unchecked(lambda: rows[index])()[..., 0])


def middle(a, axis, out, keepdims, skips_nan):
    a = ir.asarray(a)
    axes = reduced_axes(a, axis)
    rows, count = sorted_samples(a, axes, skips_nan)
    low, high = as_inexact(pick(rows, (count - 1) // 2)), as_inexact(pick(rows, count // 2))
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
    ir.check(
        (q >= 0) & (q <= 1),
        ValueError,
        "quantiles must be from 0 to 1, and percentiles from 0 to 100",
    )
    axes = reduced_axes(a, axis)
    rows, count = sorted_samples(a, axes, skips_nan)
    if not skips_nan:
        ir.check(rows.shape[-1] > 0, IndexError, "cannot take a quantile of no elements")
    place = with_unit_axes(q, list(range(q.ndim, q.ndim + rows.ndim - 1))) * (count - 1)
    below, above = ir.elementwise("floor", place), ir.elementwise("ceil", place)
    if method in ("linear", "midpoint"):
        fraction = place - below if method == "linear" else (above - below) / 2
        low, high = pick(rows, i64(below)), pick(rows, clip(i64(below) + 1, None, count - 1))
        result = between(as_inexact(low), as_inexact(high), dtype(fraction))
    else:
        result = pick(rows, i64({"lower": below, "higher": above, "nearest": rint(place)}[method]))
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


def variables(m, rowvar):
    """A matrix with a row for each variable."""
    m = ir.asarray(m)
    if m.ndim > 2:
        raise ValueError(
            f"covariances need a vector or a matrix, not an array of dimension {m.ndim}"
        )
    return with_rank(m, 2) if rowvar or m.ndim < 2 else transpose(m)


def cov(m, y=None, rowvar=True, bias=False, ddof=None, *, dtype=None):
    rows = variables(m, rowvar)
    rows = rows if y is None else ir.concatenate([rows, variables(y, rowvar)], 0)
    rows = ir.asarray(rows, dtype_or(dtype, f64))
    gaps = rows - mean(rows, 1, keepdims=True)
    freedom = rows.shape[1] - ((0 if bias else 1) if ddof is None else ddof)
    result = gaps @ transpose(gaps) / rows.dtype(maximum(freedom, 0))
    return result[0, 0] if ir.known(len(rows) == 1) else result


def corrcoef(x, y=None, rowvar=True, *, dtype=None):
    c = cov(x, y, rowvar, dtype=dtype)
    if c.ndim == 0:
        return c / c
    spread = sqrt(diagonal(c))
    return clip(c / spread[:, None] / spread, -1, 1)
