#!/usr/bin/env python3
"""Check and time benchmarks on dslc and on its peers, side by side in one run.

    compare.py [NAME ...]                     CPU timings, and results against a peer's
    compare.py --size tiny                    results only, against the reference
    compare.py --size tiny --peers all        the peers' results too, and the cost of a call
    compare.py --size odd                     the CPU sizes, each made a little larger and odd
    compare.py --size large                   about ten times the work
    compare.py --save FILE                    the timings as JSON too, for summarise.py
    compare.py --binaries DIR --size cuda     GPU timings of programs built elsewhere
    compare.py --size cuda-small              the CPU sizes on a GPU, where launches and waits count
    compare.py --together 5                   compiles five at once: sooner, but times no compile

A NAME is a benchmark, or a folder of them beside this file. Each folder's cases.py has a class
for each .dsl file, whose `sizes` are the arguments of its `inputs`, and whose other methods
return the same job as a skilled user writes it for a peer:

    jax(jax, jnp)          with `has_loop`, also run with XLA compiling whole loops
    torch(torch)
    numba(numba, target)   for the CPU and the GPU
    numba_loops(numba)     for the CPU
    same_source = True     Numba also compiles the .dsl file as it stands, without index checks

Each contestant runs in a process of its own. Peers keep freed memory, so that page faults
do not count against them, and use full float32 matrix products, as dslc does.
"""

import argparse
import contextlib
import functools
import importlib.util
import itertools
import json
import operator
import os
import shlex
import shutil
import statistics
import sys
import tempfile
import time
import types
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

import numpy as np

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
from harness import DSLC, argument_words, execute, read_results  # noqa: E402
from reference import dslref  # noqa: E402

WHOLE_LOOPS = "--xla_backend_extra_options=xla_cpu_small_while_loop_byte_threshold=1000000000"
PEER_ENV = {
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**33),
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
}
ON_GPU = ("cuda", "cuda-small")
READY = "ready\n"


@dataclass
class Benchmark:
    source: Path
    case: Any

    @property
    def name(self):
        return self.source.stem

    @property
    def sizes(self):
        odd = tuple(size + 2 | 1 if size > 16 else size for size in self.case.sizes["cpu"])
        first, *rest = self.case.sizes["cpu"]
        small = {"cuda-small": self.case.sizes["cpu"]} if "cuda" in self.case.sizes else {}
        return {"odd": odd, "large": (10 * first, *rest)} | small | self.case.sizes

    def inputs(self, size):
        return self.case.inputs(np.random.default_rng(7), *self.sizes[size])

    def peers(self, size):
        has, on_cpu = functools.partial(hasattr, self.case), size not in ON_GPU
        offered = {
            "jax": has("jax"),
            "jax-whole-loops": has("jax") and has("has_loop") and on_cpu,
            "torch": has("torch"),
            "numba": has("numba"),
            "numba-loops": has("numba_loops") and on_cpu,
            "numba-same": has("same_source") and on_cpu,
        }
        return [peer for peer in offered if offered[peer]]

    def disagreement(self, got, want):
        """None, or how the results differ."""
        if len(got) != len(want):
            return f"{len(got)} results, not {len(want)}"
        for i, (a, b) in enumerate(zip(got, want, strict=True)):
            if a.shape != b.shape or a.dtype != b.dtype:
                return f"result {i} is {a.dtype}{a.shape}, not {b.dtype}{b.shape}"
            if a.dtype.kind != "f":
                if np.mean(a != b) > getattr(self.case, "outliers", 0):
                    return f"result {i} differs in {np.sum(a != b)} places"
                continue
            error, scale = np.linalg.norm(a - b), np.linalg.norm(b)
            if not error <= (2e-4 if a.itemsize == 4 else 1e-9) * scale:
                return f"result {i} is off by {error / scale:.1e}"
        return None


def import_cases(folder):
    """A module that stays in sys.modules, where torch.compile looks for a function's globals."""
    spec = importlib.util.spec_from_file_location(f"{folder.name}_cases", folder / "cases.py")
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


def find_benchmarks(folders=None):
    found = []
    for folder in folders or sorted(path.parent for path in HERE.glob("*/cases.py")):
        cases = import_cases(folder)
        found += [Benchmark(path, cases[path.stem]) for path in sorted(folder.glob("*.dsl"))]
    return found


@dataclass
class Peer:
    """How to make a peer's version of a job, and to move data to it and back."""

    make: Callable
    upload: Callable = np.asarray
    wait: Callable = id
    download: Callable = np.asarray


def open_jax(case):
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    return Peer(lambda: case.jax(jax, jax.numpy), jax.device_put, jax.block_until_ready)


