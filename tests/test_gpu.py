"""The GPU target without a GPU: its schedules run in the simulator, and its PTX is assembled."""

import ctypes.util
import re
import shutil
import sys

import numpy as np
import pytest
from expectations import find_cases
from gpu.schedules import SCHEDULES
from harness import ROOT, execute

SIMULATED = ("--gpu", "simulator")
PROGRAMS = ROOT / "tests/programs"
WORKLOADS = ROOT / "tests/bench/workloads"
needs_toolkit = pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no CUDA toolkit")


@pytest.mark.parametrize(
    "case",
    [case for case in find_cases(PROGRAMS) if case.calls and "optimised-only" not in case.notes],
    ids=lambda case: str(case.path.relative_to(PROGRAMS).with_suffix("")),
)
def test_program(case, tmp_path):
    if fault := case.check("optimised", tmp_path, SIMULATED):
        pytest.fail(fault, pytrace=False)


@pytest.mark.parametrize("name", SCHEDULES)
def test_schedule(dslc, name, monkeypatch):
    program = dslc.build(SCHEDULES[name].source, *SIMULATED)
    for order in ("forward", "reversed"):
        monkeypatch.setenv("DSL_SIMULATOR_ORDER", order)
        assert SCHEDULES[name].check(program) is None


def test_random_programs():
    options = ["--no-shrink", "--mode", "optimised", "--build=--gpu simulator"]
    done = execute(sys.executable, ROOT / "tests/random/fuzz.py", 0, 8, *options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_private_array_of_vectors_keeps_its_alignment(dslc):
    source = """
        import numpy as np
        def main(totals: f64[3], x: u32[m]):
            np.add.at(totals, x % 3, x)
    """
    assert dslc.build(source, "-O1", *SIMULATED)([0, 0, 0], [3, 4, 6, 8])[0].tolist() == [9, 4, 8]


def test_workloads():
    options = ["workloads", "--size", "tiny", "--build=--gpu simulator"]
    done = execute(sys.executable, ROOT / "tests/bench/compare.py", *options)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_fault_in_one_thread_stops_its_group_and_later_kernels(dslc):
    program = dslc.build(
        """
        import numpy as np
        def main(x: f64[n, m], at: i64[n, m]):
            def row(values, places):
                picked = values[places]
                return picked / np.sum(picked)
            y = vmap(row)(x, at)
            print("reached")
            return x.ravel()[at.ravel()] + y.ravel()
        """,
        *SIMULATED,
    )
    at = np.zeros((3, 200), np.int64)
    at[1, 77] = 1 << 40
    done = program.run(np.ones(at.shape), at)
    assert done.returncode == 1
    assert re.fullmatch(r"\S+:4:\d+: error: index 1099511627776 is out .* size 200\n", done.stderr)


def test_a_counted_loop_never_waits_for_the_device(dslc, monkeypatch):
    monkeypatch.setenv("DSL_SIMULATOR_TRACE", "1")
    program = dslc.build((WORKLOADS / "logistic.dsl").read_text(), *SIMULATED)
    x, y = np.ones((40, 8), np.float32), np.ones(40, np.float32)
    few, more = (program.run(x, y, steps).stderr for steps in (2, 12))
    assert more.count("wait") == few.count("wait")
    assert more.count("launch") - few.count("launch") <= 3 * 10


@pytest.mark.parametrize(("name", "kernels"), [("gelu", 1), ("greeks", 1), ("predator", 1)])
def test_fusion_leaves_few_kernels(dslc, name, kernels):
    assert dslc.dump((WORKLOADS / f"{name}.dsl").read_text(), "ptx").count(".entry") == kernels


def test_ptx_is_readable_wide_and_exact(dslc):
    source = "def main(σ: f32, x: f32[n], y: f32[n]):\n    return σ * x + y"
    dslc("build", dslc.write(source), "-o", "kernels.ptx")
    ptx = (dslc.path / "kernels.ptx").read_text(encoding="ascii")
    assert re.search(r"// main_1_line2\n//   blocks: .*\n//   threads: 256\n", ptx)
    assert "f32 *x" in ptx and re.search(r"\.loc\s+1 2 ", ptx)
    assert re.search(r"^\.target sm_75$", ptx, re.M), "a debug target would not be optimised"
    assert re.search(r"ld\.global\S*\.v4", ptx) and re.search(r"st\.global\S*\.v4", ptx)
    assert "mul.rn.f32" in ptx and "fma" not in ptx and "ftz" not in ptx


@needs_toolkit
@pytest.mark.parametrize("source", sorted(WORKLOADS.glob("*.dsl")), ids=lambda path: path.stem)
def test_ptx_assembles(dslc, source):
    dslc("build", source, "-o", "kernels.ptx")
    dslc.execute("ptxas", "-O1", "--gpu-name", "sm_80", "kernels.ptx")
    report = dslc.execute("ptxas", "-v", "--gpu-name", "sm_90", "kernels.ptx").stderr
    # Kernels that hold rows are given few registers, and spill some values that never change.
    assert max(map(int, re.findall(r"(\d+) bytes spill stores", report))) <= 128


@pytest.mark.parametrize("name", ["attention", "heat", "layernorm", "predator", "xent"])
def test_small_arrays_stay_in_registers(dslc, name):
    assert ".local" not in dslc.dump((WORKLOADS / f"{name}.dsl").read_text(), "ptx")


@needs_toolkit
def test_the_example_builds_with_nvcc(dslc):
    shutil.copytree(ROOT / "docs/examples/cuda", dslc.path, dirs_exist_ok=True)
    dslc("build", "softplus.dsl", "-o", "softplus.cubin", "--gpu", "sm_80")
    cubin = (dslc.path / "softplus.cubin").read_bytes()
    name = re.search(r'"(slope_\w+)"', (dslc.path / "launch.cu").read_text())[1]
    assert cubin.startswith(b"\x7fELF") and name.encode() in cubin
    dslc("build", "softplus.dsl", "-o", "softplus.a", "--target", "cuda")
    dslc.execute("nvcc", "call.cu", "softplus.a", "-o", "call")
    dslc.execute("nvcc", "-c", "launch.cu")


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="there is a driver")
def test_a_missing_driver_is_explained(dslc):
    done = dslc.build("def main(x: f64[n]): return -x", "--target", "cuda").run([1])
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "needs an NVIDIA GPU" in done.stderr


@pytest.mark.unsanitized
def test_too_little_memory_is_explained(dslc):
    source = "import numpy as np\ndef main(n: int):\n    return np.sort(np.arange(n))[-1]"
    done = dslc.build(source, *SIMULATED).run(1 << 50)
    assert done.returncode == 1
    assert re.fullmatch(r"\S+:3:\d+: error: out of memory: .* on the GPU\n", done.stderr)


def test_an_unknown_architecture_is_refused(dslc):
    source = dslc.write("def main(x: f64[n]): return -x")
    assert "sm_90" in dslc("build", source, "-o", "k.ptx", "--gpu", "sm_9", status=1).stderr
