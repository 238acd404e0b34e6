"""An installed dslc, the source archive, and the examples of docs/embedding.md."""

import os
import re
import shutil
import sys
import tarfile

import pytest
from harness import BUILD, ROOT, execute, succeeded

EXAMPLE = ROOT / "docs/examples/embedding"
SLOPE = "slope 0.4196\n"


def make(*words, folder=ROOT):
    return succeeded(execute("make", "-C", folder, *words, env=os.environ | {"MAKEFLAGS": ""}))


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    first = tmp_path_factory.mktemp("installed") / "first place"
    make("install", f"PREFIX={first}", f"BUILD={os.path.relpath(BUILD, ROOT)}")
    return first.rename(first.with_name("moved"))


@pytest.fixture
def user(dslc, prefix, monkeypatch):
    """A folder with the example's files, for a user who has the installed dslc."""
    shutil.copytree(EXAMPLE, dslc.path, dirs_exist_ok=True)
    monkeypatch.setenv("PATH", f"{prefix}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("PKG_CONFIG_PATH", f"{prefix}/lib/pkgconfig")
    monkeypatch.setenv("MAKEFLAGS", "")
    return dslc


def test_installed_compiler_runs_a_gradient(user, prefix):
    done = user.execute("dslc", "run", "model.dsl", "--entry=loss_and_gradient", [0], [[2]], [1])
    assert done.stdout.split() == ["0.6931471805599453", "[-1.0]"]
    assert str(ROOT).encode() not in (prefix / "bin/dslc").read_bytes()


def test_pkg_config_links_an_object(user):
    user.execute("dslc", "build", "model.dsl", "-o", "model.o")
    flags = user.execute("pkg-config", "--cflags", "--libs", "dslc").stdout.split()
    user.execute("cc", "main.c", "model.o", *flags)
    assert user.execute("./a.out").stdout == SLOPE


def test_make_and_cmake_examples(user):
    user.execute("cmake", "-B", "build")
    user.execute("cmake", "--build", "build")
    user.execute("make")
    assert user.execute("build/main").stdout == user.execute("./main").stdout == SLOPE
    manual = (ROOT / "docs/embedding.md").read_text()
    for name in ("Makefile", "CMakeLists.txt"):
        assert (EXAMPLE / name).read_text() in manual


def test_scipy_and_dask_examples(user):
    user.execute(
        "dslc", "build", "model.dsl", "--emit=python", "-o", ".", "--python", sys.executable
    )
    found = "weights: 1.0 -2.0 0.5\n"
    assert user.execute(sys.executable, "minimize.py").stdout == "converged: True\n" + found
    pytest.importorskip("distributed")
    assert user.execute(sys.executable, "cluster.py").stdout == found


def test_manual_and_completion_know_every_option(user, prefix):
    def complete(line):
        script = 'source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _dslc dslc; '
        script += 'echo "${COMPREPLY[@]}"'
        completion = prefix / "share/bash-completion/completions/dslc"
        return user.execute("bash", "-c", script, completion, *line.split()).stdout.split()

    assert complete("dslc bu") == ["build"]
    assert complete("dslc dump prog.dsl --stage o") == ["original", "optimized"]
    assert complete("dslc library np.linalg.chol") == ["np.linalg.cholesky"]
    options = set(re.findall(r"(?<![\w-])--[a-z-]+", user.execute("dslc", "--help").stdout))
    assert options <= {
        word for start in ("", "run", "build", "dump") for word in complete(f"dslc {start} -")
    }

    page = prefix / "share/man/man1/dslc.1"
    manual = user.execute("man", "--warnings", "--no-hyphenation", "--local-file", page)
    assert manual.stderr == ""
    assert [option for option in options - {"--version"} if option not in manual.stdout] == []


def test_uninstall_removes_every_file(prefix, tmp_path):
    copy = shutil.copytree(prefix, tmp_path / "copy", symlinks=True)
    make("uninstall", f"PREFIX={copy}")
    assert [path for path in copy.rglob("*") if not path.is_dir()] == []


def test_source_archive_has_all_that_a_build_needs(tmp_path):
    make("dist", f"BUILD={tmp_path}")
    [path] = tmp_path.glob("dslc-*.tar.gz")
    with tarfile.open(path) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    if (ROOT / ".git").exists():
        assert set(succeeded(execute("git", "ls-files", cwd=ROOT)).stdout.splitlines()) <= packed
    succeeded(execute("tar", "-xf", path, "-C", tmp_path))
    plan = make("--dry-run", "install", folder=tmp_path / path.name.removesuffix(".tar.gz"))
    assert "compiler/driver/main.c" in plan.stdout
