"""A stable radix sort of some columns, in the order of the first, which holds unsigned keys.

Long columns are first dealt into buckets that fit the cache, which threads then sort apart.
"""

import intrinsics as ir
from numpy.arguments import filled

LONGEST_UNDEALT = 2**15
MOST_SHARES = 64


def bit_length(x):
    """The bits that a number needs, or one more if it rounds up to a power of two as a float."""
    return max(int(ir.bitcast(f64(x), i64) >> 52) - 1022, 0)


def key_range(keys):
    """The least key, and the bits that the distance of any from it needs."""
    low = ir.reduce("min", keys, (0,))
    return low, min(bit_length(ir.reduce("max", keys, (0,)) - low), 8 * keys.dtype.itemsize)


def blank(columns, length):
    return tuple([filled((length,), 0, column.dtype) for column in columns])


def in_batches(count, f):
    """Calls f on tuples of the numbers in range(count), in order. A load may have to wait for the
    addresses of earlier stores, so f gains by loading for a whole batch before it stores."""
    for k in range(count >> 2):
        f((4 * k, 4 * k + 1, 4 * k + 2, 4 * k + 3))
    for i in range(count & -4, count):
        f((i,))


def counted(keys, digit_of, base):
    counts = filled((base,), 0, i64)

    def count(rows):
        for digit in [digit_of(keys[i]) for i in rows]:
            counts[digit] += 1

    in_batches(len(keys), count)
    return counts


def starts_of(counts):
    return ir.scan(len(counts), i64(0), lambda i, start: (start + counts[i], start))[1]


def distribute(columns, targets, digit_of, counts):
    """Moves each row to the next place for its digit."""
    places = starts_of(counts)

    def take_place(digit):
        place = places[digit]
        places[digit] = place + 1
        return place

    def move(rows):
        digits = [digit_of(columns[0][i]) for i in rows]
        values = [[column[i] for column in columns] for i in rows]
        for place, row in zip([take_place(digit) for digit in digits], values):
            for target, value in zip(targets, row):
                target[place] = value

    in_batches(len(columns[0]), move)


def insert_in_order(columns, budget):
    """An insertion sort that gives up after about `budget` moves. Returns whether it finished."""
    keys = columns[0]
    i = 1
    while i < len(keys) and budget >= 0:
        if keys[i - 1] > keys[i]:
            row = [column[i] for column in columns]
            place = i
            while place > 0 and keys[place - 1] > row[0]:
                for column in columns:
                    column[place] = column[place - 1]
                place -= 1
            for column, value in zip(columns, row):
                column[place] = value
            budget -= i - place
        i += 1
    return i >= len(keys)


def sorted_bucket(columns):
    """The leading bits of the keys' range nearly always settle the order, apart from near neighbours
    that an insertion sort puts right. Where it meets many, the sort is redone on every bit."""
    length = len(columns[0])
    columns, spare = tuple([ir.copy(column) for column in columns]), blank(columns, length)
    low, bits = key_range(columns[0])
    width = min(max(bit_length(length) - 2, 6), 11)
    # Floats use few values of the bits that are their exponent's, if the range reaches those.
    wanted = min(bit_length(length) + 7 + max(bits - (55 if low.dtype == u64 else 26), 0), bits)
    finished = False
    while not finished:
        for shift in range(max(bits - (wanted + width - 1) // width * width, 0), bits, width):

            def digit_of(key):
                return int((key - low) >> low.dtype(shift)) & ((1 << width) - 1)

            distribute(columns, spare, digit_of, counted(columns[0], digit_of, 1 << width))
            columns, spare = spare, columns
        finished = insert_in_order(columns, 8 * length)
        wanted = bits
    return columns


def dealt(columns):
    """The rows in buckets of rising keys, and the buckets' lengths. The leading bits make narrow
    bins, and a bucket takes a run of those, so that it is about as long wherever keys are dense."""
    keys, length = columns[0], len(columns[0])
    low, bits = key_range(keys)
    width = 16 if keys.dtype == u64 else 13  # a float's sign and exponent, and four bits more

    def bin_of(key):
        return int((key - low) >> low.dtype(max(bits - width, 0)))

    counts = counted(keys, bin_of, 1 << width)
    # From 16 to 1024 buckets, and between those limits about 2**13 rows in each.
    bucket_bits = min(max(13, bit_length(length) - 10), bit_length(length) - 5)
    lengths = filled(((length >> bucket_bits) + 1,), 0, i64)

    def assign(narrow, state):
        start, lengths = state
        lengths[start >> bucket_bits] += counts[narrow]
        return (start + counts[narrow], lengths), u16(start >> bucket_bits)

    (_, lengths), buckets = ir.scan(len(counts), (i64(0), lengths), assign)
    targets = blank(columns, length)
    distribute(columns, targets, lambda key: int(buckets[bin_of(key)]), lengths)
    return targets, lengths


def sorted_share(columns, lengths, first, count):
    """Rows first to first + count of the result. A bucket on the border is sorted for both sides."""
    rows, start = blank(columns, count), 0
    for length in lengths:
        end = start + int(length)
        low, high = max(start, first), min(end, first + count)
        if low < high:
            for row, column in zip(rows, sorted_bucket([c[start:end] for c in columns])):
                row[low - first : high - first] = column[low - start : high - start]
        start = end
    return rows


@ir.unchecked
def radix_sorted(*columns):
    length = len(columns[0])
    lengths = filled((1,), length, i64)
    if length > LONGEST_UNDEALT:
        columns, lengths = dealt(columns)
    roomy = min(length // (4 * max(int(ir.reduce("max", lengths, (0,))), 1)), MOST_SHARES)
    shares = 1 << max(bit_length(roomy) - 1, 0)
    count = (length + shares - 1) // shares
    rows = ir.map(shares, lambda k: sorted_share(columns, lengths, k * count, count))
    return [ir.cast_shape(ir.reshape(r, (r.size,))[:length], (length,)) for r in rows]
