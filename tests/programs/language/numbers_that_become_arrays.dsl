"""A constant may become an array on a loop's first trip."""

import numpy as np


def main(x: f32[n, d], passes: int):
    w, velocity = np.zeros(d, f32), 0
    for _ in range(passes):
        for row in x:
            velocity = 0.5 * velocity + row
            w -= velocity
    total, i = 0.0, 0
    while i < n:
        total += x[i]
        i += 1
    return w, total


# call: [[1,2],[3,4]] 2
# want: [-11.625,-17.75]
# want: [4.0,6.0]
# call: [[1,2]] 0
# want: [0.0,0.0]
# want: [1.0,2.0]
