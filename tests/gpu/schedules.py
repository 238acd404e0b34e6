"""Programs for each kind of GPU schedule, at sizes that reach each of its versions.

They are plain NumPy as well, so running their source gives the results to expect.
"""

import textwrap
from dataclasses import dataclass

import numpy as np

TYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32, "i64": np.int64, "u8": np.uint8}


@dataclass
class Schedule:
    parameters: str
    body: str
    sizes: list
    large_sizes: list  # too slow to simulate
    tolerance: float = 2e-5

    @property
    def source(self):
        body = textwrap.indent(textwrap.dedent(self.body).strip("\n"), "    ")
        return f"import numpy as np\ndef main({self.parameters}):\n{body}\n"

    def arguments(self, sizes):
        """Floats are normal. Integers are below the last size, and so can index that axis."""
        rng, arguments = np.random.default_rng(sum(sizes)), []
        named = dict(zip("nmk", sizes, strict=False))
        for parameter in self.parameters.replace("], ", "];").split(";"):
            kind, dims = parameter.split(": ")[1].rstrip("]").split("[")
            shape = [named.get(dim) if dim in named else int(dim) for dim in dims.split(", ")]
            values = (
                rng.normal(size=shape) if kind[0] == "f" else rng.integers(sizes[-1], size=shape)
            )
            arguments.append(values.astype(TYPES[kind]))
        return arguments

    def check(self, program, on_hardware=False):
        """None, or how the program's results differ from NumPy's."""
        scope = dict(TYPES)
        exec(f"from __future__ import annotations\n{self.source}", scope)
        for sizes in self.sizes + self.large_sizes * on_hardware:
            scope.update(zip("nmk", sizes, strict=False))
            got = program(*self.arguments(sizes))
            with np.errstate(all="ignore"):
                want = scope["main"](*self.arguments(sizes))
            for i, (a, b) in enumerate(
                zip(got, want if type(want) is tuple else [want], strict=True)
            ):
                b = np.asarray(b)
                scale = np.max(np.abs(b[np.isfinite(b)]), initial=0) * (b.dtype.kind == "f")
                alike = a.shape == b.shape and a.dtype == b.dtype
                if not (alike and np.allclose(a, b, 0, self.tolerance * scale, equal_nan=True)):
                    return f"result {i} at {sizes} is\n{a}\nand not\n{b}"
        return None


