# call: [[1,2,3],[4,5,6]]
# want: [[0.0,2.0,6.0],[4.0,10.0,18.0]]
# want: [[1.0,3.0,5.0],[4.0,6.0,8.0]]
# want: [[-1.0,-2.0,1.0],[-4.0,-5.0,1.0]]
# want: [1.0,3.0,6.0]
import numpy as np


def main(x: f64[n, m]):
    nested = np.empty((n, m))
    by_columns = np.zeros((n, m))
    partly = np.ones((n, m))
    for i in range(n):
        for j in range(m):
            nested[i, j] = x[i, j] * (i + j)
        for j in range(m - 1):
            partly[i, j] = -x[i, j]
    for j in range(m):
        for i in range(n):
            by_columns[i, j] = x[i, j] + j
    running = np.zeros(m)
    for j in range(m):
        running[j] = running[j - 1] + x[0, j]
    return nested, by_columns, partly, running
