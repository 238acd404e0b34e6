"""The problems in bench/ad give their check values, and the right derivatives."""

import itertools
import math

import numpy as np
import pytest
from bench.ad import inputs
from harness import ROOT, Program, prepare, succeeded
from numpy.testing import assert_allclose


@pytest.fixture
def build(tmp_path):
    """Compiles a problem, and gives a function that calls one of its entries."""

    def compiled(name):
        built, command = prepare(ROOT / f"tests/bench/ad/{name}.dsl", "optimised", tmp_path / name)
        succeeded(built)
        return lambda entry, *arguments: Program(command, tmp_path)(*arguments, "--entry", entry)

    return compiled


def sines():
    """Draws the arrays sin(1 + i), sin(2 + i), ... that the check values are stated for."""
    phases = itertools.count(1)
    return lambda shape: np.sin(next(phases) + np.arange(np.prod(shape))).reshape(shape)


def slope_along(call, arguments, directions):
    """The finite difference of each result of `objective`, as the first arguments move."""

    def moved(by):
        first = [x + by * dx for x, dx in zip(arguments, directions, strict=False)]
        return call("objective", *first, *arguments[len(directions) :])

    return [(high - low) / 2e-6 for high, low in zip(moved(1e-6), moved(-1e-6), strict=True)]


def directions_for(arguments):
    return [np.random.default_rng(0).normal(size=x.shape) for x in arguments]


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays])


def test_lse(build):
    call, [x] = build("lse"), inputs.lse(sines(), 50)
    assert_allclose(call("objective", x)[0], np.log(np.exp(x).sum()))
    assert_allclose(call("derivative", x)[0], np.exp(x) / np.exp(x).sum())


def test_llsq(build):
    call, (x, n) = build("llsq"), inputs.llsq(sines(), 5, 17)
    t = np.linspace(-1, 1, n)
    powers = np.vander(t, len(x), increasing=True)
    residuals = np.sign(t) - powers @ x
    assert_allclose(call("objective", x, n)[0], residuals @ residuals / 2)
    assert_allclose(call("derivative", x, n)[0], -residuals @ powers)


def test_gmm(build):
    call, arguments = build("gmm"), inputs.gmm(sines(), 2, 4, 3, m=1, gamma=1.5)
    assert_allclose(call("objective", *arguments)[0], -48.262437970945, rtol=1e-12)
    directions = directions_for(arguments[:4])
    slope = flat(call("derivative", *arguments)) @ flat(directions)
    assert_allclose(slope, slope_along(call, arguments, directions)[0], rtol=1e-6)


def test_kmeans(build):
    centroids, points = inputs.kmeans(np.random.default_rng(0).random, 4, 60, 3)
    nearest = ((points[:, None] - centroids) ** 2).sum(axis=2).argmin(axis=1)
    means = [points[nearest == j].mean(axis=0) for j in range(4)]
    assert_allclose(build("kmeans")("derivative", centroids, points)[0], centroids - means)


def test_ode(build):
    call, arguments = build("ode"), inputs.ode(sines(), 8, 10)
    x = arguments[0]
    exact = [2 ** (i + 1) / math.factorial(i + 1) * x[: i + 1].prod() for i in range(4)]
    [y] = call("objective", *arguments)
    assert_allclose(y[:4], exact)
    assert_allclose(call("derivative", *arguments)[0], y[-1] / x)  # y[-1] is a multiple of x.prod()


def test_lstm(build):
    call, arguments = build("lstm"), inputs.lstm(sines(), 2, 3, 5)
    assert_allclose(call("objective", *arguments)[0], -0.0235872793618527, rtol=1e-12)
    directions = directions_for(arguments[:2])
    slope = call("derivative", *arguments)[0] @ flat(directions)
    assert_allclose(slope, slope_along(call, arguments, directions)[0], rtol=1e-6)


def test_ba(build):
    call, arguments = build("ba"), inputs.ba(None, 2, 3, 5)
    errors, penalties = call("objective", *arguments)
    assert_allclose(errors[0], [0.101335837914, -0.0689677659245], rtol=1e-10)
    assert_allclose(penalties[0], 0.826092651516, rtol=1e-11)
    arguments[0][1, :3] = 0
    rows, columns, values = call("derivative", *arguments)
    directions = directions_for(arguments[:3])
    slopes = np.add.reduceat(values * flat(directions)[columns], rows[:-1])
    assert_allclose(slopes, flat(slope_along(call, arguments, directions)), rtol=1e-5)


def test_ht(build):
    call = build("ht")
    simple = [-1.04149885654, 0.427798980341, 0.848603546768]
    simple += [0.412270846477, 1.00382020374, -0.148051612879]
    complicated = [-0.866486275045, 0.497895815003, 0.548495756748]
    complicated += [0.986183034996, 1.07517741674, 0.103653351487]
    for is_simple, residuals in (True, simple), (False, complicated):
        arguments = inputs.ht(sines(), 4, 2, 2, is_simple)
        assert_allclose(call("objective", *arguments)[0], residuals, rtol=1e-10)
        [jacobian] = call("derivative", *arguments)
        assert jacobian.shape == (6, 26 if is_simple else 28)
        direction = np.cos(np.arange(28))
        [slopes] = slope_along(call, arguments, [direction[2:], direction[:2]])
        assert_allclose(jacobian @ direction[-jacobian.shape[1] :], slopes, rtol=1e-6)


def test_det(build):
    call, (a, ell) = build("det"), inputs.det(np.random.default_rng(0).random, 5)
    matrix = a.reshape(ell, ell)
    assert_allclose(call("objective", a, ell)[0], np.linalg.det(matrix))
    cofactors = np.linalg.det(matrix) * np.linalg.inv(matrix).T
    assert_allclose(call("derivative", a, ell)[0], cofactors.ravel())
    table = inputs.permutations(np.zeros, ell)[1:]
    assert_allclose(build("permutations")("derivative", a, *table)[0], cofactors.ravel())


def test_particle(build):
    call = build("particle")
    assert_allclose(call("objective", 0.0)[0], 3.1990790025082, rtol=1e-12)
    assert_allclose(call("derivative", 0.0)[0], -19.404636450028, rtol=1e-11)
    for modes in "ff", "fr", "rf", "rr":
        assert_allclose(call(modes, 0.0)[0], 0.20719187464861, rtol=1e-10)


def test_saddle(build):
    call = build("saddle")
    for modes in "ff", "fr", "rf", "rr":
        assert_allclose(call(modes, [1, 1])[0], [8.246324826140356e-6] * 4, rtol=1e-9)
