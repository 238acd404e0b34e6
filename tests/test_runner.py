"""The command line of built programs: arguments, NumPy's files, results and options."""

import io
import json
import os
import pty
import subprocess
import zipfile

import numpy as np
import pytest

SOURCE = '''
"""Entries that show what reaches them."""
import numpy as np

T = f32 | f64

def main(x: f64[n], y: f64[n], scale: float = 2.0):
    """Adds two vectors.

    Then scales them."""
    return (x + y) * scale

@export
def same(x: f64[n]): return x

@export
def cube(x: f64[a, b, c]): return x

@export
def kinds(flag: bool, small: u8, big: u64, long: i64[n], single: f32):
    return flag, small, big, long, single

@export
def generic(x: T[n], by: T): return x * by

@export
def solved(edges: f64[n + 1], pairs: f64[d * (d - 1) // 2], points: f64[m, 3]): return n, d, m

@export
def named(x: f64[n]):
    x += 1
    return x[0], {"total": x.sum(), "parts": [x[x > 2], n]}

@export
def pick(x: f64[n], i: int): return x[i]

@export
def table(n: int): return np.arange(2 * n).reshape(n, 2) / 4

@export
@vectorize
def weigh(v: f64[k], w: f64) -> f64: return v.sum() * w

@export
def show(x: f64[n, d], v: f64, k: int):
    print(x)
    print(f"{v} {v:.2f} {v:+12.3e}|{k:<6}|{k:#x} {k * 1000:,} {{}}")
'''


@pytest.fixture(scope="module")
def program(module_dslc):
    return module_dslc.build(SOURCE)


@pytest.fixture
def call(program, dslc):
    """Runs an entry in the test's own folder."""

    def run(entry, *words, **options):
        return dslc.execute(*program.command, "--entry", entry, *words, **options)

    return run


def printed(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def npy_bytes(array, version=None):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, version)
    return file.getvalue()


@pytest.mark.parametrize(
    "words",
    [
        ["[1,2]", " [ 3, 4e0, ] "],
        ["y=[3,4]", "[1,2]"],
        ["[-1,-2]", "[-3,-4]", "-2"],
        ["--threads=3", "scale=2", "--", "x=[true,2]", "[3,4]"],
    ],
)
def test_arguments_by_position_name_and_default(call, words):
    assert call("main", *words).stdout == "[8.0,12.0]\n"


def test_each_kind_of_number_reads_back(call):
    done = call("kinds", "true", "255.0", 2**64 - 1, f"[{2**53 + 1},{-(2**63)}]", "0.1")
    assert printed(done) == [True, 255, 2**64 - 1, [2**53 + 1, -(2**63)], float(np.float32(0.1))]
    done = call("same", "[nan,-inf,Infinity,NaN,-0.0]")
    assert done.stdout == "[NaN,-Infinity,Infinity,NaN,-0.0]\n"


