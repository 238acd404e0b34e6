"""Slices and ranges take steps of either sign at run time."""

import numpy as np


def main(x: i64[n], a: int, b: int, s: int):
    return (
        x[a:b:s],
        x[::s],
        x[a::s],
        x[:b:s],
        np.array(list(range(a, b, s))),
        x[a : a + 1],
        np.array(range(n)[::s]),
    )


# call: [1,2,3,4,5] 1 4 2
# want: [2,4]
# want: [1,3,5]
# want: [2,4]
# want: [1,3]
# want: [1,3]
# want: [2]
# want: [0,2,4]
# call: [1,2,3,4,5] -1 -9 -2
# want: [5,3,1]
# want: [5,3,1]
# want: [5,3,1]
# want: [5,3,1]
# want: [-1,-3,-5,-7]
# want: []
# want: [4,2,0]
# call: [1,2,3,4,5] 7 0 -1
# want: [5,4,3,2]
# want: [5,4,3,2,1]
# want: [5,4,3,2,1]
# want: [5,4,3,2]
# want: [7,6,5,4,3,2,1]
# want: []
# want: [4,3,2,1,0]
# call: [1,2,3,4,5] 1 4 0
# fails: 8
