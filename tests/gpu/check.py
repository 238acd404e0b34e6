#!/usr/bin/env python3
"""Check and time the programs of a bundle, on a machine with a GPU.

check.py                     every test program, and then the benchmarks beside their peers
check.py --sanitize          also runs each kind of schedule under compute-sanitizer's tools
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
from gpu.schedules import SCHEDULES  # noqa: E402
from harness import Program, execute  # noqa: E402

SANITIZERS = ("memcheck", "racecheck", "synccheck")


def check(case, program):
    return first(case.check_call(call, execute(program, *call.words)) for call in case.calls)


def check_schedule(schedule, program, tool=None):
    command = ["compute-sanitizer", "--tool", tool, "--error-exitcode", 9] if tool else []
    with tempfile.TemporaryDirectory() as folder:
        try:
            return schedule.check(Program([*command, program], Path(folder)), on_hardware=not tool)
        except AssertionError as error:
            return str(error)


def report(what, jobs):
    faults = [f"{name}: {fault}" for name, job in jobs.items() if (fault := job.result())]
    print(*faults, f"{what}: {len(jobs) - len(faults)} passed, {len(faults)} failed", sep="\n")
    sys.stdout.flush()
    return len(faults)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--sanitize", action="store_true")
    parser.add_argument("--bench", default="--peers all")
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        with tarfile.open(TESTS.parent / "programs.tar.xz") as archive:
            archive.extractall(folder, filter="data")
        cases = {
            case.path.relative_to(TESTS).with_suffix(""): case
            for case in find_cases(TESTS / "programs")
        }
        built = [name for name in cases if (folder / name).is_file()]
        failed = report("programs", {n: pool.submit(check, cases[n], folder / n) for n in built})
        for tool in [None, *SANITIZERS * options.sanitize]:
            jobs = {
                name: pool.submit(check_schedule, schedule, f"{folder}/schedules/{name}", tool)
                for name, schedule in SCHEDULES.items()
            }
            failed += report(tool or "schedules", jobs)
        script = TESTS / "gpu/python_module.py"
        failed += subprocess.call([sys.executable, script, f"{folder}/python"])
        if options.bench:
            compare = [sys.executable, TESTS / "bench/compare.py", "--binaries", f"{folder}/bench"]
            failed += subprocess.call([*compare, "--size", "cuda", *shlex.split(options.bench)])
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
