"""The simplex method on a tableau."""
import numpy as np

def main(c: f64[n], a: f64[m, n], b: f64[m]):
    tableau = np.block([[a, np.eye(m), b[:, None]], [-c[None, :], np.zeros((1, m + 1))]])
    basis = np.arange(n, n + m)
    while (tableau[-1, :-1] < -1e-9).any():
        col = np.argmin(tableau[-1, :-1])
        ratios = np.full(m, np.inf)
        positive = tableau[:-1, col] > 1e-9
        assert positive.any(), "the problem is unbounded"
        ratios[positive] = tableau[:-1, -1][positive] / tableau[:-1, col][positive]
        row = ratios.argmin()
        tableau[row, :] = tableau[row, :] / tableau[row, col]
        others = np.arange(m + 1) != row
        tableau[others] -= np.outer(tableau[others, col], tableau[row])
        basis[row] = col
    x = np.zeros(n + m)
    x[basis] = tableau[:-1, -1]
    return x[:n], tableau[-1, -1]

# call: [3,5] [[1,0],[0,2],[3,2]] [4,12,18]
# want: [2.0,6.0]
# want: 36.0
