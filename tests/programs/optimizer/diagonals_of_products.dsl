# call: [[1,2,3],[4,5,6]] [[1,0,2],[0,1,1],[2,2,0]]
# want: [7,17]
# want: 91
import numpy as np


def main(a: f64[n, k], b: f64[k, m]):
    return np.diag(a @ b), np.trace(a.T @ a)
