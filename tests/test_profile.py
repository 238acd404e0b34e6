"""--profile. Times vary, so these tests look at what is counted and where it is placed."""

import json
import re

import numpy as np

PROGRAM = """
    import numpy as np

    def loss(w, x):
        return np.sum(np.tanh(x @ w))

    def main(x: f64[n, d], w: f64[d, m], steps: int):
        for _ in range(steps):
            w = w - 0.1 * grad(loss)(w, x)
        return w
"""
KERNEL = r"^kernel \d+ +(\S+) +\S+ +(\d+) +(\S+) +\S+  (\w+) +\S*prog\.dsl:([\d,]+)$"
LINE = r"^ *(\S+) +\S+ +(\S+) +(\S+)  \S*prog\.dsl:(\d+)$"


def test_kernels_and_lines_forward_and_backward(dslc):
    program = dslc.build(PROGRAM)
    arguments = np.ones((2000, 50)), np.full((50, 100), 0.01), 7
    plain, profiled = program.run(*arguments), program.run(*arguments, "--profile")
    assert (plain.stdout, plain.stderr) == (profiled.stdout, "")

    kernels = re.findall(KERNEL, profiled.stderr, re.M)
    in_loss = [kernel for kernel in kernels if "4" in kernel[4].split(",")]
    assert {kernel[1] for kernel in in_loss} == {"7"}
    assert {kernel[3] for kernel in in_loss} & {"backward", "both"}
    assert sum(float(kernel[2]) for kernel in in_loss) >= 7 * 2 * arguments[0].nbytes / 1e6

    total = float(re.match(r"profile: (\S+) ms a call, over 1 call\n", profiled.stderr)[1])
    lines = {
        int(row[3]): np.array(row[:3], float) for row in re.findall(LINE, profiled.stderr, re.M)
    }
    assert abs(sum(row[0] for row in lines.values()) - total) < 1e-3
    assert (lines[4] > 0).all()


def test_benchmark_is_profiled_call_by_call(dslc):
    program = dslc.build("def main(x: f64[n]):\n    x += 1\n")
    done = program.run(np.zeros(125_000), "--profile", "--bench", 5)
    *results, timing = map(json.loads, done.stdout.splitlines())
    assert (set(results[0]), timing["runs"]) == ({1}, 5)
    assert "over 5 calls" in done.stderr
    assert ("1", "2.000", "forward", "2") in [
        row[1:] for row in re.findall(KERNEL, done.stderr, re.M)
    ]
