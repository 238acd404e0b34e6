#!/usr/bin/env python3
"""Check and time the programs of a bundle, on a machine with a GPU.

    check.py                     every test program, and then the benchmarks beside their peers
    check.py --sanitize 10       also runs every tenth program under compute-sanitizer's tools
    check.py --bench ''          leaves the benchmarks out
    check.py --bench 'workloads --peers none'     passes words on to compare.py
"""

import argparse
import os
import shlex
import subprocess
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))
from expectations import find_cases, first  # noqa: E402
from harness import execute  # noqa: E402

SANITIZERS = ("memcheck", "racecheck", "synccheck")


def check(case, program):
    return first(case.check_call(call, execute(program, *call.words)) for call in case.calls)


def sanitize(case, program, tool):
    """Of its calls, the last that succeeds."""
    for call in [call for call in case.calls if not call.fails][-1:]:
        command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 9, program]
        done = execute(*command, *call.words)
        if done.returncode:
            return f"{tool}:\n{done.stdout[:1500]}"
    return None


def report(what, jobs):
    faults = [f"{case.path.name}: {fault}" for case, job in jobs if (fault := job.result())]
    print(*faults, f"{what}: {len(jobs) - len(faults)} passed, {len(faults)} failed", sep="\n")
    sys.stdout.flush()
    return len(faults)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--sanitize", type=int, metavar="N")
    parser.add_argument("--bench", default="--peers all")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        with tarfile.open(TESTS.parent / "programs.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        cases = find_cases(TESTS / "programs")
        paths = [Path(folder, case.path.relative_to(TESTS).with_suffix("")) for case in cases]
        built = [(case, path) for case, path in zip(cases, paths, strict=True) if path.is_file()]
        failed = report("programs", [(c, pool.submit(check, c, path)) for c, path in built])
        if options.sanitize:
            runs = [(*pair, tool) for pair in built[:: options.sanitize] for tool in SANITIZERS]
            failed += report("sanitized", [(run[0], pool.submit(sanitize, *run)) for run in runs])
        if options.bench:
            compare = [sys.executable, TESTS / "bench/compare.py", "--binaries", f"{folder}/bench"]
            failed += subprocess.call([*compare, "--size", "cuda", *shlex.split(options.bench)])
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
