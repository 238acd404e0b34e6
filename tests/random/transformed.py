#!/usr/bin/env python3
"""Puts the test programs under transforms, which must work through every construct.

    transformed.py [--build=OPTIONS] [PATH ...]

A program's results are reduced to one number. Its slope along one direction is then taken in
forward mode, in reverse mode, and in reverse mode under and over `vmap`. The four must agree.
"""

import argparse
import ast
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from expectations import find_cases
from harness import DSLC, ROOT, execute

TEMPLATE = """
import numpy as _np

def main({signature}):
    def total(floats):
        {floats}, = floats
        leaves = tree_leaves(original({arguments}))
        return sum([_np.sum(_np.sin(_np.float64(leaf))) for leaf in leaves], _np.float64(0))

    point = ({floats},)
    direction = tree_map(lambda x: _np.cos(3 * _np.nan_to_num(x)), point)
    twice = tree_map(lambda x: _np.stack([x, x]), point)

    def along(slopes):
        return sum([_np.sum(slope * step) for slope, step in zip(slopes, direction)])

    return _np.array([
        jvp(total, (point,), (direction,))[1],
        along(grad(total)(point)),
        along(vmap(grad(total))(twice)) / 2,
        along(grad(lambda both: vmap(total)(both).sum())(twice)) / 2,
    ])
"""


def transformed(text):
    """The program with a `main` that gives the four slopes, or None if it takes no floats."""
    tree = ast.parse(text)
    main = next(node for node in tree.body if getattr(node, "name", None) == "main")
    assert isinstance(main, ast.FunctionDef)
    types = {p.arg: ast.unparse(p.annotation or ast.Constant(None)) for p in main.args.args}
    floats = [name for name, annotation in types.items() if annotation.startswith("f64")]
    if not floats or main.decorator_list:
        return None
    main.name = "original"
    own = [f"{name}.copy()" if "[" in annotation else name for name, annotation in types.items()]
    return ast.unparse(tree) + TEMPLATE.format(
        signature=ast.unparse(main.args), floats=", ".join(floats), arguments=", ".join(own)
    )


def fault(source, words, options):
    done = execute(DSLC, "run", source, *options, *words)
    if done.returncode:
        return done.stderr
    slopes = np.array(ast.literal_eval(done.stdout.replace("NaN", "0").replace("Infinity", "0")))
    return None if np.allclose(slopes, slopes[0], rtol=1e-6) else f"the slopes are {done.stdout}"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("paths", type=Path, nargs="*", default=[ROOT / "tests/programs"])
    parser.add_argument("--build", default="", help="more options for dslc")
    options = parser.parse_args()
    tried = faults = 0
    with tempfile.TemporaryDirectory() as folder:
        for case in (case for path in options.paths for case in find_cases(path)):
            calls = [call for call in case.calls if not call.fails]
            if not calls or "optimised-only" in case.notes or not (text := transformed(case.text)):
                continue
            source = Path(folder, case.path.name)
            source.write_text(text, encoding="utf-8")
            flags = ["-I", case.path.parent, *shlex.split(options.build)]
            tried += 1
            if found := fault(source, calls[0].words, flags):
                faults += 1
                print(f"# {case.path}\n{found}", flush=True)
    print(f"{tried - faults} agreed, {faults} did not")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
