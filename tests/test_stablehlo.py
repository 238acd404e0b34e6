"""The `stable` dump verifies for every program, and XLA runs it to the program's results.

XLA shares no code with dslc, so this also checks staging and differentiation. Compiling is slow:
it runs every fifth program, or all of them if XLA_ALL is set.
"""

import ast
import os
import re

import numpy as np
import pytest
from bench.compare import find_benchmarks
from expectations import find_cases, read_argument
from harness import ROOT
from reference import run_stablehlo

CASES = [case for case in find_cases(ROOT / "tests/programs") if case.calls]
WORKLOADS = find_benchmarks([ROOT / "tests/bench/workloads"])
SAMPLE = CASES if os.environ.get("XLA_ALL") else CASES[::5]


def name_of(case):
    return f"{case.path.parent.name}/{case.path.stem}"


def stable(dslc, case, *options):
    done = dslc("dump", case.path, "--stage", "stable", "--entry", "main", *options, status=None)
    if done.returncode == 1 and "may-refuse" in case.notes:
        pytest.skip("refused")
    assert done.returncode == 0, done.stderr
    return done.stdout


def has_sizes_from_values(dslc, case):
    """A size that the signature does not name has a number in the array IR."""
    text = dslc("dump", case.path, "--stage", "optimized", "-O0", "--entry", "main").stdout
    return re.search(r"\b(?:[fiu]\d+|bool)\[[^\]]*%", text) is not None


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_it_verifies_and_is_located(dslc, case):
    text = stable(dslc, case)
    run_stablehlo.verify(text)
    one_line_ops = re.findall(r"^ *%\d+ = (?!stablehlo.while).*[^{]$", text, re.M)
    assert [op for op in one_line_ops if not re.search(r'\.dsl":\d+:\d+\)\)$', op)] == []


@pytest.mark.parametrize("case", SAMPLE, ids=name_of)
def test_xla_gives_the_wanted_results(dslc, case):
    text = stable(dslc, case)
    if has_sizes_from_values(dslc, case):
        pytest.skip("sizes depend on values")
    entry = next(n for n in ast.parse(case.text).body if getattr(n, "name", "") == "main")
    for call in case.calls:
        if not call.fails:
            results = run_stablehlo.run(text, *map(read_argument, entry.args.args, call.words))
            assert case.check_results(call, [result.tolist() for result in results]) is None


@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload.name)
def test_xla_agrees_on_a_workload(dslc, workload):
    source, inputs = workload.source.read_text(), workload.inputs("tiny")
    sizes = ["--size", f"steps={inputs[-1]}"] if "steps: int" in source else []
    got = run_stablehlo.run(dslc.dump(source, "stable", *sizes), *inputs[: -1 if sizes else None])
    assert workload.disagreement(got, dslc.build(source, mode="interpreted")(*inputs)) is None


@pytest.mark.parametrize("rows", [0, 1, 4])
@pytest.mark.parametrize("is_fixed", [False, True])
def test_windows_of_short_arrays(dslc, rows, is_fixed):
    source = """
        def main(x: f64[n, 3]):
            y = x.copy()
            for i in range(n):
                y[i, 1:] += x[n - 1 - i, :2]
            y[2:] = x[:-2]
            return y, x[::-2].T
    """
    x = np.arange(rows * 3.0).reshape(rows, 3)
    text = dslc.dump(source, "stable", *(["--size", f"n={rows}"] if is_fixed else []))
    assert ("?" in text) != is_fixed
    wanted = dslc.build(source, mode="interpreted")(x)
    for got, want in zip(run_stablehlo.run(text, x), wanted, strict=True):
        np.testing.assert_array_equal(got, want, strict=True)
