"""A list that grows at run time may hold lists of one length."""

import numpy as np


def main(k: int):
    rows = []
    for i in range(k):
        row = []
        for j in range(3 + k):
            row.append(i * j)
        rows.append(row)
    t = 0
    for row in rows:
        for v in row:
            t += v
    return np.array(rows), t, rows[1][2], len(rows[0])


# call: 3
# want: [[0,0,0,0,0,0],[0,1,2,3,4,5],[0,2,4,6,8,10]]
# want: 45
# want: 2
# want: 6
