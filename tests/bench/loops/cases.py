"""Ten classic loop kernels. Numba compiles the same source; where the outer loop is parallel, it
also runs a version with `prange`. compare.py explains the classes."""

import numpy as np
from bench.data import image


class lu:
    sizes = {"tiny": (9,), "cpu": (400,), "large": (860,)}
    same_source = True

    def inputs(rng, n):
        return [rng.standard_normal((n, n))]


class cholesky:
    sizes = {"tiny": (9,), "cpu": (500,), "large": (1080,)}
    same_source = True

    def inputs(rng, n):
        a = rng.standard_normal((n, n))
        return [a @ a.T + n * np.eye(n)]


class jacobi:
    sizes = {"tiny": (6, 11, 3), "cpu": (400, 400, 100)}
    same_source = True

    def inputs(rng, n, m, sweeps):
        return [rng.standard_normal((n, m)), sweeps]

    def numba_loops(numba):
        @numba.njit(parallel=True)
        def sweep(u, v):
            for i in numba.prange(1, u.shape[0] - 1):
                for j in range(1, u.shape[1] - 1):
                    v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])

        @numba.njit
        def relax(start, sweeps):
            u, v = start.copy(), start.copy()
            for _ in range(sweeps):
                sweep(u, v)
                u, v = v, u
            return u

        return relax


class gauss_seidel:
    sizes = {"tiny": (6, 11, 3), "cpu": (400, 400, 20)}
    same_source = True

    def inputs(rng, n, m, sweeps):
        return [rng.standard_normal((n, m)), rng.standard_normal((n, m)), sweeps]


class floyd_warshall:
    sizes = {"tiny": (9,), "cpu": (400,), "large": (860,)}
    same_source = True

    def inputs(rng, n):
        return [(rng.uniform(1, 100, (n, n)) * (1 - np.eye(n))).astype(np.float32)]


class csr_product:
    sizes = {"tiny": (11, 3), "cpu": (200_000, 16)}
    same_source = True

    def inputs(rng, n, per_row):
        starts = np.append(0, np.cumsum(rng.integers(0, 2 * per_row + 1, n)))
        columns = rng.integers(0, n, starts[-1], dtype=np.int32)
        return [starts, columns, rng.standard_normal(starts[-1]), rng.standard_normal(n)]

    def numba_loops(numba):
        @numba.njit(parallel=True, fastmath={"reassoc", "contract"})
        def product(starts, columns, values, x):
            y = np.empty(len(starts) - 1)
            for i in numba.prange(len(y)):
                total = 0.0
                for k in range(starts[i], starts[i + 1]):
                    total += values[k] * x[columns[k]]
                y[i] = total
            return y

        return product


class edit_distance:
    sizes = {"tiny": (13, 9), "cpu": (3000, 3000)}
    same_source = True

    def inputs(rng, n, m):
        return [image(rng, n) % 4, image(rng, m) % 4]


class knapsack:
    sizes = {"tiny": (7, 150), "cpu": (1000, 20_000)}
    same_source = True

    def inputs(rng, n, capacity):
        return [rng.integers(1, 100, n), rng.integers(1, 1000, n), capacity]


class crc32:
    sizes = {"tiny": (37,), "cpu": (4_000_000,)}
    same_source = True

    def inputs(rng, n):
        return [image(rng, n)]


class heapsort:
    sizes = {"tiny": (37,), "cpu": (100_000,)}
    same_source = True

    def inputs(rng, n):
        return [rng.standard_normal(n)]