def open_torch(case, gpu):
    import torch

    torch.backends.cudnn.allow_tf32 = False
    return Peer(
        lambda: case.torch(torch),
        lambda array: torch.from_numpy(array).to("cuda" if gpu else "cpu"),
        lambda _: gpu and torch.cuda.synchronize(),
        lambda tensor: tensor.detach().cpu().numpy(),
    )


def compile_with_numba(numba, source):
    scope = dslref.load(source)
    for name, value in list(scope.items()):
        if isinstance(value, types.FunctionType) and value.__globals__ is scope:
            scope[name] = numba.njit(error_model="numpy")(value)
    return scope["main"]


def open_peer(benchmark, name, gpu):
    case = benchmark.case
    if name.startswith("jax"):
        return open_jax(case)
    if name == "torch":
        return open_torch(case, gpu)
    import numba

    if name == "numba-same":
        return Peer(lambda: compile_with_numba(numba, benchmark.source))
    if name == "numba-loops":
        return Peer(lambda: case.numba_loops(numba))
    if not gpu:
        return Peer(lambda: case.numba(numba, "parallel"))
    np.row_stack = np.vstack  # numba-cuda imports this name, which NumPy 2.5 dropped.
    from numba import cuda

    return Peer(
        lambda: case.numba(numba, "cuda"),
        cuda.to_device,
        lambda _: cuda.synchronize(),
        lambda array: array.copy_to_host(),
    )


def time_peer(benchmark, name, size, out):
    peer = open_peer(benchmark, name, size in ON_GPU)
    start = time.perf_counter()
    function = peer.make()
    setup_s = time.perf_counter() - start
    args = [peer.upload(a) if isinstance(a, np.ndarray) else a for a in benchmark.inputs(size)]

    def call():
        start = time.perf_counter()
        result = function(*args)
        peer.wait(result)
        return result, time.perf_counter() - start

    result, first_s = call()
    np.savez(out, *map(peer.download, dslref.tree_leaves(result)))
    del result
    print(READY, end="", flush=True)
    sys.stdin.readline()
    call()
    times: list[float] = []
    end = time.perf_counter() + (0.3 if size in ON_GPU else 1.0)
    while len(times) < 10 or time.perf_counter() < end:
        times.append(call()[1])
    timing = {"first_s": setup_s + first_s, "median_s": statistics.median(times)}
    print(json.dumps(timing), flush=True)
    os._exit(0)  # The next contestant is waiting, and these libraries take seconds to wind down.


def failure(errors, status):
    lines = errors.strip().splitlines() or [f"status {status}"]
    return RuntimeError(lines[-1 if "Traceback" in errors else 0][:200])


@contextlib.contextmanager
def started(*command, **options):
    """Starts a contestant. Yields its process, and a function that lets it finish and returns the
    timing that it prints last, with the peak of its resident memory."""
    with tempfile.NamedTemporaryFile("r") as usage, tempfile.TemporaryFile("w+") as errors:
        timer = ["time", "--format=%M", "--output", usage.name] * bool(shutil.which("time"))
        words = [*timer, *map(str, command)]
        with Popen(words, stdin=PIPE, stdout=PIPE, stderr=errors, text=True, **options) as process:

            def finish():
                output, _ = process.communicate("\n")
                if process.returncode:
                    errors.seek(0)
                    raise failure(errors.read(), process.returncode)
                return json.loads(output.splitlines()[-1]) | {"peak_kb": int(usage.read() or 0)}

            yield process, finish


# A contestant is a generator. It yields when it is ready to be timed, and then yields its timing.


def run_peer(options, benchmark, name, out):
    env = os.environ | PEER_ENV | ({"XLA_FLAGS": WHOLE_LOOPS} if name == "jax-whole-loops" else {})
    command = [sys.executable, __file__, benchmark.name, "--cases", benchmark.source.parent]
    with started(*command, "--size", options.size, "--peer", name, out, env=env) as (peer, finish):
        while peer.stdout.readline() not in (READY, ""):
            pass
        yield
        yield finish()


def run_ours(options, benchmark, out):
    program, build_s = (options.binaries or out.parent) / benchmark.name, None
    if not options.binaries:
        flags = shlex.split(options.build) + ["--target", "cuda"] * (options.size in ON_GPU)
        start = time.perf_counter()
        done = execute(options.dslc, "build", benchmark.source, "-o", program, *flags, timeout=None)
        if done.returncode:
            raise failure(done.stderr, done.returncode)
        build_s = time.perf_counter() - start
    words = argument_words(benchmark.inputs(options.size), out.parent)
    yield
    with started(program, *words, "-o", out, "--bench", 30) as (_, finish):
        yield finish() | {"first_s": build_s}


