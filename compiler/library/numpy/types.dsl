"""Element types and their limits."""

import intrinsics as ir
from numpy.arguments import casts_within_kind, choose, is_sequence

ndarray = type(ir.copy(0, True))
boolean = ir.as_dtype(bool)
floating = (f32, f64)
signedinteger = (i8, i16, i32, i64)
unsignedinteger = (u8, u16, u32, u64)
integer = signedinteger + unsignedinteger
number = integer + floating

inf = 1e308 * 10
nan = abs(inf - inf)


def dtype(dtype):
    return ir.as_dtype(dtype)


def type_of(x):
    """The element type of a value, or the one that x names."""
    return ir.result_type(x) if ir.is_array(x) or ir.is_weak(x) else ir.as_dtype(x)


def result_type(*arrays_and_dtypes):
    return ir.result_type(*[x if ir.is_weak(x) else type_of(x) for x in arrays_and_dtypes])


def promote_types(type1, type2):
    return ir.result_type(ir.as_dtype(type1), ir.as_dtype(type2))


def can_cast(from_, to, casting="safe"):
    choose("casting", casting, ("no", "equiv", "safe", "same_kind", "unsafe"))
    source, target = type_of(from_), ir.as_dtype(to)
    if casting == "safe":
        return ir.result_type(source, target) == target
    if casting == "same_kind":
        return casts_within_kind(source, target)
    return casting == "unsafe" or source == target


def issubdtype(arg1, arg2):
    return ir.as_dtype(arg1) in (arg2 if is_sequence(arg2) else (ir.as_dtype(arg2),))


def of_width(family, dtype):
    """The member of a family of types that is as wide as `dtype`."""
    return [member for member in family if member.itemsize == dtype.itemsize][0]


def record(**fields):
    def not_callable(*args):
        raise TypeError("this object is not callable")

    return ir.function_object(not_callable, **fields)


def iinfo(dtype):
    dtype = type_of(dtype)
    if dtype not in integer:
        raise ValueError(
            f"iinfo needs an integer type, not {dtype.name}", "use np.finfo for floats"
        )
    bits = 8 * dtype.itemsize
    low = -(2 ** (bits - 1)) if dtype.kind == "i" else 0
    return record(dtype=dtype, bits=bits, min=low, max=low + 2**bits - 1)


def finfo(dtype):
    dtype = type_of(dtype)
    if dtype not in floating:
        raise ValueError(f"finfo needs a float type, not {dtype.name}", "use np.iinfo for integers")
    nmant, nexp, precision = (23, 8, 6) if dtype == f32 else (52, 11, 15)
    maxexp = 2 ** (nexp - 1)
    eps, tiny = 2.0**-nmant, 2.0 ** (2 - maxexp)
    largest = (2 - eps) * 2.0 ** (maxexp - 1)
    return record(
        dtype=dtype,
        bits=8 * dtype.itemsize,
        nmant=nmant,
        nexp=nexp,
        maxexp=maxexp,
        minexp=2 - maxexp,
        precision=precision,
        resolution=dtype(10.0**-precision),
        eps=dtype(eps),
        epsneg=dtype(eps / 2),
        max=dtype(largest),
        min=dtype(-largest),
        tiny=dtype(tiny),
        smallest_normal=dtype(tiny),
        smallest_subnormal=dtype(tiny * eps),
    )
