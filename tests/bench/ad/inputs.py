"""Arguments for GradBench's eleven problems (https://github.com/gradbench/gradbench).

Each function makes those of one .dsl file's `objective` and `derivative`, given `draw(shape)` for
its real data.
"""

import itertools

import numpy as np

CAMERA = [-0.758453, -1.109613, -0.845551, 34.556073, 39.676747, 53.881673]
CAMERA += [419.194514, 5.864426, -8.518870, 0.087812, 0.002739]


def lse(draw, n):
    return [draw(n)]


def llsq(draw, m, n):
    return [draw(m), n]


def gmm(draw, k, d, n, m=0, gamma=1.0):
    shapes = [k, (k, d), (k, d), (k, d * (d - 1) // 2), (n, d)]
    return [*map(draw, shapes), m, gamma]


def kmeans(draw, k, n, d):
    points = draw((n, d))
    return [points[-k:], points]


def ode(draw, n, steps):
    return [draw(n), steps]


def lstm(draw, layers, b, c):
    return [draw(shape) for shape in [(2 * layers, 4 * b), (3, b), (2 * layers, b), (c, b)]]


def ba(_draw, n, m, p):
    cameras, points = np.tile(CAMERA, (n, 1)), np.tile([7.203245, 0.001144, 3.023326], (m, 1))
    seen, order = np.tile([271.760969, 834.209256], (p, 1)), np.arange(p)
    return [cameras, points, np.full(p, 0.417022), seen, order % n, order % m]


def ht(draw, v, t, n, is_simple=False):
    relatives, inverses = draw((22, 4, 4)), draw((22, 4, 4))
    positions, weights, points, theta = draw((v, 4)), draw((v, 22)), draw((n, 3)), draw(26)
    us = draw((0 if is_simple else n, 2))
    triangles, matches = (np.arange(t)[:, None] + np.arange(3)) % v, np.arange(n)[::-1] % t
    return [theta, us, relatives, inverses, positions, weights, False, triangles, points, matches]


def det(draw, ell):
    return [draw(ell * ell), ell]


def permutations(draw, ell):
    columns = np.array(list(itertools.permutations(range(ell))))
    return [draw(ell * ell), columns + ell * np.arange(ell), np.linalg.det(np.eye(ell)[columns])]


def particle(_draw):
    return [0.0]


def saddle(_draw):
    return [np.ones(2)]
