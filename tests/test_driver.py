"""The command line of dslc: options, diagnostics, exit statuses and the handling of files."""

import json
import os
import signal
import stat
import subprocess
import time

import pytest
from harness import DSLC, ROOT

SCALE = "def main(x: f64[n], k: int = 2):\n    return k * x\n"


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def scratch(tmp_path_factory, monkeypatch):
    """The folder in which dslc makes its temporary files."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("", "no command"),
        ("bild prog.dsl", "not 'bild'"),
        ("check", "needs a source file"),
        ("check prog.dsl other.dsl", "unexpected argument 'other.dsl'"),
        ("check prog.dsl -o out", "dslc check has no option -o"),
        ("build prog.dsl", "needs -o"),
        ("build prog.dsl -o", "-o needs a value"),
        ("build prog.dsl -o out --emit dll", "exe, obj, static, shared, python, ptx or cubin"),
        ("build prog.dsl -o out --python python3", "--python is for --emit python"),
        ("build prog.dsl -o out --size n", "as in n=128"),
        ("build prog.dsl -o out --size n=1.5", "as in n=128"),
        ("build prog.dsl -o out --size n=99999999999999999999", "64-bit"),
        ("build prog.dsl -o out --size n=1 --size n=2", "gives n twice"),
        ("build prog.dsl -o out.ptx --target cpu", "for --target cuda"),
        ("dump prog.dsl", "needs --stage"),
        ("dump prog.dsl --stage original --entry fit", "no entry named fit"),
        ("run --threads 2 prog.dsl", "follow its file"),
    ],
)
def test_wrong_command_lines(dslc, line, complaint):
    dslc.write(SCALE)
    done = dslc(*line.split(), status=2)
    assert complaint in done.stderr
    assert done.stdout == ""
    assert names(dslc.path) == ["prog.dsl"]


def test_help_and_version(dslc):
    assert dslc("--help").stdout == dslc("build", "-h").stdout
    assert "--trap-nan" in dslc("--help").stdout
    assert dslc("--version").stdout.startswith("dslc 0.")
    assert "main(x: f64[n], k: int = 2)" in dslc("run", dslc.write(SCALE), "--help").stdout


def test_library_lists_and_finds_names(dslc):
    listing = dslc("library").stdout.splitlines()
    assert any(line.startswith("np.linalg.solve(a, b") for line in listing)
    for query in ("solve", "linalg.solve", "numpy.linalg.solve"):
        assert dslc("library", query).stdout.startswith("np.linalg.solve(")
    assert "np.linalg.inv(" in dslc("library", "np.linalg").stdout
    assert "np.cumsum" in dslc("library", "cums", status=1).stderr


@pytest.mark.parametrize("how", [[], ["--interpret"]])
def test_run_separates_its_options_from_the_programs(dslc, scratch, how):
    source = dslc.write("def main(a: float, b: float, k: int): return a, b, k")
    done = dslc("run", *how, source, "-Infinity", "--size", "k=7", "--threads", 1, "-O0", "-2.5")
    assert done.stdout.split() == ["-Infinity", "-2.5", "7"]
    assert "--bogus" in dslc("run", *how, source, "--bogus", status=2).stderr
    assert names(scratch) == []


def test_diagnostic_marks_the_span_and_lists_the_calls(dslc):
    report = dslc.refusal("""
        def inner(x):
        \treturn ("日本", missing)

        def outer(x):
            return inner(x)

        def main(x: f64):
            return outer(x)
    """).splitlines()
    assert report[0].startswith("prog.dsl:2:16: error: ")
    assert report[1:3] == ['    2 |     return ("日本", missing)', f"      |{' ' * 21}^~~~~~~"]
    assert [line for line in report if "called from" in line] == [
        "prog.dsl:5:12: note: in inner, called from here",
        "prog.dsl:8:12: note: in outer, called from here",
    ]


def test_library_fault_is_shown_at_the_users_call(dslc):
    report = dslc.refusal("import numpy as np\ndef main(x: f64[n]):\n    return np.sum(x, axis=3)")
    assert report.startswith("prog.dsl:3:12: error: ")
    assert report.count(".dsl") == 1


def test_diagnostic_is_short_and_plain_whatever_the_program(dslc):
    numbers = "1, " * 3000
    report = dslc.refusal(
        f"def f(k):\n    return f(k - 1) if k else ({numbers} '\x1b[2J', missing, {numbers})\n"
        "def main():\n    return f(100)\n"
    )
    assert "missing, 1, 1" in report
    assert "93 more calls" in report
    assert "\x1b" not in report
    assert len(report) < 5000


def test_diagnostic_as_json(dslc):
    source = dslc.write(
        "def f(x):\n    return x + wieght\ndef main(x: f64):\n    return f(x)\n", 'a"b.dsl'
    )
    report = json.loads(dslc("check", source, "--diagnostics", "json", status=1).stderr)
    assert (report["kind"], report["file"]) == ("unknown-name", 'a"b.dsl')
    assert [report[key] for key in ("line", "column", "end_line", "end_column")] == [2, 16, 2, 22]
    assert "wieght" in report["message"]
    assert [call["line"] for call in report["calls"]] == [4]
    usage = json.loads(dslc("build", source, "--diagnostics=json", status=2).stderr)
    assert usage["kind"] == "usage"


def test_awkward_paths(dslc, scratch):
    source, output = dslc.write(SCALE, '-it\'s $(a) "b".dsl'), "-o ut;`x`"
    dslc("build", "-o", output, "--", source)
    assert dslc.execute(f"./{output}", "[1,2]").stdout == "[2.0,4.0]\n"
    assert names(dslc.path) == sorted([source, output])
    assert names(scratch) == []


@pytest.mark.unsanitized
def test_program_needs_only_the_c_library(dslc):
    dslc("build", dslc.write(SCALE), "-o", "prog")
    dynamic = dslc.execute("readelf", "--dynamic", "prog").stdout.splitlines()
    needed = {line.split("[")[1].split(".")[0] for line in dynamic if "NEEDED" in line}
    assert needed <= {"libc", "libm", "libmvec", "libpthread", "ld-linux-x86-64"}


def test_builds_are_reproducible(dslc):
    source = dslc.write(SCALE)
    for kind in ("exe", "static", "shared"):
        for name in ("first", "second"):
            dslc("build", source, "--emit", kind, "-o", name)
        assert (dslc.path / "first").read_bytes() == (dslc.path / "second").read_bytes()


def test_a_build_is_the_same_on_any_number_of_threads(dslc):
    source, outputs = ROOT / "tests/bench/workloads/mlp.dsl", set()
    for threads in ("1", "3"):
        dslc("build", source, "-g", "-o", "out", env=os.environ | {"DSL_THREADS": threads})
        outputs.add((dslc.path / "out").read_bytes())
    assert len(outputs) == 1


def test_failures_keep_the_old_output(dslc, scratch):
    source, output = dslc.write(SCALE), dslc.path / dslc.write("old", "out")
    dslc("build", dslc.write("def main(:", "bad.dsl"), "-o", output, status=1)
    done = dslc("build", source, "-o", output, status=1, env=os.environ | {"DSLC_CC": "no-cc"})
    assert "cannot run no-cc" in done.stderr

    done = dslc.execute(
        "prlimit", "--fsize=16", DSLC, "dump", source, "--stage=llvm", "-o", output, status=1
    )
    assert "File too large" in done.stderr
    assert output.read_text() == "old"
    assert names(dslc.path) == ["bad.dsl", "out", "prog.dsl"]
    assert names(scratch) == []


def test_a_full_disk_for_temporary_files(dslc, scratch):
    mount = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount += ['mount -t tmpfs -o size=64k none "$TMPDIR" && "$@"', "sh"]
    if dslc.execute(*mount, "true", status=None).returncode:
        pytest.skip("cannot mount a small disk")
    done = dslc.execute(*mount, DSLC, "build", dslc.write(SCALE), "-o", "out", status=1, timeout=30)
    assert "No space left" in done.stderr
    assert names(dslc.path) == ["prog.dsl"]


def test_outputs_that_cannot_be_written(dslc):
    source = dslc.write(SCALE)
    (dslc.path / "lib.h").mkdir()
    assert "program's source" in dslc("build", source, "-o", f"./{source}", status=1).stderr
    assert "No such file" in dslc("build", source, "-o", "missing/out", status=1).stderr
    assert "lib.h: it is a folder" in dslc("build", source, "-o", "lib.o", status=1).stderr
    assert (dslc.path / source).read_text() == SCALE
    assert names(dslc.path) == ["lib.h", "prog.dsl"]


def test_links_and_pipes_are_written_through(dslc):
    source = dslc.write(SCALE)
    (dslc.path / "link").symlink_to(dslc.write("old", "real"))
    dslc("build", source, "-o", "link")
    assert dslc.execute("./real", "[3]").stdout == "[6.0]\n"

    pipe = dslc.path / "pipe"
    os.mkfifo(pipe)
    with subprocess.Popen(["cat", pipe], stdout=subprocess.PIPE) as reader:
        dslc("build", source, "--emit", "obj", "-o", pipe)
        assert reader.stdout.read(4) == b"\x7fELF"
    assert stat.S_ISFIFO(pipe.stat().st_mode)
    assert names(dslc.path) == ["link", "pipe", "prog.dsl", "real"]


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_interrupt_leaves_nothing(dslc, scratch, interrupt):
    script = '#!/bin/sh\ntouch "$TMPDIR/part"\necho $$ > pid.new\nmv pid.new pid\nexec sleep 60\n'
    linker, started = dslc.path / dslc.write(script, "slow-cc"), dslc.path / "pid"
    linker.chmod(0o755)
    with subprocess.Popen(
        ["env", "--default-signal", DSLC, "build", dslc.write(SCALE), "-o", "out"],
        cwd=dslc.path,
        env=os.environ | {"DSLC_CC": str(linker)},
    ) as build:
        while not started.exists() and build.poll() is None:
            time.sleep(0.01)
        build.send_signal(interrupt)
    assert build.returncode == -interrupt
    assert not os.path.exists(f"/proc/{started.read_text().strip()}")
    assert names(dslc.path) == ["pid", "prog.dsl", "slow-cc"]
    assert names(scratch) == []
