"""The part of scipy.linalg that follows from NumPy's factorisations."""

import intrinsics as _ir
import numpy as _np
import numpy.arguments as _arguments
import numpy.matrices as _matrices
import numpy.stacks as _stacks


def _input(x, check_finite):
    x = _arguments.as_inexact(x)
    if check_finite:
        _ir.check(_np.isfinite(x), ValueError, "the array must not contain infinities or NaN")
    return x


def solve_triangular(
    a, b, trans=0, lower=False, unit_diagonal=False, overwrite_b=False, check_finite=True
):
    _arguments.choose("trans", trans, (0, 1, 2, "N", "T", "C"))
    transposed = trans not in (0, "N")

    def solve_one(t, b):
        if not unit_diagonal:
            _matrices.require_invertible(t)
        t = t.T if transposed else t
        return _matrices.solve_triangle(t, b, bool(lower) != transposed, unit_diagonal)

    a, b = _input(a, check_finite), _input(b, check_finite)
    return _stacks.each_system(solve_one, "solve_triangular", a, b)


def cho_solve(c_and_lower, b, overwrite_b=False, check_finite=True):
    c, lower = c_and_lower

    def solve_one(factor, b):
        low = factor if lower else factor.T
        return _matrices.solve_triangle(low.T, _matrices.solve_triangle(low, b, True), False)

    c, b = _input(c, check_finite), _input(b, check_finite)
    return _stacks.each_system(solve_one, "cho_solve", c, b)


def cholesky(a, lower=False, overwrite_a=False, check_finite=True):
    return _stacks.cholesky(_input(a, check_finite), upper=not lower)


def cho_factor(a, lower=False, overwrite_a=False, check_finite=True):
    return cholesky(a, lower, check_finite=check_finite), lower


def solve(a, b, *, check_finite=True):
    return _stacks.solve(_input(a, check_finite), _input(b, check_finite))


def inv(a, *, check_finite=True):
    return _stacks.inv(_input(a, check_finite))


def det(a, *, check_finite=True):
    return _stacks.det(_input(a, check_finite))


def block_diag(*arrs):
    blocks = [_np.atleast_2d(block) for block in arrs]
    if not blocks or any([block.ndim > 2 for block in blocks]):
        raise NotImplementedError("block_diag takes one or more arrays of at most two dimensions")
    shape = sum([len(block) for block in blocks]), sum([block.shape[1] for block in blocks])
    result = _np.zeros(shape, _ir.result_type(*blocks))
    row = column = 0
    for block in blocks:
        result[row : row + len(block), column : column + block.shape[1]] = block
        row, column = row + len(block), column + block.shape[1]
    return result


def __getattr__(name):
    if name in ("eig", "eigh", "eigvals", "eigvalsh", "eigh_tridiagonal", "schur", "sqrtm", "logm"):
        raise NotImplementedError(f"eigenproblems (scipy.linalg.{name}) are not supported")
    if name in ("svd", "svdvals", "pinv", "pinvh", "lstsq", "null_space", "orth", "polar"):
        raise NotImplementedError(f"scipy.linalg.{name} needs the SVD, which is not supported")
