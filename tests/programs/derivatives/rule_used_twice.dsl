"""A library rule that shares an op with one derivative can still be used by the next."""

import numpy as np

def main(a: f64[n, n]):
    shifted = grad(lambda a: np.sum(np.linalg.inv(a + np.eye(n))))(a)
    return shifted, grad(lambda a: np.sum(np.linalg.inv(a)))(a)

# call: [[2,1],[1,3]]
# want: [[-0.07438016528925617,-0.049586776859504134],[-0.04958677685950412,-0.03305785123966943]]
# want: [[-0.15999999999999998,-0.07999999999999999],[-0.08,-0.04000000000000001]]
