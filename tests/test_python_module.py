"""Extension modules from `--emit python`, imported into the process of the tests."""

import importlib
import inspect
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from harness import DSLC, ROOT, execute, succeeded
from numpy.testing import assert_allclose, assert_array_equal

rng = np.random.default_rng(0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("python") / "new/folder"
    source = ROOT / "tests/embedding/model.dsl"
    succeeded(
        execute(DSLC, "build", source, "--emit=python", "-o", folder, "--python", sys.executable)
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("model")
    del sys.modules["model"]


def test_arguments_by_position_name_and_default(model):
    assert model.scaled([1, 2]).tolist() == [2, 4]
    assert model.scaled(by=-1, x=range(3)).tolist() == [0, -1, -2]
    assert model.narrow(-40, [65535, 5.0], True, 0.5) == 32750
    for arguments, keywords, complaint in [
        ((), {}, "missing the argument 'x'"),
        (([1], 2, 3), {}, "at most 2 arguments"),
        (([1],), {"x": [1]}, "multiple values for argument 'x'"),
        (([1],), {"scale": 1}, "unexpected keyword argument 'scale'"),
    ]:
        with pytest.raises(TypeError, match=complaint):
            model.scaled(*arguments, **keywords)


@pytest.mark.parametrize(
    ("given", "chosen"),
    [("f4", "f4"), (">f4", "f4"), ("f2", "f4"), ("i2", "f4"), ("i4", "f8"), ("f8", "f8")],
)
def test_variant_follows_the_arrays(model, given, chosen):
    result = model.scaled(np.arange(6, dtype=given)[::-2], 1.5)
    assert (result.dtype, result.tolist()) == (chosen, [7.5, 4.5, 1.5])


@pytest.mark.parametrize(
    ("call", "exception", "complaint"),
    [
        (lambda m: m.pick([1, 2], 2), IndexError, r"model.dsl:\d+:\d+: error: index 2 is out"),
        (lambda m: m.pick([1, 2], 0.5), TypeError, "'i' is declared i64, which cannot hold 0.5"),
        (lambda m: m.pick([1, 2], 2**63), ValueError, "cannot hold 9223372036854775808"),
        (lambda m: m.pick([[1]], 0), ValueError, r"^argument 'x' has shape \[1, 1\]"),
        (lambda m: m.pick(["a"], 0), TypeError, "'x' must hold real numbers"),
        (lambda m: m.pick([1j], 0), TypeError, "complex128"),
        (lambda m: m.pick(None, 0), TypeError, "NoneType"),
        (lambda m: m.narrow(128, [], True, 1), ValueError, "i8, which cannot hold 128"),
        (lambda m: m.narrow(1, [3, -1], True, 1), ValueError, "u16, which cannot hold -1"),
        (lambda m: m.narrow(1, [np.nan], True, 1), TypeError, "cannot hold nan"),
        (lambda m: m.shift(np.ones(2), np.ones(3)), ValueError, "where n = 2"),
        (lambda m: m.split([1, 2], [1, 0]), AssertionError, "no parts"),
        (lambda m: m.split(np.ones((900, 900), int)[::2, ::3], 0), AssertionError, "no parts"),
        (lambda m: m.digits(np.ones(1, int), np.full(1, 10)), AssertionError, "not a digit"),
        (lambda m: m.split(1.5, 1), TypeError, "not supported for the input types"),
        (lambda m: m.apply(np.ones((2, 3)), np.ones(2)), ValueError, "core dimension"),
        (lambda m: m.edges(np.ones(3), out=np.empty(3)), ValueError, "should be 4, not 3"),
    ],
)
def test_faults_raise(model, call, exception, complaint):
    with pytest.raises(exception, match=complaint):
        call(model)
    assert model.pick([1, 2], 1) == 2


def test_results_keep_their_nesting_and_kinds(model):
    facts, (tail, is_large) = result = model.summary(np.asfortranarray([[1.0, 2], [3, 4]]))
    assert [type(part) for part in (result, *result)] == [tuple, dict, list]
    assert list(facts) == ["total", "rows"]
    assert (facts["total"].tolist(), tail.tolist()) == ([4, 6], [[3, 4]])
    assert (type(facts["rows"]), facts["rows"]) == (int, 2)
    assert is_large is np.True_
    assert model.positives([1, -2, 3]).tolist() == [1, 3]
    assert model.positives([]).shape == (0,)


def test_updates_reach_the_callers_array(model):
    a = np.arange(6.0).reshape(3, 2)
    assert model.shift(a[0], [10, 10]) is None
    model.shift(a[:, 0], a[:, 1])
    assert a.tolist() == [[21, 11], [5, 3], [9, 5]]
    with pytest.raises(ValueError, match="shares memory with 'by'"):
        model.shift(a[:, 0], a[::-1, 0])
    with pytest.raises(ValueError, match="read-only"):
        model.shift(np.broadcast_to(1.0, 2), [1, 1])
    for lost in ([1.0], np.ones(1, "f4")):
        with pytest.raises(TypeError, match="must be a NumPy array of f64"):
            model.shift(lost, [1])


def test_calls_keep_no_references(model):
    x = np.ones(3)
    before = sys.getrefcount(x)
    model.scaled(x), model.shift(x, [1, 2, 3]), model.norm(x, x), model.narrow(1, x, True, 1)
    with pytest.raises(IndexError):
        model.pick(x, 9)
    assert sys.getrefcount(x) == before
    result = model.summary([[1]])[1][0]
    assert sys.getrefcount(result) == before


def test_other_threads_run_during_a_call(model):
    """With no forced switches, the main thread goes on only if the call lets go of the GIL."""
    finished = []

    def work():
        while not finished and len(calls) < 200:
            calls.append(model.squares(10**6))

    calls, interval = [], sys.getswitchinterval()
    sys.setswitchinterval(100)
    try:
        thread = threading.Thread(target=work)
        thread.start()
        finished.append(len(calls))
        thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert finished[0] < 200
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(model.squares, [10**6] * 16))) == 1