def test_floats_are_printed_in_their_shortest_form(call, tmp_path):
    random = np.random.default_rng(0)
    x = np.concatenate(
        [
            random.integers(0, 2**62, 5000).view(np.float64),
            random.normal(size=20000) * 10.0 ** random.integers(-15, 18, 20000),
            2.0 ** np.arange(-1074, 1024),
            np.arange(2000) / 100,
        ]
    )
    np.save(tmp_path / "x.npy", x)
    assert call("same", "x.npy").stdout.strip("[]\n").split(",") == [repr(v) for v in x.tolist()]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["main", "[1]"], 2, "missing argument 'y'"),
        (["main", "[1]", "[1]", "1", "1"], 2, "too many arguments"),
        (["main", "[1]", "x=[1]"], 2, "'x' is given twice"),
        (["main", "z=[1]"], 2, "no parameter named 'z'"),
        (["main", "--fast"], 2, "unknown option '--fast'"),
        (["main", "--threads", "0"], 2, "--threads needs a whole number"),
        (["main", "--bench"], 2, "--bench needs a value"),
        (["absent"], 2, "no entry named 'absent'"),
        (["same", "abc"], 2, "argument 'x': 'abc' is not a number"),
        (["same", "[1]", "-o", "out.json"], 2, "must end in .npz, .npy or .csv"),
        (["named", "[1]", "-o", "out.npy"], 2, "named has 5 results"),
        (["same", "[1]", "-o", "absent/out.npy"], 1, "cannot write absent/out.npy"),
        (["same", "absent.npy"], 1, "(absent.npy): cannot read the file"),
        (["same", "[1,2"], 1, "expected ',' or ']' at character 5"),
        (["same", "[[1],[2,3]]"], 1, "ragged"),
        (["same", "[[1],2]"], 1, "ragged"),
        (["same", "[" * 100000], 1, "nested more than 64 deep"),
        (["same", "1"], 1, "'x' is a single number, but is declared f64[n]"),
        (["main", "[1,2]", "[3]"], 1, "'y' has shape [1], but is declared f64[n], where n = 2"),
        (["kinds", "2", 0, 0, "[]", 0], 1, "'flag': the value 2 cannot be converted to bool"),
        (["kinds", 0, "256", 0, "[]", 0], 1, "'small': the value 256 cannot"),
        (["kinds", 0, 0, "-1", "[]", 0], 1, "'big': the value -1 cannot"),
        (["kinds", 0, 0, 0, "[1.5]", 0], 1, "'long': the value 1.5 cannot"),
        (["kinds", 0, 0, 0, "[nan]", 0], 1, "'long': the value nan cannot"),
        (["kinds", 0, 0, 0, "[]", "1e39"], 1, "'single': the value 1e39 is too large for f32"),
        (["solved", "[]", "[1]", "[]"], 1, "no size gives that shape"),
        (["solved", "[1]", "[1,2]", "[]"], 1, "no size gives that shape"),
        (["solved", "[1]", "[1]", "[[1,2]]"], 1, "it should have shape [1, 3]"),
        (["weigh", "[[1],[2]]", "[1,2,3]"], 1, "cannot be broadcast"),
        (["table", 2**61], 1, "too big"),
        (["pick", "[1,2]", "2"], 1, "error: index 2 is out of bounds for axis 0 with size 2"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_faults(call, tmp_path, words, status, message):
    done = call(*words, status=status)
    assert message in done.stderr
    assert (done.stdout, os.listdir(tmp_path)) == ("", [])


def test_sizes_are_solved_from_expressions(call, tmp_path):
    np.save(tmp_path / "pairs.npy", np.zeros(100 * 99 // 2))
    assert printed(call("solved", "[1,2,3]", "pairs.npy", "[]")) == [2, 100, 0]


@pytest.mark.parametrize(
    ("dtype", "chosen"),
    [("f2", "f4"), ("f4", "f4"), ("i2", "f4"), ("i4", "f8"), ("f8", "f8"), (None, "f8")],
)
def test_the_variant_follows_the_arguments(program, dtype, chosen):
    (result,) = program("--entry", "generic", np.array([1, 2], dtype) if dtype else [1, 2], 3)
    assert (result.dtype, result.tolist()) == (np.dtype(chosen), [3, 6])


def test_a_ufunc_broadcasts(program):
    v, w = np.arange(12.0).reshape(2, 1, 6), np.arange(3.0)
    assert program("--entry", "weigh", v, w)[0].tolist() == (v.sum(-1) * w).tolist()
    assert program("--entry", "weigh", [1, 2], 3)[0].tolist() == 9


@pytest.mark.parametrize("dtype", ["<f8", ">f8", ">f4", "<f2", "g", ">i2", "<u8", "i1", "?"])
def test_npy_versions_orders_and_types(call, tmp_path, dtype):
    x = (np.arange(24).reshape(2, 3, 4) * 1.25).astype(dtype)
    for version, order in [(1, "C"), (2, "F"), (3, "C")]:
        (tmp_path / "-x y.npy").write_bytes(npy_bytes(np.asarray(x, order=order), (version, 0)))
        assert printed(call("cube", "-x y.npy")) == [x.astype(float).tolist()]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "the file is empty"),
        (b"1,2,3\n", "not in NumPy's .npy format"),
        (npy_bytes(np.zeros(3))[:50], "truncated: its header"),
        (npy_bytes(np.zeros(3))[:-1], "truncated: the data of shape [3] needs 24 bytes"),
        (npy_bytes(np.zeros(3)).replace(b"shape", b"shapo"), "header is damaged"),
        (npy_bytes(np.zeros(3)).replace(b"(3,), }" + b" " * 18, b"(%d,), }" % 2**62), "large"),
        (npy_bytes(np.zeros(3, complex)), "complex numbers"),
        (npy_bytes(np.array([None])), "Python objects"),
        (npy_bytes(np.zeros(3, "f8,i4")), "records"),
        (npy_bytes(np.array([1, 2.5])), "the value 2.5 at [1] cannot be converted to i64"),
        (npy_bytes(np.zeros((2, 2), int)), "has shape [2, 2], but is declared i64[n]"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_npy_files(call, tmp_path, contents, message):
    (tmp_path / "x.npy").write_bytes(contents)
    error = call("kinds", 0, 0, 0, "x.npy", 0, status=1).stderr
    assert "argument 'long' (x.npy)" in error and message in error


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_supplies_parameters_by_name(call, tmp_path, save):
    save(tmp_path / "a.npz", y=[3, 4], note="unused", x=np.float32([1, 2]))
    assert printed(call("main", "a.npz")) == [[8, 12]]
    assert printed(call("main", "a.npz", "10")) == [[40, 60]]
    assert printed(call("main", "a.npz", "x=a.npz:y")) == [[12, 16]]
    assert "holds 'y', 'note', 'x'" in call("same", "a.npz:z", status=1).stderr


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_npz_with_the_64_bit_fields_of_a_large_archive(call, tmp_path, monkeypatch, save):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 100)
    save(tmp_path / "a.npz", x=[1, 2], y=[3, 4])
    assert printed(call("main", "a.npz")) == [[8, 12]]


def test_damaged_npz_files(call, tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x=np.ones(100))
    whole = path.read_bytes()
    path.write_bytes(whole[:500])
    assert "a.npz: the file is truncated" in call("same", "a.npz", status=1).stderr
    path.write_bytes(whole[:500] + b"?" + whole[501:])
    assert "fails its checksum" in call("same", "a.npz", status=1).stderr


def test_results_are_named_and_inputs_are_kept(call, tmp_path):
    np.save(tmp_path / "x.npy", [1.0, 2.0])
    assert call("named", "x.npy", "-o", "out.npz").stdout == ""
    with np.load(tmp_path / "out.npz") as results:
        got = [(name, value.tolist()) for name, value in results.items()]
    assert got == [("arr_0", 2), ("total", 5), ("parts.0", [3]), ("parts.1", 2), ("x", [2, 3])]
    assert np.load(tmp_path / "x.npy").tolist() == [1, 2]


def test_a_single_result_as_npy_or_csv(call, tmp_path):
    call("table", 2, "-o", "out.npy")
    assert np.load(tmp_path / "out.npy").tolist() == [[0, 0.25], [0.5, 0.75]]
    call("table", 2, "-o", "out.csv")
    assert (tmp_path / "out.csv").read_text() == "0.0,0.25\n0.5,0.75\n"


@pytest.mark.parametrize("name", ["out.npz", "out.npy", "out.csv"])
def test_a_failed_write_leaves_the_old_file(program, dslc, tmp_path, name):
    (tmp_path / name).write_text("old")
    limited = ["prlimit", "--fsize=10000", *program.command]
    done = dslc.execute(*limited, "--entry", "table", 10000, "-o", name, status=1)
    assert f"cannot write {name}: File too large" in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "old")]


