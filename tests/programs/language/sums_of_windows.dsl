"""sum adds arrays whose size is the same on every trip without being provably so."""


def main(x: f64[n], w: f64[k]):
    fixed = sum(x[i : i + n - 2] for i in range(3))
    filtered = sum(w[i] * x[i : i + n - k + 1] for i in range(k))
    return fixed, filtered, sum((x[i : i + k] for i in range(n - k + 1) if i != 0), 100)


# call: [1,2,3,4] [1,10]
# want: [6.0,9.0]
# want: [21.0,32.0,43.0]
# want: [105.0,107.0]
