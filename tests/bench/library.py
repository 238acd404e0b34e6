"""Times each library routine on its own against NumPy, at a small and a large size.

library.py [WORD ...]      only the routines whose expression contains one of the words
library.py --products      matrix products of each size, type and transposition instead
"""

import argparse
import itertools
import json
import re
import resource
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np
import scipy.linalg

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import Program, prepare, succeeded

# Lengths of vectors, and sides of matrices.
SIZES = {"small": (1000, 32), "large": (1_000_000, 1000)}

TYPES = {
    "x": "f64[n]",
    "y": "f32[n]",
    "k": "i64[n]",
    "rising": "f64[r]",
    "taps": "f64[t]",
    "a": "f64[m, m]",
    "spd": "f64[m, m]",
    "v": "f64[m]",
    "stack": "f64[s, 3, 3]",
}

ROUTINES = """
np.sum(x); np.sum(a, 0); np.prod(x); np.std(x); np.var(a, 0); np.max(x); np.argmax(x)
np.argmax(y); np.argmin(a, 0); np.argmin(a, 1); np.any(x > 9); np.count_nonzero(k); np.nanmean(x)
np.cumsum(x); np.cumsum(a, 0); np.cumsum(a, 1); np.maximum.accumulate(x)
np.diff(x); np.gradient(a); np.linalg.norm(x); np.concatenate([x, x])
x ** 3; x // 0.3; x % 0.3; k // 7; k ** (k & 7); np.round(x, 2); np.clip(x, 0, 1); np.isclose(x, y)
np.linspace(0, 1, len(x)); np.eye(len(a)); np.tril(a); np.diag(v); a.T.copy()
np.stack([x, x], 1); np.roll(a, 3, 1); np.tile(v, len(v)); np.repeat(x, 3); np.repeat(x, k & 3)
np.pad(a, 2); np.pad(a, 2, "reflect"); np.kron(a, np.eye(2)); np.take(x, k); np.nonzero(x > 0)
x[x > 0]; a[a > 0]; np.unravel_index(k, (len(a), len(a)))
np.sort(x); np.sort(y); np.sort(k); np.sort(a); np.sort(stack); np.argsort(x); np.argsort(a)
np.median(x); np.median(a, 1); np.percentile(x, [10, 90]); np.unique(k); np.isin(k, k[::2])
np.searchsorted(rising, x); np.interp(x, rising, rising); np.bincount(k); np.histogram(x, 50)
a @ a; a @ v; v @ a; x @ x; np.outer(v, v); np.einsum("ij,ij->i", a, a); np.cov(a)
np.cross(stack, stack[::-1]); np.convolve(x, taps); np.polyval(taps, x)
np.linalg.solve(a, v); np.linalg.solve(a, spd); np.linalg.inv(a); np.linalg.slogdet(a)
np.linalg.cholesky(spd); np.linalg.qr(a); np.linalg.inv(stack); np.linalg.det(stack)
scipy.linalg.solve_triangular(spd, v); scipy.linalg.solve_triangular(spd, a, lower=True)
scipy.linalg.cho_solve((spd, True), v)
"""

# `p` and `q` are square, and `ps` and `qs` are stacks of them.
PRODUCTS = ["p @ q", "p.T @ q", "p @ q.T", "p.T @ q.T", "ps @ qs"]
PRODUCT_SIDES = [4, 16, 48, 256, 512, 1024, 2048]


def inputs(length, side):
    rng = np.random.default_rng(0)
    a = rng.normal(size=(side, side))
    return {
        "x": rng.normal(size=length),
        "y": rng.normal(size=length).astype(np.float32),
        "k": rng.integers(0, length, length),
        "rising": np.sort(rng.normal(size=side)),
        "taps": rng.normal(size=15),
        "a": a,
        "spd": a @ a.T + side * np.eye(side),
        "v": rng.normal(size=side),
        "stack": rng.normal(size=(length // 10, 3, 3)),
    }


def child_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def build(expression, types, folder):
    """The program, and the processor time that compiling it took."""
    parameters = ", ".join(f"{name}: {annotation}" for name, annotation in types.items())
    source = folder / "routine.dsl"
    imports = "import numpy as np\nimport scipy.linalg\n"
    source.write_text(f"{imports}def main({parameters}):\n    return {expression}\n")
    before = child_seconds()
    done, command = prepare(source, "optimised", folder / "routine")
    succeeded(done)
    return Program(command, folder), child_seconds() - before


def best_times(program, expression, arguments):
    """The least seconds that a call took in dslc, and in NumPy."""
    timer = timeit.Timer(expression, globals={"np": np, "scipy": scipy, **arguments})
    runs = int(np.clip(0.1 / timer.timeit(1), 3, 200))
    output = program.folder / "results.npz"
    done = succeeded(program.run(*arguments.values(), "--bench", runs, "-o", output))
    return json.loads(done.stdout.splitlines()[-1])["min_s"], min(timer.repeat(runs, 1))


def time_routines(words):
    samples = {size: inputs(*lengths) for size, lengths in SIZES.items()}
    print("| Routine | Build | " + " | ".join(f"{size} | x NumPy" for size in SIZES) + " |")
    print("|---" * (2 + 2 * len(SIZES)) + "|")
    for expression in re.split(r"; |\n", ROUTINES.strip()):
        if words and not any(word in expression for word in words):
            continue
        names = [name for name in TYPES if re.search(rf"(?<![.\w]){name}\b", expression)]
        with tempfile.TemporaryDirectory() as folder:
            program, seconds = build(expression, {n: TYPES[n] for n in names}, Path(folder))
            cells = [f"`{expression}`", f"{seconds:.2f} s"]
            for sample in samples.values():
                ours, theirs = best_times(program, expression, {n: sample[n] for n in names})
                cells += [f"{ours * 1e6:,.1f} us", f"{theirs / ours:.2f}"]
        print("| " + " | ".join(cells) + " |", flush=True)


def time_products():
    print("| x NumPy | Type | " + " | ".join(map(str, PRODUCT_SIDES)) + " |")
    print("|---" * (2 + len(PRODUCT_SIDES)) + "|")
    rng = np.random.default_rng(0)
    for dtype, expression in itertools.product(map(np.dtype, "fd"), PRODUCTS):
        names, is_batched = re.findall("[pq]s?", expression), "s" in expression
        element = f"f{8 * dtype.itemsize}"
        types = dict.fromkeys(names, f"{element}[{'s, ' * is_batched}m, m]")
        cells = [f"`{expression}`", element]
        with tempfile.TemporaryDirectory() as folder:
            program, _ = build(expression, types, Path(folder))
            for side in PRODUCT_SIDES:
                shape = (max(2048 // side, 2),) * is_batched + (side, side)
                arguments = {name: rng.random(shape, dtype) for name in names}
                ours, theirs = best_times(program, expression, arguments)
                cells.append(f"{theirs / ours:.2f}")
        print("| " + " | ".join(cells) + " |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--products", action="store_true")
    options = parser.parse_args()
    if options.products:
        time_products()
    else:
        time_routines(options.words)


if __name__ == "__main__":
    main()
