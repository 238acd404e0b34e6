#!/usr/bin/env python3
"""Spoil the test programs a little, and check that dslc accepts or refuses each, and never crashes.

mutate.py 0 1000        try those seeds, and print each kind of crash once, shrunk
"""

import argparse
import ast
import random
import re
import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import DSLC, ROOT, execute
from shrink import is_value, places, shrink_text, spliced

ODDITIES = [
    *("None", "True", "0", "1", "-1", "2.5", "10**30", "2**62", "1e400", "'a'", "...", "f32"),
    *("()", "[]", "{}", "(1, 2)", "[[1], [2, 3]]", "{'a': 1}", "range(3)", "slice(2)", "np", "len"),
    *("np.zeros(0)", "np.ones((2, 0))", "np.array(1)", "np.array([True])", "lambda v: v"),
]
WRAPPERS = [
    *("X[0]", "X[None]", "X[::-1]", "X[X]", "X[X > 0]", "X.T", "X.shape", "X.sum()", "X.dtype"),
    *("[X]", "(X, X)", "-X", "not X", "X > 0", "X()", "len(X)", "int(X)", "[*X]", "f'{X:.2f}'"),
    *("X if X else None", "[v for v in X]", "np.array(X)", "X.astype(np.int8)", "X @ X"),
    *("grad(X)", "vmap(X)", "vmap(lambda v: v)(X)", "grad(lambda v: np.sum(v))(X)"),
]


def mutant(text, rng):
    """The text with one statement or expression changed."""
    tree = ast.parse(text)
    everything = [(node, parent) for node, parent in places(tree) if parent is not tree]
    node, parent = rng.choice(everything)
    if isinstance(node, ast.stmt):
        other = rng.choice([other for other, _ in everything if isinstance(other, ast.stmt)])
        loop = ast.parse("for _ in np.arange(2): pass").body[0]
        assert isinstance(loop, ast.For)
        loop.body = [node]
        copied = ast.parse(ast.unparse(other)).body
        return spliced(tree, parent, node, rng.choice([[ast.Pass()], [loop], [*copied, node]]))
    values = [ast.unparse(other) for other, _ in everything if is_value(other)] or ODDITIES
    wrapped = rng.choice(WRAPPERS).replace("X", f"({ast.unparse(node)})")
    replacement = rng.choice([rng.choice(ODDITIES), rng.choice(values), wrapped])
    return spliced(tree, parent, node, [ast.parse(replacement, mode="eval").body])


def crash(text, source, stage):
    """None, or how dslc failed to either compile the text or refuse it at a place."""
    source.write_text(text, encoding="utf-8")
    try:
        done = execute(DSLC, "dump", source, "--stage", stage, timeout=30)
    except subprocess.TimeoutExpired:
        return "took too long"
    if done.returncode == 0 or re.match(rf".*{source.name}:\d+:\d+: error", done.stderr):
        return None
    return re.sub(r"(?<![:\d])\d+", "N", done.stderr.partition("\n")[0]) or str(done.returncode)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("first", type=int, help="the first seed")
    parser.add_argument("end", type=int, help="one past the last seed")
    parser.add_argument("--stage", default="loops", help="how far to compile")
    options = parser.parse_args()
    texts = [path.read_text("utf-8-sig") for path in sorted(ROOT.glob("tests/programs/**/*.dsl"))]
    texts = [text for text in texts if "# want:" in text]

    seen = set()
    with tempfile.TemporaryDirectory() as scratch:

        def outcome(text):
            return crash(text, Path(scratch) / "mutant.dsl", options.stage)

        for seed in range(options.first, options.end):
            rng = random.Random(seed)
            try:
                text = mutant(rng.choice(texts), rng)
                ast.parse(text)
            except (SyntaxError, ValueError):
                continue
            if (fault := outcome(text)) and (fault not in seen or "crashed" in fault):
                seen.add(fault)
                if fault != "took too long":
                    text = shrink_text(text, lambda text, fault=fault: outcome(text) == fault)
                print(f"# seed {seed}: {fault}\n{text}\n", flush=True)
    return int(bool(seen))


if __name__ == "__main__":
    sys.exit(main())
