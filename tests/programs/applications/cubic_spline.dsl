"""A natural cubic spline, fitted and evaluated."""
import numpy as np

def main(x: f64[n], y: f64[n], at: f64[q]):
    h = np.diff(x)
    a = np.zeros((n, n))
    rhs = np.zeros(n)
    a[0, 0] = a[-1, -1] = 1
    inner = np.arange(1, n - 1)
    a[inner, inner - 1] = h[:-1]
    a[inner, inner] = 2 * (h[:-1] + h[1:])
    a[inner, inner + 1] = h[1:]
    rhs[1:-1] = 6 * np.diff(np.diff(y) / h)
    curve = np.linalg.solve(a, rhs)
    i = np.clip(np.searchsorted(x, at) - 1, 0, n - 2)
    left, right = at - x[i], x[i + 1] - at
    cubic = (curve[i] * right**3 + curve[i + 1] * left**3) / (6 * h[i])
    linear = (y[i] / h[i] - curve[i] * h[i] / 6) * right
    return cubic + linear + (y[i + 1] / h[i] - curve[i + 1] * h[i] / 6) * left

# call: [0,1,2.5,4] [0,1,0,2] [0,0.5,3,4]
# want: [0.0,0.6756756756756758,0.29129129129129117,2.0]
