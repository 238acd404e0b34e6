"""Integer arrays and masks mix with slices in stores, and swapping views behaves as in NumPy."""

import numpy as np


def main(x: f64[r, c], i: i64[k]):
    a = x.copy()
    a[:, i] = 0
    b = x.copy()
    b[i, 1:] += 1
    d = x.copy()
    d[1, i] = [7, 8]
    e = x.copy()
    e[e[:, 0] > 2] = np.arange(c)
    f = x.copy()
    f[:, x[0] > 1] *= 2
    g = x.copy()
    g[x > 2] = x[x > 2] ** 2
    h = x.copy()
    h[[0, 1]] = h[[1, 0]]
    j = x.copy()
    j[0], j[1] = j[1], j[0]
    l = x.copy()
    l[0, 0], l[1, 1] = l[1, 1], l[0, 0]
    m = x.copy()
    m[np.arange(2), np.arange(2)] -= 1
    return (
        a,
        b,
        d,
        e,
        f,
        g,
        h,
        j,
        l,
        m,
        x[None, i, None, 0],
        x[..., None, i],
        x[i][:, i],
        x[i, ..., i],
    )


# call: [[1,2,3],[4,5,6]] [1,0]
# want: [[0.0,0.0,3.0],[0.0,0.0,6.0]]
# want: [[1.0,3.0,4.0],[4.0,6.0,7.0]]
# want: [[1.0,2.0,3.0],[8.0,7.0,6.0]]
# want: [[1.0,2.0,3.0],[0.0,1.0,2.0]]
# want: [[1.0,4.0,6.0],[4.0,10.0,12.0]]
# want: [[1.0,2.0,9.0],[16.0,25.0,36.0]]
# want: [[4.0,5.0,6.0],[1.0,2.0,3.0]]
# want: [[4.0,5.0,6.0],[4.0,5.0,6.0]]
# want: [[5.0,2.0,3.0],[4.0,1.0,6.0]]
# want: [[0.0,2.0,3.0],[4.0,4.0,6.0]]
# want: [[[4.0]],[[1.0]]]
# want: [[[2.0,1.0]],[[5.0,4.0]]]
# want: [[5.0,4.0],[2.0,1.0]]
# want: [5.0,1.0]
