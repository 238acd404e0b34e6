"""The `stable` dump verifies for every program, and XLA runs it to the program's results.

XLA shares no code with dslc, so this also checks staging and differentiation. Compiling is slow:
it runs every twelfth program, or all of them if XLA_ALL is set.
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
# XLA fuses products into sums, flushes subnormals, and rewrites log(exp(x)) and quotients.
ROUNDED_OTHERWISE = {
    "extreme_f32_slopes",
    "nan_and_infinity_survive",
    "no_fused_multiply_add",
    "python_numbers_are_weak",
    "subnormals_and_saturation",
}
RUNNABLE = [
    case
    for case in CASES
    if case.path.stem not in ROUNDED_OTHERWISE and "optimised-only" not in case.notes
]
SAMPLE = RUNNABLE if os.environ.get("XLA_ALL") else RUNNABLE[::12]


def name_of(case):
    return f"{case.path.parent.name}/{case.path.stem}"


def stable(dslc, case, *options):
    done = dslc("dump", case.path, "--stage", "stable", "--entry", "main", *options, status=None)
    if done.returncode == 1 and "may-refuse" in case.notes:
        pytest.skip("refused")
    assert done.returncode == 0, done.stderr
    return done.stdout


def has_sizes_from_values(dslc, case, options):
    """A size that the signature does not name has a number in the array IR."""
    done = dslc("dump", case.path, "--stage", "optimized", "-O0", "--entry", "main", *options)
    return re.search(r"\b(?:[fiu]\d+|bool)\[[^\]]*%", done.stdout) is not None


def arguments_and_sizes(case, call):
    """The arrays for a call, and the options that fix its `int` parameters instead."""
    entry = next(n for n in ast.parse(case.text).body if getattr(n, "name", "") == "main").args
    defaults = [ast.unparse(default).lower() for default in entry.defaults]
    words = call.words + defaults[len(defaults) - len(entry.args) + len(call.words) :]
    arguments, options = [], []
    for parameter, word in zip(entry.args, words, strict=True):
        if ast.unparse(parameter.annotation) == "int" and word.isdigit() and int(word) < 2**31:
            options += ["--size", f"{parameter.arg}={word}"]
        else:
            arguments.append(read_argument(parameter, word))
    return arguments, options


@pytest.mark.parametrize("case", CASES, ids=name_of)
def test_it_verifies_and_is_located(dslc, case):
    text = stable(dslc, case)
    run_stablehlo.verify(text)
    one_line_ops = re.findall(r"^ *%\d+ = (?!stablehlo.while).*[^{]$", text, re.M)
    assert [op for op in one_line_ops if not re.search(r'\.dsl":\d+:\d+\)\)$', op)] == []


@pytest.mark.parametrize("case", SAMPLE, ids=name_of)
def test_xla_gives_the_wanted_results(dslc, case):
    for call in (call for call in case.calls if not call.fails):
        arguments, options = arguments_and_sizes(case, call)
        text = stable(dslc, case, *options)
        try:
            results = run_stablehlo.run(text, *arguments)
        except (ValueError, RuntimeError):
            if has_sizes_from_values(dslc, case, options):
                pytest.skip("sizes depend on values")
            raise
        fault = case.check_results(call, [result.tolist() for result in results])
        assert fault is None, fault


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


def test_sizes_that_are_not_dimensions(dslc):
    text = dslc.dump("def main(x: f64[2 * n + 1]): return x[:n]", "stable")
    assert run_stablehlo.run(text, np.arange(5.0))[0].tolist() == [0, 1]
    text = dslc.dump("def main(x: f64[d * d]): return d", "stable")
    assert run_stablehlo.run(text, np.zeros(9), np.int64(3))[0] == 3


def test_unusual_entries_verify(dslc):
    source = """
        import numpy as np
        @export
        @vectorize
        def f(x: f32, y: u8) -> bool:
            return x > y
        @export
        def nothing(x: f64[n]):
            print(x)
        @export
        def ünï(a: u64[n], b: bool[n], c: i8):
            assert n > 0
            bits = ~b, b < b[::-1], np.max(b), a >> 2, c << c
            return bits, a // 3, -a, abs(a), a % a, np.copysign(1.0, c), np.zeros((0, 3))
        @export
        def dead(x: f64[3], k: int):
            if k > 0:
                return x[np.arange(5)].sum() + np.zeros(0)[k]
            return 0.0
    """
    run_stablehlo.verify(dslc.dump(source, "stable"))
