"""What staging refuses and in which words, its limits, and the loops and checks that it leaves."""

import re
import textwrap

import pytest

HEADER = "import numpy as np\ndef main(x: f64[n], a: f64[n, m], k: int, t: float, p: i64[n]):\n"


def in_main(body):
    """A program whose body starts on line 3."""
    return HEADER + textwrap.indent(textwrap.dedent(body).strip("\n"), "    ") + "\n"


def said(diagnostic):
    """Its lines, without the file's name or the quoted source."""
    lines = diagnostic.replace("prog.dsl:", "").splitlines()
    return [line for line in lines if not re.match(r" *\d* \|", line)]


REFUSALS = {
    "return a + x": [
        "3:12: error: cannot broadcast shapes [n, m] and [n] together: m is not n",
        "hint: shapes are aligned on the right; index the one of shape [n] with [:, None]",
    ],
    "return sum(a, axis=0)": [
        "3:12: error: `sum` does not take the keyword `axis`",
        "hint: this is Python's `sum`; write np.sum",
    ],
    "return np.sum(a, axsi=0)": [
        "3:12: error: `sum` does not take the keyword `axsi`",
        "hint: did you mean `axis`?",
    ],
    "return max(x, 0)": [
        "3:12: error: Python's max cannot compare arrays",
        "hint: write np.maximum(a, b) to compare elements, or np.max(a, axis=...) to reduce",
    ],
    "if x > 0: return 1": [
        "3:8: error: the truth of an array bool[n] is ambiguous",
        "hint: use np.any or np.all; for each element, use np.where, or `&` and `|`",
    ],
    "return x[n / 2]": [
        "3:12: error: an index must be an integer, not a float",
        "hint: convert it with int(), or divide with //",
    ],
    "return x[1, 2]": ["3:12: error: too many indexes: 2 for an array f64[n]"],
    "return x ^ 2": [
        "3:12: error: `^` does not apply to an array f64[n] and an int",
        "hint: for a power, write `**`",
    ],
    "return x.shpae": [
        "3:12: error: an array f64[n] has no attribute `shpae`",
        "hint: did you mean `shape`?",
    ],
    "return sqrt(x)": ["3:12: error: `sqrt` is not defined", "hint: did you mean `np.sqrt`?"],
    "return math.pi": ["3:12: error: `math` is not defined", "hint: add `import math`"],
    "for i in n: pass": ["3:5: error: an int is not iterable", "hint: to count, write range(...)"],
    "p += x": [
        "3:5: error: `+=` cannot store its f64 result in an array i64[n]",
        "hint: write `x = x + y` to make a new array, or convert x with .astype() first",
    ],
    "np.broadcast_to(x, (2, n))[0] = 1": [
        "3:5: error: this array is a broadcast view, which is read-only",
        "hint: update a .copy() of it",
    ],
    "return k & 0xFFFFFFFFFFFFFFFF": [
        "3:12: error: an int that is known only at run time is an i64, and 18446744073709551615"
        " does not fit one",
        "hint: for 64-bit arithmetic without a sign, convert with np.uint64",
    ],
    "return (np.sin, np.cos)[k](x)": [
        "3:12: error: this index is known only at run time, so the items of the tuple must all be"
        " numbers, or arrays of one shape",
        "hint: loop over the items themselves, or choose among them with `if`",
    ],
    "for v in x:\n    total += v": [
        "4:9: error: `total` is used before it is assigned",
        "hint: assign it first, before any branch or loop that needs it",
    ],
    "total = x[0]\nfor row in a:\n    total += row": [
        "4:5: error: `total` is an f64 on one path through here and an array f64[m] on another",
        "5:9: note: it is used here",
        "hint: give it one rank on every path; start a sum of arrays from np.zeros",
    ],
    "past = []\nfor _ in range(k):\n    x += 1\n    past.append(x)": [
        "6:9: error: an item of this list is updated in place after it is appended, which would"
        " change the list too",
        "5:9: note: the update is here",
        "hint: append a .copy() of it",
    ],
    "b = a.copy()\nrow = b[0] if k else x[:m]\nrow[0] = 1\nreturn b": [
        "6:5: error: `b` may share memory with an array that has been updated in place",
        "5:5: note: the update is here",
        "hint: use .copy() where one is taken from the other",
    ],
    "y = x[1:] if k else x + 1\ny[0] = 1": [
        "2:10: error: whether the caller's `x` is updated depends on run-time values",
        "4:5: note: the update is here",
        "hint: start with `x = x.copy()`, or update it only in place, as in `x[:] = ...`",
    ],
    "parts = []\nfor i in range(n):\n    parts.append(x[:i])": [
        "4:5: error: `parts` grows at run time, so its items must have one shape, but their size"
        " changes from trip to trip",
        "hint: join the parts as you go, with np.concatenate",
    ],
    "values = (v for v in x)\nreturn sum(values), sum(values)": [
        "4:25: error: this iterator has already been used up",
        "hint: to go through it more than once, make a list of it",
    ],
    "def f(v):\n    x[0] = v\n    return v\nreturn vmap(f)(x)": [
        "6:12: error: `f` is passed to a transform, so it cannot update `x`, which it closes over",
        "hint: pass it as an argument and return the new value, or update a .copy()",
    ],
    "return 'done'": [
        "3:5: error: an entry can return numbers and arrays, in tuples, lists and dicts, but not a"
        " string"
    ],
}


