"""Everyday Python and NumPy against Python and NumPy themselves.

A snippet in tests/idioms is a line of the file's first paragraph, or any later paragraph. It uses
the PARAMETERS below and ends in the expression to compare. Those in refusable.txt may instead be
refused with a hint, since the promise is NumPy's result or a refusal. Those in faulty.txt raise
an exception in Python, and must end in a located error.
"""

import ast
import copy
import re
import textwrap

import numpy as np
import pytest
from harness import DSLC, ROOT, Program
from reference import dslref

GRID = np.sin(np.arange(1.0, 41.0) ** 2).round(2) * 2
PARAMETERS = {
    "x: f64[n]": np.array([-1.25, 0.5, 2.0, -0.75, 1.5]),
    "y: f64[n]": GRID[:5],
    "f: f32[n]": np.array([0.1, 0.25, -3, 1.7, 2], np.float32),
    "p: i64[n]": np.array([2, 0, 4, 2, 1]),
    "u: u8[n]": np.array([200, 100, 0, 255, 7], np.uint8),
    "a: f64[n, m]": GRID[:15].reshape(5, 3),
    "s: f64[n, n]": GRID[:25].reshape(5, 5),
    "c3: f64[2, n, m]": GRID[10:].reshape(2, 5, 3),
    "k: int": 3,
    "t: float": 0.7,
}
REFUSABLE = ROOT / "tests/idioms/refusable.txt"
FAULTY = ROOT / "tests/idioms/faulty.txt"
FILES = sorted(set(FAULTY.parent.glob("*.txt")) - {REFUSABLE, FAULTY})


def read_snippets(path):
    lines, *paragraphs = path.read_text().strip().split("\n\n")
    return lines.splitlines() + paragraphs


def as_program(snippets):
    """A program with the entries `snippet0`, `snippet1` and so on."""
    text = "import functools\nimport math\nimport numpy as np\n"
    for i, snippet in enumerate(snippets):
        *steps, last = ast.parse(snippet).body
        body = "\n".join([*map(ast.unparse, steps), f"return {ast.unparse(last)}"])
        text += f"@export\ndef snippet{i}({', '.join(PARAMETERS)}):\n{textwrap.indent(body, ' ')}\n"
    return text


def assert_agree(got, want, snippet):
    if len(got) != len(want):  # A list that grew at run time comes back as one array.
        got, want = ([np.hstack([*map(np.ravel, side), 0.0])] for side in (got, want))
    for ours, theirs in zip(got, want, strict=True):
        tolerance = 1e-6 if theirs.dtype == np.float32 else 1e-12
        np.testing.assert_allclose(ours, theirs, tolerance, 1e-14, err_msg=snippet, strict=True)


def check(dslc, snippets):
    program = dslc.build(as_program(snippets))
    scope = dslref.load(program.folder / "prog.dsl")
    for i, snippet in enumerate(snippets):
        with np.errstate(all="ignore"):
            want = scope[f"snippet{i}"](*copy.deepcopy(list(PARAMETERS.values())))
        got = program("--entry", f"snippet{i}", *PARAMETERS.values())
        assert_agree(got, list(map(np.asarray, dslref.tree_leaves(want))), snippet)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_snippets(dslc, path):
    check(dslc, read_snippets(path))


def test_refusable_snippets(dslc):
    for snippet in read_snippets(REFUSABLE):
        checked = dslc("check", dslc.write(as_program([snippet])), status=None)
        if checked.returncode != 1 or "hint:" not in checked.stderr:
            check(dslc, [snippet])


def test_faulty_snippets(dslc):
    program = Program([DSLC, "run", "--interpret", dslc.path / "prog.dsl"], dslc.path)
    for snippet in read_snippets(FAULTY):
        dslc.write(as_program([snippet]))
        done = program.run("--entry", "snippet0", *PARAMETERS.values())
        assert done.returncode == 1, snippet
        assert re.search(r"prog.dsl:\d+:\d+: error", done.stderr), snippet