class Contest:
    """One benchmark: its contestants, their timings, and what went wrong."""

    def __init__(self, options, benchmark, scratch):
        self.benchmark, self.size, self.scratch = benchmark, options.size, scratch
        self.timings, self.faults = {}, []
        chosen = (options.peers or ("none" if options.size == "tiny" else "all")).split(",")
        self.contestants = {
            peer: run_peer(options, benchmark, peer, scratch / f"{peer}.npz")
            for peer in benchmark.peers(options.size)
            if {"all", peer} & {*chosen}
        }
        if not options.peers_only:
            self.contestants["dslc"] = run_ours(options, benchmark, scratch / "dslc.npz")

    def advance(self, who):
        try:
            if timing := next(self.contestants[who], None):
                self.timings[who] = timing
                self.contestants[who].close()
        except RuntimeError as error:
            self.faults.append(f"{who} failed: {error}")

    def check(self):
        want = None
        if self.size == "tiny":
            want = dslref.run(self.benchmark.source, *self.benchmark.inputs("tiny"))
        for who in self.timings:
            got = read_results(self.scratch / f"{who}.npz")
            if want is None:
                want = got
            elif difference := self.benchmark.disagreement(got, want):
                self.faults.append(f"{who}: {difference}")


def run_together(options, benchmarks):
    """Their contests, finished. Only one contestant at a time is timed, while the rest wait."""
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(os.cpu_count()) as pool:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in benchmarks]
        contests = [Contest(options, *pair) for pair in zip(benchmarks, folders, strict=True)]
        steps = [functools.partial(c.advance, who) for c in contests for who in c.contestants]
        if len(contests) > 1:
            list(pool.map(operator.call, steps))
        for step in steps:
            if len(contests) == 1:
                step()
            step()
        list(pool.map(Contest.check, contests))
    return contests


def describe(who, timing):
    compiling = f" (compile {timing['first_s']:.2f} s)" if timing["first_s"] else ""
    return f"{who} {timing['median_s'] * 1e3:.4g} ms{compiling}"


def report(options, benchmarks):
    ratios, failed, saved = [], [], {}
    n = options.together
    batches = (run_together(options, benchmarks[i : i + n]) for i in range(0, len(benchmarks), n))
    for contest in itertools.chain.from_iterable(batches):
        benchmark, timings, faults = contest.benchmark, contest.timings, contest.faults
        cells = [describe(who, timing) for who, timing in timings.items()]
        best = min((t["median_s"] for who, t in timings.items() if who != "dslc"), default=None)
        if best and "dslc" in timings:
            ratios.append(best / timings["dslc"]["median_s"])
            cells.append(f"{ratios[-1]:.2f}x the fastest peer")
        if options.save:
            saved.setdefault(benchmark.source.parent.name, {})[benchmark.name] = timings
            options.save.write_text(json.dumps(saved, indent=1))
        failed += [benchmark.name] * bool(faults)
        print(f"{benchmark.name:15}", " | ".join(cells + faults), flush=True)
    mean = statistics.geometric_mean(ratios) if ratios else 0
    speed = f"geometric mean {mean:.2f}x, worst {min(ratios):.2f}x; " if ratios else ""
    print(f"{speed}{len(failed)} failed", *failed)
    return int(bool(failed) or mean < options.at_least)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("names", nargs="*")
    parser.add_argument("--dslc", default=DSLC)
    parser.add_argument("--build", default="", help="more options for dslc build")
    parser.add_argument("--binaries", type=Path, help="a folder of programs already built")
    parser.add_argument("--size", choices=["tiny", "odd", "cpu", "large", *ON_GPU], default="cpu")
    parser.add_argument("--peers", help="all, none, or names with commas between")
    parser.add_argument("--peers-only", action="store_true", help="leave dslc out")
    parser.add_argument("--cases", type=Path, action="append", help="another folder of benchmarks")
    parser.add_argument("--at-least", type=float, default=0, help="fail under this geometric mean")
    parser.add_argument("--save", type=Path, help="a JSON file for the timings")
    parser.add_argument("--together", type=int, default=1, help="benchmarks to prepare at once")
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()

    benchmarks = find_benchmarks(options.cases)
    names = {b.name for b in benchmarks} | {b.source.parent.name for b in benchmarks}
    if unknown := set(options.names) - names:
        parser.error(f"no such benchmark: {', '.join(sorted(unknown))}")
    wanted = set(options.names) or names
    chosen = [b for b in benchmarks if {b.name, b.source.parent.name} & wanted]
    if options.peer:
        return time_peer(chosen[0], options.peer[0], options.size, options.peer[1])
    return report(options, [b for b in chosen if options.size in b.sizes])


if __name__ == "__main__":
    sys.exit(main())
