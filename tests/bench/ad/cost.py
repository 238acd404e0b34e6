#!/usr/bin/env python3
"""Time each differentiation problem's derivative against its function, and against JAX's.

cost.py [NAME ...] [--threads N] [--jax]

Times are in milliseconds. A Jacobian needs several passes, so the ratio is also divided by their
number. With --jax, the derivative is timed again on all cores, beside that of with_jax.py, and
their results are compared.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import timeit
from pathlib import Path
from unittest import mock

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent))
from bench.ad import inputs
from bench.compare import PEER_ENV, WHOLE_LOOPS
from bench.loops import cases
from harness import Program, prepare, read_results, succeeded

# The arguments of each function in inputs.py, at one size and at about ten times the work.
SIZES: dict[str, list[tuple[int, ...]]] = {
    "lse": [(160_000,), (1_280_000,)],
    "llsq": [(128, 1024), (128, 16392)],
    "gmm": [(10, 20, 1000), (50, 32, 1000)],
    "kmeans": [(100, 1000, 8), (100, 10000, 8)],
    "ode": [(10_000, 100), (100_000, 100)],
    "lstm": [(2, 14, 1024), (4, 14, 4096)],
    "ba": [(49, 7776, 31843), (372, 47423, 204472)],
    "ht": [(544, 1084, 192), (10000, 1084, 1600)],
    "det": [(7,), (8,)],
    "permutations": [(7,), (8,)],
    "particle": [()],
    "saddle": [()],
}
# The same for the loops of in_place.dsl, whose arguments come from loops/cases.py.
IN_PLACE: dict[str, list[tuple[int, ...]]] = {
    "lu": [(400,), (860,)],
    "floyd_warshall": [(400,), (860,)],
    "jacobi": [(400, 400, 100), (1260, 1260, 100)],
}
PASSES = {"kmeans": 2, "ba": 2, "ht": 28}
# saddle has only nested searches, and no one function to compare with.
ENTRIES = {"saddle": (None, "ff")}


def seconds(program, entry, arguments, threads):
    if not entry:
        return np.nan
    options = ["--entry", entry, "--threads", threads, "--bench", 15]
    done = succeeded(program.run(*arguments, *options, "-o", program.folder / "results.npz"))
    return json.loads(done.stdout.splitlines()[-1])["min_s"]


def time_jax(name, arguments, expected):
    from bench.ad import with_jax

    jax = with_jax.jax
    static = [i for i, value in enumerate(arguments) if isinstance(value, int)]
    given = [a if i in static else jax.device_put(a) for i, a in enumerate(arguments)]
    f = jax.jit(getattr(with_jax, name), static_argnums=static)
    for theirs, ours in zip(jax.tree.leaves(f(*given)), expected, strict=True):
        np.testing.assert_allclose(theirs, ours, 1e-6, 1e-9 * abs(ours).max())
    return min(timeit.repeat(lambda: jax.block_until_ready(f(*given)), repeat=15, number=1))


def jax_seconds(*problem):
    """The better of XLA's two ways with loops, each of which needs a process of its own."""
    times = []
    for flags in "", WHOLE_LOOPS:
        environment = mock.patch.dict(os.environ, PEER_ENV, XLA_FLAGS=flags)
        with environment, multiprocessing.get_context("spawn").Pool(1) as pool:
            times.append(pool.apply(time_jax, problem))
    return min(times)


def arguments_for(name, size):
    rng = np.random.default_rng(0)
    if name in IN_PLACE:
        return getattr(cases, name).inputs(rng, *size)
    return getattr(inputs, name)(rng.random, *size)


def show(name, size, cells):
    words = [f"{cell:11.3f}" if isinstance(cell, float) else f"{cell:>11}" for cell in cells]
    print(f"{name:14} {size!s:22}", *words, flush=True)


def measure(name, folder, options):
    source, prefix = ("in_place", f"{name}_") if name in IN_PLACE else (name, "")
    built, command = prepare(
        HERE / f"{source}.dsl", "optimised", folder / name, "-I", HERE.parent / "loops"
    )
    succeeded(built)
    program = Program(command, folder)
    entries = ENTRIES.get(name, (f"{prefix}objective", f"{prefix}derivative"))
    for size in (SIZES | IN_PLACE)[name]:
        arguments = arguments_for(name, size)
        function, derivative = (seconds(program, e, arguments, options.threads) for e in entries)
        ratio = derivative / function
        cells = [function * 1e3, derivative * 1e3, ratio, ratio / PASSES.get(name, 1)]
        if options.jax and name in SIZES and name != "det":
            ours = seconds(program, entries[1], arguments, len(os.sched_getaffinity(0)))
            theirs = jax_seconds(name, arguments, read_results(folder / "results.npz"))
            cells += [ours * 1e3, theirs * 1e3, theirs / ours]
        show(name, size, cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SIZES, *IN_PLACE])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--jax", action="store_true")
    options = parser.parse_args()
    columns = ["function", "derivative", "ratio", "a pass"]
    show("", "size", columns + ["all cores", "JAX", "JAX / dslc"] * options.jax)
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder), options)


if __name__ == "__main__":
    main()