@pytest.mark.parametrize("body", REFUSALS)
def test_refusal(dslc, body):
    assert said(dslc.refusal(in_main(body))) == REFUSALS[body]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def f(x: f64): return x", "1:1: error: the program has no entry"),
        ("def main(x): return x", "1:10: error: the parameter `x` of an entry needs an annotation"),
        ("def main(x: str): pass", "1:13: error: `str` is not a type that an entry can take"),
        (
            "def main(x: f64[n]) -> f64[n, n]: return x",
            "1:24: error: the result is annotated f64[n, n], but is an array f64[n]",
        ),
        (
            "import numpy as np\nG = np.zeros(3)\ndef main(x: f64): G[0] = x",
            "3:19: error: this array belongs to the module, and is read-only in an entry",
        ),
        ("import prog", "1:8: error: `prog` imports this module, directly or not, so it cannot"),
    ],
)
def test_bad_entry_or_module(dslc, source, message):
    assert said(dslc.refusal(source))[0].startswith(message)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return 9**9**9**9", "this integer would have more than 1048576 bits"),
        ("return [1] * 10**12", "this takes more than 10000000 steps at compile time"),
        ("while True: pass", "this loop never ends"),
        ("def f(i): return f(i + 1)\nreturn f(0)", "this recursion goes more than 1000 calls deep"),
        ("def f(i): return i and f(i - 1)\nreturn f(k)", "this recursion depends on a run-time"),
        pytest.param(
            "items = []\nitems.append(items)\nreturn items",
            "calls and expressions nest too deeply",
            marks=pytest.mark.unsanitized,
        ),
    ],
)
def test_limit(dslc, body, message):
    assert f": error: {message}" in said(dslc.refusal(in_main(body)))[0]


def staged(dslc, body):
    return dslc.dump(in_main(body), "original")


def test_a_deep_nest_of_loops_is_not_staged_exponentially(dslc):
    nest = "".join(f"{'    ' * depth}for i{depth} in range(n):\n" for depth in range(19))
    assert staged(dslc, nest + "    " * 19 + "x[i0] += 1").count(" for(") == 19


def test_indexes_that_are_provably_in_range_are_neither_checked_nor_wrapped(dslc):
    body = """
        for i in range(1, n - 1):
            for j in range(m - 1, 0, -1):
                a[i, j] = a[i - 1, j - 1] + x[i + 1] + x[i + 1 :].sum()
    """
    assert not re.search(r"\b(check|select)\(", staged(dslc, body))


def test_a_loop_carries_only_what_it_changes_and_needs(dslc):
    body = """
        total, scale = 0.0, 2.0
        for v in x:
            temporary = a * v * scale
            total += temporary.sum()
        return total
    """
    assert re.search(r"= f64\[\] for\(%\w+\)", staged(dslc, body))


def test_one_append_on_each_trip_is_stacked(dslc):
    text = staged(dslc, "return np.array([x * i for i in range(k)])")
    assert "= f64[max(k, 0), n] for()" in text
    assert "concatenate" not in text


def test_a_constant_loop_stays_a_loop_unless_it_needs_its_counter(dslc):
    assert "count=500" in staged(dslc, "for i in range(500): x *= i")
    assert " for(" not in staged(dslc, "for i in range(2): x[:] = (x + 1, 2.0)[i]")


def test_a_constant_loop_is_peeled_when_its_first_trip_changes_a_rank(dslc):
    body = "total = 0\nfor i in range(5, 3000):\n    total += x * i\nreturn total"
    assert "count=2994" in staged(dslc, body)
    done = dslc("run", "--interpret", "prog.dsl", "[2]", "[[1]]", "0", "0", "[1]")
    assert done.stdout == f"[{2.0 * sum(range(5, 3000))}]\n"


def test_a_mask_stores_a_scalar_without_finding_indexes(dslc):
    text = staged(dslc, "x[x > 0] = 1\nx[x < 0] *= t")
    assert text.count("select(") == 2
    assert "scatter" not in text


def test_an_entry_prints_as_python_does(dslc):
    body = (
        'print(f"{k:>3} {t:.2e} {x.shape}", "%d%%" % k, {"x": [x[0]]}, "{:.1f}".format(t), sep="|")'
    )
    done = dslc("run", "--interpret", dslc.write(in_main(body)), "[1]", "[[1]]", "7", "0.5", "[1]")
    assert done.stderr == "  7 5.00e-01 (1,)|7%|{'x': [1.0]}|0.5\n"


def test_an_int_parameter_may_follow_the_array_that_it_sizes(dslc):
    source = dslc.write("def main(x: f64[k], k: int): return k + x[0]")
    assert dslc("run", "--interpret", source, "[1,2]", "2").stdout == "3.0\n"
    assert "differ: 3 and 2" in dslc("run", "--interpret", source, "[1,2]", "3", status=1).stderr
