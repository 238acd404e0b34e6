"""Levenshtein distance by dynamic programming over two rows."""
import numpy as np


def main(a: u8[n], b: u8[m]):
    above = np.arange(m + 1)
    row = np.zeros(m + 1, np.int64)
    for i in range(1, n + 1):
        row[0] = i
        for j in range(1, m + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            row[j] = min(above[j] + 1, above[j - 1] + cost, row[j - 1] + 1)
        above, row = row, above
    return above[m]
