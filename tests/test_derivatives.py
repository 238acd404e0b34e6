"""Derivatives: random programs, the shape of the code, refusals, --trap-nan and the examples."""

import re
import sys
import textwrap

import numpy as np
import pytest
from harness import ROOT, execute
from numpy.testing import assert_allclose


def source(text):
    return "import numpy as np\n" + textwrap.dedent(text).removeprefix("\n")


@pytest.mark.parametrize(
    ("first", "end", "how"), [(0, 6, "interpreted"), (7, 8, "optimised"), (11, 12, "optimised")]
)
def test_random_programs(first, end, how):
    done = execute(sys.executable, ROOT / "tests/random/derivatives.py", first, end, how)
    assert done.stdout == "0 failed\n", done.stdout + done.stderr


# ---- The code that derivatives become ----


@pytest.fixture
def optimized(dslc):
    """The lines of the entry's optimised IR."""
    return lambda text: dslc.dump(source(text), "optimized").split("\n\n")[0].splitlines()


def count(lines, op):
    return sum(bool(re.search(rf"[\])] {op}\(", line)) for line in lines)


def in_loops(lines):
    return [line for line in lines if line.startswith(" " * 6)]


def types(lines):
    return set(re.findall(r"f64\[[^\]]*\]", "\n".join(lines)))


def test_one_argument_costs_nothing_for_the_others(optimized):
    lines = optimized("""
        def main(w: f64[d], x: f64[n, d], p: f64):
            return grad(lambda w, x, p: np.sum(np.abs(x @ w) ** p))(w, x, p)
    """)
    assert count(lines, "contract") == 2
    assert [line for line in lines if "= f64[n, d]" in line or "@log" in line] == []


def test_nested_maps_give_each_element_its_own_cotangent(optimized):
    lines = optimized("""
        @vectorize
        def f(x: f64, k: i64):
            for i in range(k):
                x = x * i + 1
            return x
        def main(a: f64[m, n], k: i64[n]):
            return grad(lambda a: (f(a, k) * a).sum())(a)
    """)
    assert [line for line in lines if "summed" in line or "f64[m]" in line] == []


def test_a_map_over_a_reshaped_view_gives_each_row_its_own_cotangent(optimized):
    lines = optimized("""
        def main(x: f64[n], k: int):
            return grad(lambda x: np.sum(np.cumsum(np.sin(x).reshape(k, -1), axis=1) ** 2))(x)
    """)
    assert [line for line in in_loops(lines) if "f64[n]" in line] == []


@pytest.mark.parametrize(
    "trip",
    [
        "np.polyval(a[0, :k], r).sum()",
        "np.convolve(r, a[0, :k]).sum()",
        "a[1, 2] if r[0] > 0 else 0.0",
    ],
)
def test_a_map_that_reads_a_corner_has_cotangents_of_that_size(optimized, trip):
    lines = optimized(f"""
        def main(a: f64[m, n], x: f64[p, q], k: int):
            return grad(lambda a: vmap(lambda r: {trip})(x).sum())(a)
    """)
    assert [line for line in in_loops(lines) if "f64[m, n]" in line] == []


def test_zero_tangents_stay_symbolic_in_a_rule(optimized):
    lines = optimized("""
        @custom_jvp
        def f(x, y):
            return x * y
        f.defjvp(lambda p, t: (f(*p), t[0] * p[1] + t[1] * np.sqrt(p[0])))

        def main(x: f64, y: f64):
            return jvp(lambda x: f(x, y), (x,), (y,))[1]
    """)
    assert (count(lines, "mul"), count(lines, "add"), count(lines, "sqrt")) == (1, 0, 0)


def test_products_are_strong_only_behind_a_selection(optimized):
    program = "def main(x: f64[n]): return grad(lambda x: np.sum({}))(x)"
    assert count(optimized(program.format("np.sqrt(x) * x")), "strong_mul") == 0
    assert count(optimized(program.format("np.where(x > 0, np.sqrt(x), 0)")), "strong_mul") == 1


SWEEP = """
    def sweep(a, x):
        x = x.copy()
        for _ in range(len(x)):
            for i in range(len(x)):
                if a[i, i] != 0:
                    x[i] = np.tanh(a[i] @ x) / a[i, i]
        return x @ x

    def main(a: f64[n, n], x: f64[n]):
        return grad(sweep, argnums=(0, 1))(a, x)
"""


def test_an_indexed_loop_keeps_only_what_it_overwrites(optimized):
    lines = optimized(SWEEP)
    assert types(lines) == {"f64[]", "f64[n]", "f64[n, n]"}
    makes_matrix = [line for line in in_loops(lines) if re.search(r"%\d+ = f64\[n, n\] \w", line)]
    assert makes_matrix and all(re.search(r"\] (update|for|if)\(", line) for line in makes_matrix)


