"""A pad along short axes is right when the long axes after them run as one loop."""

import numpy as np

def main(a: f64[r, c]):
    planes = np.zeros((2, r, c))
    planes[1] = a * 2
    return planes

# call: [[1,2,3],[4,5,6]]
# want: [[[0.0,0.0,0.0],[0.0,0.0,0.0]],[[2.0,4.0,6.0],[8.0,10.0,12.0]]]
