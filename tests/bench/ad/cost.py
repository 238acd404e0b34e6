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
PASSES = {"kmeans": 2, "ba": 2, "ht": 28}


def seconds(program, entry, arguments, threads):
    options = ["--entry", entry, "--threads", threads, "--bench", 15]
    done = succeeded(program.run(*arguments, *options, "-o", program.folder / "results.npz"))
    return json.loads(done.stdout.splitlines()[-1])["min_s"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SIZES))
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print(f"{'':9} {'size':22} {'function':>11} {'derivative':>11} {'ratio':>6} {'a pass':>6}")
    for name in options.names:
        with tempfile.TemporaryDirectory() as folder:
            built, command = prepare(HERE / f"{name}.dsl", "optimised", Path(folder) / name)
            succeeded(built)
            program = Program(command, Path(folder))
            for size in SIZES[name]:
                arguments = getattr(inputs, name)(np.random.default_rng(0).random, *size)
                function, derivative = (
                    seconds(program, entry, arguments, options.threads)
                    for entry in ("objective", "derivative")
                )
                ratio = derivative / function
                times = f"{function * 1e3:8.3f} ms {derivative * 1e3:8.3f} ms"
                print(
                    f"{name:9} {size!s:22} {times} {ratio:6.1f} {ratio / PASSES.get(name, 1):6.1f}"
                )


if __name__ == "__main__":
    main()
