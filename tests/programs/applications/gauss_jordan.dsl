"""Gauss-Jordan elimination with row swaps by fancy indexing."""
import numpy as np

def main(a: f64[n, n], b: f64[n]):
    m = np.hstack([a, b.reshape(-1, 1)])
    for col in range(n):
        pivot = col + np.argmax(np.abs(m[col:, col]))
        if abs(m[pivot, col]) < 1e-12:
            raise ValueError("the matrix is singular")
        m[[col, pivot]] = m[[pivot, col]]
        m[col] /= m[col, col]
        for row in range(n):
            if row != col:
                m[row] -= m[row, col] * m[col]
    return m[:, -1]

# call: [[2,1,-1],[-3,-1,2],[-2,1,2]] [8,-11,-3]
# want: [2.0,3.0,-0.9999999999999999]
