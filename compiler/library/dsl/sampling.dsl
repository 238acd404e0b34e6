"""JAX's random numbers, bit for bit: partitionable Threefry-2x32, in 64-bit mode.

A key is an array of two u32. Each element of a draw hashes the key with its own flat index, so
draws fuse into their consumers and need no order.
"""

import intrinsics as ir
from elementary import log, log1p
from elementary.probability import erfinv
from numpy.arguments import (
    as_integer,
    as_shape,
    as_size,
    at_axis,
    axis_of,
    dtype_or,
    flat_positions,
    positions,
    product,
)
from numpy.arithmetic import clip, maximum, select
from numpy.indexing import take_along_axis
from numpy.reducing import argmax, cumsum
from numpy.searching import searchsorted
from numpy.shaping import moveaxis
from numpy.sorting import argsort
from numpy.types import finfo, iinfo, of_width, unsignedinteger

ROTATIONS = (13, 15, 26, 6), (17, 29, 16, 24)


def threefry(k0, k1, counter):
    """The two words of the hash, as the high and low halves of a u64."""
    schedule = k0, k1, k0 ^ k1 ^ 0x1BD11BDA
    x, y = u32(counter >> 32) + k0, u32(counter) + k1
    for group in (1, 2, 3, 4, 5):
        for rotation in ROTATIONS[(group - 1) % 2]:
            x = x + y
            y = x ^ (y << rotation | y >> (32 - rotation))
        x, y = x + schedule[group % 3], y + schedule[(group + 1) % 3] + group
    return u64(x) << 32 | u64(y)


def hashed(key, counters):
    if not ir.is_array(key) or key.dtype != u32 or key.ndim != 1:
        raise TypeError(
            "this needs one random key",
            "make one with random.key(seed), and map over many with vmap",
        )
    ir.same_size(len(key), 2, "the length of a random key and 2")
    return ir.apply(threefry, key[0], key[1], u64(counters))


def as_keys(words):
    return ir.concatenate([u32(words >> 32)[..., None], u32(words)[..., None]], words.ndim)


def key(seed):
    seed = ir.asarray(seed)
    if seed.dtype.kind not in "iu" or seed.ndim != 0:
        raise TypeError("the seed of a random key must be one integer")
    return as_keys(u64(seed) if seed.dtype.itemsize == 8 else u64(u32(seed)))


def key_data(keys):
    return keys


def split(key, num=2):
    return as_keys(hashed(key, flat_positions(as_shape(num))))


def fold_in(key, data):
    return as_keys(hashed(key, u32(i64(as_integer("the data of fold_in", data)))))


def drawn_type(name, dtype, default):
    dtype = dtype_or(dtype, default)
    if dtype.kind not in ("iu" if default.kind == "i" else default.kind):
        raise TypeError(f"random.{name} cannot draw {dtype.name}")
    return dtype


def bits(key, shape=(), dtype=None):
    dtype = drawn_type("bits", dtype, u64)
    words = hashed(key, flat_positions(as_shape(shape)))
    return words if dtype == u64 else dtype(u32(words >> 32) ^ u32(words))


def uniform(key, shape=(), dtype=None, minval=0.0, maxval=1.0):
    dtype, shape = drawn_type("uniform", dtype, f64), as_shape(shape)
    unsigned = of_width(unsignedinteger, dtype)
    fraction = bits(key, shape, unsigned) >> (finfo(dtype).bits - finfo(dtype).nmant)
    unit = ir.bitcast(fraction | ir.bitcast(dtype(1), unsigned), dtype) - 1
    low, high = [ir.broadcast_to(ir.asarray(end, dtype), shape) for end in (minval, maxval)]
    return maximum(low, unit * (high - low) + low)


def normal(key, shape=(), dtype=None):
    dtype = drawn_type("normal", dtype, f64)
    return 2**0.5 * erfinv(uniform(key, shape, dtype, finfo(dtype).epsneg - 1, 1.0))


def exponential(key, shape=(), dtype=None):
    return -log1p(-uniform(key, shape, drawn_type("exponential", dtype, f64)))


