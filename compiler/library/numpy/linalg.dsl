"""np.linalg: checks arguments, and maps the routines of matrices.dsl over stacks of matrices."""
import intrinsics as ir
import numpy.matrices as matrices
from numpy.arguments import as_inexact, axes_of, choose, equals, promoted, require_axes, with_unit_axes
from numpy.arithmetic import power, repeated_product, sqrt
from numpy.factoring import householder
from numpy.loops import over
from numpy.making import eye
from numpy.products import cross, matmul, outer, tensordot, vecdot
from numpy.reducing import amax, amin, sum
from numpy.shaping import matrix_transpose
from numpy.types import inf


def _square(name, a):
    require_axes(name, a, 2)
    size = ir.same_size(a.shape[-2], a.shape[-1], f"the rows and columns of the matrix of {name}")
    return ir.cast_shape(a, a.shape[:-1] + (size,))


def _each_matrix(f, name, a):
    a = _square(name, as_inexact(a))
    return over(a.ndim - 2, f, a)


def _each_system(f, name, a, b):
    """f(matrix, right side) over broadcast stacks, where b is one vector or holds matrices."""
    a, b = promoted(as_inexact(a), as_inexact(b))
    a = _square(name, a)
    require_axes(name, b, 1)
    size = ir.same_size(a.shape[-1], b.shape[-2 if b.ndim > 1 else 0], "the rows of the matrix and the right side")
    core = (size,) + b.shape[-2:][1:]
    stack = ir.broadcast_shapes(a.shape[:-2], b.shape[:-2])
    b = ir.cast_shape(b, b.shape[:-2] + core)
    return over(len(stack), f, ir.broadcast_to(a, stack + (size, size)), ir.broadcast_to(b, stack + core))


def solve(a, b):
    return _each_system(matrices.solve, "solve", a, b)


def inv(a):
    return _each_matrix(matrices.inv, "inv", a)


def det(a):
    return _each_matrix(matrices.det, "det", a)


def slogdet(a):
    sign, logabsdet = _each_matrix(matrices.slogdet, "slogdet", a)
    return ir.named_tuple(sign=sign, logabsdet=logabsdet)


def cholesky(a, *, upper=False):
    return _each_matrix(lambda m: matrices.cholesky(m.T).T if upper else matrices.cholesky(m), "cholesky", a)


def qr(a, mode="reduced"):
    choose("mode", mode, ("reduced", "complete", "r"))
    a = as_inexact(a)
    require_axes("qr", a, 2)
    factor = (lambda m: householder(m, len(m))) if mode == "complete" else matrices.reduced_qr
    q, r = over(a.ndim - 2, factor, a)
    return r if mode == "r" else ir.named_tuple(Q=q, R=r)


def matrix_power(a, n):
    a = _square("matrix_power", ir.asarray(a))
    if not isinstance(ir.weak(n), int):
        raise TypeError("the exponent of matrix_power must be an integer")
    if ir.known(n < 0):
        a, n = inv(a), -n
    elif not ir.is_constant(n) and a.dtype.kind == "f":
        a, n = inv(a) if n < 0 else a, abs(n)
    ir.check(n >= 0, ValueError, "a negative power of an integer matrix must be known at compile time")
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


def multi_dot(arrays):
    """Multiplies from the end that is a vector, if one is."""
    if len(arrays) < 2:
        raise ValueError("multi_dot needs at least two arrays")
    if len(arrays) == 2:
        return matmul(arrays[0], arrays[1])
    if ir.asarray(arrays[-1]).ndim == 1:
        return matmul(arrays[0], multi_dot(arrays[1:]))
    return matmul(multi_dot(arrays[:-1]), arrays[-1])


def _root(total, degree):
    """A root of a sum of powers, whose slope is 0 where the sum is."""

    @custom_jvp
    def root(x):
        return sqrt(x) if equals(degree, 2) else power(x, 1 / degree)

    @root.defjvp
    def root_jvp(primals, tangents):
        x = primals[0]
        y = root(x)
        slope = 0.5 / y if equals(degree, 2) else y / (degree * x)
        return y, ir.elementwise("select", x == 0, 0, slope) * tangents[0]

    return root(total)


def _vector_norm(x, ord, axes):
    if isinstance(ord, str):
        raise ValueError(f'"{ord}" is not an order of a vector norm')
    ord = 2 if ord is None else ir.constant(ord)
    if ord == 2:
        return _root(sum(x * x, axes), 2)
    if ord == inf:
        return amax(abs(x), axes, initial=0)
    if ord == -inf:
        return amin(abs(x), axes)
    if ord == 0:
        return sum(x != 0, axes, x.dtype)
    return sum(abs(x), axes) if ord == 1 else _root(sum(abs(x) ** ord, axes), ord)


def _matrix_norm(x, ord, axes):
    if ord in (None, "fro", "f"):
        return _vector_norm(x, 2, axes)
    if ord in (2, -2, "nuc"):
        raise NotImplementedError(f"the matrix norm of order {ord} needs the SVD, which is not supported")
    choose("ord", ord, (None, "fro", 1, -1, inf, -inf))
    sums = sum(abs(x), axes[0] if abs(ord) == 1 else axes[1], keepdims=True)
    return amax(sums, axes, initial=0) if ord > 0 else amin(sums, axes)


def norm(x, ord=None, axis=None, keepdims=False):
    x = as_inexact(x)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        result = _vector_norm(x, ord, axes)
    elif len(axes) == 2:
        result = _matrix_norm(x, ord, axes)
    else:
        raise ValueError(f"a norm is taken over one axis or two, not {len(axes)}")
    return with_unit_axes(result, axes) if keepdims else result


def vector_norm(x, *, axis=None, keepdims=False, ord=2):
    x = as_inexact(x)
    axes = axes_of(axis, x.ndim)
    return with_unit_axes(_vector_norm(x, ord, axes), axes if keepdims else [])


def matrix_norm(x, *, keepdims=False, ord="fro"):
    return norm(x, ord, (-2, -1), keepdims)


def __getattr__(name):
    if name in ("eig", "eigh", "eigvals", "eigvalsh"):
        raise NotImplementedError(f"eigenproblems (np.linalg.{name}) are not supported")
    if name in ("svd", "svdvals", "pinv", "lstsq", "matrix_rank", "cond"):
        raise NotImplementedError(
            f"np.linalg.{name} needs the SVD, which is not supported",
            "for least squares, use np.linalg.qr and scipy.linalg.solve_triangular",
        )
