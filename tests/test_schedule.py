"""Each rewrite of the schedule against NumPy, at sizes on both sides of its thresholds."""

import numpy as np
import pytest
from reference import dslref

SHAPES = [(1, 1), (3, 40), (9, 3), (37, 12), (37, 13), (130, 65), (2100, 5), (5, 4500), (700, 512)]

PROGRAMS = {
    "short rows": "return x / np.sqrt((x * x).sum(axis=1, keepdims=True)) + x[0]",
    "jammed rows": "return x @ x[0], x.max(axis=1)",
    "bands": "return x.T.copy(), x.T + x[:, 0]",
    "column totals": """
    centred = x - x.mean(axis=1, keepdims=True)
    return centred.sum(axis=0), (centred * x).max(axis=0), centred.sum()""",
    "pads": "return np.pad(x, 1)[2:, :-2] + np.pad(x, ((1, 0), (0, 2)))[:-1, 2:]",
    "joined parts": "return np.roll(x, 3, axis=1) * np.concatenate([x[1:], x[:1]]) + np.tril(x)",
    "wrapped indexes": """
    y = np.zeros((n, m))
    for i in range(n):
        for j in range(m):
            y[i, j] = x[i - 1, j - 1] + x[i, (j + 1) % m]
    return y""",
    "batches": """
    a = x[:50, :9, None] * x[0]
    e = np.exp(a - a.max(axis=2, keepdims=True))
    return e / e.sum(axis=2, keepdims=True), (e * a).sum(axis=(0, 1))""",
    "products in tiles": """
    a = x[:9, None, :40] + x[:, :40]
    batched = np.tanh(a @ a[:, :30].transpose(0, 2, 1))
    return batched.sum(axis=2), np.abs(x @ x[:70].T).max(axis=1)""",
    "merged axes": """
    a = np.exp(x[:, :9, None] - x[:, None, :7])
    return a.reshape(1, n, -1).max(axis=2), a.sum(axis=2)""",
    "packed operands": "return np.abs(x[:40, None] - x[:70]).sum(axis=2)",
    "recurrences by row": """
    return (np.cumsum(x * 2, axis=1) - np.maximum.accumulate(x, axis=1)).min(axis=1)""",
    "stencils": """
    u = x.copy()
    for _ in range(3):
        u[1:-1, 1:] += u[2:, :-1] - u[:-2, 1:]
        u[0] = 1
    return u""",
    "records": """
    points = np.stack([x, x * 2, x + 1], axis=2)
    for i in range(min(n, 4)):
        for j in range(m):
            points[i, j, 2] += points[i, j, 0]
            points[i, j, 0] -= points[i, j, 1]
            points[i, j, 1] *= x[i, j]
    return points, np.stack([x > 0, x < 1], axis=2), np.repeat(x, 4, axis=1)""",
    "divergent loops": """
    steps = np.zeros((n, m))
    for i in range(min(n, 9)):
        for j in range(min(m, 70)):
            v, count = abs(x[i, j]), 0
            while v < 9 and count < 6 and v != 2:
                v, count = v * 1.5, count + 1
            steps[i, j] = v + count
    return steps""",
    "borders": """
    x = x[:4, :70]
    (h, w), r = x.shape, n % 3
    clamped, skipped, cut = np.zeros((h, w)), np.zeros((h, w)), np.zeros((h, w))
    for i in range(h):
        for j in range(w):
            for q in range(2 * r + 1):
                clamped[i, j] += x[i, min(max(j + r - q, 0), w - 1)]
                if j + q - r < 0 or j + q - r >= w or j == q:
                    continue
                skipped[i, j] += x[i, j + q - r]
    for i in range(h):
        for j in range(w):
            for q in range(max(j - 2, 0), min(j + 3, w)):
                cut[i, j] += x[i, q] * x[i, j - 1 if j > 0 else 0]
    return clamped, skipped, cut""",
    "overlapping trips": """
    v, u, d = x[0].copy(), x[-1].copy(), np.abs(x[:5, :40]) - 0.5
    for lag in range(1, 20, 3):
        for j in range(m - lag):
            v[j] = 0.5 * v[j] + 0.25 * v[j + lag]
        for j in range(lag, m):
            u[j] = 0.5 * u[j] + 0.25 * u[j - lag]
    for k in range(min(d.shape)):
        for i in range(d.shape[0]):
            for j in range(d.shape[1]):
                d[i, j] = min(d[i, j], d[i, k] + d[k, j])
    return v, u, d""",
    "checked gathers": """
    order = np.argsort(x[:, 0]) - n // 2
    near = np.arange(m)
    rows = x[order]
    return rows * rows[::-1], x[0, np.clip(near + 2, 0, m - 1)] - x[0, (near - 1) % m]""",
    "running extremes": """
    y = np.where(x > 1, np.nan, x)[:5]
    error, least, spoilt = 0.0, 0.0, np.nan
    for row in y:
        for v in row:
            error, least, spoilt = max(error, abs(v)), min(least, v), max(spoilt, abs(v))
    return error, least, spoilt""",
    "blocked steps": """
    points, level, clock = np.stack([x.ravel(), x.ravel() * 2]), np.zeros(n * m), 0.0
    rows = x.copy()
    for step in range(min(m, 20)):
        clock += x[0, step]
        points[1] += np.sin(points[0] + np.arange(n * m)) * clock
        level = np.maximum(level * 0.5, points.sum(axis=0))
    for step in range(n % 4):
        rows = np.tanh(rows - rows.mean(axis=1, keepdims=True) + x[step])
    return points, level, clock, rows""",
    "masked accesses": """
    y, points, hits = x[:5].copy(), np.stack([x[0], x[-1]], axis=1), 0
    for i in range(len(y)):
        for j in range(m):
            if x[i, j] > 0.3 and j + i < m and j != i:
                y[i, j] = points[j + i, 1] + x[i, j - 1]
    small = (x[0] * 3).astype(np.int8)
    for j in range(m):
        if small[j] != 1:
            hits += 1
    return y, hits, small.sum()""",
    "short vectors in steps": """
    pull = np.zeros((n, m))
    for i in range(min(n, 40)):
        for j in range(min(n, 3)):
            gap = x[j] - x[i]
            pull[i] += gap / (np.sum(gap * gap) + 1)
    return pull""",
    "scattered totals": """
    counts = np.zeros(16)
    sums = np.zeros(50)
    for i in range(n):
        for j in range(m):
            place = int(abs(x[i, j]) * 1000)
            if place % 3:
                counts[place % 16] += 1
                sums[place % 50] += np.sqrt(abs(x[i, j]))
    return counts, sums""",
}


