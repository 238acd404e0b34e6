"""What the optimiser makes of common code. tests/programs/optimizer checks the results."""

import re
import textwrap

import pytest


@pytest.fixture
def optimized(dslc):
    """The entry's optimised ops, each indented by its depth and without its result or metadata."""

    def ops(signature, body):
        source = f"import numpy as np\ndef main({signature}):\n"
        source += textwrap.indent(textwrap.dedent(body), "    ")
        entry = dslc.dump(source, "optimized").split("\n\n")[0]
        pattern = r"^  ( *)(?:%.*? = .*?[\])] )?(\w+\(.*?)(?:, kernel=.*|, metadata=.*)$"
        return [depth + op for depth, op in re.findall(pattern, entry, re.M)]

    return ops


def names(ops, depth=0):
    return [op.strip().split("(")[0] for op in ops if re.match(rf" {{{4 * depth}}}\w", op)]


def test_a_filled_array_is_stacked(optimized):
    body = """
        out = np.empty((n, m))
        for i in range(n):
            for j in range(m):
                out[i, j] = x[i, j] * j
        return out
    """
    ops = optimized("x: f64[n, m]", body)
    assert names(ops) == ["map", "yield"] and "update" not in names(ops, 2)


def test_an_element_is_summed_in_a_scalar(optimized):
    body = """
        for i in range(n):
            for k in range(n):
                y[i] += a[i, k] * a[k, i]
    """
    ops = optimized("a: f64[n, n], y: f64[n]", body)
    assert "update" in names(ops, 1) and "update" not in names(ops, 2)


def test_a_counting_while_is_a_for_without_checks(optimized):
    body = """
        i, total = 0, 0.0
        while i < n:
            total = total * 0.5 + x[i]
            i += 1
        return total
    """
    ops = optimized("x: f64[n]", body)
    assert "for" in names(ops) and not {"check", "select"} & set(names(ops, 1))


def test_invariant_work_moves_but_views_and_fills_stay(optimized):
    body = """
        for _ in range(steps):
            scratch = np.zeros(n)
            scratch[1:] = x[:-1] * np.exp(a[1:]) + np.sum(a)
            x = scratch
        return x
    """
    ops = optimized("x: f64[n], a: f64[n], steps: int", body)
    assert {"apply", "reduce"} <= set(names(ops))
    assert not {"apply", "reduce"} & set(names(ops, 1)) and "update" in names(ops, 1)


def test_a_short_loop_is_written_out(optimized):
    ops = optimized("x: f64[3]", "for i in range(3):\n    x[i] *= i")
    assert "for" not in names(ops)


def test_adding_to_a_slice_accumulates(optimized):
    ops = optimized("x: f64[n], y: f64[n]", "x[1:] -= y[:-1]")
    assert any(op.startswith("update(") and op.endswith("accumulate") for op in ops)


def test_mapped_matrix_vector_products_are_one_product(optimized):
    ops = optimized("w: f32[h, d], x: f32[n, d]", "return vmap(lambda v: np.tanh(w @ v))(x)")
    assert names(ops) == ["contract", "apply", "yield"]


def test_a_map_of_scalars_stays(optimized):
    assert "map" in names(optimized("x: f64[n]", "return vmap(lambda v: v * v + 1)(x)"))


def test_ranges_as_indexes_need_no_gather_or_scatter(optimized):
    body = """
        y = x * 2
        y[np.arange(n), labels] = 0
        return y, x[np.arange(n - 1) + 1]
    """
    assert not {"gather", "scatter"} & set(names(optimized("x: f64[n, k], labels: i64[n]", body)))


def test_a_branch_makes_checks_needless(optimized):
    body = """
        for i in range(n):
            if i > 0 and i + 1 < n:
                y[i] = x[i - 1] + x[i + 1]
    """
    assert not any("check(" in op for op in optimized("x: f64[n], y: f64[n]", body))


def test_affine_indexes_are_tested_before_their_loops(optimized):
    body = """
        total = 0.0
        for i in range(rows):
            for j in range(columns):
                total += x[i * columns + j]
        return total
    """
    ops = optimized("x: f64[n], rows: int, columns: int", body)
    innermost = names(ops, 3)
    assert (
        "if" in names(ops) and innermost[:3] == ["slice", "add", "yield"] and "check" in innermost
    )


def test_three_loops_are_a_matrix_product(optimized):
    body = """
        for i in range(n):
            for j in range(m):
                for k in range(p):
                    c[i, j] += a[i, k] * b[k, j]
    """
    ops = optimized("a: f32[n, p], b: f32[p, m], c: f32[n, m]", body)
    assert "contract" in names(ops) and names(ops, 1) == []


def test_a_sum_of_broadcast_products_is_a_matrix_product(optimized):
    ops = optimized("a: f32[n, p], b: f32[m, p]", "return np.sum(a[:, None] * b, axis=2)")
    assert names(ops) == ["contract", "yield"]


def test_narrow_integers_are_searched_and_used_as_indexes_as_they_are(optimized):
    ops = optimized("x: u8[n], table: f32[256]", "return table[x], table[x.astype(np.int64) % 7]")
    assert not {"check", "select"} & set(names(ops))
    ops = optimized("x: u8[n]", "return np.max(x.astype(np.int64))")
    assert names(ops).index("reduce") < names(ops).index("convert")


def test_functions_around_a_recurrence_become_maps(optimized):
    ops = optimized(
        "x: f64[n]",
        """
        level, total = 1.0, 0.0
        for v in x:
            level = 0.9 * level + np.exp(v)
            total += np.log(level)
        return level, total""",
    )
    kinds = [op.strip().split("(")[0] for op in ops]
    assert [k for k in kinds if k in ("map", "for", "apply")] == [
        "map",
        "apply",
        "for",
        "map",
        "apply",
    ]


def test_what_a_while_tests_is_not_computed_again_by_its_body(optimized):
    ops = optimized(
        "x: float",
        """
        while np.exp(x) > 2:
            x -= 1 / np.exp(x)
        return x""",
    )
    assert names(ops, 1).count("apply") == 1


def test_a_trace_computes_only_the_diagonal_of_a_product(dslc):
    source = "import numpy as np\ndef main(a: f64[n, k], b: f64[k, n]): return np.trace(a @ b)"
    assert "f64[n, n]" not in dslc.dump(source, "optimized")


def test_a_short_circuit_on_elements_is_one_condition(optimized):
    body = """
        count = 0
        for i in range(n):
            count += x[i] > 0 and y[i] > 0
        return count"""
    assert "if" not in names(optimized("x: f64[n], y: f64[n]", body), 1)


def test_a_counter_is_found_behind_a_break(optimized):
    body = """
        i, found = 0, False
        while i * i < n:
            if x[0] < i:
                found = True
                break
            i += 2
        return found"""
    assert "select" not in names(optimized("x: f64[n]", body), 1)
