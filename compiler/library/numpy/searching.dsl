"""Searches in sorted arrays, and what is built on that: bins, sets and interpolation."""

import intrinsics as ir
from numpy.arguments import (
    as_indexes,
    as_inexact,
    as_size,
    choose,
    filled,
    positions,
    promoted,
    require_rank,
)
from numpy.arithmetic import clip, isfinite, select
from numpy.indexing import flatnonzero
from numpy.loops import over
from numpy.making import linspace
from numpy.reducing import all, amax, amin, cumsum, reduce, sum
from numpy.shaping import moveaxis, ravel
from numpy.sorting import argsort, lexsort, sort


@ir.unchecked
def count_passing(table, passes):
    """How many leading elements pass. Trips depend on the length alone, so lanes stay together."""
    low, length = 0, len(table)
    while length > 1:
        half = length >> 1
        low += half * int(passes(table[low + half - 1]))
        length -= half
    return i64(low + int(passes(table[low])) if len(table) > 0 else 0)


def searchsorted(a, v, side="left", sorter=None):
    choose("side", side, ("left", "right"))
    a, v = promoted(stop_gradient(ir.asarray(a)), stop_gradient(ir.asarray(v)))
    require_rank("searchsorted", a, 1)
    table = a if sorter is None else a[as_indexes("sorter", sorter)]

    # NaN is last in the order of a sort.
    of_nan = count_passing(table, lambda x: x == x) if side == "left" else i64(len(table))

    def search(value):
        found = count_passing(table, lambda x: x < value if side == "left" else x <= value)
        return select(value == value, found, of_nan)

    return over(v.ndim, search, v)


def digitize(x, bins, right=False):
    bins = ir.asarray(bins)
    require_rank("digitize", bins, 1)
    rising, falling = all(bins[:-1] <= bins[1:]), all(bins[:-1] >= bins[1:])
    ir.check(rising | falling, ValueError, "the bins must be in rising or falling order")
    found = searchsorted(select(rising, bins, bins[::-1]), x, "left" if right else "right")
    return select(rising, found, len(bins) - found)


def interp(x, xp, fp, left=None, right=None, period=None):
    x, xp, fp = ir.asarray(x, f64), ir.asarray(xp, f64), ir.asarray(fp, f64)
    require_rank("interp", xp, 1)
    require_rank("interp", fp, 1)
    ir.same_size(len(xp), len(fp), "the lengths of xp and fp")
    ir.check(len(xp) > 0, ValueError, "interp needs at least one sample point")
    if period is not None:
        ir.check(period != 0, ValueError, "the period must not be zero")
        period = abs(period)
        order = argsort(xp % period)
        xp, fp = xp[order] % period, fp[order]
        around = ir.concatenate([xp[-1][None] - period, xp, xp[:1] + period], 0)
        return interp(x % period, around, ir.concatenate([fp[-1][None], fp, fp[:1]], 0))
    last = len(xp) - 1
    start = clip(searchsorted(xp, x, "right") - 1, 0, max(last - 1, 0))
    end = clip(start + 1, None, last)
    x0, x1, y0, y1 = ir.unchecked(lambda: (xp[start], xp[end], fp[start], fp[end]))()
    slope = select(x1 == x0, 0.0, (y1 - y0) / (x1 - x0))
    y = slope * (x - x0) + y0
    # An infinite sample makes NaN of one form of the line, and perhaps not of the others.
    y = select(y == y, y, slope * (x - x1) + y1)
    y = select((y != y) & (y0 == y1) & ((x == x) | (last == 0)) | (y != y) & (x == x0), y0, y)
    y = select((x == x1) & (y != y1), y1, y)
    y = select(x < xp[0], fp[0] if left is None else f64(left), y)
    return select(x > xp[last], fp[last] if right is None else f64(right), y)


# Counting


@ir.unchecked
def tally(size, places, weights):
    totals = filled((size,), 0, ir.result_type(weights))
    ir.add_at(totals, places, weights)
    return totals


def bincount(x, weights=None, minlength=0):
    x = as_indexes("the argument of bincount", x)
    require_rank("bincount", x, 1)
    ir.check(amin(x, initial=0) >= 0, ValueError, "the argument of bincount must not be negative")
    size = max(min(ir.weak(amax(x, initial=-1)), 2**62) + 1, as_size(minlength))
    if weights is None:
        return tally(size, x, 1)
    weights = ir.asarray(weights, f64)
    require_rank("the weights of bincount", weights, 1)
    ir.same_size(len(x), len(weights), "the lengths of x and the weights")
    return tally(size, x, ir.cast_shape(weights, x.shape))


def histogram_bin_edges(a, bins=10, range=None):
    if isinstance(bins, str):
        raise NotImplementedError(
            f'bins="{bins}" is not supported', "give the number of bins, or their edges"
        )
    if ir.asarray(bins).ndim > 0:
        edges = ir.copy(ir.asarray(bins))
        require_rank("bins", edges, 1)
        ir.check(~(edges[:-1] > edges[1:]), ValueError, "the edges of the bins must not fall")
        return edges
    count = as_size(bins)
    ir.check(count > 0, ValueError, "the number of bins must be positive")
    a = as_inexact(ravel(a))
    if range is not None:
        low, high = f64(range[0]), f64(range[1])
    elif len(a) == 0:
        low, high = a.dtype(0), a.dtype(1)
    else:
        low, high = amin(a), amax(a)
    ir.check(
        isfinite(low) & isfinite(high),
        ValueError,
        f"the range [{low}, {high}] of a histogram must be finite",
    )
    ir.check(low <= high, ValueError, "the range of a histogram must not fall")
    margin = 0.5 * low.dtype(low == high)
    return linspace(low - margin, high + margin, count + 1, dtype=a.dtype)


