"""A short run of the random programs, and the tools that judge and shrink them."""

import runpy
import sys

import numpy as np
import pytest
from harness import ROOT, execute

TOOLS = ROOT / "tests/random"


@pytest.mark.parametrize("first", range(0, 40, 10))
def test_random_programs(first):
    done = execute(sys.executable, TOOLS / "fuzz.py", first, first + 10, "--no-shrink")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "agreed" in done.stdout


def test_transforms_work_through_whole_programs():
    programs = [
        ROOT / f"tests/programs/applications/{name}.dsl" for name in ("dijkstra", "cubic_spline")
    ]
    done = execute(sys.executable, TOOLS / "transformed.py", "--build=-O1", *programs)
    assert done.stdout == "2 agreed, 0 did not\n", done.stderr


def test_only_inexact_operations_may_differ():
    text = "import numpy as np\ndef main(x: f64[n]):\n    return x * 0.1, np.sum(x * 0.1)"
    oracle = runpy.run_path(str(TOOLS / "oracle.py"))["Oracle"](text, [np.arange(9.0)])
    scaled, total = oracle.want
    assert oracle.disagreement([scaled, np.nextafter(total, 9)]) is None
    assert "result 1 differs" in oracle.disagreement([scaled, total + 1e-9])
    assert "result 0 differs" in oracle.disagreement([np.nextafter(scaled, 9), total])


def test_shrinking_keeps_only_the_cause():
    text = "def main(x, y):\n    for i in y:\n        z = f(1 + x @ x[1:], y)\n    return y"
    shrink = runpy.run_path(str(TOOLS / "shrink.py"))["shrink"]
    smallest = shrink(text, {"n": 99}, lambda text, sizes: "@" in text and sizes["n"] > 7)
    assert smallest == ("def main(x, y):\n    z = x @ x\n    return y", {"n": 9})
