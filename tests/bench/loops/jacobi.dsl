"""Jacobi sweeps for Laplace's equation, between two buffers."""


def main(start: f64[n, m], sweeps: int):
    u = start.copy()
    v = start.copy()
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                v[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, v = v, u
    return u
