"""Fixtures that drive the real compiler.

def test_sum(dslc):
    source = dslc.write("def main(x: f64[n]): return x.sum()")
    assert dslc("run", source, "[1,2]").stdout == "3.0\\n"
    assert "missing.dsl" in dslc("check", "missing.dsl", status=1).stderr

def test_doubles(dslc, mode):
    program = dslc.build("def main(x: f64[n]): return 2 * x", mode=mode)
    assert program(np.arange(3.0))[0].tolist() == [0, 2, 4]
"""

import textwrap

import pytest
from harness import DSLC, IS_SANITIZED, MODES, Program, execute, prepare, succeeded


def pytest_configure(config):
    config.addinivalue_line("markers", "unsanitized: checks what the sanitizers themselves change")


def pytest_runtest_setup(item):
    if IS_SANITIZED and item.get_closest_marker("unsanitized"):
        pytest.skip("the sanitizers change this")


class Folder:
    """A temporary folder in which commands run. Calling it runs dslc."""

    def __init__(self, path):
        self.path = path
        self.programs = 0

    def __call__(self, *words, **options):
        return self.execute(DSLC, *words, **options)

    def execute(self, *command, status=0, **options):
        """Run any command, and check its exit status unless that is None."""
        done = execute(*command, cwd=self.path, **options)
        assert status in (None, done.returncode), f"status {done.returncode}\n{done.stderr}"
        return done

    def write(self, text, name="prog.dsl"):
        """Write a file, without its indentation and first line break, and return its name."""
        (self.path / name).write_text(textwrap.dedent(text).removeprefix("\n"), encoding="utf-8")
        return name

    def build(self, text, *options, mode="optimised"):
        """Compile some source to a Program, in a folder of its own."""
        self.programs += 1
        home = self.path / f"program{self.programs}"
        home.mkdir()
        source = self.path / self.write(text, f"{home.name}/prog.dsl")
        done, command = prepare(source, mode, home / "prog", *options)
        succeeded(done)
        return Program(command, home)

    def dump(self, text, stage, *options):
        return self("dump", self.write(text), "--stage", stage, *options).stdout

    def refusal(self, text, *options):
        """The diagnostic for source that must not compile."""
        return self("check", self.write(text), *options, status=1).stderr


@pytest.fixture
def dslc(tmp_path):
    return Folder(tmp_path)


@pytest.fixture(scope="module")
def module_dslc(tmp_path_factory):
    """The same, for programs that all the tests of a file share."""
    return Folder(tmp_path_factory.mktemp("module"))


@pytest.fixture(params=MODES)
def mode(request):
    """Repeats a test with optimised code, with -O0 and on the IR interpreter."""
    return request.param