@ir.unchecked
def even_bins(a, edges):
    """The bin of each element among evenly spaced edges: estimated, and then corrected by one."""
    last = len(edges) - 2
    guess = clip(i64((a - edges[0]) * ((last + 1) / (edges[last + 1] - edges[0]))), 0, last)
    return guess - i64(a < edges[guess]) + i64(a >= edges[guess + 1])


def histogram(a, bins=10, range=None, density=None, weights=None):
    edges = histogram_bin_edges(a, bins, range)
    ir.check(len(edges) > 1, ValueError, "a histogram needs at least two edges")
    if weights is not None:
        require_rank("the weights of histogram", ir.asarray(weights), ir.asarray(a).ndim)
        weights = ravel(ir.broadcast_to(ir.asarray(weights), ir.asarray(a).shape))
    a, count = ravel(a), len(edges) - 1
    is_even = ir.asarray(bins).ndim == 0
    found = even_bins(a, edges) if is_even else searchsorted(edges, a, "right") - 1
    places = select((a >= edges[0]) & (a <= edges[count]), clip(found, 0, count - 1), count)
    totals = ir.copy(tally(count + 1, places, 1 if weights is None else weights)[:-1])
    return totals / f64(edges[1:] - edges[:-1]) / sum(totals) if density else totals, edges


# Sets


def run_starts(ordered, equal_nan):
    """Whether each row of a sorted array differs from the one before."""
    before, after = ordered[:-1], ordered[1:]
    differs = (before != after) & (before == before) if equal_nan else before != after
    differs = reduce("or", differs, tuple(range(1, ordered.ndim)))
    first = filled((min(len(ordered), 1),), True, bool)
    return ir.cast_shape(ir.concatenate([first, differs], 0), ordered.shape[:1])


def row_order(rows):
    if rows.ndim == 1:
        return argsort(rows)
    columns = rows.reshape(len(rows), rows.size // max(len(rows), 1)).T
    return lexsort(columns[::-1]) if len(columns) > 0 else positions(len(rows))


def unique(
    ar, return_index=False, return_inverse=False, return_counts=False, axis=None, *, equal_nan=True
):
    ar = ir.asarray(ar)
    rows = ravel(ar) if axis is None else moveaxis(ar, axis, 0)
    order = row_order(rows) if return_index or return_inverse or rows.ndim > 1 else None
    ordered = sort(rows) if order is None else ir.unchecked(lambda: rows[order])()
    is_start = run_starts(ordered, equal_nan and rows.ndim == 1)
    starts = flatnonzero(is_start)
    results = [moveaxis(ordered[starts], 0, 0 if axis is None else axis)]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        inverse = filled(order.shape, 0, i64)
        inverse[order] = cumsum(is_start) - 1
        results.append(ir.reshape(inverse, ar.shape) if axis is None else inverse)
    if return_counts:
        bounds = ir.concatenate([starts, filled((1,), len(rows), i64)], 0)
        results.append(bounds[1:] - starts)
    return results[0] if len(results) == 1 else tuple(results)


@ir.unchecked
def found_by_flags(element, tests, low, high):
    flags = filled((int(high - low) + 2,), False, bool)
    flags[tests - low] = True
    return flags[select((element >= low) & (element <= high), element - low, len(flags) - 1)]


@ir.unchecked
def found_by_search(element, tests):
    if len(tests) == 0:
        return filled(element.shape, False, bool)
    table = sort(tests)
    return table[clip(searchsorted(table, element), None, len(table) - 1)] == element


def isin(element, test_elements, assume_unique=False, invert=False):
    element, tests = promoted(ir.asarray(element), ravel(test_elements))
    if ir.known(len(tests) <= 16):
        found = ir.reduce("or", element[..., None] == tests, (element.ndim,))
    elif tests.dtype.kind == "f" or tests.dtype == u64:
        found = found_by_search(element, tests)
    else:
        element, tests = i64(element), i64(tests)
        low, high = ir.reduce("min", tests, (0,)), ir.reduce("max", tests, (0,))
        dense = 0 <= f64(high) - f64(low) < 8 * (element.size + len(tests))
        if dense:
            found = found_by_flags(element, tests, low, high)
        else:
            found = found_by_search(element, tests)
    return ~found if invert else found


def union1d(ar1, ar2):
    return unique(ir.concatenate([ravel(ar1), ravel(ar2)], 0))


def intersect1d(ar1, ar2, assume_unique=False):
    values, others = promoted(unique(ar1), ravel(ar2))
    return values[isin(values, others)]


def setdiff1d(ar1, ar2, assume_unique=False):
    values = ravel(ar1) if assume_unique else unique(ar1)
    return values[~isin(values, ar2)]
