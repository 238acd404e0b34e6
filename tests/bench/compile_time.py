#!/usr/bin/env python3
"""How the time of `dslc build` grows with the length of a program, for several kinds of program.

Each row gives seconds at each length, and then the exponent between the last two: 1 is linear.
compare.py has the time to build each benchmark, beside the peers' first calls.
"""

import argparse
import itertools
import math
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import DSLC, execute

# Each kind is a step that advances the array x or the number s. No two steps have the same `c`.
STEPS = {
    "scalars": "s = s * {c} + 1 / (1 + s * s)",
    "elementwise": "x = x * {c} + y",
    "functions": "x = np.tanh(x * {c}) + y",
    "reductions": "x = x * {c} - x.mean()",
    "stencils": "x[1:-1] = {c} * (x[2:] + x[:-2])",
    "elements": "x[{i} % n] += {c} * y[({i} + 1) % n]",
    "branches": "if s > {c}:\n    s = s * {c} - x[0]\nelse:\n    s += y[0]",
    "loops": "for i in range(n):\n    s = s * {c} + x[i]",
    "products": "x = np.maximum(w @ x, {c})",
    "calls": "def f{i}(a, b):\n    return a * {c} + b\nx = f{i}(x, y)",
    "names": "v{i} = x[0] * {c}\ns += v{i}",
}
HEAD = "import numpy as np\n\ndef model(x, y, w, s):\n    n, x = len(x), x.copy()\n"
TAIL = """    return x.sum() + s

def main(x: f32[n], y: f32[n], w: f32[n, n], s: f32):
    return {call}(x, y, w, s)
"""


def program(kind: str, lines: int, is_differentiated: bool) -> str:
    steps = (STEPS[kind].format(i=i, c=0.5 + i / 16384) for i in itertools.count())
    step_lines = STEPS[kind].count("\n") + 1
    body = "\n".join(itertools.islice(steps, lines // step_lines))
    call = "grad(model, (0, 3))" if is_differentiated else "model"
    return HEAD + "".join(f"    {line}\n" for line in body.splitlines()) + TAIL.format(call=call)


def time_build(dslc: str, text: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "long.dsl")
        source.write_text(text)
        start = time.perf_counter()
        done = execute(dslc, "build", source, "-o", source.with_suffix(""), timeout=None)
        if done.returncode:
            sys.exit(done.stderr)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", help=", ".join(STEPS))
    parser.add_argument("--dslc", default=DSLC)
    parser.add_argument("--lines", type=int, nargs="+", default=[50, 500, 5000])
    parser.add_argument("--grad", action="store_true", help="build each program's gradient")
    options = parser.parse_args()

    print(f"{'lines':12}", *(f"{lines:7}" for lines in options.lines))
    for kind in options.kinds or STEPS:
        times = [time_build(options.dslc, program(kind, n, options.grad)) for n in options.lines]
        row = [f"{time_taken:7.2f}" for time_taken in times]
        if len(times) > 1:
            exponent = math.log(times[-1] / times[-2], options.lines[-1] / options.lines[-2])
            row.append(f"  n^{exponent:.2f}")
        print(f"{kind:12}", *row, flush=True)


if __name__ == "__main__":
    main()
