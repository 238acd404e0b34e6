"""A fault on constants counts only on a path that is taken."""

import numpy as np


def pick(k):
    if k == 0:
        f = np.sin
    elif k == 1:
        return 5.0
    else:
        raise ValueError("bad")
    return f(1.0)


def main(k: int):
    count = 0
    avg = 0.0
    for i in range(k + 3):
        if i > 1:
            avg += 1 / count
        count += 1
    return pick(k), avg


# call: 0
# want: 0.8414709848078965
# want: 0.5
# call: 1
# want: 5.0
# want: 0.8333333333333333
# call: 2
# fails: 12
