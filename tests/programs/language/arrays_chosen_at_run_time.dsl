"""An update through a name that is one array or another at run time reaches that array alone."""


def main(x: f64[n], k: int, f: bool):
    a, b, c = x + 1, x + 2, x + 3
    p = a if f else b
    q = b if k > 1 else c
    for t in range(k):
        p[t % n] += 1
        if p[0] > 3:
            q *= 2
            p, q = q, p
        b[1] -= t
        for i in range(n):
            if q[i] > 4:
                q[i] = a[i] - 1
        if t == 3:
            q = q + 0
    c[0] = p[1]
    p += 100
    return a, b, c, p, q


# call: [1,2,3] 0 true
# want: [102.0,103.0,104.0]
# want: [3.0,4.0,5.0]
# want: [3.0,5.0,6.0]
# want: [102.0,103.0,104.0]
# want: [3.0,5.0,6.0]
# call: [1,2,3] 1 false
# want: [2.0,3.0,4.0]
# want: [4.0,4.0,3.0]
# want: [110.0,110.0,112.0]
# want: [110.0,110.0,112.0]
# want: [4.0,4.0,3.0]
# call: [1,2,3] 2 false
# want: [2.0,3.0,4.0]
# want: [101.0,102.0,103.0]
# want: [2.0,5.0,6.0]
# want: [101.0,102.0,103.0]
# want: [101.0,102.0,103.0]
# call: [1,2,3] 6 true
# want: [4.0,4.0,4.0]
# want: [106.0,87.0,106.0]
# want: [-13.0,5.0,6.0]
# want: [106.0,87.0,106.0]
# want: [3.0,3.0,3.0]
# call: [1,2,3] 7 false
# want: [2.0,3.0,4.0]
# want: [103.0,83.0,105.0]
# want: [-17.0,5.0,6.0]
# want: [103.0,83.0,105.0]
# want: [2.0,-3.0,4.0]