def test_an_indexed_loop_copies_no_array(dslc):
    loops = dslc.dump(
        source("""
            def f(x, to):
                y = x.copy()
                for i in range(1, len(to)):
                    y[to[i]] = np.sin(y[to[i - 1]]) * x[i] + y[to[i]] ** 2
                return y.sum()

            def main(x: f64[n], to: i64[n]):
                return grad(f)(x, to)
        """),
        "loops",
    ).split("\n}")[0]
    bodies = re.findall(r"^  for %i\d+ < max\(n - 1, 0\).*?^  \}", loops, re.M | re.S)
    assert len(bodies) == 2
    assert not any(re.search(r"\n +(allocate|parallel|for) ", body) for body in bodies)


def test_a_pivot_row_is_kept_once(optimized):
    lines = optimized("""
        def eliminate(a):
            for k in range(len(a)):
                for i in range(k + 1, len(a)):
                    factor = a[i, k] / a[k, k]
                    for j in range(k + 1, len(a)):
                        a[i, j] -= factor * a[k, j]
            return a.sum()

        def main(a: f64[n, n]):
            return grad(eliminate)(a)
    """)
    assert [name for name in types(lines) if "*" in name] == []


def test_a_replaced_array_is_kept_only_on_that_branch(optimized):
    lines = optimized("""
        def f(x):
            for i in range(1, len(x)):
                x[i] *= x[i - 1]
                if x[i] > 1:
                    x = x / (x @ x)
            return x.sum()

        def main(x: f64[n]):
            return grad(f)(x)
    """)
    assert [name for name in types(lines) if name.endswith(", n]")] == []


def test_independent_trips_are_reversed_in_rising_order(dslc):
    program = """
        def f(x, y):
            for i in range(len(x)):
                x[i] *= y[i]
            return x @ x

        def main(x: f64[n], y: f64[n]):
            return grad(f)(x, y)
    """
    assert not re.search(r"\[n - %i", dslc.dump(source(program), "loops"))


def test_a_stencil_keeps_one_array_a_step(optimized):
    lines = optimized((ROOT / "tests/bench/workloads/heat.dsl").read_text())
    stacks = set(re.findall(r"f32\[max\(steps, 0\), [^\]]*\]", "\n".join(lines)))
    assert stacks == {"f32[max(steps, 0), max(n - 2, 0), max(m - 2, 0)]"}
    assert count(lines, "strong_mul") == 0


def test_a_checkpoint_keeps_only_its_arguments(optimized):
    program = """
        def block(x, steps):
            for i in range(steps):
                x[0] = np.sin(x[0] * x[-1])
            return x

        def main(x: f64[n], blocks: int, steps: int):
            def f(x):
                for _ in range(blocks):
                    x = {}(x, steps)
                return x.sum()
            return grad(f)(x)
    """
    every_step = "f64[max(blocks, 0), max(steps, 0)]"
    assert every_step in types(optimized(program.format("block")))
    assert every_step not in types(optimized(program.format("checkpoint(block)")))


def test_checkpoints_in_a_row_hold_one_block_at_a_time(dslc):
    program = """
        def block(x, w):
            return np.tanh(np.tanh(np.tanh(x @ w) @ w) @ w)

        def main(w: f64[d, d], x: f64[n, d]):
            f = {}(block)
            return grad(lambda w: f(f(f(f(x, w), w), w), w).sum())(w)
    """

    def most_held(wrapper):
        loops = dslc.dump(source(program.format(wrapper)), "loops")
        held, most = set(), 0
        for made, freed in re.findall(r"allocate (@\d+): f64\[n, d\]|free (@\d+)", loops):
            held = held | {made} if made else held - {freed}
            most = max(most, len(held))
        return most

    assert most_held("checkpoint") < most_held("") / 2


def test_a_mapped_gather_is_one_scatter(optimized):
    lines = optimized("""
        def main(x: f64[n], at: i64[m]):
            return grad(lambda x: np.sum(vmap(lambda k: x[k] ** 2)(at)))(x)
    """)
    assert count(lines, "scatter") == 1 and "f64[m, n]" not in types(lines)


def test_name_stacks(dslc):
    text = "def loss(x):\n    return np.sum(x * x * x)\ndef main(x: f64[n]): return grad(loss)(x)"
    dump = dslc.dump(source(text), "original")
    assert 'op_name="main/jvp(loss)/mul"' in dump
    assert 'op_name="main/transpose(jvp(loss))/mul"' in dump


# ---- Refusals ----

