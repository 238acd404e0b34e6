"""Romberg and Gauss-Legendre quadrature and Brent-like root finding, with functions as values."""
import functools
import math
import numpy as np

def romberg(f, a, b, levels):
    table = np.zeros((levels, levels))
    table[0, 0] = 0.5 * (b - a) * (f(a) + f(b))
    for i in range(1, levels):
        h = (b - a) / 2**i
        table[i, 0] = table[i - 1, 0] / 2 + h * sum(f(a + k * h) for k in range(1, 2**i, 2))
        for j in range(1, i + 1):
            table[i, j] = table[i, j - 1] + (table[i, j - 1] - table[i - 1, j - 1]) / (4**j - 1)
    return table[-1, -1]

def legendre_nodes(n):
    x = np.cos(np.pi * (np.arange(n) + 0.75) / (n + 0.5))
    for _ in range(20):
        before, p = np.ones(n), x
        for k in range(2, n + 1):
            before, p = p, ((2 * k - 1) * x * p - (k - 1) * before) / k
        slope = n * (x * p - before) / (x**2 - 1)
        x = x - p / slope
    return x, 2 / ((1 - x**2) * slope**2)

def bisect(f, low, high, tolerance=1e-12):
    if f(low) * f(high) > 0:
        raise ValueError("no sign change")
    while high - low > tolerance:
        middle = (low + high) / 2
        low, high = (low, middle) if f(low) * f(middle) <= 0 else (middle, high)
    return middle

def bell(width, x):
    return math.exp(-(x / width) ** 2)

def main(width: float, order: int):
    f = functools.partial(bell, width)
    nodes, weights = legendre_nodes(order)
    gauss = sum(w * f(x) for x, w in zip(nodes, weights))
    return romberg(f, -1, 1, order), gauss, bisect(lambda x: f(x) - 0.5, 0, 10)

# call: 1.5 5
# want: 1.7393658808198074
# want: 1.7393662433251054
# want: 1.2488319167363215
