#!/usr/bin/env python3
"""Check and time a Python module on a GPU, with the arrays of each library that is installed.

The folder holds on_device.dsl, built with `--emit python --target cuda` for this Python.
"""

import argparse
import contextlib
import importlib
import os
import sys
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal, assert_raises_regex

rng = np.random.default_rng(0)


@dataclass
class Library:
    put: Callable  # a NumPy array, onto the device
    adopt: Callable  # one of the module's results, in place
    get: Callable  # one of its own arrays, as a NumPy array
    is_mutable: bool = True
    side_stream: Any = None  # makes a context manager, whose value is the stream it makes current

    def read(self, result):
        assert type(result).__name__ == "DeviceArray", type(result)
        array = self.get(self.adopt(result))
        assert_array_equal(array, result.copy_to_host(), strict=True)
        assert (result.shape, result.dtype) == (array.shape, array.dtype)
        return array


def torch_library():
    torch = importlib.import_module("torch")

    @contextlib.contextmanager
    def side_stream():
        with torch.cuda.stream(stream := torch.cuda.Stream()):
            yield stream

    return Library(
        lambda a: torch.tensor(a, device="cuda"),
        torch.from_dlpack,
        lambda a: a.cpu().numpy(),
        side_stream=side_stream,
    )


def cupy_library():
    cupy = importlib.import_module("cupy")
    return Library(
        cupy.array,
        cupy.from_dlpack,
        cupy.asnumpy,
        side_stream=lambda: cupy.cuda.Stream(non_blocking=True),
    )


def jax_library():
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = importlib.import_module("jax")
    jax.config.update("jax_enable_x64", True)
    return Library(jax.numpy.array, jax.numpy.from_dlpack, np.array, is_mutable=False)


def numba_library():
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda needs it, and NumPy 2.5 dropped it
    cuda = importlib.import_module("numba.cuda")
    return Library(cuda.to_device, cuda.as_cuda_array, lambda a: a.copy_to_host())


def floats(*shape):
    return rng.integers(-9, 10, shape).astype("f4")


# ---- Checks. The test suite runs them in the simulator, with stand-ins for the libraries. ----


def check_results_stay_on_the_device(module, library):
    for shape in [(3, 5), (0, 4), (70, 129)]:
        x = floats(*shape)
        twice = module.scaled(library.put(x))
        assert_array_equal(library.read(module.scaled(twice, 3)), 6 * x, strict=True)
    assert type(module.scaled(x)) is np.ndarray
    facts = module.summary(library.put(x[0]))
    assert_array_equal(library.read(facts["positive"]), x[0][x[0] > 0])
    assert (float(facts["total"]), facts["count"]) == (x[0].sum(), 129)
    assert_array_equal(library.read(module.scaled(x, facts["total"])), x * x[0].sum())
    assert_array_equal(library.read(module.product(library.put(x), x.T)), x @ x.T)


def check_results_outlive_their_objects(module, library):
    x = floats(4, 6)
    kept = [library.adopt(module.scaled(library.put(x), by)) for by in range(8)]
    for by, array in enumerate(kept):
        assert_array_equal(library.get(array), by * x)


def check_layouts_and_types(module, library):
    x = floats(6, 10)
    for view in (lambda a: a.T, lambda a: a[1::2, 3:], lambda a: a[1:], lambda a: a[:, ::3]):
        assert_array_equal(library.read(module.scaled(view(library.put(x)))), 2 * view(x))
    for given, chosen in [("i1", "f4"), ("u1", "f4"), ("?", "f4"), ("i8", "f8"), ("f8", "f8")]:
        y = abs(x).astype(given)
        result = library.read(module.scaled(library.put(y)))
        assert_array_equal(result, 2 * y.astype(chosen), strict=True)
    for refused in ("f2", "c8"):
        with assert_raises_regex(TypeError, "'x' is a device array of .*; convert it"):
            module.scaled(library.put(x.astype(refused)))
    with assert_raises_regex(TypeError, "declared i32, .* device array of i64"):
        module.pick(x[0], library.put(np.arange(2)))


def check_faults(module, library):
    x = library.put(floats(5))
    with assert_raises_regex(IndexError, "index 7 is out of bounds"):
        module.pick(x, stream=[1, 7])
    with assert_raises_regex(ValueError, r"'x' has shape \[5\]"):
        module.scaled(x)
    with assert_raises_regex(ValueError, r"'b' has shape \[4\], which cannot be broadcast"):
        module.norm(x, np.ones(4))
    assert_array_equal(library.read(module.pick(x, [4, 1])), library.get(x)[[4, 1]])


def check_updates(module, library):
    x = floats(4, 2)
    a = library.put(x)
    if not library.is_mutable:
        with assert_raises_regex(ValueError, "read-only"):
            module.shift(a[0], [1, 2])
        return
    module.shift(a[0], [10, 20])
    module.shift(a[:, 0], a[:, 1])
    x[0] += [10, 20]
    x[:, 0] += x[:, 1]
    assert_array_equal(library.get(a), x)
    module.shift(x[1], a[1])
    assert_array_equal(x[1], 2 * library.get(a)[1])
    with assert_raises_regex(ValueError, "shares memory with 'by'"):
        module.shift(a[:, 0][1:], a[:, 0][:3])


