"""The examples in the README and the manual work as they are printed.

Each page is followed from top to bottom in a folder of its own, where `docs` and `build` are the
project's and dslc is on the PATH:

- A block that starts with a comment naming a file (`# fit.dsl`, `/* main.c */`) is saved as it.
- A `python` block that has an entry must compile, and must meet any expectations that it states
  (see expectations.py). One that a `console` block shows being refused need not compile.
- In a `console` block, each `$ command` is run and must print what follows it. There, `...`
  stands for any text, and numbers count to six digits.

Other blocks, such as `sh`, are not run.
"""

import doctest
import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from expectations import Case
from harness import DSLC, ROOT

PAGES = sorted([*ROOT.glob("README.md"), *(ROOT / "docs").rglob("*.md")])
EACH_PAGE = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def comparable(output):
    rounded = re.sub(r"\d+\.\d{6,}(e[-+]?\d+)?", lambda m: f"{float(m[0]):.6g}", output)
    return rounded.strip() + "\n"


def follow_console(block, folder):
    path = os.pathsep.join([str(DSLC.parent), str(Path(sys.executable).parent), os.environ["PATH"]])
    for command, want in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
        got = subprocess.run(
            ["bash", "-c", command],
            cwd=folder,
            env=os.environ | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=120,
        ).stdout
        flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
        matches = doctest.OutputChecker().check_output(comparable(want), comparable(got), flags)
        assert matches, f"$ {command}\nprinted:\n{got}\nbut the page shows:\n{want}"


def check_program(dslc, name):
    case = Case(dslc.path / name)
    if case.modes:
        assert case.check("optimised", dslc.path) is None
    else:
        dslc("check", name)


@EACH_PAGE
def test_examples(dslc, page):
    text = page.read_text(encoding="utf-8")
    (dslc.path / "docs").symlink_to(ROOT / "docs")
    (dslc.path / "build").symlink_to(DSLC.parent)
    for _, language, indented in re.findall(r"^( *)```(\w*)\n(.*?)^\1```", text, re.M | re.S):
        block = textwrap.dedent(indented)
        named = re.match(r"(?:#|//|/\*) ([\w-]+\.\w+)\b", block)
        name = dslc.write(block, named[1] if named else "example.dsl")
        has_entry = name.endswith(".dsl") and re.search(r"^(def main\(|@export)", block, re.M)
        if language == "console":
            follow_console(block, dslc.path)
        elif language == "python" and has_entry and not re.search(rf"{name}:\d+:\d+: error", text):
            check_program(dslc, name)


@EACH_PAGE
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
