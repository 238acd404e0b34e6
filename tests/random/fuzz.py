#!/usr/bin/env python3
"""Compare NumPy, the IR interpreter, -O0 and optimised code on random programs.

    fuzz.py 0 1000                  try those seeds, and print each kind of fault once, shrunk
    fuzz.py 17 --show               print a seed's program
    fuzz.py 0 100 --build='--cpu haswell' --mode optimised
    fuzz.py 0 20000 --mode optimised --build=-O1 --batch 20 --sizes 3       a long run, cheaply

A fault is reported in the plainest mode that has it. Each program runs at several sizes.
Optimised code must give the same bits on 1 and 3 threads.
"""

import argparse
import math
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import MODES, Program, prepare, read_results
from oracle import Oracle, Unjudged
from programs import generate, make_arguments, without_unused_parameters
from shrink import shrink

TIMEOUT_S, SHRINK_S = 30, 60
THREADED_SIZE = 30  # no loop is shared among threads while every size is below this


@dataclass
class Fault:
    mode: str
    kind: str
    detail: str
    sizes: dict

    @property
    def signature(self):
        """What stays the same while a program is shrunk."""
        is_message = self.kind in ("refused", "crashed", "failed")
        message = self.detail.split("error: ")[-1].partition("\n")[0] * is_message
        return self.mode, self.kind, re.sub(r"`[^`]*`|[(\[].*[)\]]|%?\d+|\b[nmk]\b", "", message)


class Trial:
    """One program, and the calls of it that Python can judge."""

    def __init__(self, text, all_sizes, folder, options):
        self.text, self.folder, self.options = text, folder, options
        self.calls, self.excused = [], False
        for sizes in all_sizes:
            try:
                self.calls.append((sizes, Oracle(text, make_arguments(text, sizes))))
            except (Unjudged, SyntaxError, AttributeError, IndexError):
                continue

    @property
    def is_judged(self):
        return any(oracle.want is not None for _, oracle in self.calls)

    def first_fault(self, modes):
        for mode in modes if self.is_judged else ():
            if fault := self.check(mode):
                return fault
        return None

    def check(self, mode):
        sizes = self.calls[0][0]
        try:
            built, command = build(self.text, mode, self.folder, self.options)
        except subprocess.TimeoutExpired:
            return Fault(mode, "hung", "", sizes)
        if not built.returncode:
            return self.check_calls(command, mode)
        self.excused = built.returncode == 1 and ".copy()" in hint_of(built.stderr)
        kind = "refused" if built.returncode == 1 else "crashed"
        return None if self.excused else Fault(mode, kind, built.stderr, sizes)

    def check_calls(self, command, mode):
        for sizes, oracle in self.calls:
            is_threaded = mode == "optimised" and max(sizes.values()) >= THREADED_SIZE
            try:
                found = self.check_call(Program(command, self.folder), is_threaded, oracle)
            except subprocess.TimeoutExpired:
                found = "hung", ""
            if found:
                return Fault(mode, found[0], found[1], sizes)
        return None

    def check_call(self, program, is_threaded, oracle):
        """None, or a kind of fault and its detail."""
        out, first = self.folder / "results.npz", None
        for threads in (1, 3) if is_threaded else (1,):
            arguments = [a if a.ndim else a[()] for a in oracle.arguments]
            done = program.run(*arguments, "-o", out, "--threads", threads, timeout=TIMEOUT_S)
            if done.returncode not in (0, 1):
                return "crashed", done.stderr or f"status {done.returncode}"
            if oracle.want is None:
                return None if done.returncode else ("unchecked", "NumPy raises an error")
            if done.returncode:
                return "failed", done.stderr
            results = read_results(out)
            if difference := oracle.disagreement(results):
                return "mistyped" if "has type" in difference else "wrong", difference
            bits = [result.tobytes() for result in results]
            if bits != (first := first or bits):
                return "unsteady", "the bits depend on the number of threads"
        return None


def build(text, mode, folder, options):
    source = folder / "random.dsl"
    source.write_text(text + "\n")
    flags = shlex.split(options.build) * (mode != "interpreted")
    return prepare(source, mode, folder / "random", *flags)


