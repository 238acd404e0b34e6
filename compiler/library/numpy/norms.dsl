"""The norms of vectors and matrices."""

import intrinsics as ir
from numpy.arguments import as_inexact, axes_of, choose, equals, with_unit_axes
from numpy.arithmetic import power, sqrt
from numpy.reducing import amax, amin, sum
from numpy.types import inf


def root_of(total, degree):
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


def norm_of_vectors(x, ord, axes):
    if isinstance(ord, str):
        raise ValueError(f'"{ord}" is not an order of a vector norm')
    ord = 2 if ord is None else ir.constant(ord)
    if ord == 2:
        return root_of(sum(x * x, axes), 2)
    if ord == inf:
        return amax(abs(x), axes, initial=0)
    if ord == -inf:
        return amin(abs(x), axes)
    if ord == 0:
        return sum(x != 0, axes, x.dtype)
    return sum(abs(x), axes) if ord == 1 else root_of(sum(abs(x) ** ord, axes), ord)


def norm_of_matrices(x, ord, axes):
    if ord in (None, "fro", "f"):
        return norm_of_vectors(x, 2, axes)
    if ord in (2, -2, "nuc"):
        raise NotImplementedError(
            f"the matrix norm of order {ord} needs the SVD, which is not supported"
        )
    choose("ord", ord, (None, "fro", 1, -1, inf, -inf))
    sums = sum(abs(x), axes[0] if abs(ord) == 1 else axes[1], keepdims=True)
    return amax(sums, axes, initial=0) if ord > 0 else amin(sums, axes)


def norm(x, ord=None, axis=None, keepdims=False):
    x = as_inexact(x)
    axes = axes_of(axis, x.ndim)
    if len(axes) == 1 or (axis is None and ord is None):
        result = norm_of_vectors(x, ord, axes)
    elif len(axes) == 2:
        result = norm_of_matrices(x, ord, axes)
    else:
        raise ValueError(f"a norm is taken over one axis or two, not {len(axes)}")
    return with_unit_axes(result, axes) if keepdims else result


def vector_norm(x, *, axis=None, keepdims=False, ord=2):
    x = as_inexact(x)
    axes = axes_of(axis, x.ndim)
    return with_unit_axes(norm_of_vectors(x, ord, axes), axes if keepdims else [])


def matrix_norm(x, *, keepdims=False, ord="fro"):
    return norm(x, ord, (-2, -1), keepdims)