def test_ufunc_broadcasts_over_any_strides(model):
    assert isinstance(model.norm, np.ufunc)
    assert model.norm.types == ["ff->f", "dd->d"]
    a, long = rng.normal(size=(4, 5, 6)), rng.normal(size=300_001)
    for x, y in [
        (a, a + 1),
        (a[:0], a[:0]),
        (a[0].astype(">f8"), a[1]),
        (np.array(3.0), np.array(4.0)),
        (a, a[0, 0]),
        (a.T, a[:, ::-1].T),
        (a[:, :1, ::2], a[:, :, :1]),
        (a[:0], 1.0),
        (long, 3),
        (long[::-3], long[::3]),
        (3, 4.0),
    ]:
        assert_array_equal(model.norm(x, y), np.sqrt(x * x + y * y), strict=True)
    assert type(model.norm(np.ma.array(a), a)) is np.ma.MaskedArray
    assert model.norm(a.astype("f4"), 2.0).dtype == "f4"
    assert model.norm(a.astype("f4"), a).dtype == "f8"
    assert_array_equal(model.split([[7], [-7]], [2, 3]), np.divmod([[7], [-7]], [2, 3]))


@pytest.mark.parametrize(
    "views",
    [
        lambda z: (z, z, z),
        lambda z: (z[1:], z[1:], z[:-1]),
        lambda z: (z[:-1], z[1:], z[1:]),
        lambda z: (z[::2], z[1::2], z[1::2]),
        lambda z: (z, z[::-1], z),
    ],
)
def test_ufunc_writes_over_its_inputs(model, views):
    x, y, out = views(rng.normal(size=70_000))
    expected = np.sqrt(x * x + y * y)
    assert model.norm(x, y, out=out) is out
    assert_array_equal(out, expected)


