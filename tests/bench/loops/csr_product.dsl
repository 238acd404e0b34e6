"""A sparse matrix in compressed rows, times a vector."""
import numpy as np


def main(starts: i64[r], columns: i32[z], values: f64[z], x: f64[n]):
    y = np.empty(r - 1)
    for i in range(r - 1):
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        y[i] = total
    return y
