"""Objects, archives and shared libraries, called from C and C++ through their headers."""

import os
import platform
import shutil

import pytest
from harness import BUILD, ROOT

SOURCES = ROOT / "tests/embedding"
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-I."]
LIBC = ["-lm", "-pthread"]
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="builds for x86-64")


def needs(*tools):
    missing = [tool for tool in tools if not shutil.which(tool)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {missing}")


def build_modules(dslc, ending, *options):
    for name in ("model", "other"):
        dslc("build", SOURCES / f"{name}.dsl", "-o", name + ending, *options)
    return [f"./model{ending}", f"./other{ending}"]


@pytest.mark.parametrize(
    ("ending", "compiler"), [(".o", "cc -std=c99"), (".a", "c++ -x c++"), (".so", "cc")]
)
def test_modules_link_into_one_program(dslc, ending, compiler):
    modules = build_modules(dslc, ending)
    runtime = [BUILD / "runtime/libdsl.a"] if ending == ".o" else []
    source = [SOURCES / "caller.c", "-x", "none"]
    dslc.execute(*compiler.split(), *STRICT, *source, *modules, *runtime, *LIBC)
    done = dslc.execute("./a.out", "fork")
    assert (done.stdout, done.stderr) == ("right\n", "")


def test_header_documents_each_function(dslc):
    dslc("build", SOURCES / "model.dsl", "-o", "libmodel.o")
    header = " ".join((dslc.path / "libmodel.h").read_text().split())
    for text in (
        "int model_pick(dsl_context *context, int64_t n, const double *x, int64_t i, "
        "double *result);",
        "double **result, int64_t *result_shape);",
        "double *result_0_total, int64_t *result_0_rows, double *result_1_0, bool *result_1_1);",
        "in, out x[n]",
        "out result_1_0[max(n - 1, 0)][d]",
        "The default doubles.",
    ):
        assert text in header


def test_repeated_call_allocates_nothing(dslc):
    dslc("build", SOURCES / "model.dsl", "-o", "model.a")
    wrap = "-Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=mmap"
    dslc.execute("cc", *STRICT, SOURCES / "repeat.c", "model.a", wrap, *LIBC)
    assert dslc.execute("./a.out").stdout == "counted 0\n"


@pytest.mark.unsanitized
def test_small_library_is_small_and_exports_only_its_header(dslc):
    dslc("build", SOURCES / "other.dsl", "-o", "other.so")
    assert (dslc.path / "other.so").stat().st_size < 100_000
    exported = dslc.execute("nm", "-Dj", "--defined-only", "other.so").stdout.split()
    assert exported == ["dsl_context_free", "dsl_context_new", "dsl_error", "other_twice"]


def test_names_that_c_cannot_have(dslc):
    dslc("build", dslc.write("def main(x: f64): return x", "2d-fit.dsl"), "-o", "fit.o")
    assert "int _2d_fit_main(" in (dslc.path / "fit.h").read_text()
    source = dslc.write("@export\ndef error(x: f64): return x", "dsl.dsl")
    assert "rename the source" in dslc("build", source, "-o", "dsl.o", status=1).stderr
    source = dslc.write(
        "T = f32 | f64\n@export\ndef f(x: T): return x\n@export\ndef f_f32(x: f32): return x"
    )
    assert "both be prog_f_f32" in dslc("build", source, "-o", "prog.o", status=1).stderr


@on_x86
@needs("qemu-x86_64")
@pytest.mark.unsanitized
def test_older_processors(dslc):
    old = ["qemu-x86_64", "-cpu", "Nehalem"]
    dslc.execute(
        "cc", "-I.", SOURCES / "caller.c", *build_modules(dslc, ".a", "--cpu=x86-64"), *LIBC
    )
    assert dslc.execute(*old, "a.out").stdout == "right\n"

    example = ROOT / "docs/examples/embedding"
    dslc("build", example / "model.dsl", "-o", "model.a", "--cpu=x86-64-v4")
    dslc.execute("cc", "-I.", example / "main.c", "model.a", *LIBC)
    assert "this processor lacks" in dslc.execute(*old, "a.out", status=7).stderr
    dslc("build", SOURCES / "other.dsl", "-o", "other", "--cpu=x86-64-v3")
    assert "--cpu x86-64" in dslc.execute(*old, "other", "[1]", status=1).stderr


def test_unknown_processor(dslc):
    done = dslc("build", SOURCES / "other.dsl", "-o", "other.o", "--cpu", "z80", status=1)
    assert done.stderr.startswith("dslc: error: ")
    assert "z80" in done.stderr


@on_x86
@needs("aarch64-linux-gnu-gcc", "qemu-aarch64")
@pytest.mark.unsanitized
def test_aarch64(dslc):
    triple = "aarch64-linux-gnu"
    fresh = os.environ | {"MAKEFLAGS": ""}
    dslc.execute("make", "-C", ROOT, "cross", f"TRIPLE={triple}", f"BUILD={BUILD}", env=fresh)
    modules = build_modules(dslc, ".a", "--triple", triple)
    dslc.execute(f"{triple}-gcc", *STRICT, "-static", SOURCES / "caller.c", *modules, *LIBC)
    assert dslc.execute("qemu-aarch64", "a.out").stdout == "right\n"