def test_ufunc_methods(model):
    a = rng.random((50, 40))
    assert model.norm.identity == 0
    assert model.norm.reduce([]) == 0
    for axis in (0, 1, None):
        assert_allclose(model.norm.reduce(a, axis), np.hypot.reduce(a, axis), 1e-13)
    for axis in (0, 1):
        assert_allclose(model.norm.accumulate(a, axis), np.hypot.accumulate(a, axis), 1e-13)
    assert_allclose(model.norm.outer(a[0], a[1]), np.hypot.outer(a[0], a[1]), 1e-15)
    assert model.norm(3.0, [4, 4], where=[False, True], out=np.zeros(2)).tolist() == [0, 5]
    z = np.array([3.0, 1])
    model.norm.at(z, [0, 0], [4, 12])
    assert z.tolist() == [13, 1]


def test_reductions_keep_their_order(model):
    assert model.digits.reduce([1, 2, 3]) == 123
    assert model.digits.accumulate([4, 0, 2]).tolist() == [4, 40, 402]
    assert model.digits.reduce([[1, 2], [3, 4]], axis=0).tolist() == [13, 24]
    a = rng.integers(0, 10, (100_000, 2))
    wrapped = np.frompyfunc(lambda x, y: (10 * x + y) % 2**64, 2, 1)
    expected = wrapped.accumulate(a[::-1, 0].astype(object)).astype("u8").view("i8")
    assert model.digits.reduce(a[::-1, 0]) == expected[-1]
    assert_array_equal(model.digits.accumulate(a[::-1], axis=0)[:, 0], expected)
    with pytest.raises(AssertionError, match="not a digit"):
        model.digits.reduce([1, 2, 30])
    assert [name for name in vars(model) if "." in name] == []


def test_gufuncs(model):
    assert model.apply.signature == "(m,n),(n)->(m)"
    a, v = rng.normal(size=(3, 4, 4)), rng.normal(size=(5000, 1, 4))
    for x, y in [(a, v), (a[0].T, v[:, 0, ::-1]), (a[:, :, :0], v[0, 0, :0]), (a[:0], v[0])]:
        assert_allclose(model.apply(x, y), np.einsum("...ij,...j", x, y), atol=1e-14, strict=True)
    expected = v @ a[0].T
    assert_allclose(model.apply(a[0], v, out=v), expected, atol=1e-14)
    assert model.edges([[1, 2], [3, 4]]).tolist() == [[0, 1, 3], [0, 3, 7]]
    assert model.edges([[1, 2], [3, 4]], axes=[0, 0]).tolist() == [[0, 0], [1, 2], [4, 6]]


def test_pickled_by_reference(model):
    for function in (model.scaled, model.norm, model.apply):
        assert pickle.loads(pickle.dumps(function)) is function


def test_documentation_and_stubs(model):
    assert model.__doc__.startswith("Entries of every kind.")
    assert str(inspect.signature(model.scaled)).startswith("(x, by=2")
    assert model.scaled.__doc__.endswith("with no \\ in sight.\n\nThe default doubles.")
    assert "The length of (a, b)." in model.norm.__doc__
    stubs = Path(model.__file__).with_name("model.pyi").read_text()
    declared = {}
    exec(stubs, declared)
    assert inspect.getdoc(declared["scaled"]) == model.scaled.__doc__
    assert inspect.get_annotations(declared["pick"])["i"] is int
    assert inspect.get_annotations(declared["pick"])["return"] is np.float64
    assert "\nnorm: _np.ufunc\n" in stubs


def test_refusals(dslc):
    source = dslc.write("def main(x: f64): return x")
    done = dslc("build", source, "--emit=python", "-o", "out", "--python=no-python", status=1)
    assert "cannot run no-python" in done.stderr
    source = dslc.write("def main(x: f64): return x", "2d.dsl")
    assert "cannot be named" in dslc("build", source, "--emit=python", "-o", "out", status=1).stderr
    assert not (dslc.path / "out").exists()
