"""The 0/1 knapsack problem, in one row that is updated from its end."""
import numpy as np


def main(weights: i64[n], values: i64[n], capacity: int):
    best = np.zeros(capacity + 1, np.int64)
    for i in range(n):
        weight, value = weights[i], values[i]
        for room in range(capacity, weight - 1, -1):
            best[room] = max(best[room], best[room - weight] + value)
    return best[capacity]
