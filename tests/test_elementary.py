"""The accuracy, range and special values of the elementary and special functions.

mpmath judges finite results; NumPy and SciPy supply the special values.
"""

import functools
import itertools
import platform
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pytest
from mpmath import mp
from scipy import special

SAMPLES = 500
# Baseline x86-64 has no fused multiply-add.
BUILDS = {"optimised": (), "unoptimised": ("-O0",)}
if platform.machine() == "x86_64":
    BUILDS["baseline"] = ("--cpu", "x86-64")


@dataclass(frozen=True)
class Function:
    """Most samples lie in `interval`. Errors count in ULP of the result, or of `floor` if that is
    larger. No result may lie outside `bounds`."""

    exact: Callable
    interval: tuple = (-10, 10)
    bounds: tuple = (-np.inf, np.inf)
    floor: float = 0
    ulps: float = 4


def remainder(x, y):
    with mp.workprec(2200):
        return mp.sign(x) * mp.fmod(abs(x), abs(y))


UNIT, POSITIVE, HALF_TURN = (-1, 1), (0, np.inf), (-np.pi, np.pi)
FUNCTIONS = {
    "np.exp": Function(mp.exp, (-750, 750), POSITIVE),
    "np.exp2": Function(lambda x: 2**x, (-1100, 1100), POSITIVE),
    "np.expm1": Function(mp.expm1, (-750, 750), (-1, np.inf)),
    "np.log": Function(mp.log, (0, 10)),
    "np.log2": Function(lambda x: mp.log(x, 2), (0, 10)),
    "np.log10": Function(mp.log10, (0, 10)),
    "np.log1p": Function(mp.log1p, (-1, 10)),
    "np.cbrt": Function(lambda x: mp.sign(x) * mp.cbrt(abs(x))),
    "np.sin": Function(mp.sin, (-2e6, 2e6), UNIT),
    "np.cos": Function(mp.cos, (-2e6, 2e6), UNIT),
    "np.tan": Function(mp.tan, (-2e6, 2e6)),
    "np.arcsin": Function(mp.asin, UNIT, (-np.pi / 2, np.pi / 2)),
    "np.arccos": Function(mp.acos, UNIT, (0, np.pi)),
    "np.arctan": Function(mp.atan, bounds=(-np.pi / 2, np.pi / 2)),
    "np.sinh": Function(mp.sinh, (-715, 715)),
    "np.cosh": Function(mp.cosh, (-715, 715), (1, np.inf)),
    "np.tanh": Function(mp.tanh, (-25, 25), UNIT),
    "np.arcsinh": Function(mp.asinh),
    "np.arccosh": Function(mp.acosh, (1, 10), POSITIVE),
    "np.arctanh": Function(mp.atanh, UNIT),
    "np.arctan2": Function(mp.atan2, bounds=HALF_TURN),
    "np.hypot": Function(mp.hypot, bounds=POSITIVE),
    "np.logaddexp": Function(lambda x, y: max(x, y) + mp.log1p(mp.exp(-abs(x - y))), floor=1),
    "np.power": Function(mp.power, (-40, 140)),
    "np.fmod": Function(remainder, (-1e4, 1e4), ulps=0),
    "special.erf": Function(mp.erf, (-7, 7), UNIT),
    "special.erfc": Function(mp.erfc, (-7, 28), (0, 2)),
    "special.erfinv": Function(mp.erfinv, UNIT),
    "special.ndtr": Function(mp.ncdf, (-39, 10), (0, 1)),
    "special.expit": Function(lambda x: 1 / (1 + mp.exp(-x)), (-750, 50), (0, 1)),
    "special.logit": Function(lambda p: mp.log(p / (1 - p)), (0, 1)),
    "special.gammaln": Function(lambda x: mp.loggamma(x).real, (-20, 40), floor=1),
    "special.digamma": Function(mp.digamma, (-20, 40), floor=1),
    "special.gamma": Function(mp.gamma, (-190, 180)),
}


def reference(name):
    module, function = name.split(".")
    return getattr({"np": np, "special": special}[module], function)


