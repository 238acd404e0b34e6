"""round, pow and the operators on Python numbers agree at compile time and at run time."""


def main(x: float, k: int):
    return (
        round(x),
        round(x, 2),
        round(2.675, 2),
        round(0.125, 2),
        round(k, -1),
        round(25, -1),
        round(f64(x), 1),
        round(1234.5, -2),
        divmod(x, 0.3),
        pow(k, 5, 7),
        k**2,
        2**k,
        x**2,
        k / 4,
        -k // 4,
        k >> 1,
        1 << k,
        True + True,
        int(x),
        float(k),
        2**-1,
    )


# call: 2.675 35
# want: 3
# want: 2.67
# want: 2.67
# want: 0.12
# want: 40
# want: 20
# want: 2.7
# want: 1200.0
# want: 8.0
# want: 0.2749999999999999
# want: 0
# want: 1225
# want: 34359738368
# want: 7.155624999999999
# want: 8.75
# want: -9
# want: 17
# want: 34359738368
# want: 2
# want: 2
# want: 35.0
# want: 0.5
# call: -0.5 15
# want: 0
# want: -0.5
# want: 2.67
# want: 0.12
# want: 20
# want: 20
# want: -0.5
# want: 1200.0
# want: -2.0
# want: 0.09999999999999998
# want: 1
# want: 225
# want: 32768
# want: 0.25
# want: 3.75
# want: -4
# want: 7
# want: 32768
# want: 2
# want: 0
# want: 15.0
# want: 0.5
