#!/usr/bin/env python3
"""Check programs that state their own expected results in comments.

    expectations.py [--mode MODE ...] [--build='--cpu haswell'] PATH ...
    expectations.py --mode reference PATH ...   check the expectations themselves against Python

    # call: [1,2,3] 2.0      the arguments of main; a program may have several calls
    # want: [2,4,6]          one line for each result of that call
    # fails: 7               or: that call ends in a run-time error at line 7
    # prints: TEXT           that call writes TEXT to standard error
    # refused: 5             the program does not compile, with an error at line 5
    # error: TEXT            the refusal, or the error of the call above, contains TEXT
    # may-refuse             refusing with a hint is as good as the right results
    # tolerance: 1e-5        relative, on the largest element (default 1e-11)
    # differs: REASON        the reference cannot judge this one
    # optimised-only: REASON it is too large for -O0 and the interpreter

A file with no expectations is a module for the others to import.
"""

import argparse
import ast
import json
import re
import shlex
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from harness import DSLC, MODES, execute, prepare
from reference import dslref

KEYS = "call|want|fails|prints|refused|error|may-refuse|tolerance|differs|optimised-only"


@dataclass
class Call:
    words: list
    want: list = field(default_factory=list)
    texts: list = field(default_factory=list)
    fails: str = ""


class Case:
    """A program and what it expects. Each check gives None, or what went wrong."""

    def __init__(self, path):
        self.path, self.notes, self.calls = path, {}, []
        self.refusal_texts: list[str] = []
        self.text = path.read_text(encoding="utf-8-sig")
        for key, value in re.findall(rf"^# ({KEYS})(?::[ \t]*(.*)|[ \t]*)$", self.text, re.M):
            if key == "call":
                self.calls.append(Call(shlex.split(value)))
            elif key == "want":
                self.calls[-1].want.append(json.loads(value))
            elif key == "fails":
                self.calls[-1].fails = value
            elif key in ("error", "prints"):
                (self.calls[-1].texts if self.calls else self.refusal_texts).append(value)
            else:
                self.notes[key] = value

    @property
    def modes(self):
        """The ways of running it that can tell something."""
        if "refused" in self.notes or "optimised-only" in self.notes:
            return MODES[:1]
        return MODES if self.calls else ()

    def check(self, mode, folder, options=(), dslc=DSLC):
        built, command = prepare(self.path, mode, folder / "program", *options, dslc=dslc)
        if "refused" in self.notes:
            fault = self.check_error(built, self.notes["refused"])
            return fault or check_texts(built, self.refusal_texts)
        if built.returncode:
            has_hint = built.returncode == 1 and "hint:" in built.stderr
            excused = has_hint and "may-refuse" in self.notes
            return None if excused else f"did not compile:\n{built.stderr}"
        return first(self.check_call(call, execute(*command, *call.words)) for call in self.calls)

    def check_call(self, call, done):
        if call.fails:
            fault = self.check_error(done, call.fails)
        elif done.returncode:
            fault = f"status {done.returncode}:\n{done.stderr}"
        else:
            fault = self.check_results(call, list(map(json.loads, done.stdout.splitlines())))
        fault = fault or check_texts(done, call.texts)
        return fault and f"with {shlex.join(call.words)[:80]}: {fault}"

    def check_error(self, done, line):
        place = rf"{re.escape(self.path.name)}:{line}:\d+: error"
        if done.returncode == 1 and re.search(place, done.stderr):
            return None
        return f"wanted an error at line {line}; status {done.returncode}:\n{done.stderr}"

    def check_results(self, call, results):
        if len(results) != len(call.want):
            return f"{len(results)} results, not {len(call.want)}: {json.dumps(results)[:300]}"
        tolerance = float(self.notes.get("tolerance", 1e-11))
        return first(
            f"result {i} is {json.dumps(got)[:300]}, not {json.dumps(want)[:300]}"
            for i, (got, want) in enumerate(zip(results, call.want, strict=True))
            if not same(got, want, tolerance)
        )

    def check_reference(self):
        if "differs" in self.notes:
            return None
        judged = (call for call in self.calls if not call.fails)
        return first(self.check_results(call, self.reference_results(call)) for call in judged)

    def reference_results(self, call):
        """What the built program should print: results, then updated parameters."""
        entry = next(n for n in ast.parse(self.text).body if getattr(n, "name", "") == "main")
        arguments = list(map(read_argument, entry.args.args, call.words))
        before = [np.copy(argument).tobytes() for argument in arguments]
        with np.errstate(all="ignore"):
            results = dslref.run(self.path, *arguments)
        pairs = zip(arguments, before, strict=True)
        updated = [argument for argument, old in pairs if np.asarray(argument).tobytes() != old]
        return [result.tolist() for result in results + updated]


def read_argument(parameter, word):
    value = json.loads(word.replace("nan", "NaN").replace("inf", "Infinity"))
    kind = ast.unparse(parameter.annotation).split("[")[0]
    if kind in ("int", "float", "bool") and not isinstance(value, list):
        return {"int": int, "float": float, "bool": bool}[kind](value)
    return np.array(value, dslref.DTYPES.get(kind, "bool" if kind == "bool" else "float64"))[()]


def first(faults):
    return next(filter(None, faults), None)


def check_texts(done, texts):
    return first(f"{text!r} is not in:\n{done.stderr}" for text in texts if text not in done.stderr)


def same(got, want, tolerance):
    got, want = np.array(got), np.array(want)
    if got.shape != want.shape:
        return False
    if want.dtype.kind != "f":
        return got.tolist() == want.tolist()
    scale = np.max(np.abs(want[np.isfinite(want)]), initial=0)
    return np.allclose(got.astype(float), want, rtol=0, atol=tolerance * scale, equal_nan=True)


def find_cases(*paths):
    files = (file for p in paths for file in (sorted(p.rglob("*.dsl")) if p.is_dir() else [p]))
    return [Case(file) for file in files]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--mode", action="append", choices=[*MODES, "reference"])
    parser.add_argument("--dslc", default=DSLC)
    parser.add_argument("--build", default="", help="more options for dslc build")
    options = parser.parse_args()

    passed = failed = 0
    for case in find_cases(*options.paths):
        for mode in options.mode or case.modes:
            if mode == "reference":
                fault = case.check_reference()
            elif mode in case.modes or "refused" in case.notes:
                with tempfile.TemporaryDirectory() as folder:
                    fault = case.check(mode, Path(folder), shlex.split(options.build), options.dslc)
            else:
                continue
            if fault:
                print(f"{case.path} ({mode}): {fault.rstrip()}", flush=True)
            passed, failed = passed + (not fault), failed + bool(fault)
    print(f"{passed} passed, {failed} failed")
    return int(failed > 0 or passed == 0)


if __name__ == "__main__":
    sys.exit(main())
