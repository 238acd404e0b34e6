"""The objects that are indexed rather than called: np.r_, np.c_, np.s_, np.mgrid and np.ogrid."""

import intrinsics as ir
from numpy.arguments import operand, promoted
from numpy.joining import column_stack, concatenate
from numpy.making import arange, meshgrid
from numpy.shaping import with_rank
from numpy.types import record


def items_of(index):
    """The arrays and numbers that an index lists, in their common type. A slice is a range."""
    items = index if isinstance(index, tuple) else (index,)
    if any([isinstance(item, str) for item in items]):
        raise NotImplementedError(
            "string directives are not supported", "use np.concatenate with axis="
        )
    return promoted(
        *[arange(x.start, x.stop, x.step) if isinstance(x, slice) else operand(x) for x in items]
    )


def grid(index, sparse):
    axes = meshgrid(*items_of(index), indexing="ij", sparse=sparse)
    if not isinstance(index, tuple):
        return axes[0]
    return axes if sparse else ir.asarray(axes)


r_ = record(__getitem__=lambda index: concatenate([with_rank(x, 1) for x in items_of(index)]))
c_ = record(__getitem__=lambda index: column_stack(items_of(index)))
s_ = record(__getitem__=lambda index: index)
mgrid = record(__getitem__=lambda index: grid(index, False))
ogrid = record(__getitem__=lambda index: grid(index, True))
