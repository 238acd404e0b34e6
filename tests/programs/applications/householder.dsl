"""QR by Householder reflections on shrinking blocks, then least squares."""
import numpy as np

def qr(a):
    m, n = a.shape
    q, r = np.eye(m), a.copy()
    for j in range(min(m - 1, n)):
        v = r[j:, j].copy()
        v[0] += np.copysign(np.linalg.norm(v), v[0])
        v /= np.linalg.norm(v)
        r[j:, j:] -= 2.0 * np.outer(v, v @ r[j:, j:])
        q[:, j:] -= 2.0 * np.outer(q[:, j:] @ v, v)
    return q, r

def back_substitute(r, y):
    x = np.zeros_like(y)
    for i in reversed(range(len(y))):
        x[i] = (y[i] - r[i, i + 1:].dot(x[i + 1:])) / r[i, i]
    return x

def main(t: f64[m], y: f64[m], degree: int):
    design = t[:, np.newaxis] ** np.arange(degree + 1)
    q, r = qr(design)
    k = degree + 1
    return back_substitute(r[:k], (q.T @ y)[:k])

# call: [0,1,2,3,4] [1,2.5,7,13.5,21] 2
# want: [0.8000000000000038,1.099999999999998,1.0000000000000004]
