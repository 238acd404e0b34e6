# call: [[1,2],[3,4]] 0 1
# want: [[7.0,10.0],[15.0,22.0]]
# want: [5.0,4.0]
# want: [3.0,1.0,5.0]
# call: [[1,2],[3,4]] 1 1
# want: [[7.0,10.0],[15.0,22.0]]
# want: [1.0,14.0]
# want: [3.0,1.0,5.0]
import numpy as np


def main(a: f64[n, n], p: int, q: int):
    product = np.zeros((n, n))
    for i in range(n):
        for j in range(n):
            for k in range(n):
                product[i, j] += a[i, k] * a[k, j]
    maybe_same = np.ones(n)
    for k in range(n):
        maybe_same[p] += a[k, 0]
        maybe_same[q] *= 2
    pair = np.ones(3)
    for k in range(n):
        pair[0], pair[2] = pair[2], pair[0] + a[k, 1]
    return product, maybe_same, pair
