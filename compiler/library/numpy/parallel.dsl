"""Forms of the sequential routines that do more work, but on many threads at once, for a GPU."""

import intrinsics as ir
from numpy.arguments import positions

BLOCK = 512


def first_where(low, high, test):
    """The first place in range(low, high) from which on `test` holds, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        if test(middle):
            high = middle
        else:
            low = middle + 1
    return low


@ir.unchecked
def in_blocks(scan, combine, x, levels=2):
    """scan(0, x) for an associative `combine`: each block of rows after those before it."""
    if levels == 0:
        return scan(0, x)
    length, row = min(max(len(x), 1), BLOCK), x.shape[1:]
    count = (len(x) + length - 1) // length
    padded = ir.concatenate([x, x[: max(count * length - len(x), 0)]], 0)
    blocks = ir.reshape(ir.cast_shape(padded, (count * length, *row)), (count, length, *row))
    within = scan(1, blocks)
    totals = in_blocks(scan, combine, ir.copy(within[:, length - 1]), levels - 1)
    block = positions(count)
    before = totals[ir.elementwise("max", block - 1, 0)][:, None]
    is_first = ir.reshape(block == 0, (count,) + (1,) * x.ndim)
    joined = ir.elementwise("select", is_first, within, combine(before, within))
    return ir.cast_shape(ir.reshape(joined, (count * length, *row))[: len(x)], x.shape)


@ir.unchecked
def places_counted(counts, total):
    """For each number in range(total), the first place where the running `counts` exceed it."""
    return ir.map(total, lambda k: i64(first_where(0, len(counts), lambda i: counts[i] > k)))


@ir.unchecked
def merged_order(keys):
    """The order of a stable sort. In each round, every element of two merged runs finds its own
    source by a binary search."""
    keys, order, size = ir.copy(keys), ir.copy(positions(len(keys))), len(keys)

    def merged(k, keys, order, width):
        begin = k & -(2 * width)
        middle, end = min(begin + width, size), min(begin + 2 * width, size)
        both = middle + k  # the sum of the two runs' next places
        left = first_where(
            max(begin, both - end), min(middle, k), lambda i: keys[i] > keys[both - i - 1]
        )
        right = both - left
        source = left if right == end or left < middle and keys[left] <= keys[right] else right
        return keys[source], order[source]

    width = 1
    while width < size:
        keys, order = ir.map(size, lambda k: merged(k, keys, order, width))
        width *= 2
    return order
