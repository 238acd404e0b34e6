"""Summary statistics of a tall table's columns, which are few and counted at run time."""
import numpy as np


def main(x: f64[n, d]):
    mean, deviation = x.mean(axis=0), x.std(axis=0)
    z = (x - mean) / deviation
    return mean, deviation, np.mean(z**3, axis=0), np.mean(z**4, axis=0), x.min(0), x.max(0)
