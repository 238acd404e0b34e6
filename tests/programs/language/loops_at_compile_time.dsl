"""A loop over constants alone is run at compile time, with unbounded integers."""

import numpy as np


def main(k: int):
    f = 1
    for i in range(1, 30):
        f *= i
    a, b = 0, 1
    while b < 10**25:
        a, b = b, a + b
    p = 1
    while p < 1000:
        p *= 2
    return (
        f // 10**20 + k,
        b % 1000,
        np.zeros(p).shape,
        sum(i * i for i in range(1000)),
        sum(range(10**7)) if k < 0 else 0,
    )


# call: 1
# want: 88417619938
# want: 761
# want: 1024
# want: 332833500
# want: 0
