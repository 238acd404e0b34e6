"""A write to a reshaped, transposed, reversed or iterated view reaches its base; one to a copy does not."""


def main(x: f64[r, c]):
    a = x.copy()
    f = a.ravel()
    f[0] = 100
    t = a.T
    t[1] += 5
    d = a[::-1, 1:]
    d *= 2
    e = a[:, None, :]
    e[0, 0, -1] = -3
    g = a.flatten()
    g[:] = 0
    h = a[[0]]
    h[:] = 9
    for row in a:
        row -= row.mean()
    a.reshape(-1)[::2] += 1
    a[0][1] = 4
    a.T[0, :][1] = 8
    return a, f, t, d, e


# call: [[1,2,3],[4,5,6]]
# want: [[64.0,4.0,-39.0],[8.0,9.0,0.0]]
# want: [64.0,4.0,-39.0,8.0,9.0,0.0]
# want: [[64.0,8.0],[4.0,9.0],[-39.0,0.0]]
# want: [[9.0,0.0],[4.0,-39.0]]
# want: [[[64.0,4.0,-39.0]],[[8.0,9.0,0.0]]]
