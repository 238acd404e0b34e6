"""Differences and integrals of sampled functions."""

import intrinsics as ir
from numpy.arguments import (
    as_inexact,
    axes_of,
    axis_of,
    choose,
    on_axis,
    operand,
    replaced,
    require_axes,
    require_rank,
    span,
)
from numpy.reducing import sum
from numpy.shaping import moveaxis


def end_piece(a, values, axis):
    if values is None:
        return []
    values = ir.asarray(values)
    return [ir.broadcast_to(values, replaced(a.shape, axis, 1)) if values.ndim == 0 else values]


def diff(a, n=1, axis=-1, prepend=None, append=None):
    a = ir.asarray(a)
    require_axes("diff", a, 1)
    axis = axis_of(axis, a.ndim)
    ir.check(n >= 0, ValueError, f"the order of diff must not be negative, but is {n}")
    if ir.known(n == 0):
        return a
    if prepend is not None or append is not None:
        a = ir.concatenate(end_piece(a, prepend, axis) + [a] + end_piece(a, append, axis), axis)
    for _ in tuple(range(n)) if ir.is_constant(n) else range(n):
        before, after = span(a, axis, None, -1), span(a, axis, 1, None)
        a = after != before if a.dtype.kind == "b" else after - before
    return a


def trapezoid(y, x=None, dx=1.0, axis=-1):
    y = ir.asarray(y)
    k = axis_of(axis, y.ndim)
    if x is None:
        widths = operand(dx)
    elif ir.asarray(x).ndim == 1:
        widths = on_axis(diff(x), k, y.ndim)
    else:
        widths = diff(x, axis=axis)
    return sum(widths * (span(y, k, 1, None) + span(y, k, None, -1)) / 2.0, k)


def even_slopes(f, h, edge_order):
    """The slope along the last axis at the first, inner and last samples, which are h apart."""
    inner = (f[..., 2:] - f[..., :-2]) / (2.0 * h)
    if edge_order == 1:
        return (f[..., 1] - f[..., 0]) / h, inner, (f[..., -1] - f[..., -2]) / h
    first = -1.5 / h * f[..., 0] + 2.0 / h * f[..., 1] - 0.5 / h * f[..., 2]
    return first, inner, 0.5 / h * f[..., -3] - 2.0 / h * f[..., -2] + 1.5 / h * f[..., -1]


def uneven_slopes(f, x, edge_order):
    """The same for samples at x, from the parabola through each three."""
    widths = diff(as_inexact(x))
    chords = diff(f) / widths
    bends = diff(chords) / (widths[:-1] + widths[1:])
    first, last = chords[..., 0], chords[..., -1]
    if edge_order == 2:
        first, last = first - bends[..., 0] * widths[0], last + bends[..., -1] * widths[-1]
    return first, chords[..., :-1] + bends * widths[:-1], last


def slope_along(f, axis, spacing, edge_order):
    f = moveaxis(f, axis, -1)
    ir.check(
        f.shape[-1] > edge_order, ValueError, f"gradient needs at least {edge_order + 1} samples"
    )
    if ir.asarray(spacing).ndim == 0:
        first, inner, last = even_slopes(f, spacing, edge_order)
    else:
        require_rank("the spacing of gradient", spacing, 1)
        ir.same_size(len(spacing), f.shape[-1], "the numbers of coordinates and samples")
        first, inner, last = uneven_slopes(f, spacing, edge_order)
    slopes = ir.concatenate([first[..., None], inner, last[..., None]], f.ndim - 1)
    return moveaxis(ir.cast_shape(ir.asarray(slopes, f.dtype), f.shape), -1, axis)


def gradient(f, *varargs, axis=None, edge_order=1):
    choose("edge_order", edge_order, (1, 2))
    f = as_inexact(f)
    axes = axes_of(axis, f.ndim)
    spacings = [operand(spacing) for spacing in varargs] if varargs else [1.0]
    if len(spacings) == 1 and ir.asarray(spacings[0]).ndim == 0:
        spacings = spacings * len(axes)
    if len(spacings) != len(axes):
        raise TypeError("gradient takes one scalar spacing, or a spacing for each axis")
    slopes = tuple([slope_along(f, k, spacing, edge_order) for k, spacing in zip(axes, spacings)])
    return slopes[0] if len(slopes) == 1 else slopes
