"""Swapping an entry's buffers updates each of the caller's arrays as NumPy would."""


def main(u: f64[n], v: f64[n], steps: int):
    for _ in range(steps):
        v[1:-1] = (u[:-2] + u[2:]) / 2 + 1
        u, v = v, u
    return u


# call: [0,0,8,0,0] [1,1,1,1,1] 3
# want: [1.0,4.0,3.0,4.0,1.0]
# want: [0.0,2.0,6.0,2.0,0.0]
# want: [1.0,4.0,3.0,4.0,1.0]
# call: [0,0,8,0,0] [1,1,1,1,1] 2
# want: [0.0,2.0,6.0,2.0,0.0]
# want: [0.0,2.0,6.0,2.0,0.0]
# want: [1.0,5.0,1.0,5.0,1.0]