SCHEDULES = {
    "elementwise": Schedule(
        "x: f32[n], y: f64[n], z: u8[n]",
        "return x * x + 1, np.where(z > 9, x, y), x[1:] - x[:-1], z[::-1] + z",
        [(0,), (1,), (1023,), (4100,)],
        [(70_000_001,)],
        0,
    ),
    "totals": Schedule(
        "x: f32[n, m], v: f64[n, 3]",
        "return x.sum(), (x > 0).sum(), (x > 9).any(), v.sum(0), x.max(initial=-9) * x",
        [(0, 4), (3, 5), (1100, 3)],
        [(3000, 3001)],
    ),
    "rows": Schedule(
        "x: f32[n, m], gain: f32[m]",
        """
        e = np.exp(x - x.max(1, keepdims=True))
        p = e / e.sum(1, keepdims=True) * gain
        return p, p.sum(0), (p * x).sum()
        """,
        [(0, 8), (3, 1), (70, 12), (5, 37), (9, 300), (2, 4100), (1, 9000), (2, 70_000)],
        [(70_000, 64), (2000, 768), (900, 8192), (700, 20_001)],
    ),
    "rows_of_several_axes": Schedule(
        "x: f64[n, m, k]",
        """
        y = np.tanh(x - x.mean(-1, keepdims=True))
        z = y / (1 + (y * y).sum(-1, keepdims=True))
        return z, z.sum((0, 1)), x.sum(1), x.argmax(-1)
        """,
        [(2, 3, 10), (3, 2, 71)],
        [(40, 300, 128), (3, 5000, 7)],
        1e-12,
    ),
    "columns": Schedule(
        "x: f32[n, m]",
        """
        z = (x - x.sum(0) / 7) / 3
        return z, (z**3).sum(0), x.max(0, initial=-9), (z * z).sum(), x[::2, 1:].sum(0)
        """,
        [(0, 3), (3, 1), (70, 12), (5, 37), (23_000, 12), (3, 270_001)],
        [(3_000_001, 5), (9000, 2001)],
    ),
    "middle_axes": Schedule(
        "x: f32[n, m, k]",
        """
        e = np.exp(x - x.max(1, keepdims=True))
        centred = x - x.mean((0, 2), keepdims=True)
        return e / e.sum(1, keepdims=True), x.argmax(1), (centred**2).sum((0, 2)), x.sum((0, 1))
        """,
        [(1, 1, 1), (2, 21, 70), (33, 5, 18), (2, 3, 66_001)],
        [(8, 21, 70_001), (2, 3, 3_000_000), (700, 300, 40)],
    ),
    "short_inner_loops": Schedule(
        "x: f32[n, k], y: f32[m, k]",
        """
        gaps = ((x[:, None] - y[None]) ** 2).sum(-1)
        return np.exp(-gaps).sum(1), gaps.min(1), np.convolve(x.ravel(), y[0], "valid")
        """,
        [(1, 1, 1), (20, 70, 3), (3, 1100, 70), (66_000, 1, 8)],
        [(200_000, 33, 5)],
    ),
    "scans_of_rows": Schedule(
        "x: f64[n, m]",
        """
        level = np.cumsum(np.sin(x), 1)
        fall = np.maximum.accumulate(level, 1) - level
        return fall.max(1), np.cumsum(fall[:, ::-1], 1), np.cumsum(x, 0), (fall * x).sum()
        """,
        [(1, 1), (40, 19), (1300, 3)],
        [(70_000, 100), (1_000_003, 3)],
        1e-11,
    ),
    "transposes": Schedule(
        "x: f32[n, m, k]",
        "return x.transpose(2, 0, 1) * 2, x[0].T - 1, x.swapaxes(1, 2)[:, 1:] + x[:, 0, 1:, None]",
        [(1, 1, 1), (2, 21, 70), (3, 1100, 9)],
        [(3, 2001, 1999)],
        0,
    ),
    "pairs": Schedule(
        "p: f32[n, 3]",
        """
        gap = p[:, None] - p[None]
        pull = gap / np.sqrt((gap * gap).sum(-1, keepdims=True) + 1)
        return pull.sum(0), pull.sum(1)
        """,
        [(5,), (40,)],
        [(1500,)],
    ),
    "stencil_in_a_loop": Schedule(
        "x: f32[n, m]",
        """
        u = x.copy()
        for _ in range(m // 4):
            u[1:-1, 1:-1] += 0.1 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
            u = u / np.abs(u).max()
        return u
        """,
        [(2, 5), (9, 14)],
        [(60, 1203)],
    ),
    "recurrences": Schedule(
        "x: f32[n, m]",
        """
        out = np.zeros_like(x)
        for i in range(n):
            for j in range(1, m):
                out[i, j] = out[i, j - 1] / 2 + x[i, j]
            for j in range(m - 2, -1, -1):
                out[i, j] -= out[i, j + 1] / 4
        return out, np.cumsum(x[:, ::-1], 1), np.cumsum(x, 0)
        """,
        [(3, 1), (1, 40), (5, 64), (34, 43)],
        [(1000, 300)],
        0,
    ),
    "a_group_for_each_system": Schedule(
        "a: f64[n, m, m]",
        "return np.linalg.inv(a + 9 * np.eye(m)), np.sort(a[0])",
        [(3, 2), (2, 19)],
        [(3000, 12)],
        1e-11,
    ),
    "scans": Schedule(
        "x: f64[n]",
        "return np.cumsum(x), np.maximum.accumulate(x), np.argwhere(x[:, None] > x[:3])",
        [(0,), (1,), (513,), (1500,)],
        [(1_000_003,)],
        1e-13,
    ),
    "sort": Schedule(
        "x: f32[n]",
        "return np.sort(x), np.argsort(np.round(x), kind='stable')",
        [(0,), (1,), (777,)],
        [(1_000_003,)],
        0,
    ),
    "scattered_sums": Schedule(
        "at: i64[n], v: f64[n], rows: f32[n, 5], x: f64[m]",
        """
        y, table, counts = x.copy(), np.zeros((m, 5), f32), np.zeros(m, np.int16)
        np.add.at(y, at, v)
        np.add.at(table, at, rows)
        np.add.at(counts, at, 1)
        wild = np.zeros(m)
        np.add.at(wild, at, np.where(v > 2, np.inf, np.where(v < -2, -np.inf, v * 1e300)))
        return y, table, counts, wild
        """,
        [(0, 3), (500, 40), (20_000, 3)],
        [(300_000, 20_000), (300_000, 9)],
        1e-6,
    ),
    "scattered_stores": Schedule(
        "at: i64[n], v: f32[n], rows: f32[n, m]",
        """
        y, table = np.zeros(m, f32), np.ones((m, m), f32)
        y[at] = v
        table[at] = rows
        return y, table
        """,
        [(0, 3), (200, 30)],
        [(30_000, 300)],
        0,
    ),
    "products": Schedule(
        "a: f32[n, m], b: f32[m, k]",
        "return a @ b, b.T @ a.T, np.einsum('ij,ik->jk', a, a)",
        [(0, 2, 3), (3, 0, 2), (9, 7, 6), (2, 70, 5), (700, 19, 130)],
        [(100, 90, 110), (301, 400, 203), (1, 3000, 2000)],
    ),
    "batches_of_products": Schedule(
        "x: f64[n, 18, m, k], w: f64[k, k]",
        "return x[:, 1:, 1:] @ w, np.einsum('aibk,ajbk->abij', x, x)",
        [(1, 2, 3), (2, 20, 17)],
        [(40, 70, 65)],
        1e-13,
    ),
    "memory_that_grows_in_a_kernel": Schedule(
        "x: f64[n]",
        """
        out = np.zeros(n)
        for i in range(n):
            halves = [x[i]]
            while abs(halves[-1]) > 1e-3:
                halves.append(halves[-1] / 2)
            out[i] = np.sum(np.array(halves)[::2])
        return out
        """,
        [(40,)],
        [(20_000,)],
        1e-13,
    ),
}
