"""A radial distribution function in a periodic box, written as explicit loops."""
import math

import numpy as np


def main(positions: f64[n, 3], bins: int):
    counts = np.zeros(bins, np.int64)
    for i in range(n):
        for j in range(i):
            squared = 0.0
            for axis in range(3):
                gap = positions[i, axis] - positions[j, axis]
                gap -= np.rint(gap)
                squared += gap * gap
            if squared < 0.25:
                counts[int(2 * bins * math.sqrt(squared))] += 1
    return counts
