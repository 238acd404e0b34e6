# call: [[1,2],[3,5]] [[1,0],[2,1],[0,3]] [1,0,1]
# want: [[40.0,91.0],[94.0,202.0]]
# want: [[6.0,4.0],[3.0,16.0]]
import numpy as np


def main(w: f64[d, d], xs: f64[n, d], picks: i64[n]):
    def loss(w):
        return np.sum(vmap(lambda x, k: np.sum((w @ x + w[k]) ** 2) + w[0, k] * x[0])(xs, picks))

    return grad(loss)(w), jacfwd(lambda x: (w @ x) * x)(xs[1])
