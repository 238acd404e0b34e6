"""A sum reads the result of a map, and also the same rows of a matrix as that map."""
import numpy as np

def f(x):
    n = len(x)
    v = x * 0.7
    g = np.outer(x, v)
    for i0 in range(n):
        for i1 in range(i0):
            v[i0] = (g[:, n - 1] @ vmap(lambda a, b: a * b)(g[i1], g[:, i1])) ** 2
    return x @ v

def main(x: f64[n], dx: f64[n]):
    return grad(lambda h: grad(f)(x + h * dx) @ dx)(0.0)

# call: [1,2,0.5] [1,0,2]
# want: 3099.491558843749
