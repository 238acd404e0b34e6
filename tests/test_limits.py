"""Programs and arguments of absurd size get a located error, never a crash or a wrong result."""

import re
import resource
import textwrap

import numpy as np
import pytest
from harness import BUILD, IS_SANITIZED

LARGEST = 2**63 - 1


def in_main(body):
    lines = textwrap.indent(body, "    ")
    return f"import numpy as np\ndef main(x: f64[n], k: int):\n{lines}\n"


def repeated(times, statement):
    return f"for _ in (0,) * {times}:\n    {statement}\n"


def within_10_seconds_and_4_gigabytes():
    if not IS_SANITIZED:  # The sanitizers are slow, and reserve terabytes.
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
        resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))


DOUBLING = "".join(f"def f{i + 1}(y): return f{i}(f{i}(y))\n" for i in range(40))
EXCESSES = {
    "parentheses": ("return " + "(" * 100_000 + "k" + ")" * 100_000, "nested"),
    "terms": ("return k" + " + k" * 200_000, "nested"),
    "power": ("return 9**9**9**9", "bits"),
    "list": ("return [1] * 10**12", "steps"),
    "string": ("s = 'ab'\n" + repeated(60, "s += s"), "steps"),
    "shared tuples": ("t = (x,)\n" + repeated(60, "t = t, t") + "return t", "steps"),
    "recursion": ("def f(i): return f(i + 1)\nreturn f(0)", "calls deep"),
    "loop": ("while True: pass", "never ends"),
    "calls": ("def f0(y): return y * y + 1\n" + DOUBLING + "return f40(x)", "operations"),
    "derivatives": (
        "f = lambda y: np.sin(y) * np.exp(y * y)\n" + repeated(40, "f = grad(f)") + "f(x[0])",
        "operations",
    ),
    "rank": ("return np.zeros((1,) * 100)", "axes"),
    "shape": ("return np.zeros((10**10,) * 3)", "too big"),
    "results": ("return [k + i for i in list(range(5000))]", "results"),
}


@pytest.mark.parametrize("name", EXCESSES)
def test_a_refusal_is_located_and_prompt(dslc, name):
    body, word = EXCESSES[name]
    source = dslc.write(in_main(body))
    done = dslc("check", source, status=1, preexec_fn=within_10_seconds_and_4_gigabytes)
    assert re.match(rf"prog\.dsl:\d+:\d+: error: .*{word}", done.stderr), done.stderr[:300]


def test_an_import_cycle(dslc):
    dslc.write("import prog", "other.dsl")
    assert re.match(r"other\.dsl:1:8: error: .*imports", dslc.refusal("import other"))


def test_a_binary_file(dslc):
    done = dslc("check", BUILD / "runtime" / "runner.o", status=1)
    assert "not UTF-8 text" in done.stderr


def test_sizes_stay_short_when_an_array_is_cut_and_joined_again_and_again(dslc):
    shuffle = "x = np.concatenate([x[k::2], x[::2], x[1:k]])"
    program = dslc.build(in_main(repeated(24, shuffle) + "return x"))
    x = want = np.arange(9.0)
    for _ in range(24):
        want = np.concatenate([want[3::2], want[::2], want[1:3]])
    assert program(x, 3)[0].tolist() == want.tolist()


OVERFLOWS = [
    ("np.ones(k * k)", 2**32, "array is too big"),
    ("np.ones((k, k)).ravel()", 2**32, "array is too big"),
    ("np.concatenate([np.ones(k)] * 4 + [x])", 2**62, "array is too big"),
    ("np.pad(x, k)", LARGEST, "array is too big"),
    ("np.tile(x, k)", 2**62, "array is too big"),
    ("x.reshape(k + 1, 4)[10**6, 1]", 2**62, "array is too big"),
    ("np.bincount(np.array([k]))", LARGEST, "array is too big"),
    ("np.sort(np.sin(np.arange(k)))[0]", 2**50, "out of memory"),
    ("np.append(x, 0.0)[min(2 * max(k, 0), n)]", 2**62 + 10**11, "out of bounds"),
    ("np.append(x, 0.0)[min(max(k, 0) + 1, n)]", LARGEST, "out of bounds"),
    ("x[(4 * k) // 4 - 2**62]", 2**62, "product overflows"),
    ("np.ones((4 * k) // 4 - k + 1)", 2**62, "product overflows"),
]


@pytest.fixture(scope="module", params=["optimised", "unoptimised"])
def overflowing(module_dslc, request):
    entries = [
        f"@export\ndef case{i}(x: f64[n], k: int): return {expression}\n"
        for i, (expression, _, _) in enumerate(OVERFLOWS)
    ]
    return module_dslc.build("import numpy as np\n" + "".join(entries), mode=request.param)


@pytest.mark.parametrize("case", range(len(OVERFLOWS)), ids=[row[0] for row in OVERFLOWS])
def test_a_size_that_overflows_at_run_time(overflowing, case):
    _, k, message = OVERFLOWS[case]
    done = overflowing.run("--entry", f"case{case}", [1, 2, 3, 4], k)
    assert done.returncode == 1
    assert re.search(rf"prog\.dsl:{3 + 2 * case}:\d+: error: .*{message}", done.stderr)
