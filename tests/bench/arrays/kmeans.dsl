"""Lloyd's algorithm: pairwise distances over a short axis, then a scatter."""
import numpy as np


def main(points: f64[n, d], start: f64[k, d], steps: int):
    centres = start.copy()
    for _ in range(steps):
        distances = np.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=2)
        labels = np.argmin(distances, axis=1)
        sums = np.zeros((k, d))
        np.add.at(sums, labels, points)
        counts = np.bincount(labels, minlength=k)
        centres = sums / np.maximum(counts, 1)[:, None]
    return centres
