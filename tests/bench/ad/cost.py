#!/usr/bin/env python3
"""Time each differentiation problem's derivative against its function.

cost.py [NAME ...] [--threads N]

A Jacobian needs several passes, so the last column divides the ratio by their number.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent.parent))
from bench.ad import inputs
from bench.loops import cases
from harness import Program, prepare, succeeded

# The arguments of each function in inputs.py, at one size and at about ten times the work.
# saddle is not here: it has only nested searches, and no one function to compare with.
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
    "particle": [()],
}
# The same for the loops of in_place.dsl, whose arguments come from loops/cases.py.
IN_PLACE: dict[str, list[tuple[int, ...]]] = {
    "lu": [(400,), (860,)],
    "floyd_warshall": [(400,), (860,)],
    "jacobi": [(400, 400, 100), (1260, 1260, 100)],
}
PASSES = {"kmeans": 2, "ba": 2, "ht": 28}


def seconds(program, entry, arguments, threads):
    options = ["--entry", entry, "--threads", threads, "--bench", 15]
    done = succeeded(program.run(*arguments, *options, "-o", program.folder / "results.npz"))
    return json.loads(done.stdout.splitlines()[-1])["min_s"]


def arguments_for(name, size):
    rng = np.random.default_rng(0)
    if name in IN_PLACE:
        return getattr(cases, name).inputs(rng, *size)
    return getattr(inputs, name)(rng.random, *size)


def measure(name, folder, threads):
    source, prefix = ("in_place", f"{name}_") if name in IN_PLACE else (name, "")
    built, command = prepare(
        HERE / f"{source}.dsl", "optimised", folder / name, "-I", HERE.parent / "loops"
    )
    succeeded(built)
    for size in (SIZES | IN_PLACE)[name]:
        arguments = arguments_for(name, size)
        function, derivative = (
            seconds(Program(command, folder), prefix + entry, arguments, threads)
            for entry in ("objective", "derivative")
        )
        ratio = derivative / function
        times = f"{function * 1e3:8.3f} ms {derivative * 1e3:8.3f} ms"
        print(f"{name:14} {size!s:22} {times} {ratio:6.1f} {ratio / PASSES.get(name, 1):6.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*SIZES, *IN_PLACE])
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print(f"{'':14} {'size':22} {'function':>11} {'derivative':>11} {'ratio':>6} {'a pass':>6}")
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            measure(name, Path(folder), options.threads)


if __name__ == "__main__":
    main()
