"""Fixtures that drive the real compiler.

def test_sum(dslc):
    source = dslc.write("def main(x: f64[n]):\\n    return x.sum()\\n")
    assert dslc("run", source, "[1,2]").stdout == "3.0\\n"
    assert "missing.dsl" in dslc("check", "missing.dsl", status=1).stderr
"""

import os
import subprocess
import textwrap
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
DSLC = Path(os.environ.get("DSLC", ROOT / "build" / "dslc"))


class Folder:
    """A temporary folder in which commands run. Calling it runs dslc."""

    def __init__(self, path):
        self.path = path

    def __call__(self, *words, **options):
        return self.execute(DSLC, *words, **options)

    def execute(self, *command, status=0, timeout=120, **options):
        """Run any command, and check its exit status unless that is None."""
        done = subprocess.run(
            [str(word) for word in command],
            cwd=self.path,
            capture_output=True,
            text=True,
            timeout=timeout,
            **options,
        )
        assert status in (None, done.returncode), f"status {done.returncode}\n{done.stderr}"
        return done

    def write(self, text, name="prog.dsl"):
        """Write a file, without its indentation and first line break, and return its name."""
        (self.path / name).write_text(textwrap.dedent(text).removeprefix("\n"), encoding="utf-8")
        return name


@pytest.fixture
def dslc(tmp_path):
    return Folder(tmp_path)
