"""Batcher's bitonic sorting network, on vector lanes. It is not stable, and must not meet a NaN.

The elements fill a table whose rows hold eight and whose height is a power of two. They
are sorted in column-major order, so nearly every comparison is between two whole rows.
"""

import intrinsics as ir
from numpy.arguments import filled
from numpy.arithmetic import select

COLUMNS = tuple(range(8))


def ordered(a, b):
    """Written so that each half is one instruction, which `minimum` is not for floats."""
    return select(a < b, a, b), select(b < a, a, b)


def two_stages(table, stride, mirrors):
    """Orders rows that are 2 * stride apart, or mirrored about that; then those stride apart."""
    turn, flips = (stride, 3 * stride - 1) if mirrors else (0, 2 * stride)
    for group in range(len(table) >> 2):
        low = group + 3 * (group & -stride)
        high = low ^ flips
        a, c = ordered(table[low], table[high + turn])
        b, d = ordered(table[low + stride], table[high + stride - turn])
        (a, b), (c, d) = ordered(a, b), ordered(c, d)
        table[low], table[low + stride], table[high], table[high + stride] = a, b, c, d


def across_columns(table, count):
    """The stages between columns that begin to merge each run of `count` of them."""
    for i in range(len(table) >> 1):
        rows = i, len(table) - 1 - i
        upper, lower = [[table[row, column] for column in COLUMNS] for row in rows]
        for column in COLUMNS:
            partner = column ^ (count - 1)
            if column < partner:
                upper[column], lower[partner] = ordered(upper[column], lower[partner])
                lower[column], upper[partner] = ordered(lower[column], upper[partner])
        for row, values in zip(rows, (upper, lower)):
            for distance in [d for d in (2, 1) if 2 * d < count]:
                for left, right in [(c, c + distance) for c in COLUMNS if c & distance == 0]:
                    values[left], values[right] = ordered(values[left], values[right])
            for column in COLUMNS:
                table[row, column] = values[column]


@ir.unchecked
def network_sorted(x, greatest):
    """x in rising order, but with zeros of either sign. No element exceeds `greatest`."""
    width, height = len(COLUMNS), 4
    while height * width < len(x):
        height *= 2
    height = max(height, 4)  # tells the compiler what it cannot see through the loop
    padded = filled((height * width,), greatest, x.dtype)
    padded[: len(x)] = x
    table = ir.copy(ir.reshape(padded, (height, width)))
    run = 2  # the length of the sorted runs that this round makes
    while run <= height * width:
        for count in (2, 4, 8):
            if run == count * height:
                across_columns(table, count)
        distance, mirrors = min(run, height) >> 1, 2 < run <= height
        while distance > 0:
            # Where one stage is left, the one before it is repeated, which does no harm.
            two_stages(table, max(distance >> 1, 1), mirrors)
            distance, mirrors = distance >> 2, False
        run *= 2
    result = filled(x.shape, 0, x.dtype)
    for column in range(width):
        for row in range(min(len(x) - column * height, height)):
            result[column * height + row] = table[row, column]
    return result
