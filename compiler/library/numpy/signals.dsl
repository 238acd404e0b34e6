"""Convolution, tapering windows and phases."""

import intrinsics as ir
from elementary import cos
from numpy.arguments import (
    at_axis,
    axis_of,
    choose,
    filled,
    is_short,
    positions,
    promoted,
    require_rank,
)
from numpy.arithmetic import PI, select
from numpy.differences import diff
from numpy.products import dot
from numpy.reducing import cumsum
from numpy.shaping import windows, with_rank


@ir.unchecked
def overhanging(signal, kernel, first, count):
    """Sliding products, from the kernel at `first`, where it may hang over an end of the signal."""

    def at(i):
        start = first + i
        low, high = max(-start, 0), min(len(signal) - start, len(kernel))
        return dot(signal[start + low : start + high], kernel[low:high])

    return ir.map(count, at)


@ir.unchecked
def by_taps(signal, kernel):
    """Sliding products where the kernel fits, as a sum of shifted signals."""
    count = max(len(signal) - len(kernel) + 1, 0)

    def term(j):
        return kernel[j] * ir.cast_shape(signal[j : j + count], (count,))

    if is_short(kernel):
        return sum([term(j) for j in range(1, len(kernel))], term(0))
    total = filled((count,), 0, signal.dtype)
    for j in range(len(kernel)):
        total += term(j)
    return total


@custom_jvp
@ir.unchecked
def by_windows(signal, kernel):
    """The same in one pass. Its own transpose would scatter, so its tangents go by taps."""
    return dot(windows(signal, 0, len(kernel)), kernel)


by_windows.defjvps(
    lambda tangent, _, signal, kernel: by_taps(tangent, kernel),
    lambda tangent, _, signal, kernel: by_taps(signal, tangent),
)


def sliding_products(signal, kernel, mode):
    """Correlates with a kernel that is no longer than the signal."""
    inside = (by_taps if is_short(kernel) else by_windows)(signal, kernel)
    if mode == "valid":
        return inside
    before = len(kernel) - 1 if mode == "full" else len(kernel) // 2
    after = len(kernel) - 1 if mode == "full" else len(kernel) - 1 - before
    head = overhanging(signal, kernel, -before, before)
    return ir.concatenate([head, inside, overhanging(signal, kernel, len(inside), after)], 0)


def slide(name, a, v, mode):
    """np.correlate and np.convolve, which differ in the direction of the kernel."""
    choose("mode", mode, ("full", "same", "valid"))
    a, v = promoted(with_rank(a, 1), with_rank(v, 1))
    require_rank(name, a, 1)
    require_rank(name, v, 1)
    ir.check((len(a) > 0) & (len(v) > 0), ValueError, f"cannot {name} an empty array")
    step = -1 if name == "convolve" else 1
    longer, shorter = max(len(a), len(v)), min(len(a), len(v))
    shape = (longer + {"full": shorter - 1, "same": 0, "valid": 1 - shorter}[mode],)
    if len(v) <= len(a):
        return ir.cast_shape(sliding_products(a, v[::step], mode), shape)
    return ir.cast_shape(ir.copy(sliding_products(v, a[::step], mode)[::-step]), shape)


def correlate(a, v, mode="valid"):
    return slide("correlate", a, v, mode)


def convolve(a, v, mode="full"):
    return slide("convolve", a, v, mode)


def cosine_window(length, *weights):
    angle = PI * (2 * positions(max(length, 0)) + 1 - length) / (length - 1)
    window = sum([weight * cos(k * angle) for k, weight in enumerate(weights)])
    return select(length == 1, 1, window)


def hanning(M):
    return cosine_window(M, 0.5, 0.5)


def hamming(M):
    return cosine_window(M, 0.54, 0.46)


def blackman(M):
    return cosine_window(M, 0.42, 0.5, 0.08)


def unwrap(p, discont=None, axis=-1, *, period=2 * PI):
    p, half = ir.asarray(p), period / 2
    if ir.result_type(p, period).kind != "f":
        raise NotImplementedError("unwrap needs floats", "give the period as a float")
    axis = axis_of(axis, p.ndim)
    steps = diff(p, axis=axis)
    wrapped = (steps + half) % period - half
    wrapped = select((wrapped == -half) & (steps > 0), half, wrapped)
    jumps = select(abs(steps) < (half if discont is None else discont), 0, wrapped - steps)
    result = ir.copy(ir.asarray(p, jumps.dtype))
    result[at_axis(axis, slice(1, None))] += cumsum(jumps, axis)
    return result
