"""Derivatives of library routines against finite differences, to second order and in both modes."""

import numpy as np
import pytest

# Each is a function of a matrix x with 3 rows and 4 columns, or 3 by 3 under the name s.
ROUTINES = {
    "elementwise": [
        "x % 0.7 + 9 % x + x // 0.7",
        "(x * x + 1) ** -1.5 + abs(x) ** 2.5 + (x + 4) ** -3",
        "np.clip(x, -0.5, x[0]) ** 2 + np.fmax(x, 0) + np.sinc(x)",
    ],
    "reductions": [
        "np.prod(x, 1)[:, None] + np.prod(x) + np.cumprod(x, 1) + np.maximum.accumulate(x) ** 2",
        "np.std(x, 0) + np.nanmean(x * x) + np.average(x, 0, x[:, 0] ** 2) + np.ptp(x) ** 2",
        "np.linalg.norm(x, axis=0) + np.linalg.norm(x[0], 3) + np.linalg.norm(x, 1) ** 2",
        "np.corrcoef(x)",
    ],
    "order": [
        "np.sort(x) ** 2",
        "np.median(x, 1) ** 2 + np.percentile(x, 35) ** 2",
        "np.interp(x[0], np.cumsum(x[1] ** 2) - 2, x[2]) ** 2",
        "np.bincount([0, 2, 2, 1], x[0]) ** 2",
    ],
    "moving": [
        'np.pad(x, 2, "reflect") ** 2 + np.pad(x, 2) ** 3',
        "np.repeat(np.roll(x, 1, 1), [1, 0, 2], 0) ** 2",
        "np.convolve(x[0], x[:, 1])",
        "np.gradient(x, np.cumsum(x[0] ** 2), axis=1)",
    ],
    "solving": [
        "np.linalg.solve(s, x) + np.linalg.inv(s) @ x",
        "np.linalg.det(s) + np.linalg.det(x.T @ x + np.eye(4)) + np.linalg.slogdet(s)[1]",
        "scipy.linalg.solve_triangular(s, x, 1)",
        "scipy.linalg.solve_triangular(s, x, lower=True, unit_diagonal=True)",
        "np.linalg.solve(s.reshape(3, 3), x) * np.linalg.det(s.reshape(3, 3))",
    ],
    "factoring": [
        "scipy.linalg.cho_solve((np.linalg.cholesky(x @ x.T), True), x[:, 0])",
        "np.hstack(np.linalg.qr(x))",
        "np.vstack(np.linalg.qr(x.T))",
        'np.linalg.qr(x.T, "complete")[0]',
    ],
}

SOURCE = """
import numpy as np
import scipy.linalg

def slopes(routine, x, u):
    def f(x):
        y = routine(x, x[:, :-1] + 2 * np.eye(len(x)))
        return np.sum(np.sin(y + 1))

    along = lambda x: np.sum(grad(f)(x) * u)
    return np.array([f(x), along(x), jvp(f, (x,), (u,))[1], np.sum(grad(along)(x) * u)])

def main(x: f64[n, n + 1], u: f64[n, n + 1]):
    return [slopes(routine, x, u) for routine in ({routines},)]
"""


@pytest.mark.parametrize("topic", ROUTINES)
def test_matches_finite_differences(dslc, topic):
    routines = ", ".join(f"lambda x, s: {routine}" for routine in ROUTINES[topic])
    program = dslc.build(SOURCE.format(routines=routines), mode="interpreted")
    x, u = np.random.default_rng(1).normal(size=(2, 3, 4))
    step = 1e-6
    here, ahead, behind = (program(x + by * u, u) for by in (0, step, -step))
    for routine, got, after, before in zip(ROUTINES[topic], here, ahead, behind, strict=True):
        first, second = (after - before)[:2] / (2 * step)
        np.testing.assert_allclose(got[1:], [first, first, second], 1e-5, err_msg=routine)
