"""Every benchmark gives the reference's results at its tiny size, and at its full size the same
bits on any number of threads."""

import shutil

import pytest
from bench.compare import find_benchmarks
from harness import argument_words
from reference import dslref


@pytest.mark.parametrize("benchmark", find_benchmarks(), ids=lambda benchmark: benchmark.name)
def test_benchmark(dslc, benchmark):
    program = dslc.build(benchmark.source.read_text())
    got = program(*benchmark.inputs("tiny"))
    want = dslref.run(benchmark.source, *benchmark.inputs("tiny"))
    assert benchmark.disagreement(got, want) is None

    words = argument_words(benchmark.inputs("cpu"), program.folder)
    outcomes = {tuple(a.tobytes() for a in program(*words, "--threads", n)) for n in (1, 2, 7)}
    assert len(outcomes) == 1
    shutil.rmtree(program.folder)
