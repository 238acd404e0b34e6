"""What the benchmarks would cost a GPU, as the simulator counts it: launches, bytes of global
memory, sectors for each request of a warp, and passes over the banks of shared memory."""

import re

import numpy as np
import pytest
from bench.compare import find_benchmarks

BENCHMARKS = {benchmark.name: benchmark for benchmark in find_benchmarks()}
LAUNCH = re.compile(
    r"launch .* loads (\d+) and stores (\d+) bytes, sectors (\d+) for (\d+), "
    r"shared passes (\d+) for (\d+)"
)


def launches_of(program, arguments, monkeypatch):
    """The six counts of each."""
    monkeypatch.setenv("DSL_SIMULATOR_TRACE", "1")
    done = program.run(*arguments, "-o", program.folder / "results.npz")
    assert done.returncode == 0, done.stderr
    return np.array(LAUNCH.findall(done.stderr), np.int64)


# The most launches; bytes, over those of the arguments and results; and sectors, over the fewest.
@pytest.mark.parametrize(
    ("name", "sizes", "launches", "traffic", "sectors"),
    [
        ("gelu", (20_000,), 1, 1.01, 1.01),
        ("greeks", (10_000,), 1, 1.01, 1.01),
        ("xent", (64, 2000), 5, 1.05, 1.05),
        ("layernorm", (256, 512), 2, 1.3, 1.6),
        ("ewma", (256, 200), 1, 1.01, 2.3),
        ("nbody", (512,), 3, 3.4, 1.1),
        ("mandelbrot", (256, 64), 1, 1.01, 1.01),
        ("pixel_softmax", (2, 8, 65_536), 1, 1.01, 1.01),
        ("drawdown", (256, 200), 1, 1.01, 2.3),
        ("adam", (20_000,), 1, 1.01, 1.01),
    ],
)
def test_one_pass_over_memory(dslc, monkeypatch, name, sizes, launches, traffic, sectors):
    benchmark = BENCHMARKS[name]
    arguments = benchmark.case.inputs(np.random.default_rng(0), *sizes)
    program = dslc.build(benchmark.source.read_text(), "--gpu", "simulator")
    counts = launches_of(program, arguments, monkeypatch)
    floor = sum(np.asarray(array).nbytes for array in [*arguments, *program(*arguments)])
    loaded, stored, taken, fewest, passes, fewest_passes = counts.sum(0)
    assert len(counts) <= launches
    assert floor * 0.99 <= loaded + stored <= floor * traffic
    assert taken <= fewest * sectors
    assert passes == fewest_passes


@pytest.mark.parametrize(
    ("name", "sizes", "launches", "arrays"),
    [("logistic", (2048, 64), 2, 1.2), ("heat", (34, 512), 4, 13.2), ("wave", (34,), 1, 4)],
)
def test_each_step_of_a_loop(dslc, monkeypatch, name, sizes, launches, arrays):
    benchmark = BENCHMARKS[name]
    program = dslc.build(benchmark.source.read_text(), "--gpu", "simulator")
    *arguments, _ = benchmark.case.inputs(np.random.default_rng(0), *sizes, 1)
    one, two = (launches_of(program, [*arguments, steps], monkeypatch) for steps in (1, 2))
    assert len(two) - len(one) <= launches
    assert two[:, :2].sum() - one[:, :2].sum() <= arguments[0].nbytes * arrays


@pytest.mark.parametrize(
    ("formula", "loaded", "sectors", "fewest"),
    [("x + 1", 1, 2, 2), ("x[:, :1] + 1", 1 / 8, 9 / 64, 2 / 64), ("x.T + 1", 1, 3, 2)],
)
def test_sectors_of_simple_accesses(dslc, monkeypatch, formula, loaded, sectors, fewest):
    program = dslc.build(f"def main(x: f32[n, m]): return {formula}", "--gpu", "simulator")
    x = np.ones((256, 64), np.float32)
    (counts,) = launches_of(program, [x], monkeypatch)
    assert [counts[0], *counts[2:4] * 32] == [x.nbytes * part for part in (loaded, sectors, fewest)]


def test_a_product_reads_each_operand_once_for_a_whole_tile(dslc, monkeypatch):
    program = dslc.build("def main(a: f32[m, k], b: f32[k, n]): return a @ b", "--gpu", "simulator")
    (counts,) = launches_of(
        program, [np.ones((512, 64), np.float32), np.ones((64, 256), np.float32)], monkeypatch
    )
    _, _, sectors, _, passes, fewest_passes = counts
    assert sectors * 32 == 3 * 512 * 256 * 4
    assert passes <= fewest_passes * 1.5
