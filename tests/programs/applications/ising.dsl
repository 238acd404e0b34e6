"""Metropolis sweeps of an Ising lattice, with a generator written in wrapping integers."""
import math
import numpy as np

def uniform(state):
    x = state[0]
    x ^= x << np.uint64(13)
    x ^= x >> np.uint64(7)
    x ^= x << np.uint64(17)
    state[0] = x
    return (x >> 11) / 2**53

def main(size: int, beta: float, sweeps: int):
    state = np.array([88172645463325252], dtype=np.uint64)
    spins = np.ones((size, size), dtype=np.int8)
    accepted = 0
    for _ in range(sweeps * size * size):
        i, j = int(uniform(state) * size), int(uniform(state) * size)
        around = 0
        for di, dj in [(1, 0), (-1, 0), (0, 1), (0, -1)]:
            around += spins[(i + di) % size, (j + dj) % size]
        cost = 2 * spins[i, j] * around
        if cost <= 0 or uniform(state) < math.exp(-beta * cost):
            spins[i, j] *= -1
            accepted += 1
    return spins, accepted, spins.mean()

# call: 4 0.25 3
# want: [[1,1,-1,-1],[1,1,1,-1],[-1,1,-1,-1],[1,1,1,1]]
# want: 16
# want: 0.25
