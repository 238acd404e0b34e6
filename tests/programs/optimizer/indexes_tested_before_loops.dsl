# call: [1,2,3,4,5,6] 2 3 0
# want: 216.0
# want: [11.0,4.0,10.0,18.0,28.0,5.0]
# call: [1,2,3,4,5,6] 2 2 -3
# want: 93.0
# want: [11.0,4.0,10.0,18.0,28.0,5.0]
# call: [1,2,3,4,5,6] 0 9 100
# want: 0.0
# want: [11.0,4.0,10.0,18.0,28.0,5.0]
# call: [1,2,3,4,5,6] 2 3 1
# fails: 22
# call: [1,2,3,4,5,6] 5 -4611686018427387904 0
# fails: 20
import numpy as np


def main(x: f64[p], n: int, m: int, shift: int):
    total = 0.0
    for i in range(n):
        total += x[i * m]
        for j in range(m):
            total = 2 * total + x[i * m + j + shift]
    around = np.zeros(p)
    for i in range(p):
        around[i] = x[i - 1]
        if i != 0 and not i + 1 >= p:
            around[i] += x[i - 1] * x[i + 1]
        elif i < 2:
            around[i] += x[i - 2]
    return total, around
