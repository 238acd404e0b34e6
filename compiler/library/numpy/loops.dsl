"""The loops that the sequential routines share."""

import intrinsics as ir
from numpy.arguments import axis_of, filled
from numpy.parallel import BLOCK, in_blocks
from numpy.shaping import moveaxis

FEW_SCANS = 4096  # at once, which would leave most of a GPU idle


def over(count, f, *xs):
    """f, independently at each index of the first `count` axes, which the arrays share."""
    if count == 0:
        return f(*xs)
    return ir.map(len(xs[0]), lambda i: over(count - 1, f, *[x[i] for x in xs]))


def apply_along_axis(func1d, axis, arr, *args, **kwargs):
    arr = ir.asarray(arr)
    axis, others = axis_of(axis, arr.ndim), arr.ndim - 1
    rows = moveaxis(arr, axis, -1)
    results = over(others, lambda row: ir.asarray(func1d(row, *args, **kwargs)), rows)
    added = list(range(others, results.ndim))
    return moveaxis(results, added, [k - others + axis for k in added])


@ir.unchecked
def running(combine, x, identity):
    """The running combination of the rows of x."""

    def step(i, total):
        total = x[i] if identity is None and i == 0 else combine(total, x[i])
        return total, total

    start = filled(x.shape[1:], 0 if identity is None else identity, x.dtype)
    return ir.scan(len(x), start, step)[1]


def accumulate(combine, x, axis, identity=None, is_associative=False):
    def scan(axis, x):
        return apply_along_axis(lambda vector: running(combine, vector, identity), axis, x)

    if ir.on_gpu():
        # Scans along the rows of a table stay whole, so that they fuse with what is around them.
        may_split = is_associative and (x.ndim == 1 or axis < x.ndim - 1)
        if may_split and (x.ndim == 1 or x.shape[axis] > max(x.size // FEW_SCANS, BLOCK)):
            return moveaxis(in_blocks(scan, combine, moveaxis(x, axis, 0)), 0, axis)
        return scan(axis, x)
    return over(axis, lambda rows: running(combine, rows, identity), x)
