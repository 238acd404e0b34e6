"""Python modules for a GPU, in the simulator, where NumPy's memory serves as the device's."""

import ctypes
import importlib
import inspect
import pickle
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from gpu.python_module import CHECKS, Library, floats
from harness import DSLC, ROOT, execute, succeeded
from numpy.testing import assert_array_equal

CPU, CUDA = 1, 2


def c_function(name, result, *parameters):
    return ctypes.PYFUNCTYPE(result, *parameters)((name, ctypes.pythonapi))


capsule_pointer = c_function(
    "PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p
)
capsule_new = c_function(
    "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)


def set_device_type(tensor, device_type):
    ctypes.c_int32.from_address(tensor + 8).value = device_type


class StandIn:
    """Another library's device array, whose work is on `stream`."""

    def __init__(self, array, stream=None):
        self.array, self.stream = array, stream

    def __getitem__(self, index):
        return type(self)(self.array[index])

    @property
    def T(self):
        return type(self)(self.array.T)


class ByInterface(StandIn):
    @property
    def __cuda_array_interface__(self):
        return self.array.__array_interface__ | {"stream": self.stream}

    @classmethod
    def adopt(cls, result):
        holder = SimpleNamespace(__array_interface__=result.__cuda_array_interface__, owner=result)
        return cls(np.asarray(holder))


class ByCapsule(StandIn):
    def __dlpack_device__(self):
        return CUDA, 0

    def __dlpack__(self, *, stream, max_version=None):
        self.asked_for = stream
        return self.array.__dlpack__(max_version=max_version)

    @classmethod
    def adopt(cls, result):
        capsule = result.__dlpack__(stream=1, max_version=(1, 0))
        set_device_type(capsule_pointer(capsule, b"dltensor_versioned") + 32, CPU)
        return cls(np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule)))


class ByOldCapsule(ByCapsule):
    """As in JAX, only its interface tells that it is immutable."""

    def __dlpack__(self, *, stream):
        return self.array.__dlpack__()

    @property
    def __cuda_array_interface__(self):
        return self.array.__array_interface__ | {"data": (self.array.ctypes.data, True)}

    @classmethod
    def adopt(cls, result):
        capsule = result.__dlpack__()
        set_device_type(capsule_pointer(capsule, b"dltensor"), CPU)
        return cls(np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule)))


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.c_void_p)
def describe_tensor(stand_in, tensor):
    stand_in.capsule = stand_in.array.__dlpack__()
    ctypes.memmove(tensor, capsule_pointer(stand_in.capsule, b"dltensor"), 48)
    set_device_type(tensor, CUDA)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_void_p))
def current_stream(device_type, device_id, stream):
    stream[0] = 7
    return 0


class ByTable(StandIn):
    functions = (ctypes.cast(f, ctypes.c_void_p) for f in (describe_tensor, current_stream))
    table, name = (ctypes.c_void_p * 7)(1, 0, 0, 0, 0, *functions), b"dlpack_exchange_api"
    __dlpack_c_exchange_api__ = capsule_new(table, name, None)
    adopt = ByCapsule.adopt


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    folder = tmp_path_factory.mktemp("device")
    options = ["--emit=python", "--gpu=simulator", "-o", folder, "--python", sys.executable]
    succeeded(execute(DSLC, "build", ROOT / "tests/gpu/on_device.dsl", *options))
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield importlib.import_module("on_device")
    del sys.modules["on_device"]


@pytest.fixture
def trace(module, monkeypatch, capfd):
    """Gives what the device is asked to do by a function, starting from the default stream."""

    def lines(function):
        module.summary([])
        with monkeypatch.context() as patch:
            patch.setenv("DSL_SIMULATOR_TRACE", "1")
            function()
        text = capfd.readouterr().err
        return re.sub(r"launch \S+ \d+ x \d+( on stream \d+)?.*", r"launch\1", text).splitlines()

    return lines


@pytest.mark.parametrize("kind", [ByInterface, ByCapsule, ByOldCapsule, ByTable])
@pytest.mark.parametrize("check", CHECKS)
def test_with_each_protocol(module, check, kind):
    is_mutable = kind is not ByOldCapsule
    check(module, Library(lambda a: kind(a.copy()), kind.adopt, lambda a: a.array, is_mutable))


def test_any_strides_at_any_rank(module):
    x = floats(3, 4, 2, 5, 2, 3)
    given = x[::-1, :, ::-1, 1::2].transpose(4, 0, 5, 2, 1, 3)
    out = np.zeros((2, *given.shape[::-1]), "f4")[1, ::-1].T
    module.norm(ByInterface(given), ByCapsule(np.zeros((), "f4")), out=ByCapsule(out))
    assert_array_equal(out, abs(given))


def test_a_repeated_call_only_launches(module, trace):
    x = module.scaled(ByInterface(floats(3, 4)))
    for call in (lambda: module.scaled(x), lambda: module.norm(x, x)):
        call()
        assert trace(call) == ["launch"]
    vector = ByInterface(floats(9))
    module.summary(vector)
    assert not [line for line in trace(lambda: module.summary(vector)) if "allocate" in line]
    assert "free" in trace(module.DeviceArray.release_memory)