def gumbel(key, shape=(), dtype=None):
    dtype = drawn_type("gumbel", dtype, f64)
    return -log(-log(uniform(key, shape, dtype, finfo(dtype).tiny, 1.0)))


def bernoulli(key, p=0.5, shape=None):
    p = ir.asarray(p)
    shape = p.shape if shape is None else as_shape(shape)
    return uniform(key, shape, p.dtype) < ir.broadcast_to(p, shape)


def categorical(key, logits, axis=-1, shape=None):
    logits = ir.asarray(logits)
    axis = axis_of(axis, logits.ndim) - logits.ndim
    batch = moveaxis(logits, axis, -1).shape[:-1]
    shape = batch if shape is None else as_shape(shape)
    place = len(shape) + 1 + axis
    noise = gumbel(key, shape[:place] + (logits.shape[axis],) + shape[place:], logits.dtype)
    return argmax(noise + ir.broadcast_to(logits, noise.shape), axis)


def remainder(x, span):
    """A span of 0 stands for the whole range of the type."""
    return select(span == 0, x, x % span)


def randint(key, shape, minval, maxval, dtype=None):
    dtype, shape = drawn_type("randint", dtype, i64), as_shape(shape)
    limits = iinfo(dtype)
    low, high = [ir.asarray(end) for end in (minval, maxval)]
    low, high = [end if end.dtype.kind in "iu" else i64(end) for end in (low, high)]
    if limits.bits < 32:
        low = clip(i32(low), limits.min, limits.max)
        high = clip(i32(high), limits.min, limits.max + 1)
        return dtype(randint(key, shape, low, high, i32))
    unsigned = of_width(unsignedinteger, dtype)
    beyond = high > min(limits.max, iinfo(high).max)
    low, high = [
        dtype(clip(end, limits.min, min(limits.max, iinfo(end).max))) for end in (low, high)
    ]
    span = select(high <= low, 1, unsigned(high - low) + unsigned(beyond))
    # Twice the bits that are needed keep the bias small. `carry` is 2 ** bits % span.
    half = remainder(unsigned(2 ** (limits.bits // 2)), span)
    carry = remainder(half * half, span)
    first, second = split(key)
    upper, lower = [remainder(bits(part, shape, unsigned), span) for part in (first, second)]
    return ir.broadcast_to(low, shape) + dtype(remainder(upper * carry + lower, span))


def shuffled(key, x, axis):
    """Sorts by random words, often enough that ties are unlikely to survive."""
    rounds = ir.elementwise("ceil", 3 * log(f64(max(product(x.shape), 1))) / log(f64(2**32 - 1)))
    x = ir.copy(x)
    for _ in range(int(rounds)):
        key, subkey = split(key)
        x = take_along_axis(x, argsort(bits(subkey, x.shape, u32), axis), axis)
    return x


def permutation(key, x, axis=0, independent=False):
    if ir.asarray(x).ndim == 0:
        return shuffled(key, positions(as_size(x)), axis_of(axis, 1))
    x = ir.asarray(x)
    axis = axis_of(axis, x.ndim)
    if independent:
        return shuffled(key, x, axis)
    return x[at_axis(axis, shuffled(key, positions(x.shape[axis]), 0))]


def choice(key, a, shape=(), replace=True, p=None, axis=0):
    items = positions(as_size(a)) if ir.asarray(a).ndim == 0 else ir.asarray(a)
    axis, shape = axis_of(axis, items.ndim), as_shape(shape)
    count, draws = items.shape[axis], product(shape)
    if p is not None:
        p = ir.asarray(p) * 1.0
        ir.same_size(len(p), count, "the numbers of probabilities and items")
    if replace and p is None:
        picks = randint(key, shape, 0, count)
    elif replace:
        bounds = cumsum(p)
        picks = searchsorted(bounds, bounds[-1] * (1 - uniform(key, shape, p.dtype)))
    else:
        ir.check(
            draws <= count, ValueError, f"cannot draw {draws} of {count} items without replacement"
        )
        if p is None:
            order = permutation(key, count)
        else:
            order = argsort(-(gumbel(key, (count,), p.dtype) + log(p)))
        picks = ir.reshape(order[:draws], shape)
    return items[at_axis(axis, picks)]
