"""Running dslc and the programs that it builds, for every test and test tool."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
DSLC = Path(os.environ.get("DSLC", BUILD / "dslc"))
IS_SANITIZED = BUILD.name == "address"
MODES = ("optimised", "unoptimised", "interpreted")


def execute(*command, timeout=120, **options):
    """Runs a command, whose words may be paths or numbers, and captures its output as text."""
    words = [str(word) for word in command]
    return subprocess.run(
        words, capture_output=True, text=True, errors="replace", timeout=timeout, **options
    )


def succeeded(done):
    assert done.returncode == 0, f"{done.args} exited with {done.returncode}:\n{done.stderr}"
    return done


def prepare(source, mode, program, *options, dslc=DSLC):
    """Compiles `source` for one of MODES. Gives how that went, and the command that runs it."""
    if mode == "interpreted":
        command = [dslc, "run", "--interpret", source, *options]
        return execute(dslc, "check", source, *options), command
    level = ["-O0"] if mode == "unoptimised" else []
    return execute(dslc, "build", source, "-o", program, *level, *options), [program]


def argument_words(arguments, folder):
    """The command-line words for some arguments. Arrays are saved in `folder`."""
    words = []
    for i, value in enumerate(arguments):
        if isinstance(value, np.ndarray):
            words.append(folder / f"argument{i}.npy")
            np.save(words[-1], value)
        elif isinstance(value, str | Path):
            words.append(value)
        else:
            words.append(json.dumps(value.item() if isinstance(value, np.generic) else value))
    return words


def read_results(path):
    with np.load(path) as archive:
        return [archive[name] for name in archive.files]


@dataclass
class Program:
    """A compiled program. Arguments are arrays, numbers, nested lists, or words given as text."""

    command: list
    folder: Path

    def run(self, *arguments, **options):
        """The finished process, whether or not it succeeded."""
        return execute(*self.command, *argument_words(arguments, self.folder), **options)

    def __call__(self, *arguments):
        """The results and then the updated parameters, as a list of arrays."""
        results = self.folder / "results.npz"
        succeeded(self.run(*arguments, "-o", results))
        return read_results(results)
