"""Factors one matrix, and solves with the factors. The callers have checked the sizes.

Each algorithm works on a panel of columns at a time, and leaves the rest to matrix products.
A matrix that is known to fit in one panel stages only the panel's loop.
"""

import intrinsics as ir
import numpy.tiny as tiny
from numpy.arguments import filled, positions
from numpy.arithmetic import copysign, select, sqrt
from numpy.making import eye, triu

PANEL = 32


def panel_starts(size):
    return (0,) if ir.known(size <= PANEL) else range(0, size, PANEL)


def has_panels(size):
    return not ir.known(size <= PANEL)


def reach(done):
    """After `done` columns, how many of the last are applied to as many of the next.

    This is the order of work of an algorithm that halves the matrix recursively, so most of the
    arithmetic falls in large products.
    """
    return done & -done


@ir.unchecked
def substitute(t, b, lower, unit_diagonal=False):
    """Solves t @ x = b for a vector or matrix b, reading only one triangle of t."""
    if tiny.fits(t):
        return tiny.substitute(t, b, lower, unit_diagonal)
    x, size = ir.copy(b), len(t)
    for done in panel_starts(size):
        width = min(size - done, PANEL)
        first = done if lower else size - done - width
        end = first + width
        if has_panels(size) and done > 0:
            behind = done if b.ndim == 1 else reach(done)
            ahead = width if b.ndim == 1 else min(behind, size - done)
            solved = slice(first - behind, first) if lower else slice(end, end + behind)
            pending = slice(first, first + ahead) if lower else slice(end - ahead, end)
            x[pending] -= t[pending, solved] @ x[solved]
        for step in range(width):
            i = first + step if lower else end - 1 - step
            solved = slice(first, i) if lower else slice(i + 1, end)
            rest = x[i] - t[i, solved] @ x[solved]
            x[i] = rest if unit_diagonal else rest / t[i, i]
    return x


def swap_rows(x, i, j):
    first, second = ir.copy(x[i]), ir.copy(x[j])
    x[i] = second
    x[j] = first


def pivot_of(column, first):
    """The first place, from `first` on, of the element of greatest magnitude."""
    sizes = abs(stop_gradient(column))
    best, place = sizes[first], first
    for i in range(first + 1, len(column)):
        if sizes[i] > best:
            best, place = sizes[i], i
    return place


def eliminate(columns):
    """Factors a panel in place, given as its transpose. Returns the row swapped with each."""
    swaps = filled((len(columns),), 0, i64)
    for j in range(len(columns)):
        swaps[j] = pivot_of(columns[j], j)
        first, second = ir.copy(columns[:, j]), ir.copy(columns[:, swaps[j]])
        columns[:, j] = second
        columns[:, swaps[j]] = first
        pivot = columns[j, j]
        multipliers = columns[j, j + 1 :] / select(pivot == 0, 1, pivot)
        columns[j, j + 1 :] = multipliers
        for k in range(j + 1, len(columns)):
            columns[k, j + 1 :] -= columns[k, j] * multipliers
    return swaps


@ir.unchecked
def lu(a):
    """L (below the diagonal) and U of a[order] by partial pivoting, the order, and its sign."""
    if tiny.fits(a):
        return tiny.lu(a)
    a, size = ir.copy(a), len(a)
    order, sign = ir.copy(positions(size)), a.dtype(1)
    for first in panel_starts(size):
        end = min(first + PANEL, size)
        columns = ir.copy(a[first:, first:end].T)
        swaps = eliminate(columns) + first
        for j in range(first, end):
            other = swaps[j - first]
            if other != j:
                sign = -sign
                swap_rows(order, j, other)
                if has_panels(size):
                    swap_rows(a, j, other)
        a[first:, first:end] = columns.T
        if has_panels(size) and end < size:
            factored, pending = slice(end - reach(end), end), slice(end, end + reach(end))
            rows = substitute(a[factored, factored], a[factored, pending], True, True)
            a[factored, pending] = rows
            a[end:, pending] -= a[end:, factored] @ rows
    return a, order, sign


@ir.unchecked
def lu_solve(factors, order, b):
    b = tiny.permuted(b, order) if tiny.fits(factors) else b[order]
    return substitute(factors, substitute(factors, b, True, True), False)


@ir.unchecked
def cholesky_upper(a):
    """U with U.T @ U = a, from the upper triangle. A pivot that is not positive leaves NaN or 0."""
    if tiny.fits(a):
        return tiny.cholesky_upper(a)
    u, size = ir.copy(a), len(a)
    for first in panel_starts(size):
        end = min(first + PANEL, size)
        if has_panels(size) and first > 0:
            # Half of a product's square on the diagonal is wasted, so its rows are kept few.
            rows = min(reach(first), 4 * PANEL)
            factored = slice(first - rows if rows < 4 * PANEL else 0, first)
            pending = slice(first, first + rows)
            u[pending, first:] -= u[factored, pending].T @ u[factored, first:]
        for j in range(first, end):
            row = u[j, j:] - u[first:j, j] @ u[first:j, j:]
            u[j, j:] = row / sqrt(row[0])
    return triu(u)


def reflect_panel(columns):
    """Householder's QR in place on a transposed panel, with LAPACK's signs. Returns the scales.

    Row j is left with R's column up to the diagonal, then a reflector without its leading 1.
    """
    scales = filled((len(columns),), 0, columns.dtype)
    for j in range(len(columns)):
        head, tail = columns[j, j], ir.copy(columns[j, j + 1 :])
        largest = ir.reduce("max", abs(stop_gradient(tail)), (0,))
        if len(tail) > 0 and largest != 0:
            unit = max(largest, abs(stop_gradient(head)))
            scaled = tail / unit
            length = -copysign(unit * sqrt((head / unit) ** 2 + scaled @ scaled), head)
            scale, tail = (length - head) / length, tail / (head - length)
            scales[j], columns[j, j] = scale, length
            columns[j, j + 1 :] = tail
            for k in range(j + 1, len(columns)):
                along = scale * (columns[k, j] + columns[k, j + 1 :] @ tail)
                columns[k, j] -= along
                columns[k, j + 1 :] -= along * tail
    return scales


def reflected(columns, scales, x, transposed):
    """Q @ x or Q.T @ x, for the product Q of a panel's reflections, which is I - V.T @ T @ V."""
    width, height = columns.shape
    v = (triu(columns, 1) + eye(width, height, dtype=x.dtype)) * x.dtype(scales != 0)[:, None]
    t_inverse = v @ v.T
    t_inverse[positions(width), positions(width)] = 1 / select(scales == 0, 1, scales)
    return x - v.T @ substitute(t_inverse, v @ x, transposed)


@ir.unchecked
def householder(a, q_columns):
    """The first columns of Q, and R, with a = Q @ R."""
    a, count = ir.copy(a), min(a.shape)
    scales = filled((count,), 0, a.dtype)
    for first in panel_starts(count):
        end = min(first + PANEL, count)
        columns = ir.copy(a[first:, first:end].T)
        scales[first:end] = reflect_panel(columns)
        a[first:, first:end] = columns.T
        if end < a.shape[1]:
            a[first:, end:] = reflected(columns, scales[first:end], a[first:, end:], True)
    q = ir.copy(eye(len(a), q_columns, dtype=a.dtype))
    for done in panel_starts(count):
        first = max(count - 1, 0) // PANEL * PANEL - done
        end = min(first + PANEL, count)
        columns = a[first:, first:end].T
        q[first:, first:] = reflected(columns, scales[first:end], q[first:, first:], False)
    return q, triu(a)
