"""Stable sorts. Elements are compared by their keys: unsigned integers in NumPy's order."""

import intrinsics as ir
from numpy.arguments import axis_of, choose, filled, positions
from numpy.arithmetic import select
from numpy.indexing import index_along
from numpy.loops import over
from numpy.networks import network_sorted
from numpy.parallel import merged_order
from numpy.radix import radix_sorted
from numpy.shaping import along, moveaxis
from numpy.types import iinfo, inf, of_width, signedinteger, unsignedinteger

# Up to this length, comparing every pair on vector lanes beats moving elements one by one.
LONGEST_RANKED = 80


def longest_for_network(dtype):
    """Beyond this length a radix sort wins: sooner for few digits, or for slow comparisons."""
    if dtype.itemsize < 4:
        return 2**8
    return 2**15 if dtype.itemsize == 4 else 2**12 if dtype.kind == "f" else 2**8


def top_bit(unsigned):
    return unsigned(1 << (8 * unsigned.itemsize - 1))


def sign_mask(bits):
    """All ones where the top bit is set."""
    signed = ir.bitcast(bits, of_width(signedinteger, bits.dtype))
    return ir.bitcast(signed >> (8 * bits.dtype.itemsize - 1), bits.dtype)


def keys_of(x):
    """Both zeros have one key, and every NaN has the greatest."""
    unsigned = of_width(unsignedinteger, x.dtype)
    if x.dtype.kind in "bu":
        return ir.asarray(x, unsigned)
    if x.dtype.kind == "i":
        return ir.bitcast(x, unsigned) ^ top_bit(unsigned)
    bits = ir.bitcast(stop_gradient(x) + 0.0, unsigned)
    return select(x != x, ~unsigned(0), bits ^ (sign_mask(bits) | top_bit(unsigned)))


def values_of(keys, dtype):
    if dtype.kind in "bu":
        return ir.asarray(keys, dtype)
    flips = top_bit(keys.dtype) if dtype.kind == "i" else ~sign_mask(keys) | top_bit(keys.dtype)
    return ir.bitcast(keys ^ flips, dtype)


def placed_by_rank(keys, x):
    """x in the order of the keys, found by counting the elements that go before each."""
    size, counter = len(keys), i64 if keys.dtype == u64 else i32
    ranks = ir.reduce("add", counter(keys[:, None] < keys), (0,))
    # Without ties, the ranks are already all different, and have the greatest possible sum.
    if ir.known(size <= 8) or ir.reduce("add", ranks, (0,)) < size * (size - 1) // 2:
        index = counter(positions(size))
        ranks += ir.reduce("add", counter((keys[:, None] == keys) & (index[:, None] < index)), (0,))
    result = filled(x.shape, 0, x.dtype)
    result[ranks] = x
    return result


def restore_equals(result, x):
    """Puts the zeros and NaNs of x, whose signs sorting loses, in their places and in order."""
    zero, nan = [int(ir.reduce("add", i64(before), (0,))) for before in (x < 0, x == x)]
    for value in x:
        if value == 0:
            result[zero] = value
            zero += 1
        elif value != value:
            result[nan] = value
            nan += 1


@ir.unchecked
def sorted_vector(x):
    if ir.known(len(x) <= 8):
        return placed_by_rank(keys_of(x), x)
    if ir.on_gpu():
        return x[merged_order(keys_of(x))]
    if len(x) > longest_for_network(x.dtype):
        result = ir.copy(values_of(radix_sorted(keys_of(x))[0], x.dtype))
    elif x.dtype.kind == "f":
        result = ir.copy(network_sorted(select(x == x, x, inf), inf))
    else:
        wide = i32(x) if x.dtype.itemsize < 4 else x
        result = ir.copy(x.dtype(network_sorted(wide, iinfo(wide).max)))
    if x.dtype.kind == "f" and ir.reduce("or", (x == 0) | (x != x), (0,)):
        restore_equals(result, x)
    return result


@ir.unchecked
def order_of_vector(x):
    if ir.on_gpu():
        return merged_order(keys_of(x))
    if len(x) <= LONGEST_RANKED:
        return placed_by_rank(keys_of(x), positions(len(x)))
    return radix_sorted(keys_of(x), positions(len(x)))[1]


def order_of_rows(x):
    return over(x.ndim - 1, order_of_vector, stop_gradient(x))


@custom_jvp
def sorted_rows(x):
    return over(x.ndim - 1, sorted_vector, x)


@sorted_rows.defjvp
def sorted_rows_jvp(primals, tangents):
    x = primals[0]
    index = index_along(x, order_of_rows(x), x.ndim - 1)
    return ir.unchecked(lambda: (x[index], tangents[0][index]))()


def on_rows(f, a, axis, kind):
    choose("kind", kind, (None, "quicksort", "mergesort", "heapsort", "stable"))
    a, axis = along(a, axis)
    return moveaxis(f(moveaxis(a, axis, -1)), -1, axis)


def sort(a, axis=-1, kind=None, *, stable=None):
    """Every kind of sort is stable."""
    return on_rows(sorted_rows, a, axis, kind)


def argsort(a, axis=-1, kind=None, *, stable=None):
    return on_rows(order_of_rows, a, axis, kind)


def check_kth(a, kth, axis):
    a, axis = along(a, axis)
    kth, size = ir.asarray(kth), a.shape[axis]
    ir.check((-size <= kth) & (kth < size), ValueError, f"kth is out of bounds for size {size}")


def partition(a, kth, axis=-1):
    """A sorted array is partitioned at every place."""
    check_kth(a, kth, axis)
    return sort(a, axis)


def argpartition(a, kth, axis=-1):
    check_kth(a, kth, axis)
    return argsort(a, axis)


def lexsort(keys, axis=-1):
    order = argsort(keys[0], axis)
    axis = axis_of(axis, order.ndim)
    for key in keys[1:]:
        key = ir.asarray(key)
        for first, second in zip(order.shape, key.shape):
            ir.same_size(first, second, "the shapes of the keys")
        order = order[index_along(order, argsort(key[index_along(key, order, axis)], axis), axis)]
    return order
