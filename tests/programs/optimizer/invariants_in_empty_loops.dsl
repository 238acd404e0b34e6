# call: [[1,2],[3,4]] 1 3
# want: 86.00000000000001
# want: 3
# call: [[1,2],[3,4]] 1000000000000 0
# want: 0.0
# want: 0
# call: [[1,2],[3,4]] 2 1
# fails: 15
import numpy as np


def main(x: f64[n, m], k: int, trips: int):
    total = 0.0
    for i in range(trips):
        total += np.sum(x[k] ** 2) * i + x[k, 0]
    count = 0
    while count < trips and total < 1000:
        total += np.max(x[:k] / 3)
        count += 1
    return total, count
