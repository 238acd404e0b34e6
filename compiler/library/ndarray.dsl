"""The methods and attributes of arrays, whose first parameter is the array."""
import intrinsics as _ir
import numpy.arguments as _arguments
import numpy.arithmetic as _arithmetic
import numpy.indexing as _indexing
import numpy.making as _making
import numpy.shaping as _shaping
import numpy.sorting as _sorting
import numpy.types as _types
from numpy.arithmetic import around as round, imag, real
from numpy.indexing import nonzero, take
from numpy.joining import repeat
from numpy.making import astype, copy as conj, copy as conjugate
from numpy.products import dot
from numpy.reducing import (
    all, amax as max, amin as min, any, argmax, argmin, cumprod, cumsum, mean, prod, std, sum,
    trace, var,
)
from numpy.searching import searchsorted
from numpy.shaping import (
    diagonal, matrix_transpose as mT, ravel, size, squeeze, swapaxes, transpose as T,
)
from numpy.sorting import argpartition, argsort


def itemsize(a):
    return a.dtype.itemsize


def nbytes(a):
    return size(a) * a.dtype.itemsize


def reshape(a, *shape, order="C", copy=None):
    if not shape:
        raise TypeError("reshape needs a shape")
    return _shaping.reshape(a, shape[0] if len(shape) == 1 else shape, order, copy=copy)


def transpose(a, *axes):
    return T(a, None if not axes else axes[0] if len(axes) == 1 else axes)


def copy(a, order="C"):
    return _ir.copy(a) if not isinstance(a, _types.ndarray) else _making.copy(a, order)


def flat(a):
    return _ir.shared(flatten(a), a)


def flatten(a, order="C"):
    return _ir.copy(ravel(a, order))


def item(a, *index):
    if len(index) == 1 and isinstance(index[0], tuple):
        index = index[0]
    if not index:
        _ir.check(size(a) == 1, ValueError, f"item() needs an array of one element, not {size(a)}")
        return _ir.weak(a[(0,) * a.ndim])
    return _ir.weak(ravel(a)[index[0]] if len(index) == 1 else a[index])


def tolist(a):
    return _ir.weak(a) if a.ndim == 0 else [tolist(a[i]) for i in range(len(a))]


def clip(a, min=None, max=None, out=None):
    return _arithmetic.clip(a, min, max, out)


def compress(a, condition, axis=None):
    return _indexing.compress(condition, a, axis)


def fill(a, value):
    _arguments.require_rank("fill", _ir.asarray(value), 0)
    a[...] = value


def sort(a, axis=-1, kind=None, *, stable=None):
    a[...] = _sorting.sort(a, _arguments.axis_of(axis, a.ndim), kind)


def view(a, dtype=None):
    """A view of another type is read-only, since an update could not reach the original."""
    dtype = _arguments.dtype_or(dtype, a.dtype)
    if dtype == a.dtype:
        return a[...]
    if dtype.itemsize != a.dtype.itemsize or "b" in (dtype.kind, a.dtype.kind):
        raise NotImplementedError(
            f"cannot view {a.dtype.name} as {dtype.name}", "use a number type of the same width"
        )
    return _ir.shared(_ir.bitcast(a, dtype), a)


def __getattr__(name):
    if name == "at":
        raise AttributeError(
            "arrays have no .at", "update in place, as in NumPy: y = x.copy(); y[i] = v"
        )
    if name in ("strides", "flags", "data", "base", "resize"):
        raise NotImplementedError(
            f".{name} is not supported, since arrays have no fixed layout in memory"
        )
