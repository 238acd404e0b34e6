"""Gauss-Seidel sweeps for Poisson's equation: each element waits for the one before."""


def main(start: f64[n, m], source: f64[n, m], sweeps: int):
    u = start.copy()
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                around = u[i - 1, j] + u[i + 1, j] + u[i, j + 1] + u[i, j - 1]
                u[i, j] = 0.25 * (around - source[i, j])
    return u
