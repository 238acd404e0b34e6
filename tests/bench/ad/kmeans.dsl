"""A Newton step for k-means: the gradient and the Hessian's diagonal, by forward over reverse."""

import numpy as np


@export
def objective(centroids: f64[k, d], points: f64[n, d]):
    distances = np.sum((points[:, None, :] - centroids) ** 2, axis=2)
    return np.sum(np.min(distances, axis=1))


@export
def derivative(centroids: f64[k, d], points: f64[n, d]):
    slope, curvature = jvp(lambda c: grad(objective)(c, points), (centroids,), (np.ones_like(centroids),))
    return slope / curvature