def operands(name, dtype):
    """Two rows of arguments: the edges in all pairs, and samples at every scale."""
    rng, limits = np.random.default_rng(1), np.finfo(dtype)
    low, high = FUNCTIONS[name].interval
    edges = [0, 0.5, 1, 2, 3, 1 - limits.epsneg, limits.smallest_subnormal, limits.max, np.inf]
    pairs = itertools.product([*edges, *np.negative(edges), np.nan], repeat=2)
    size = (2, SAMPLES // 5)
    columns = [
        np.transpose(list(pairs)),
        rng.uniform(low, high, size),
        rng.uniform(low / 7, high / 7, size),
        rng.uniform(max(low, -2), min(high, 3), size),
        rng.choice([-1, 1], size) * 2 ** rng.uniform(-30, 10, size),
        rng.choice([-1, 1], size)
        * 2 ** rng.uniform(limits.minexp - limits.nmant, limits.maxexp, size),
    ]
    return np.hstack(columns).astype(dtype)


@functools.cache
def exactly(name, *arguments):
    with mp.workprec(100):
        return FUNCTIONS[name].exact(*map(mp.mpf, arguments))


def faults(name, arguments, results):
    """The arguments at which a result is wrong, with that result."""
    function, limits = FUNCTIONS[name], np.finfo(results.dtype)
    arguments = arguments[: reference(name).nin].astype(np.float64)
    with np.errstate(all="ignore"):
        usual = reference(name)(*arguments).astype(results.dtype)
    low, high = np.array(function.bounds, results.dtype)
    for xs, y, expected in zip(arguments.T.tolist(), results, usual, strict=True):
        # SciPy flushes some subnormal results to 0, and overflows on some subnormal arguments.
        is_special = not np.isfinite(expected) and not (np.isfinite(y) and abs(xs[0]) < limits.tiny)
        if is_special or not all(0 < abs(x) < np.inf for x in xs) or y == expected == 0:
            is_right = np.isclose(y, expected, rtol=2 * limits.eps, atol=0, equal_nan=True)
            if name.startswith("np.") and expected == 0:
                is_right &= np.signbit(y) == np.signbit(expected)
        elif y in (low, high) and y == expected:
            is_right = True
        else:
            exact = exactly(name, *xs)
            ulp = np.spacing(
                limits.dtype.type(min(max(abs(exact), function.floor), limits.max * 0.9))
            )
            is_right = low <= y <= high and abs(float(y) - exact) <= function.ulps * float(ulp)
        if not is_right:
            yield name, xs, y


def build(dslc, results, *options):
    source = f"""
        import numpy as np
        from scipy import special

        T = f32 | f64

        def main(x: T[k, 2, n]):
            return {", ".join(results)}
    """
    return dslc.build(source, *options)


@pytest.mark.parametrize("options", BUILDS.values(), ids=BUILDS)
def test_accuracy(dslc, options):
    calls = [
        f"{name}({', '.join(f'x[{i}, {j}]' for j in range(reference(name).nin))})"
        for i, name in enumerate(FUNCTIONS)
    ]
    program = build(dslc, calls, *options)
    for dtype in np.float32, np.float64:
        x = np.stack([operands(name, dtype) for name in FUNCTIONS])
        results = program(x)
        assert {y.dtype for y in results} == {x.dtype}
        wrong = itertools.chain(*map(faults, FUNCTIONS, x, results))
        assert list(wrong) == []


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_gamma_relatives_where_they_cancel(dslc, dtype):
    points = [-5.771, -6.781, -8.00001, -9.0000029, -8.041, -26.638, -6691.875, -11422.89]
    x = np.tile(np.array(points, dtype), (1, 2, 1))
    names = ["special.gammaln", "special.digamma"]
    results = build(dslc, [f"{name}(x[0, 0])" for name in names])(x)
    assert [f for name, y in zip(names, results, strict=True) for f in faults(name, x[0], y)] == []


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_results_that_are_floats_are_exact(dslc, dtype):
    calls = ["np.log10(x[0, 0])", "np.log2(x[0, 1])", "np.exp2(x[1, 0])", "np.cbrt(x[1, 1])"]
    calls += ["x[2, 0] ** x[2, 1]", "x[3, 0] ** x[3, 1]"]
    i = np.arange(11)
    x = [[10**i, 2.0 ** (25 * i - 140)], [25 * i - 140, (23 * i) ** 3], [0 * i + 10, i]]
    x += [[i**2, 0 * i + 1.5]]
    results = build(dslc, calls)(np.array(x, dtype))
    expected = [i, 25 * i - 140, 2.0 ** (25 * i - 140), 23 * i, 10**i, i**3]
    np.testing.assert_array_equal(results, expected)


def test_two_orders_of_slopes(dslc):
    """Relative to each slope's own size, so a formula that cancels or underflows early fails."""
    names = [name for name in FUNCTIONS if name != "np.fmod"]
    slopes, points = [], []
    for i, name in enumerate(names):
        low, high = FUNCTIONS[name].interval
        low, high = 0.1 if name == "np.power" else max(low, -12), min(high, 12)
        points.append(np.random.default_rng(i).uniform(low, high, (2, 6)))
        arity = reference(name).nin
        arguments = ", ".join(f"x[{i}, {j}]" for j in range(arity))
        for order in (1, 2):
            for argnums in itertools.combinations_with_replacement(range(arity), order):
                slope = functools.reduce(lambda f, j: f"grad({f}, {j})", argnums, name)
                counts = [argnums.count(j) for j in range(arity)]
                slopes.append((f"vmap({slope})({arguments})", i, counts))
    results = build(dslc, [call for call, _, _ in slopes])(np.stack(points))
    with mp.workprec(260):  # the slope of erf(12) is 2**-207 of its value
        for (call, i, counts), result in zip(slopes, results, strict=True):
            exact = FUNCTIONS[names[i]].exact
            expected = [mp.diff(exact, xs, counts) for xs in points[i][: len(counts)].T.tolist()]
            np.testing.assert_allclose(result, np.array(expected, float), 1e-11, err_msg=call)
