"""The library against NumPy and SciPy: element types, shapes and values.

Each section of library/*.txt names some of the SAMPLES, and lists expressions over their variables.
A section compiles to one program.
"""

import re
import warnings
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
from reference import dslref

SIGNATURE = """a: f64[m, n], f: f32[m, n], i: i64[m, n], c: i8[m, n], u: u8[m, n], b: bool[m, n],
    t: f64[m, n, 3], q: f64[n, n], v: f64[n], j: i64[n], w: f64[r], k: int, s: float"""

PRELUDE = """
import numpy as np
import scipy.linalg

def updated(update, x, *args):
    x = x.copy()
    update(x, *args)
    return x
"""


def sample(m, n, r, special=False):
    """Arguments for SIGNATURE. `q` is well conditioned, but cannot be solved without pivoting."""
    rng = np.random.default_rng(zlib.crc32(bytes([m, n % 256, r])))

    def floats(*shape):
        x = rng.normal(size=shape) * 2
        if special:
            odd = [np.nan, np.inf, 0.0, -np.inf, -0.0, 1.5, 1.5, -2.0]
            x.flat[rng.permutation(x.size)[: x.size // 2]] = np.resize(odd, x.size // 2)
        return x

    a = floats(m, n)
    return {
        "a": a,
        "f": a.astype(np.float32),
        "i": rng.integers(-4, 5, (m, n)),
        "c": rng.integers(-128, 128, (m, n), np.int8),
        "u": rng.integers(0, 256, (m, n), np.uint8),
        "b": rng.random((m, n)) < 0.5,
        "t": floats(m, n, 3),
        "q": np.roll(np.eye(n), 1, 0) * 2 + rng.normal(size=(n, n)) / (2 * max(n, 1) ** 0.5),
        "v": floats(n),
        "j": rng.integers(-3, 4, n),
        "w": rng.normal(size=r),
        "k": 3,
        "s": 1.75,
    }


SAMPLES = {
    "plain": [sample(4, 5, 2), sample(7, 6, 9)],
    "special": [sample(4, 17, 4, special=True), sample(5, 4, 7, special=True)],
    "empty": [sample(0, 4, 0), sample(3, 0, 2)],
    "long": [sample(35, 170, 4)],
    "huge": [sample(200, 201, 4), sample(201, 200, 4, special=True)],
}


def sections():
    for path in sorted((Path(__file__).parent / "library").glob("*.txt")):
        parts = re.split(r"^\[([a-z ]+): ([a-z ]+)\]$", path.read_text(), flags=re.M)[1:]
        for name, kinds, body in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            samples = [arguments for kind in kinds.split() for arguments in SAMPLES[kind]]
            yield pytest.param(body.strip().splitlines(), samples, id=name.replace(" ", "_"))


def source_of(lines):
    results = "".join(f"        ({line}),\n" for line in lines)
    return f"{PRELUDE}\ndef main({SIGNATURE}):\n    return (\n{results}    )\n"


def expected(line, arguments):
    scope = {"scipy": scipy, **arguments}
    scope["m"], scope["n"] = arguments["a"].shape
    exec(PRELUDE, scope)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return [np.asarray(leaf) for leaf in dslref.tree_leaves(eval(line, scope))]


def difference(got, want):
    if (got.dtype, got.shape) != (want.dtype, want.shape):
        return f"{got.dtype}{list(got.shape)} for {want.dtype}{list(want.shape)}"
    if want.dtype.kind == "f":
        tolerance = 1e-5 if want.dtype == np.float32 else 1e-12
        sizes = np.abs(want[np.isfinite(want) & (want != 0)])
        scale = np.median(sizes) if sizes.size else 0
        wrong = ~np.isclose(got, want, rtol=tolerance, atol=tolerance * scale, equal_nan=True)
    else:
        wrong = got != want
    return f"{got[wrong][:4]} for {want[wrong][:4]}" if wrong.any() else None


def faults(lines, arguments, results):
    results = iter(results)
    for line in lines:
        for place, want in enumerate(expected(line, arguments)):
            if fault := difference(next(results), want):
                yield f"result {place} of `{line}`, for {arguments['a'].shape}: {fault}"
    assert next(results, None) is None


@pytest.mark.parametrize(("lines", "samples"), list(sections()))
def test_matches_numpy(dslc, lines, samples):
    program = dslc.build(source_of(lines))
    found = [
        fault
        for arguments in samples
        for fault in faults(lines, arguments, program(*arguments.values()))
    ]
    assert not found, "\n".join(found)
