#!/usr/bin/env python3
"""Build the test programs and benchmarks for a GPU, into a folder that needs only Python and NumPy.

Copy the folder to the machine with the GPU, and run its tests/gpu/check.py there.
"""

import argparse
import os
import shutil
import sys
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))
from expectations import find_cases  # noqa: E402
from gpu.schedules import SCHEDULES  # noqa: E402
from harness import DSLC, execute  # noqa: E402

COPIED = ("bench", "gpu", "programs", "reference", "expectations.py", "harness.py")


def programs_to_build(scratch):
    """Each source, and the name of its program in the archive."""
    for case in find_cases(TESTS / "programs"):
        if case.calls:
            yield case.path, case.path.relative_to(TESTS).with_suffix("")
    for name, schedule in SCHEDULES.items():
        (scratch / f"{name}.dsl").write_text(schedule.source)
        yield scratch / f"{name}.dsl", Path("schedules", name)
    for cases in sorted(TESTS.glob("bench/*/cases.py")):
        for source in sorted(cases.parent.glob("*.dsl")):
            yield source, Path("bench", source.stem)


def build(dslc, source, program, *options):
    """None, or what went wrong. A program that may be refused is left out if it is."""
    program.parent.mkdir(parents=True, exist_ok=True)
    cpu = ["--cpu", "x86-64-v3"] * (os.uname().machine == "x86_64")
    done = execute(dslc, "build", source, "-o", program, "--target", "cuda", *cpu, *options)
    return done.stderr if done.returncode and "# may-refuse" not in source.read_text() else None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--dslc", default=DSLC)
    parser.add_argument("--python", default=sys.executable, help="of the version that is there")
    options = parser.parse_args()

    shutil.rmtree(options.folder / "tests", ignore_errors=True)
    (options.folder / "tests").mkdir(parents=True)
    for name in COPIED:
        copy = shutil.copytree if (TESTS / name).is_dir() else shutil.copy
        copy(TESTS / name, options.folder / "tests" / name)
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        programs = programs_to_build(Path(scratch))
        jobs = [pool.submit(build, options.dslc, path, scratch / name) for path, name in programs]
        module = TESTS / "gpu/on_device.dsl", Path(scratch, "python"), "--emit=python"
        jobs.append(pool.submit(build, options.dslc, *module, "--python", options.python))
        faults = [fault for job in jobs if (fault := job.result())]
        # The programs share their runtime, which the archive then holds nearly once.
        with tarfile.open(options.folder / "programs.tar.xz", "w:xz", preset=1) as archive:
            archive.add(scratch, ".")
    print(*faults, f"{len(jobs) - len(faults)} programs are in {options.folder}", sep="\n")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
