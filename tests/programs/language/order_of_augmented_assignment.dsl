"""x[i] += f(x) reads x[i] before calling f, but a slice stays a view."""


def bump(a):
    a[0] += 10
    return 1.0


def main(x: f64[n]):
    a = x.copy()
    a[0] += bump(a)
    b = x.copy()
    r = b + bump(b)
    c = x.copy()
    s = c[0] + bump(c)
    d = x.copy()
    d[:1] += bump(d)
    e = x.copy()
    e[[0]] += bump(e)
    f = x.copy()
    f[f > 0] += bump(f)
    return a, r, s, d, e, f


# call: [1,2]
# want: [2.0,2.0]
# want: [12.0,3.0]
# want: 2.0
# want: [12.0,2.0]
# want: [2.0,2.0]
# want: [2.0,3.0]
