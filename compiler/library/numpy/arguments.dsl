"""Reads the arguments that NumPy's routines have in common: operands, axes, shapes and `out`.

All of it is settled at compile time, apart from the check that a size is not negative.
"""

import intrinsics as ir


def is_sequence(x):
    return isinstance(x, (tuple, list))


def as_tuple(x):
    return tuple(x) if is_sequence(x) else (x,)


def equals(x, value):
    """Whether x is a scalar that is known at compile time to be `value`."""
    return ir.is_constant(x) and ir.constant(x) == value


def is_unit(size):
    """Whether a dimension is 1 in the program, and so broadcasts."""
    return equals(size, 1)


def is_short(x):
    """Whether a loop over x is worth unrolling."""
    return ir.is_constant(len(x)) and len(x) <= 16


def product(sizes):
    total = 1
    for size in sizes:
        total = total * size
    return total


def choose(name, value, choices):
    """Refuses a value of the option `name` that is not one of the choices."""
    if value not in choices:
        shown = ", ".join([f'"{c}"' if isinstance(c, str) else f"{c}" for c in choices])
        raise NotImplementedError(f"{name}={value} is not supported", f"use one of: {shown}")


def require_rank(name, x, rank):
    if x.ndim != rank:
        raise ValueError(f"{name} needs a {rank}-dimensional array, not a {x.ndim}-dimensional one")


def require_axes(name, x, count):
    if x.ndim < count:
        raise ValueError(f"{name} needs an array of {count} or more dimensions, not of {x.ndim}")


# Element types


def operand(x):
    """An array, or a Python number, which stays weak."""
    return x if ir.is_weak(x) else ir.asarray(x)


def operands(*xs):
    """A ufunc's inputs. Python numbers stay weak unless there is nothing else."""
    if all([ir.is_weak(x) for x in xs]):
        return promoted(*xs)
    return [operand(x) for x in xs]


def promoted(*xs):
    """Arrays of one element type."""
    xs = [operand(x) for x in xs]
    dtype = ir.result_type(*xs)
    return [ir.asarray(x, dtype) for x in xs]


def dtype_or(dtype, default):
    return default if dtype is None else ir.as_dtype(dtype)


def float_type(dtype):
    """The narrowest float type that holds `dtype`, which is what NumPy's float ufuncs choose."""
    if dtype.itemsize == 1:
        raise TypeError(
            f"NumPy would compute this on {dtype.name} in half precision, which is not supported",
            "convert the argument first, with .astype(np.float32)",
        )
    return ir.result_type(dtype, f32)


def as_floats(*xs):
    xs = [operand(x) for x in xs]
    dtype = float_type(ir.result_type(*xs))
    return [ir.asarray(x, dtype) for x in xs]


def as_float(x):
    return as_floats(x)[0]


def as_inexact(x):
    """Floats as they are and anything else as f64, as in NumPy's statistics and linear algebra."""
    x = ir.asarray(x)
    return x if x.dtype.kind == "f" else ir.asarray(x, f64)


def as_indexes(name, x):
    x = ir.asarray(x)
    if x.dtype.kind == "f" and not equals(product(x.shape), 0):
        raise TypeError(f"{name} must be integers, not {x.dtype.name}", "convert with .astype(int)")
    return ir.asarray(x, i64)


def as_integer(name, x):
    """A Python int, which may be known only at run time."""
    if ir.is_weak(x) and isinstance(x, int):
        return x
    x = as_indexes(name, x)
    if x.ndim != 0:
        raise TypeError(f"{name} must be one integer, not an array")
    return ir.weak(x)


def casts_within_kind(source, target):
    return "buif".index(source.kind) <= "buif".index(target.kind)


def deliver(result, out, where=True):
    """The result, or `out` after the result is stored in it."""
    if out is None:
        if not equals(where, True):
            raise ValueError("where= leaves elements unset without out=", "use np.where")
        return result
    if not ir.is_array(out) or out.ndim == 0:
        raise TypeError("out= must be an array of one or more dimensions")
    if not casts_within_kind(result.dtype, out.dtype):
        raise TypeError(f"cannot store {result.dtype.name} results in an array of {out.dtype.name}")
    if not equals(where, True):
        result = ir.elementwise("select", ir.asarray(where, bool), result, out)
    out[...] = result
    return out


# Axes and shapes


def axis_of(axis, rank):
    if not ir.is_constant(axis) or not isinstance(ir.constant(axis), int):
        raise TypeError("an axis must be an integer that is known at compile time")
    axis = ir.constant(axis)
    if not -rank <= axis < rank:
        raise ValueError(f"axis {axis} is out of bounds for an array of dimension {rank}")
    return axis % rank


def axes_of(axes, rank):
    """A list of distinct axes in the order given, where None stands for all."""
    if axes is None:
        return list(range(rank))
    axes = [axis_of(axis, rank) for axis in as_tuple(axes)]
    if any([axes.count(axis) > 1 for axis in axes]):
        raise ValueError("an axis is given more than once")
    return axes


def as_size(size):
    size = as_integer("sizes", size)
    ir.check(size >= 0, ValueError, "negative dimensions are not allowed")
    return size


def elements(x):
    """The items of a sequence or of a vector of constant length, or else x alone."""
    if ir.is_array(x) and x.ndim == 1:
        return tuple([x[i] for i in range(ir.constant(len(x)))])
    return as_tuple(x)


def as_shape(shape):
    return tuple([as_size(size) for size in elements(shape)])


def replaced(items, position, *new):
    """A tuple with the item at `position` replaced by any number of others."""
    return tuple(items[:position]) + new + tuple(items[position + 1 :])


def at_axis(axis, *index):
    """An index that skips the axes before `axis`."""
    return (slice(None),) * axis + index


def span(x, axis, start, stop):
    return x[at_axis(axis, slice(start, stop))]


def with_unit_axes(x, axes):
    """A view of x in which `axes`, counted in the result, are new dimensions of 1."""
    if not axes:
        return x
    return x[tuple([None if k in axes else slice(None) for k in range(x.ndim + len(axes))])]


def on_axis(vector, axis, rank):
    """A view of that rank, with the vector along `axis` and 1 for the other sizes."""
    return with_unit_axes(vector, [k for k in range(rank) if k != axis])


def filled(shape, value, dtype):
    return ir.copy(ir.broadcast_to(ir.asarray(value, dtype), shape))


def positions(size):
    return ir.iota((size,), 0, i64)


def flat_positions(shape, dtype=i64):
    """Each element's index in row-major order."""
    if not shape:
        return ir.asarray(0, dtype)
    position = ir.iota(shape, 0, dtype)
    for axis in tuple(range(1, len(shape))):
        position = position * dtype(i64(shape[axis])) + ir.iota(shape, axis, dtype)
    return position