def test_streams_are_kept_in_order(module, trace):
    x, out = floats(2, 2), module.scaled(ByInterface(floats(2, 2)))
    on_seven = ["follow stream 7", "launch", "follow stream 0 on stream 7"]
    assert trace(lambda: module.scaled(ByInterface(x, 7), out=out)) == on_seven
    assert trace(lambda: module.scaled(ByTable(x), out=out)) == on_seven
    stranger = ByCapsule(x)
    assert trace(lambda: module.scaled(stranger, out=out)) == ["launch", "wait"]
    assert stranger.asked_for == 1

    def calls():
        module.scaled(stranger, out=out, stream=SimpleNamespace(__cuda_stream__=lambda: (0, 5)))
        module.norm(ByInterface(x, 6), stranger, out=out, stream=6)
        out.__dlpack__(stream=9)

    assert trace(calls) == [
        "follow stream 0 on stream 5",
        "launch on stream 5",
        "follow stream 5 on stream 6",
        "launch on stream 6",
        "follow stream 6 on stream 9",
    ]
    assert stranger.asked_for == 6


@pytest.mark.parametrize(("stream", "waits"), [(1, False), (9, True), (-1, True)])
def test_memory_lent_to_another_stream_is_reused_only_after_it(module, trace, stream, waits):
    x = ByInterface(floats(2, 2), 1)
    lines = trace(lambda: (module.scaled(x).__dlpack__(stream=stream) and None, module.scaled(x)))
    assert ("wait for the device" in lines) == waits


def test_results(module):
    x = floats(2, 3)
    result = module.scaled(ByInterface(x))
    assert (repr(result), result.ndim, result.size) == ("<DeviceArray f32[2, 3] on GPU 0>", 2, 6)
    assert result.__dlpack_device__() == (CUDA, 0)
    assert_array_equal(np.asarray(result, "f8"), 2.0 * x.astype("f8"), strict=True)
    assert_array_equal(np.from_dlpack(result, device="cpu"), 2 * x)
    assert not module.norm(ByInterface(np.zeros(())), 0)


def test_calls_keep_no_references(module):
    x = floats(2, 2)
    given = ByCapsule(x)
    before = sys.getrefcount(x), sys.getrefcount(given)
    module.scaled(given), module.norm(given, x, given), module.norm(x, x, stream=0)
    with pytest.raises(ValueError, match="has shape"):
        module.shift(given, given.array.copy())
    assert (sys.getrefcount(x), sys.getrefcount(given)) == before


def test_threads_take_turns(module):
    x = floats(20, 20)
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda by: module.scaled(ByInterface(x), by, stream=by), range(64))
    assert_array_equal(list(results), np.arange(64)[:, None, None] * x)


X = ByInterface(np.ones((2, 2), "f4"))
MISALIGNED = ByInterface(np.ones(17, "u1")[1:].view("f4"))
MASKED = SimpleNamespace(__cuda_array_interface__=X.__cuda_array_interface__ | {"mask": X})
REPEATING = ByInterface(np.lib.stride_tricks.as_strided(X.array, strides=(0, 4)))


@pytest.mark.parametrize(
    ("call", "exception", "complaint"),
    [
        (lambda m: m.scaled(X, stream="main"), TypeError, "a stream must be"),
        (lambda m: m.scaled(X, stream=-1), TypeError, "a stream must be"),
        (lambda m: m.scaled(X, out=(X, X)), ValueError, "each result of scaled"),
        (lambda m: m.scaled(X, out=1.0), TypeError, "NumPy array of f32"),
        (lambda m: m.scaled(X, out=ByCapsule(np.ones((2, 2)))), TypeError, "device array of f32"),
        (lambda m: m.scaled(X, out=REPEATING), ValueError, "is broadcast"),
        (lambda m: m.summary(X[0], out=(X, None, None)), ValueError, "depends on values"),
        (lambda m: m.summary(MISALIGNED), ValueError, "misaligned"),
        (lambda m: m.scaled(MASKED), TypeError, "no 'mask'"),
        (lambda m: m.scaled(ByInterface(np.ones((1, 1), ">f4"))), TypeError, "array of >f4"),
        (lambda m: m.norm(X, X, where=True), TypeError, "not 'where'"),
        (lambda m: m.norm(X), TypeError, "positional"),
        (lambda m: m.norm(X, X, out=X[0]), ValueError, "'out' has shape"),
        (lambda m: m.split(X, 1), TypeError, "not supported for the input types"),
        (lambda m: m.apply(X[0], X), ValueError, "cannot be broadcast"),
        (lambda m: m.apply(X, [1, 2, 3.0]), TypeError, "not supported for the input types"),
        (lambda m: m.apply(X, floats(3)), ValueError, "where n = 2"),
        (lambda m: m.scaled(X).__dlpack__(stream=0), ValueError, "no stream 0"),
        (lambda m: m.scaled(X).__dlpack__(dl_device=(CUDA, 1)), BufferError, "on GPU 0"),
    ],
)
def test_refusals(module, call, exception, complaint):
    with pytest.raises(exception, match=complaint):
        call(module)


def test_documentation_and_stubs(module):
    assert isinstance(module.norm, np.ufunc)
    assert pickle.loads(pickle.dumps(module.norm)) is module.norm
    assert [name for name in vars(module) if "." in name] == []
    declared = {}
    exec(Path(module.__file__).with_name("on_device.pyi").read_text(), declared)
    for name, names in [("scaled", ["x", "by", "out", "stream"]), ("pick", ["x", "stream", "out"])]:
        for function in (getattr(module, name), declared[name]):
            assert list(inspect.signature(function).parameters) == names
    stub = declared["DeviceArray"]
    public = {name for name in dir(module.DeviceArray) if not name.startswith("_")}
    assert public <= {*vars(stub), *stub.__annotations__}


def test_results_do_not_depend_on_alignment(module):
    values = np.random.default_rng(0).normal(size=5000).astype(np.float32)
    results = set()
    for offset in range(4):
        x = np.empty(len(values) + offset, np.float32)[offset:]
        x[:] = values
        module.centre(ByInterface(x))
        np.testing.assert_allclose(x, values - values.sum(), 1e-5)
        results.add(x.tobytes())
    assert len(results) == 1
