"""The names of np.linalg."""

from numpy.norms import matrix_norm, norm, vector_norm
from numpy.products import cross, matmul, outer, tensordot, vecdot
from numpy.shaping import matrix_transpose
from numpy.stacks import (
    cholesky, det, diagonal, inv, matrix_power, multi_dot, qr, slogdet, solve, trace,
)


def __getattr__(name):
    if name in ("eig", "eigh", "eigvals", "eigvalsh"):
        raise NotImplementedError(f"eigenproblems (np.linalg.{name}) are not supported")
    if name in ("svd", "svdvals", "pinv", "lstsq", "matrix_rank", "cond"):
        raise NotImplementedError(
            f"np.linalg.{name} needs the SVD, which is not supported",
            "for least squares, use np.linalg.qr and scipy.linalg.solve_triangular",
        )
