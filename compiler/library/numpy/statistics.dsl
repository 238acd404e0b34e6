"""Averages and covariances."""

import intrinsics as ir
from numpy.arguments import (
    as_inexact,
    axes_of,
    dtype_or,
    product,
    with_unit_axes,
)
from numpy.arithmetic import clip, maximum, sqrt
from numpy.reducing import mean, reduced_axes, sum
from numpy.shaping import diagonal, transpose, with_rank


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
