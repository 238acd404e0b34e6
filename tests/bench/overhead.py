#!/usr/bin/env python3
"""Measure what it costs to use compiled code: the build, the size of a library, and one call."""

import argparse
import importlib
import subprocess
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

HERE = Path(__file__).resolve().parent
SOURCE = HERE / "overhead/tiny.dsl"
CALLS = [
    "2 * x",
    "twice(x)",
    "times(2.0, x)",
    "x * x",
    "times(x, x)",
    "wide * x",
    "times(wide, x)",
    "np.multiply.reduce(x)",
    "times.reduce(x)",
]


def run(*command):
    return subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True)


def show(what, value, unit):
    print(f"{what:52}{value:8.1f} {unit}", flush=True)


def measure_builds(dslc, folder):
    for kind, output, options in [
        ("exe", folder / "tiny", []),
        ("shared", folder / "tiny.so", []),
        ("python", folder / "python", ["--python", sys.executable]),
    ]:
        command = [dslc, "build", SOURCE, "--emit", kind, "-o", output, *options]
        seconds = min(timeit.repeat(lambda c=command: run(*c), number=1, repeat=3))
        show(f"dslc build --emit {kind}", seconds * 1e3, "ms")
    show("size of the program", (folder / "tiny").stat().st_size / 1e3, "KB")
    show("size of the shared library", (folder / "tiny.so").stat().st_size / 1e3, "KB")


def measure_c(folder):
    caller = folder / "caller"
    run("cc", "-O2", "-I", folder, HERE / "overhead/caller.c", folder / "tiny.so", "-o", caller)
    show("C: twice, 4 elements", float(run(caller).stdout), "ns")


def measure_python(folder):
    sys.path.insert(0, str(folder / "python"))
    names = vars(importlib.import_module("tiny")) | {"np": np}
    for length, calls, unit, scale in [(4, 50_000, "ns", 1e9), (100_000, 200, "us", 1e6)]:
        names |= {"x": np.ones(length), "wide": np.ones(2 * length)[::2]}
        for call in CALLS:
            seconds = min(timeit.repeat(call, globals=names, number=calls, repeat=7)) / calls
            show(f"Python: {call}, {length} elements", seconds * scale, unit)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dslc", default=HERE.parent.parent / "build/dslc")
    dslc = parser.parse_args().dslc
    with tempfile.TemporaryDirectory() as scratch:
        measure_builds(dslc, Path(scratch))
        measure_c(Path(scratch))
        measure_python(Path(scratch))


if __name__ == "__main__":
    main()
