"""The worst fall from a peak in each series of returns: two scans and a reduction."""
import numpy as np


def main(returns: f64[b, t]):
    wealth = np.cumprod(1 + returns, axis=1)
    peak = np.maximum.accumulate(wealth, axis=1)
    return np.max(1 - wealth / peak, axis=1)
