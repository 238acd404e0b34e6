"""Checks the arguments of np.linalg, and maps the routines of matrices.dsl over stacks of them."""

import intrinsics as ir
import numpy.matrices as matrices
import numpy.shaping as shaping
from numpy.arguments import as_inexact, choose, promoted, require_axes
from numpy.arithmetic import repeated_product
from numpy.factoring import householder
from numpy.loops import over
from numpy.making import eye
from numpy.products import matmul
from numpy.reducing import sum


def as_square(name, a):
    require_axes(name, a, 2)
    size = ir.same_size(a.shape[-2], a.shape[-1], f"the rows and columns of the matrix of {name}")
    return ir.cast_shape(a, a.shape[:-1] + (size,))


def each_matrix(f, name, a):
    a = as_square(name, as_inexact(a))
    return over(a.ndim - 2, f, a)


def each_system(f, name, a, b):
    """f(matrix, right side) over broadcast stacks, where b is one vector or holds matrices."""
    a, b = promoted(as_inexact(a), as_inexact(b))
    a = as_square(name, a)
    require_axes(name, b, 1)
    rows = b.shape[-2 if b.ndim > 1 else 0]
    size = ir.same_size(a.shape[-1], rows, "the rows of the matrix and the right side")
    core = (size,) + b.shape[-2:][1:]
    stack = ir.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    b = ir.broadcast_to(ir.cast_shape(b, b.shape[:-2] + core), stack + core)
    return over(len(stack), f, ir.broadcast_to(a, stack + (size, size)), b)


def solve(a, b):
    return each_system(matrices.solve, "solve", a, b)


def inv(a):
    return each_matrix(matrices.inv, "inv", a)


def det(a):
    return each_matrix(matrices.det, "det", a)


def slogdet(a):
    sign, logabsdet = each_matrix(matrices.slogdet, "slogdet", a)
    return ir.named_tuple(sign=sign, logabsdet=logabsdet)


def cholesky(a, *, upper=False):
    return each_matrix(
        lambda m: matrices.cholesky(m.T).T if upper else matrices.cholesky(m), "cholesky", a
    )


def qr(a, mode="reduced"):
    choose("mode", mode, ("reduced", "complete", "r"))
    a = as_inexact(a)
    require_axes("qr", a, 2)
    factor = (lambda m: householder(m, len(m))) if mode == "complete" else matrices.reduced_qr
    q, r = over(a.ndim - 2, factor, a)
    return r if mode == "r" else ir.named_tuple(Q=q, R=r)


def matrix_power(a, n):
    a = as_square("matrix_power", ir.asarray(a))
    if not isinstance(ir.weak(n), int):
        raise TypeError("the exponent of matrix_power must be an integer")
    if ir.known(n < 0):
        a, n = inv(a), -n
    elif not ir.is_constant(n) and a.dtype.kind == "f":
        a, n = inv(a) if n < 0 else a, abs(n)
    ir.check(
        n >= 0, ValueError, "a negative power of an integer matrix must be known at compile time"
    )
    if ir.is_constant(n) and n > 0:
        return repeated_product(matmul, a, ir.constant(n))
    result = ir.copy(ir.broadcast_to(eye(a.shape[-1], dtype=a.dtype), a.shape))
    while n > 0:
        if n & 1:
            result = result @ a
        n = n >> 1
        if n > 0:
            a = a @ a
    return result


def diagonal(x, *, offset=0):
    return shaping.diagonal(x, offset, -2, -1)


def trace(x, *, offset=0, dtype=None):
    return sum(diagonal(x, offset=offset), -1, dtype)


def multi_dot(arrays):
    """Multiplies from the end that is a vector, if one is."""
    if len(arrays) < 2:
        raise ValueError("multi_dot needs at least two arrays")
    if len(arrays) == 2:
        return matmul(arrays[0], arrays[1])
    if ir.asarray(arrays[-1]).ndim == 1:
        return matmul(arrays[0], multi_dot(arrays[1:]))
    return matmul(multi_dot(arrays[:-1]), arrays[-1])
