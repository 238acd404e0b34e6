# call: [[1,2,3],[4,5,6],[7,8,10]] [2,0,2] [1,5,2,4,3,6]
# want: [[42.0,49.0,62.0],[185.0,214.0,264.0],[182.0,224.0,280.0]]
# want: [45.0,81.0,109.0]
# want: [17.0,21.0,19.0,28.0]
import numpy as np


def main(a: f64[n, n], picks: i64[n], signal: f64[m]):
    def marked(row, pick):
        out = row * 2
        out[pick] = -1
        out[1:] += row[:-1]
        return out @ a + a[pick] + row[picks] + row[pick]

    diagonals = np.array([np.sum(a[i] * a[:, n - 1 - i]) for i in range(n)])
    windows = np.array([np.sum(signal[i : i + n] * a[0]) for i in range(m - n + 1)])
    return vmap(marked)(a, picks), diagonals, windows
