"""The shape of the loop IR: fusion, buffers, lanes and threads."""

import re

import pytest
from harness import ROOT

WORKLOADS = ROOT / "tests/bench/workloads"


@pytest.fixture
def loops(dslc):
    """The entry's loop IR, for a workload's name or the body of a program."""

    def dump(text, *options):
        if text.isidentifier():
            text = (WORKLOADS / f"{text}.dsl").read_text()
        else:
            text = "import numpy as np\n" + re.sub(r"\n {8}", "\n", text)
        return dslc.dump(text, "loops", "--cpu", "x86-64-v3", *options).split("\nfunction ")[0]

    return dump


def allocations(text):
    return re.findall(r"allocate @\w+: \w+\[(.*)\]", text)


def threaded_loops(text):
    """The text of each."""
    return [
        match[0] for match in re.finditer(r"^( *)parallel .* threads {\n(\1 .*\n)*", text, re.M)
    ]


def test_nbody_has_no_array_of_pairs(loops):
    text = loops("nbody")
    assert allocations(text)
    assert all(len(re.findall(r"\bn\b", shape)) <= 1 for shape in allocations(text))
    assert text.count("sqrt(") == 1


def test_layernorm_makes_one_pass_over_its_rows(loops):
    text = loops("layernorm")
    (kernel,) = (loop for loop in threaded_loops(text) if "@x[" in loop)
    assert all(f"@{name}[" in kernel for name in ("dy", "result.0", "result.1"))
    assert text.count("@x[") == kernel.count("@x[")
    assert not any(re.search(r"\bn\b", shape) for shape in allocations(text))


def test_a_chain_of_elementwise_ops_is_one_loop_without_buffers(loops):
    text = loops("gelu")
    assert len(threaded_loops(text)) == 1
    assert not allocations(text)


def test_unoptimised_code_has_no_fusion_lanes_or_threads(loops):
    text = loops("gelu", "-O0")
    assert allocations(text)
    assert "lanes(" not in text
    assert "threads" not in text


def test_a_ufunc_with_a_loop_has_the_lanes_outside_it(loops):
    assert re.search(r"lanes\(4 x \d\) {\n(.*\n)* +while ", loops("mandelbrot"))


def test_adjacent_axes_run_as_one_loop(loops):
    text = loops("def main(x: f32[a, b, 3]): return 2 * x + 1")
    assert text.count("lanes(") == 1
    assert text.count("@x[") == 1


def test_updates_in_a_loop_copy_nothing(loops):
    text = loops("""
        def main(x: f64[n], places: i64[k]):
            for i in places:
                if x[i] > 0:
                    x[i], x[0] = x[0], x[i]""")
    assert not allocations(text)


def test_swapped_buffers_trade_memory(loops):
    text = loops("""
        def main(x: f64[n], steps: int):
            u, v = x.copy(), x.copy()
            for _ in range(steps):
                v[1:-1] = u[2:] + u[:-2]
                u, v = v, u
            return u""")
    assert len(allocations(text)) == 2
    assert "move " in text


def test_a_list_grows_in_place(loops):
    text = loops("""
        def main(x: f64):
            seen = []
            while x > 1:
                x /= 2
                if x < 100:
                    seen.append(x)
            return np.array(seen)""")
    assert "grow " in text


def test_a_total_does_not_order_a_loop(loops):
    text = loops("""
        def main(x: f64[n, m]):
            total = 0.0
            for i in range(n):
                for j in range(m):
                    if x[i, j] > 0:
                        total += x[i, j]
            return total""")
    assert "lanes(" in threaded_loops(text)[0]


def test_a_recurrence_stays_in_order_and_says_why(loops):
    text = loops("""
        def main(x: f64[n]):
            for i in range(1, n):
                x[i] += x[i - 1]""")
    assert "threads" not in text
    assert "a trip may touch an element that another writes" in text


def test_a_pairwise_operand_is_packed(dslc):
    text = """
        import numpy as np
        def main(a: f32[n, d], b: f32[m, d]):
            return np.abs(a[:, None] - b).sum(axis=2).min(axis=1)"""
    assert "f32[m, d]" in "".join(re.findall("allocate.*", dslc.dump(text, "loops")))


@pytest.mark.parametrize(
    ("cpu", "register"), [("x86-64", "xmm"), ("x86-64-v3", "ymm"), ("x86-64-v4", "zmm")]
)
def test_each_level_fills_its_registers(dslc, cpu, register):
    text = dslc.dump("def main(x: f32[n], y: f32[n]): return x * y + x", "asm", "--cpu", cpu)
    assert re.search(rf"mulps.*%{register}", text)
    assert "fmadd" not in text


def test_a_reshaped_result_is_written_in_its_place(loops):
    assert not allocations(loops("def main(x: f64[n], k: int): return np.tile(x, k)"))


def test_stops_computed_from_the_size_need_no_check(loops):
    text = loops("def main(x: f64[n]):\n    return x[: n - 2] + x[1 : n - 1] + x[2:]")
    assert "check(" not in text


