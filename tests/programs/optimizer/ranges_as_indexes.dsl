# call: [[1,2,3],[4,5,6]] [2,0]
# want: [[2.0,4.0,5.0],[7.0,10.0,12.0]]
# want: [[0.0,0.0,1.0],[1.0,0.0,0.0]]
# want: [[4.0,5.0,6.0],[1.0,2.0,3.0]]
# want: [1.0,5.0]
# want: [[2.0,3.0],[5.0,6.0]]
# want: [[4.0,5.0,6.0],[1.0,2.0,3.0]]
import numpy as np


def main(x: f64[n, k], labels: i64[n]):
    rows = np.arange(n)
    marked = x * 2
    marked[rows, labels] -= 1
    one_hot = np.zeros((n, k))
    one_hot[rows, labels] = 1
    flipped = np.zeros((n, k))
    flipped[n - 1 - rows] = x
    return marked, one_hot, flipped, x[rows, rows], x[rows[:, None], np.arange(k - 1) + 1], x[-1 - rows]
