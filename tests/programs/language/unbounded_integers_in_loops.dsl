"""A constant loop is unrolled rather than let its constants wrap."""


def main(x: f64):
    s, fact = 0.0, 1
    for k in range(1, 25):
        fact *= k
        s += x**k / fact
    t = 0.0
    for i in range(30):
        t += x * 2**-i + x / 10**i
    a, b, u = 0, 1, 0.0
    for _ in range(100):
        a, b = b, a + b
        u += x / b
    seed, v = 42, 0.0
    for _ in range(20):
        seed = (6364136223846793005 * seed + 1442695040888963407) % 2**64
        v += x * (seed >> 40)
    return s, t, u, v


# call: 9
# want: 8102.013810562762
# want: 27.99999998323619
# want: 21.238970996188584
# want: 1286540307.0