def test_a_sum_within_a_loop_has_a_plain_version_for_few_terms(loops):
    text = loops("def main(x: f32[n, m]): return x.sum(axis=1)")
    assert re.search(r"le\(m, \d+\)\n *if %\d+ {\n *parallel \S+ < m reduce", text)


def test_pixels_are_divided_in_narrow_lanes(loops):
    text = loops("""def main(a: u8[n], b: u8[n]):
            for i in range(n):
                a[i] = int(a[i]) * int(b[i]) // 255""")
    assert "lanes(8 x" in text
    assert re.search(r": i32 = floordiv", text)


def test_records_are_stored_as_vectors(dslc):
    text = "def main(x: f32[n, 3], scale: f32[3]): return x * scale"
    assert "store <48 x float>" in dslc.dump(text, "llvm", "--cpu", "x86-64-v3")


def test_borders_leave_the_lanes_along_the_image(loops):
    text = loops("""def main(x: f32[h, w]):
            y = np.zeros((h, w), np.float32)
            for i in range(h):
                for j in range(w):
                    for q in range(j - 2, j + 3):
                        if 0 <= q < w:
                            y[i, j] += x[i, q]
            return y""")
    assert re.search(r"< 5.*within the lanes of an outer loop", text)
    assert "check(" not in text


def test_a_clamped_index_needs_no_gather_in_the_bulk(dslc):
    text = """import numpy as np
def main(x: f32[n]): return x[np.minimum(np.arange(n) + 1, n - 1)]"""
    assert "load <16 x float>" in dslc.dump(text, "llvm", "--cpu", "x86-64-v3")


def test_trips_that_only_read_ahead_get_lanes_but_no_threads(loops):
    text = loops("""def main(v: f64[n]):
            for j in range(n - 1):
                v[j] += v[j + 1]""")
    assert re.search(r"for .* lanes", text)
    assert not threaded_loops(text)


def test_indexes_are_checked_in_the_loop_that_gathers(loops):
    text = loops("def main(x: f32[n], at: i64[m]): return x[at] * 2")
    (kernel,) = threaded_loops(text)
    assert kernel.index("check(") < kernel.index("@x[")
    text = loops("def main(x: f32[n], at: i64[m]): return x[at][::-1] * 2")
    assert not any("check(" in loop and "@x[" in loop for loop in threaded_loops(text))


@pytest.mark.parametrize(
    ("start", "term", "is_free"),
    [("0.0", "v", True), ("-1.0", "abs(v)", True), ("-1.0", "v", False)],
)
def test_a_running_maximum_orders_a_loop_only_if_zeros_may_tie(loops, start, term, is_free):
    text = loops(f"""def main(x: f64[n]):
            best = {start}
            for v in x:
                best = max(best, {term})
            return best""")
    assert ("reduce(max" in text) == is_free


@pytest.mark.parametrize(
    "result",
    [
        "x[: int(x[0, 0])] * 2",
        "np.concatenate([np.exp(x).ravel(), x[0]])",
        "np.concatenate([vmap(np.cumsum)(x).ravel(), x[0]])",
    ],
)
def test_results_are_computed_in_their_own_memory(loops, result):
    text = loops(f"def main(x: f64[n, d]): return {result}")
    assert not re.search(r"(allocate|grow) @\d", text)


def test_a_masked_update_is_one_loop_unless_nans_are_trapped(loops):
    source = "def main(x: f64[n, d], y: f64[n, d]): y[x > 0] += np.log(x[x > 0])"
    text = loops(source)
    assert (len(threaded_loops(text)), allocations(text)) == (1, [])
    assert allocations(loops(source, "--trap-nan"))


def test_independent_rows_take_all_their_steps_in_a_block(loops):
    text = loops("""def main(x: f32[n], c: f32[k]):
            y = np.zeros_like(x)
            for i in range(k):
                y = y * x + c[i]
            return y""")
    assert any(re.search(r"for \S+ < k", loop) for loop in threaded_loops(text))


def test_few_rows_are_cut_for_the_threads_too(loops):
    (kernel,) = threaded_loops(loops("def main(x: f32[n, m]): return x[:, 1:] - x[:, :-1]"))
    assert re.search(r"parallel \S+ from .* lanes\(8 x 2\)", kernel)


def test_a_gram_matrix_is_one_call_of_the_runtime(loops):
    text = loops("def main(x: f32[n, d]): return x.T @ x / n")
    assert "of sizes (1, d, d, n)" in text


def test_short_vectors_within_steps_get_a_version_with_lanes_outside(loops):
    text = loops("""def main(x: f64[n, d], steps: int):
            for i in range(n):
                for _ in range(steps):
                    x[i] = x[i] / np.sum(x[i] * x[i])""")
    assert re.search(r"lanes\(4 x 1\) {\n *for ", text)


def test_a_conditional_access_within_bounds_needs_no_masked_gather(dslc):
    text = """def main(x: f32[n], points: f32[n, 2]):
    for i in range(n):
        if x[i] > 0:
            x[i] = points[i, 0]"""
    assert "masked.gather.v16f32" not in dslc.dump(text, "llvm", "--cpu", "x86-64-v3")
