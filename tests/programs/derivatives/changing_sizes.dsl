"""Carried arrays that grow and shrink, stores that leave a border, and stencils written as loops."""

import numpy as np

def shrinking(x):
    total = 0.0
    while len(x) > 1:
        x = np.sin(x[1:] * x[:-1])
        total += x.sum()
    return total

def growing(x):
    y = x[:0]
    for i in range(len(x)):
        y = np.concatenate([np.sin(y), x[: i + 1] * x[i]]) if x[i] > 0 else y[1:]
    return np.sum(y**2)

def smoothed(x):
    u = np.outer(x, x)
    for _ in range(2):
        u[1:-1, 2:] = np.sin(u[2:, 2:] * u[:-2, :-2])
    return np.sum(u**2)

def rosenbrock(x):
    total = 0.0
    for i in range(len(x) - 1):
        total += (x[i + 1] - x[i] ** 2) ** 2 + np.sin(x[len(x) - 1 - i] * x[len(x) - 2 - i])
    return total

def main(x: f64[n]):
    fs = shrinking, growing, smoothed, rosenbrock
    return [(grad(f)(x), grad(lambda x: np.sum(grad(f)(x) ** 2))(x)) for f in fs]

# call: [0.5,1.5,-0.7,0.9]
# want: [-0.0651669416816934,-0.5770748783516916,1.6624211273460363,-0.36740660272837183]
# want: [4.39690183350368,-1.0810765825360655,10.414435588145473,1.2552625497969818]
# want: [2.3062424799060817,-0.0038428596932637005,-1.1340000000000001,8.298000000000002]
# want: [38.80477792347756,94.74020749971281,-45.496080000000006,274.5335300429747]
# want: [9.958671765997426,18.028994355935684,-5.5649839363956755,6.494867559785906]
# want: [760.2603569070043,423.25541830546126,-407.369151170116,-1051.1338574283045]
# want: [-1.4024666966892687,20.217544700912704,-3.2784186706814724,0.2543807441814939]
# want: [-59.239176476777615,1343.1736904116053,-301.66169454864894,-20.05921317866619]
# call: [0.5,2]
# want: [1.0806046117362795,0.2701511529340699]
# want: [-7.437101546291866,-0.7645507050988583]
# want: [4.479425538604204,33.0]
# want: [359.98527558346,3236.835404308834]
# want: [8.5,34.0]
# want: [867.0,3468.0]
# want: [-2.4193953882637205,3.77015115293407]
# want: [23.129254546651865,24.629241988856784]
# call: [0.5]
# want: [0.0]
# want: [0.0]
# want: [0.5]
# want: [3.0]
# want: [0.5]
# want: [3.0]
# want: [0.0]
# want: [0.0]