@pytest.mark.parametrize("body", PROGRAMS.values(), ids=PROGRAMS)
def test_results_match_numpy_on_any_threads(dslc, body):
    text = f"import numpy as np\ndef main(x: f64[n, m]):\n    {body.lstrip()}\n"
    program, source = dslc.build(text), dslc.path / dslc.write(text)
    for shape in SHAPES:
        x = np.random.default_rng(1).standard_normal(shape)
        one, several = (program(x, "--threads", str(threads)) for threads in (1, 7))
        for got, again, want in zip(one, several, dslref.run(source, x), strict=True):
            assert got.tobytes() == again.tobytes()
            np.testing.assert_allclose(got, want, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", ["f32", "f64"])
def test_long_sums_are_accurate_along_every_axis(dslc, dtype):
    program = dslc.build(f"""
        import numpy as np
        def main(n: int, m: int, tenth: {dtype}):
            tall, wide = np.full((n, m), tenth), np.full((m, n), tenth)
            deep = np.full((2, n, m), tenth)
            return tall.sum(axis=0), wide.sum(axis=1), deep.sum(axis=1), tall.sum() / m""")
    tenth = np.dtype(dslref.DTYPES[dtype]).type(0.1)
    for total in program(3_000_000, 9, 0.1):
        np.testing.assert_allclose(total, float(tenth) * 3e6, rtol=32 * np.finfo(tenth).eps)


def test_an_infinite_term_gives_an_infinite_sum(dslc):
    program = dslc.build("def main(x: f64[n, m]): return x.sum(), x.sum(axis=0)")
    x = np.ones((40_000, 20))
    x[777, 3] = np.inf
    total, columns = program(x)
    assert total == np.inf
    assert columns.tolist() == x.sum(axis=0).tolist()


@pytest.mark.parametrize("dtype", ["i8", "u16", "i32", "u32", "i64", "u64"])
def test_lanes_divide_and_convert_integers_of_any_size(dslc, dtype):
    program = dslc.build(f"""import numpy as np
def main(x: {dtype}[n], y: {dtype}[n]):
    halves = x.astype(np.float64) * 0.5
    return x // y, x % y, x // 7, x % 7, x.astype(np.float32), halves.astype(np.int64)
""")
    limits = np.iinfo(f"{dtype[0]}{int(dtype[1:]) // 8}")
    edges = {sign * 2**bits + step for bits in range(65) for sign in (1, -1) for step in (-1, 0, 1)}
    edges = np.array(sorted(v for v in edges if limits.min <= v <= limits.max), limits.dtype)
    x, y = (grid.ravel() for grid in np.meshgrid(edges, edges))
    with np.errstate(all="ignore"):
        want = x // y, x % y, x // 7, x % 7, x.astype(np.float32)
    *got, halves = program(x, y)
    for result, expected in zip(got, want, strict=True):
        np.testing.assert_array_equal(result, expected)
    assert halves.tolist() == [min(int(v * 0.5), 2**63 - 1) for v in x.tolist()]
