"""Linear algebra on one matrix, with derivatives that reuse its factors.

A rule factors the matrix itself, so that a higher derivative can follow the factoring's loops.
"""

import intrinsics as ir
from elementary import log
from numpy.arithmetic import select, sign
from numpy.factoring import cholesky_upper, householder, lu, lu_solve, substitute
from numpy.making import eye, tril, triu
from numpy.products import cross
from numpy.reducing import amax, prod, sum
from numpy.shaping import diagonal
from numpy.types import finfo


def require_invertible(triangle):
    ir.check(diagonal(triangle) != 0, ValueError, "the matrix is singular")


def solver(a):
    factors, order, _ = lu(a)
    require_invertible(factors)
    return lambda b: lu_solve(factors, order, b)


@custom_jvp
def solve(a, b):
    return solver(a)(b)


@solve.defjvp
def solve_jvp(primals, tangents):
    (a, b), (da, db) = primals, tangents
    divide = solver(a)
    x = divide(b)
    return x, divide(db - da @ x)


def identity_like(a):
    return eye(len(a), dtype=a.dtype)


@custom_jvp
def inv(a):
    return solver(a)(identity_like(a))


@inv.defjvp
def inv_jvp(primals, tangents):
    inverse = inv(primals[0])
    return inverse, -(inverse @ tangents[0] @ inverse)


def solve_triangle(t, b, lower, unit_diagonal=False):
    @custom_jvp
    def divide(t, b):
        return substitute(t, b, lower, unit_diagonal)

    @divide.defjvp
    def divide_jvp(primals, tangents):
        (t, b), (dt, db) = primals, tangents
        x, offset = divide(t, b), int(unit_diagonal)
        return x, divide(t, db - (tril(dt, -offset) if lower else triu(dt, offset)) @ x)

    return divide(t, b)


@custom_jvp
def det(a):
    factors, _, parity = lu(a)
    return parity * prod(diagonal(factors)) + 0.0


def cofactors(a):
    """The slopes of the determinant, which exist where the inverse does not."""
    if ir.known(len(a) == 2):
        return ir.asarray([[a[1, 1], -a[1, 0]], [-a[0, 1], a[0, 0]]])
    if ir.known(len(a) == 3):
        return ir.asarray([cross(a[1], a[2]), cross(a[2], a[0]), cross(a[0], a[1])])
    factors, order, parity = lu(a)
    # The determinant times the inverse stays accurate as a pivot shrinks, so long as it is not 0.
    largest = amax(abs(stop_gradient(a)), initial=0)
    nudge = finfo(a).eps ** 2 * select(largest == 0, 1, largest)
    factors = factors + select(factors == 0, nudge * identity_like(a), 0)
    return parity * prod(diagonal(factors)) * lu_solve(factors, order, identity_like(a)).T


@det.defjvp
def det_jvp(primals, tangents):
    return det(primals[0]), sum(cofactors(primals[0]) * tangents[0])


def sign_and_log(factors, parity):
    pivots = diagonal(factors)
    return parity * prod(sign(stop_gradient(pivots))) + 0.0, sum(log(abs(pivots)))


@custom_jvp
def slogdet(a):
    factors, _, parity = lu(a)
    return sign_and_log(factors, parity)


@slogdet.defjvp
def slogdet_jvp(primals, tangents):
    factors, order, parity = lu(primals[0])
    inverse = lu_solve(factors, order, identity_like(factors))
    return sign_and_log(factors, parity), (factors.dtype(0), sum(inverse.T * tangents[0]))


@custom_jvp
def cholesky(a):
    """The lower factor, from the lower triangle."""
    upper = cholesky_upper(a.T)
    if not (diagonal(upper) > 0).all():
        # As in NumPy, a NaN that was given spreads, and is no error.
        ir.check(tril(a != a).any(), ValueError, "the matrix is not positive definite")
    return upper.T


@cholesky.defjvp
def cholesky_jvp(primals, tangents):
    """The argument is a symmetric matrix, so only the symmetric part of a tangent counts."""
    low, da = cholesky(primals[0]), tangents[0]
    inner = solve_triangle(low, solve_triangle(low, (da + da.T) / 2, True).T, True)
    return low, low @ (tril(inner) / (1 + identity_like(low)))


@custom_jvp
def reduced_qr(a):
    count = min(a.shape)
    q, r = householder(a, count)
    return q, ir.cast_shape(r[:count], (count, a.shape[1]))


@reduced_qr.defjvp
def reduced_qr_jvp(primals, tangents):
    (q, r), da = reduced_qr(primals[0]), tangents[0]
    square = ir.cast_shape(r[:, : len(r)], (len(r), len(r)))
    moved = solve_triangle(square.T, ir.cast_shape(da[:, : len(r)], q.shape).T, True).T
    within = q.T @ moved
    turn = tril(within, -1) - tril(within, -1).T
    return (q, r), (q @ (turn - within) + moved, triu(q.T @ da - turn @ r))
