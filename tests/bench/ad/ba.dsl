"""Bundle adjustment: many small Jacobians, gathered into compressed rows."""

import numpy as np
from rotation import rotate


def reprojection(camera, point, weight, seen):
    r, v = camera[:3], point - camera[3:6]
    y = rotate(r, v) if np.any(r != 0) else v + np.cross(r, v)
    u = y[:2] / y[2]
    rho = u @ u
    return weight * (camera[6] * (1 + camera[9] * rho + camera[10] * rho**2) * u + camera[7:9] - seen)


def penalty(weight):
    return 1 - weight**2


@export
def objective(cameras: f64[n, 11], points: f64[m, 3], weights: f64[p], seen: f64[p, 2], a: i64[p], b: i64[p]):
    return vmap(reprojection)(cameras[a], points[b], weights, seen), penalty(weights)


@export
def derivative(
    cameras: f64[n, 11], points: f64[m, 3], weights: f64[p], seen: f64[p, 2], a: i64[p], b: i64[p]
):
    def block(camera, point, weight, seen):
        by_camera, by_point, by_weight = jacrev(reprojection, argnums=(0, 1, 2))(camera, point, weight, seen)
        return np.hstack([by_camera, by_point, by_weight[:, None]])

    blocks = vmap(block)(cameras[a], points[b], weights, seen)
    own = 11 * n + 3 * m + np.arange(p)
    columns = np.hstack(
        [11 * a[:, None] + np.arange(11), 11 * n + 3 * b[:, None] + np.arange(3), own[:, None]]
    )
    rows = np.concatenate([15 * np.arange(2 * p), 30 * p + np.arange(p + 1)])
    cols = np.concatenate([np.broadcast_to(columns[:, None], (p, 2, 15)).ravel(), own])
    return rows, cols, np.concatenate([blocks.ravel(), vmap(grad(penalty))(weights)])
