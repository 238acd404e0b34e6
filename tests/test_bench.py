"""Every benchmark gives the reference's results at its tiny size."""

import pytest
from bench.compare import find_benchmarks
from reference import dslref


@pytest.mark.parametrize("benchmark", find_benchmarks(), ids=lambda benchmark: benchmark.name)
def test_benchmark(dslc, benchmark):
    got = dslc.build(benchmark.source.read_text())(*benchmark.inputs("tiny"))
    want = dslref.run(benchmark.source, *benchmark.inputs("tiny"))
    assert benchmark.disagreement(got, want) is None
