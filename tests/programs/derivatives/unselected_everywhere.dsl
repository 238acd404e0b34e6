"""An infinite or NaN slope is harmless behind an index, a store, a branch, a loop or a unit vector."""

import numpy as np

def overwritten(x):
    y = np.sqrt(x)
    y[0] = x[1]
    return y.sum()

def loop_result_overwritten(x):
    s = t = x[1]
    for v in x:
        s, t = np.sqrt(s - 100), t + v
    y = x.copy()
    y[0] = s
    y[0] = t
    return y.sum()

def last_trip(x):
    y = 0.0
    for v in x:
        y = np.sqrt(v)
    return y

def branch(x):
    y = np.sqrt(x)
    return np.sum(y) if x[0] > 0 else np.sum(x)

def product(x):
    return (np.outer(np.sqrt(x), np.ones(2)) @ x)[1]

def main(x: f64[2]):
    fs = overwritten, loop_result_overwritten, last_trip, branch, product
    return [(grad(f)(x), jacfwd(f)(x), hessian(f)(x), jacrev(grad(f))(x)) for f in fs]

# differs: JAX gives NaN
# call: [0,4]
# want: [0.0,1.25]
# want: [0.0,1.25]
# want: [[0.0,0.0],[0.0,-0.03125]]
# want: [[0.0,0.0],[0.0,-0.03125]]
# want: [1.0,3.0]
# want: [1.0,3.0]
# want: [[0.0,0.0],[0.0,0.0]]
# want: [[0.0,0.0],[0.0,0.0]]
# want: [0.0,0.25]
# want: [0.0,0.25]
# want: [[0.0,0.0],[0.0,-0.03125]]
# want: [[0.0,0.0],[0.0,-0.03125]]
# want: [1.0,1.0]
# want: [1.0,1.0]
# want: [[0.0,0.0],[0.0,0.0]]
# want: [[0.0,0.0],[0.0,0.0]]
# want: [2.0,3.0]
# want: [2.0,3.0]
# want: [[0.0,0.25],[0.25,0.375]]
# want: [[0.0,0.25],[0.25,0.375]]