RULED = """
@custom_jvp
def g(x): return 2 * x
@custom_vjp
def h(x): return 2 * x
"""
REFUSALS = [
    ("grad(np.sin)(x)", "returns one float, not an array f64[n]"),
    ("grad(lambda x: (x[0], x))(x)", "pass has_aux=True"),
    ("grad(np.sum, has_aux=True)(x)", "must return a pair"),
    ("grad(np.argmax)(x)", "integers have no derivative"),
    ("grad(np.sin)(3)", "integers have no derivative"),
    ("grad(np.sum, argnums=1)(x)", "asks for argument 1"),
    ("grad(x.sum())(x)", "`grad` needs a function"),
    ("jvp(np.sin, x, x)", "as tuples"),
    ("jvp(np.sin, (x,), (y,))", "differ: n and m"),
    ("jvp(np.sin, (x,), (f32(x),))", "an array f64[n] against an array f32[n]"),
    ("jvp(lambda x, k: x * k, (x, 2), (x, 1))", "integers have no derivative"),
    ("vjp(np.sin, x)[1]((x,))", "against a tuple of 1"),
    ("jacfwd(np.argsort)(x)", "integers have no derivative"),
    ("linear_transpose(lambda v: v * v, x)(x)", "it is not linear"),
    ("jacfwd(g)(x)", "custom_jvp with no rule"),
    ("g.defjvp(lambda p, t: t[0]), jacfwd(g)(x)", "must return a pair"),
    ("g.defjvp(lambda p, t: (g(*p), t[0].sum())), jacfwd(g)(x)", "tangent from its rule"),
    ("g.defjvp(lambda p, t: (f32(g(*p)), t[0])), jacfwd(g)(x)", "against an array f32[n]"),
    ("g.defjvp(lambda p, t: (g(*p), t[0] ** 2)), jacrev(g)(x)", "it is not linear"),
    ("jacrev(lambda a: custom_jvp(lambda b: a * b)(x))(x)", "a value that it closes over"),
    ("jacrev(lambda a: custom_vjp(lambda b: a * b)(x))(x)", "a value that it closes over"),
    ("h.defvjp(lambda x: (h(x), x), lambda x, c: c), jacrev(h)(x)", "must return a tuple of 1"),
    ("h.defvjp(lambda x: (h(x), x), lambda x, c: (y,)), jacrev(h)(x)", "differ: n and m"),
    ("h.defvjp(lambda x: (h(x), x), lambda x, c: (c,)), jacfwd(h)(x)", "forward mode cannot"),
    ("vmap(np.add)(x, y)", "`vmap` maps over differ"),
    ("vmap(np.sin)(1.0)", "asks for axis 0"),
    ("vmap(np.sin, in_axes=None)(x)", "no array to map over"),
    ("vmap(np.add, in_axes=(0,))(x, x)", "do not nest alike"),
    ("vmap(lambda a: x[x > a])(x)", "may differ from one element to the next"),
    ("tree_map(np.add, (x, x), {'a': x})", "do not nest alike"),
    ("vectorize(['f8(f8)'])(np.sin)(x)", "no list of signatures"),
    ("guvectorize('(n)->(n)')(lambda v, out: None)(x)", "returns its results"),
    ("guvectorize('(n)->(n+1)')(lambda v: v)(x)", "core dimension `n+1`"),
    ("guvectorize('(n,m)->()')(lambda v: 0)(x)", "has the core (n, m)"),
    ("guvectorize('n->n')(lambda v: v)(x)", "is not a signature"),
]


@pytest.mark.parametrize(("expression", "message"), REFUSALS)
def test_refusal(dslc, expression, message):
    report = dslc.refusal(source(f"{RULED}def main(x: f64[n], y: f64[m]): return {expression}"))
    assert report.startswith("prog.dsl:6:") and message in report


# ---- Trapping NaN ----


def test_trap_nan(dslc, mode):
    text = """
        from scipy.special import xlogy
        def length(x):
            return np.sqrt(np.sum(x * x))
        def main(x: f64[n], y: f64[n]):
            total = np.sum(y)
            logs = np.log(x)
            return total, logs, xlogy(0 * x, x - 1), grad(length)(x)
    """
    program = dslc.build(source(text), "--trap-nan", mode=mode)
    assert np.isnan(program([0.5, np.nan], [np.nan, 1])[0])
    for x, y, report in [
        ([1, 2], [np.inf, -np.inf], r":6:\d+: error: this operation makes a NaN$"),
        ([1, -2], [1, 2], r":7:\d+: error: this operation makes a NaN$"),
        (
            [0, 0],
            [1, 2],
            r":4:\d+: error: this operation makes a NaN, in main/transpose\(jvp\(length\)\)",
        ),
    ]:
        done = program.run(x, y)
        assert done.returncode == 1 and re.search(report, done.stderr), done.stderr


# ---- The examples ----


@pytest.fixture
def example(dslc):
    return lambda name: dslc.build((ROOT / f"docs/examples/{name}.dsl").read_text())


def test_curve_fit(example):
    assert_allclose(example("curve_fit")(), [2, 0.4, 3], atol=0.02)


def test_kalman(example):
    noise, error = example("kalman")()
    assert all(abs(noise - [0.1, 2]) < 2 * error) and all(error < 0.1 * noise)


def test_greeks(example):
    program = example("greeks")
    price, *greeks = program()
    assert_allclose(price[1], 6.09, atol=0.01)
    for greek, step in zip(greeks, 1e-7 * np.eye(3), strict=True):
        high, low = (program(*([100, 0.2, 0.05] + sign * step))[0] for sign in (1, -1))
        assert_allclose(greek, (high - low) / 2e-7, rtol=1e-4)


def test_adjoint_wave(example):
    assert_allclose(example("adjoint_wave")()[0], [0.5, 0.6], atol=1e-3)


def test_network(example):
    loss, accuracy = example("network")()
    assert loss < 0.01 and accuracy == 1
