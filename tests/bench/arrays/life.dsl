"""Conway's game of life on a torus."""
import numpy as np


def main(start: u8[h, w], steps: int):
    cells = start
    for _ in range(steps):
        column = cells + np.roll(cells, 1, axis=0) + np.roll(cells, -1, axis=0)
        block = column + np.roll(column, 1, axis=1) + np.roll(column, -1, axis=1)
        cells = ((block == 3) | ((block == 4) & (cells == 1))).astype(np.uint8)
    return cells