def test_a_full_standard_output_is_an_error(program):
    with open("/dev/full", "w") as full:
        done = subprocess.run([*program.command, "[1]", "[2]"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 1 and b"No space left" in done.stderr


def test_every_run_of_a_benchmark_starts_from_the_arguments(call):
    *results, timing = printed(call("named", "[1,2]", "--bench", 5))
    assert results == [2, 5, [3], 2, [2, 3]]
    assert timing["runs"] == 5 and 0 < timing["min_s"] <= timing["median_s"]


def test_a_terminal_gets_labels_and_abridged_arrays(program):
    reader, terminal = pty.openpty()
    subprocess.run([*program.command, "--entry", "table", "1000"], stdout=terminal, check=True)
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        lines = screen.read(4096).decode().splitlines()
    rows = str(np.arange(2000).reshape(1000, 2) / 4).splitlines()
    assert lines == ["result: f64[1000, 2] ="] + [f"  {row}" for row in rows]


@pytest.mark.parametrize(
    "x", [[[1.5, np.nan], [-20, 1 / 3]], [[1e-7, 3e100]], np.linspace(1, 9, 60).reshape(2, 30)]
)
def test_print_shows_what_python_shows(program, x):
    x, v, k = np.array(x), -1234.5678, 255
    expected = f"{x}\n{v} {v:.2f} {v:+12.3e}|{k:<6}|{k:#x} {k * 1000:,} {{}}\n"
    assert program.run("--entry", "show", x, v, k).stderr == expected


def test_help_shows_signatures_and_docstrings(program):
    text = program.run("--help").stdout
    assert "Entries that show what reaches them." in text and "  same(x: f64[n])\n" in text
    assert "scale: float = 2.0)\n      Adds two vectors.\n\n      Then scales them.\n" in text