def agreeing(trials, mode, folder, options):
    """Those trials that show no fault as the entries of one build, which costs less than many."""
    if len(trials) < 2:
        return set()
    entries = [t.text.replace("def main(", f"@export\ndef p{i}(") for i, t in enumerate(trials)]
    try:
        built, command = build("\n".join(entries), mode, folder, options)
    except subprocess.TimeoutExpired:
        return set()
    if built.returncode:
        halves = trials[::2], trials[1::2]
        return set().union(*(agreeing(half, mode, folder, options) for half in halves))
    return {t for i, t in enumerate(trials) if not t.check_calls([*command, f"--entry=p{i}"], mode)}


def checked_trials(seeds, folder, options):
    """Each seed, with its trial and the fault that it shows, if any."""
    modes = options.mode or MODES[::-1]
    for start in range(0, len(seeds), options.batch):
        trials = {}
        for seed in seeds[start : start + options.batch]:
            text, all_sizes = generate(seed, options.without.split(","))
            some_sizes = random.Random(seed).sample(all_sizes, min(options.sizes, len(all_sizes)))
            trials[seed] = Trial(text, some_sizes, folder, options)
        judged = [trial for trial in trials.values() if trial.is_judged]
        cleared = set.intersection(*(agreeing(judged, mode, folder, options) for mode in modes))
        for seed, trial in trials.items():
            yield seed, trial, None if trial in cleared else trial.first_fault(modes)


def hint_of(diagnostic):
    return diagnostic.partition("hint:")[2]


def minimise(text, fault, folder, options):
    deadline, smallest = time.monotonic() + SHRINK_S, fault

    def fails(candidate, sizes):
        nonlocal smallest
        if time.monotonic() > deadline:
            return False
        found = Trial(candidate, [sizes], folder, options).first_fault([fault.mode])
        if found and found.signature == fault.signature:
            smallest = found
        return smallest is found

    text, sizes = shrink(text, fault.sizes, fails)
    deadline, tidy = math.inf, without_unused_parameters(text)
    return tidy if fails(tidy, sizes) else text, smallest


def report(seed, text, fault):
    words = [str(a.tolist()).replace(" ", "").lower() for a in make_arguments(text, fault.sizes)]
    print(f"# seed {seed}, {fault.mode}: {fault.kind} at {fault.sizes}")
    print(*(f"#   {line[:200]}" for line in fault.detail.splitlines()[:8]), text, sep="\n")
    if sum(map(len, words)) < 400:
        print("# call:", *words)
    print(flush=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, nargs="?", help="one past the last seed")
    parser.add_argument("--mode", action="append", choices=MODES)
    parser.add_argument("--build", default="", help="more options for dslc build")
    parser.add_argument("--batch", type=int, default=1, help="programs to compile in one build")
    parser.add_argument("--sizes", type=int, default=6, help="to run each program at, at most")
    parser.add_argument("--without", default="", help="rules of programs.py: vmap,derivative")
    parser.add_argument("--seconds", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--show", action="store_true", help="print the programs and run nothing")
    parser.add_argument("--examples", type=int, default=1, help="to print of each kind of fault")
    parser.add_argument("--no-shrink", action="store_true")
    options = parser.parse_args()

    seeds = range(options.first, options.end or options.first + 1)
    if options.show:
        for seed in seeds:
            text, all_sizes = generate(seed, options.without.split(","))
            print(f"# seed {seed} at {all_sizes}\n{text}\n")
        return 0

    outcomes: Counter = Counter()
    faults: Counter = Counter()
    deadline = time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as scratch:
        for seed, trial, fault in checked_trials(seeds, Path(scratch), options):
            if time.monotonic() > deadline:
                break
            text, judged = trial.text, "agreed" if trial.is_judged else "not judged"
            outcomes["faulty" if fault else "refused an alias" if trial.excused else judged] += 1
            if not fault:
                continue
            earlier = MODES[: MODES.index(fault.mode) : -1] if options.mode else ()
            fault = trial.first_fault(earlier) or fault
            faults[fault.signature] += 1
            if faults[fault.signature] <= options.examples:
                shrunk = not options.no_shrink and minimise(text, fault, Path(scratch), options)
                report(seed, *(shrunk or (text, fault)))
    for signature, count in faults.most_common():
        print(f"{count:5}", *signature)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
