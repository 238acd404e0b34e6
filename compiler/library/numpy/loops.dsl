"""The loops that the sequential routines share."""
import intrinsics as ir
from numpy.arguments import filled


def over(count, f, *xs):
    """f, independently at each index of the first `count` axes, which the arrays share."""
    if count == 0:
        return f(*xs)
    return ir.map(len(xs[0]), lambda i: over(count - 1, f, *[x[i] for x in xs]))


@ir.unchecked
def running(combine, x, identity):
    """The running combination of the rows of x."""

    def step(i, total):
        total = x[i] if identity is None and i == 0 else combine(total, x[i])
        return total, total

    return ir.scan(len(x), filled(x.shape[1:], 0 if identity is None else identity, x.dtype), step)[1]


def accumulate(combine, x, axis, identity=None):
    return over(axis, lambda rows: running(combine, rows, identity), x)
