"""NumPy's names, gathered from the modules in numpy/."""
import numpy.lib as lib
import numpy.linalg as linalg
from numpy.arithmetic import (
    around, around as round, clip, imag, isclose, isneginf, isposinf, nan_to_num, PI as pi, real,
)
from numpy.differences import diff, gradient, trapezoid
from numpy.indexing import (
    argwhere, compress, copyto, diag_indices, extract, flatnonzero, ix_, nonzero, put_along_axis,
    ravel_multi_index, select_first as select, take, take_along_axis, tril_indices, triu_indices,
    unravel_index, where,
)
from numpy.joining import (
    append, block, column_stack, concatenate, concatenate as concat, delete, dstack, hstack, insert,
    pad, repeat, roll, stack, tile, vstack,
)
from numpy.loops import apply_along_axis
from numpy.making import (
    arange, array, asarray, asarray as asanyarray, ascontiguousarray, astype, copy, diag, diagflat,
    empty, empty_like, eye, fill_diagonal, fromfunction, full, full_like, geomspace, identity,
    indices, linspace, logspace, meshgrid, ones, ones_like, tri, tril, triu, vander, zeros,
    zeros_like,
)
from numpy.notation import c_, mgrid, ogrid, r_, s_
from numpy.polynomials import polyder, polyfit, polyint, polyval
from numpy.products import cross, dot, inner, kron, matmul, matvec, outer, tensordot, vdot, vecdot
from numpy.quantiles import median, nanmedian, nanpercentile, nanquantile, percentile, quantile
from numpy.reducing import (
    all, allclose, amax, amax as max, amin, amin as min, any, argmax, argmin, array_equal,
    count_nonzero, cumprod, cumsum, mean, nanargmax, nanargmin, nancumprod, nancumsum, nanmax,
    nanmean, nanmin, nanprod, nanstd, nansum, nanvar, prod, ptp, std, sum, trace, var,
)
from numpy.searching import (
    bincount, digitize, histogram, histogram_bin_edges, interp, intersect1d, isin, searchsorted,
    setdiff1d, union1d, unique,
)
from numpy.shaping import (
    array_split, atleast_1d, atleast_2d, atleast_3d, broadcast_arrays, broadcast_shapes,
    broadcast_to, diagonal, expand_dims, flip, fliplr, flipud, hsplit, isscalar, matrix_transpose,
    moveaxis, ndim, ravel, reshape, rot90, shape, size, split, squeeze, swapaxes, transpose,
    transpose as permute_dims, unstack, vsplit,
)
from numpy.signals import blackman, convolve, correlate, hamming, hanning, unwrap
from numpy.sorting import argpartition, argsort, lexsort, partition, sort
from numpy.statistics import average, corrcoef, cov
from numpy.subscripts import einsum
from numpy.types import (
    boolean as bool, boolean as bool_, can_cast, dtype, finfo, floating, iinfo, inf, integer,
    issubdtype, nan, ndarray, number, promote_types, result_type, signedinteger, unsignedinteger,
)
from numpy.ufuncs import (
    absolute, add, arccos, arccosh, arcsin, arcsinh, arctan, arctan2, arctanh, bitwise_and,
    bitwise_or, bitwise_xor, cbrt, ceil, copysign, cos, cosh, deg2rad, divide, divmod, equal, exp,
    exp2, expm1, fabs, float_power, floor, floor_divide, fmax, fmin, fmod, gcd, greater,
    greater_equal, heaviside, hypot, invert, isfinite, isinf, isnan, lcm, left_shift, less,
    less_equal, log, log10, log1p, log2, logaddexp, logaddexp2, logical_and, logical_not,
    logical_or, logical_xor, maximum, minimum, modf, multiply, negative, nextafter, not_equal,
    positive, power, rad2deg, reciprocal, remainder, right_shift, rint, sign, signbit, sin, sinc,
    sinh, sqrt, square, subtract, tan, tanh, trunc,
)

e = 2.718281828459045
euler_gamma = 0.5772156649015329
newaxis = None

int8, int16, int32, int64 = i8, i16, i32, i64
uint8, uint16, uint32, uint64 = u8, u16, u32, u64
float32, float64 = f32, f64
single, double, intc, int_, intp, uint, uintp = f32, f64, i32, i64, i64, u64, u64

abs, mod, pow, true_divide, fix = absolute, remainder, power, divide, trunc
conj, conjugate = positive, positive
radians, degrees = deg2rad, rad2deg
asin, acos, atan, atan2 = arcsin, arccos, arctan, arctan2
asinh, acosh, atanh = arcsinh, arccosh, arctanh
bitwise_not, bitwise_invert = invert, invert
bitwise_left_shift, bitwise_right_shift = left_shift, right_shift


def __getattr__(name):
    if name == "fft":
        raise NotImplementedError(
            "FFTs (np.fft) are not supported", "np.convolve convolves directly"
        )
    if name in ("complex64", "complex128", "cdouble", "csingle", "angle"):
        raise NotImplementedError(
            f"complex numbers (np.{name}) are not supported",
            "keep the real and imaginary parts in two arrays",
        )
    if name in ("float16", "half"):
        raise NotImplementedError(f"half precision (np.{name}) is not supported", "use np.float32")
    if name in ("longdouble", "float128"):
        raise NotImplementedError(
            f"extended precision (np.{name}) is not supported", "use np.float64"
        )
    if name == "roots":
        raise NotImplementedError("np.roots solves an eigenproblem, and those are not supported")
    if name == "random":
        raise NotImplementedError(
            "np.random keeps a hidden state, which is not supported",
            "draw from a key instead: random.normal(random.key(0), shape)",
        )
    if name in ("vectorize", "frompyfunc"):
        raise NotImplementedError(
            f"np.{name} is not supported", "use @vectorize, which needs no import"
        )
    if name in ("ndindex", "ndenumerate", "nditer"):
        raise NotImplementedError(
            f"np.{name} is not supported", "nest a loop over a range for each axis"
        )
    if name in ("load", "loadtxt", "genfromtxt", "fromfile"):
        raise NotImplementedError(
            f"a program cannot read files (np.{name})",
            "make the data a parameter of the entry, and name the file on the command line",
        )
    if name in ("save", "savez", "savez_compressed", "savetxt"):
        raise NotImplementedError(
            f"a program cannot write files (np.{name})", "return the array, and run with -o FILE"
        )
    if name in ("seterr", "errstate"):
        raise NotImplementedError(
            f"np.{name} is not supported", "remove it: floating-point operations never warn"
        )
    if name == "trapz":
        raise AttributeError("NumPy 2 has no np.trapz", "use np.trapezoid")
