"""The routines of factoring.dsl as straight-line code, for matrices of a small constant size.

With no loops or branches, they fuse into their callers and run on vector lanes across a stack.
"""

import intrinsics as ir
from numpy.arithmetic import select, sqrt

LARGEST = 4


def fits(a):
    return ir.is_constant(len(a)) and 0 < len(a) <= LARGEST


def steps(first, end):
    return tuple(range(first, end))


def entries(a):
    return [[a[i, j] for j in range(len(a))] for i in range(len(a))]


def substitute(t, b, lower, unit_diagonal):
    order = steps(0, len(t))[:: 1 if lower else -1]
    x = [b[i] for i in range(len(t))]
    for done, i in enumerate(order):
        for j in order[:done]:
            x[i] = x[i] - t[i, j] * x[j]
        x[i] = x[i] if unit_diagonal else x[i] / t[i, i]
    return ir.asarray(x)


def lu(a):
    size, sign = len(a), a.dtype(1)
    rows = [row + [i64(i)] for i, row in enumerate(entries(a))]  # each ends with its origin
    for j in steps(0, size):
        for i in steps(j + 1, size):
            swaps = abs(rows[i][j]) > abs(rows[j][j])
            pairs = list(zip(rows[j], rows[i]))
            rows[j] = [select(swaps, other, own) for own, other in pairs]
            rows[i] = [select(swaps, own, other) for own, other in pairs]
            sign = select(swaps, -sign, sign)
        for i in steps(j + 1, size):
            rows[i][j] = rows[i][j] / select(rows[j][j] == 0, 1, rows[j][j])
            for k in steps(j + 1, size):
                rows[i][k] = rows[i][k] - rows[i][j] * rows[j][k]
    return ir.asarray([row[:-1] for row in rows]), ir.asarray([row[-1] for row in rows]), sign


def permuted(b, order):
    rows = [b[0]] * len(order)
    for j in steps(1, len(order)):
        rows = [select(order[i] == j, b[j], row) for i, row in enumerate(rows)]
    return ir.asarray(rows)


def cholesky_upper(a):
    size, u = len(a), entries(a)
    for j in steps(0, size):
        root = sqrt(u[j][j])
        u[j] = [a.dtype(0)] * j + [root] + [entry / root for entry in u[j][j + 1 :]]
        for i in steps(j + 1, size):
            for k in steps(i, size):
                u[i][k] = u[i][k] - u[j][i] * u[j][k]
    return ir.asarray(u)