def check_ufuncs(module, library):
    a, b = floats(3, 1, 40), floats(5, 1)
    for x, y in [(a, b), (a, 2.0), (a, b.astype("f8")), (a[:0], b), (a.astype("i2"), 3)]:
        expected = module.norm(x, y)
        assert_allclose(expected, np.hypot(x, y), 1e-6)
        for other in [y, library.put(y)] if np.ndim(y) else [y]:
            result = library.read(module.norm(library.put(x), other))
            assert_array_equal(result, expected, strict=True)
    whole, is_exact = module.split(library.put(np.int32([[7], [-6]])), np.int8([2, 3]))
    assert library.read(whole).tolist() == [[3, 2], [-3, -2]]
    assert library.read(is_exact).tolist() == [[False, False], [True, True]]
    matrices, vectors = floats(3, 2, 4), floats(5, 1, 4)
    result = module.apply(library.put(matrices), library.put(vectors))
    assert_array_equal(library.read(result), np.einsum("...ij,...j", matrices, vectors))


def check_out(module, library):
    x = floats(6, 6)
    a, host = library.put(x), np.empty((6, 12), "f4")[:, ::2]
    assert module.scaled(a, out=host) is host
    assert_array_equal(host, 2 * x)
    out = library.put(x) if library.is_mutable else module.scaled(a)
    assert module.product(out, out if library.is_mutable else a, out=out) is out
    if not library.is_mutable:
        assert_array_equal(library.read(out), 2 * x @ x)
        return
    assert_array_equal(library.get(out), x @ x)
    module.norm(a[0], 0, out[1::2])
    module.scaled(x[:3], out=out[::2])
    assert_array_equal(library.get(out)[1::2], abs(x[[0, 0, 0]]))
    assert_array_equal(library.get(out)[::2], 2 * x[:3])
    with assert_raises_regex(ValueError, r"'out' has shape \[6, 6\], but the result .* \[2, 6\]"):
        module.scaled(a[:2], out=out)


def check_streams(module, library):
    """Slow work is queued on a side stream, and what follows it must not overtake it."""
    if not library.side_stream:
        return
    x = floats(1 << 22)
    for passes_stream in (False, True):
        with library.side_stream() as stream:
            options = {"stream": stream} if passes_stream else {}
            a = library.put(x)
            for _ in range(200):
                a += 1
            late = module.slowly(a, 200, **options)
            module.shift(a, late, **options)
            total = library.adopt(module.slowly(late, 200)) + a
            del late
            module.slowly(library.put(x), 1)
            assert_array_equal(library.get(total), 3 * (x + 200))


def check_large_products(module, library):
    """These go to cuBLAS, where it is installed, which has to follow each call's stream."""
    x = floats(512, 512)
    for make in filter(None, [contextlib.nullcontext, library.side_stream] * 2):
        with make() as stream:
            result = module.product(library.put(x), library.put(x), stream=stream)
            assert_array_equal(library.read(result), x @ x)


def check_host_arrays(module, library):
    x = floats(300, 7)
    assert_allclose(module.norm(x.T, x[:, 0], stream=0), np.hypot(x.T, x[:, 0]), 1e-6)
    assert_allclose(module.norm.reduce(x, axis=None), np.linalg.norm(x), 1e-4)
    assert_array_equal(module.summary(x[0])["positive"], x[0][x[0] > 0])
    assert type(module.summary(x[0])["total"]) is np.float32


CHECKS = [
    check_results_stay_on_the_device,
    check_results_outlive_their_objects,
    check_layouts_and_types,
    check_faults,
    check_updates,
    check_ufuncs,
    check_out,
    check_streams,
    check_host_arrays,
]

# ---- On hardware ----

CALLS = ["scaled(x)", "scaled(own)", "norm(x, x)", "norm(x, 2.0)", "norm(x, row)", "x * 2"]


def time_calls(name, module, library):
    for shape, count in [((2, 2), 2000), ((8192, 8192), 50)]:
        x, row = (library.put(np.ones(s, "f4")) for s in (shape, shape[1:]))
        names = vars(module) | {"x": x, "row": row, "own": module.scaled(x)}
        for call in CALLS if hasattr(x, "__mul__") else CALLS[:-1]:
            code, seconds = compile(call, call, "eval"), []
            for _ in range(3):
                start = time.perf_counter()
                for _ in range(count):
                    result = eval(code, names)
                float(
                    module.summary((library.adopt(result) if "(" in call else result)[0])["total"]
                )
                seconds.append((time.perf_counter() - start) / count)
            print(f"{name:6}{call:14}{shape!s:14}{min(seconds) * 1e6:9.1f} us", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    sys.path.insert(0, parser.parse_args().folder)
    module = importlib.import_module("on_device")
    passed = failed = 0
    for load in (torch_library, cupy_library, jax_library, numba_library):
        name = load.__name__.removesuffix("_library")
        try:
            library = load()
        except ImportError:
            print(f"{name} is not installed")
            continue
        for check in [*CHECKS, check_large_products]:
            try:
                check(module, library)
                passed += 1
            except Exception:
                print(f"{name}: {check.__name__}: {traceback.format_exc(-3)[-700:]}", flush=True)
                failed += 1
        time_calls(name, module, library)
    print(f"Python module: {passed} passed, {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
