"""Integers compare by value, whatever their types."""


def main(a: u8[n], b: u64[n], c: i64[n], k: int):
    return (
        a < 300,
        a > -1,
        a == k,
        b > c,
        c < b,
        b == c,
        b > -1,
        b < k,
        a / 300,
        c < 2**63,
        c < 2**70,
        ~(a > 1) & (c > 0),
        a * 1.5,
        -a,
        (a > 1) + (a > 2),
        (a > 1) * 2,
    )


# call: [1,2,255] [1,18446744073709551615,3] [-1,5,3] -1
# want: [true,true,true]
# want: [true,true,true]
# want: [false,false,false]
# want: [true,true,false]
# want: [true,true,false]
# want: [false,false,true]
# want: [true,true,true]
# want: [false,false,false]
# want: [0.0033333333333333335,0.006666666666666667,0.85]
# want: [true,true,true]
# want: [true,true,true]
# want: [false,false,false]
# want: [1.5,3.0,382.5]
# want: [255,254,1]
# want: [false,true,true]
# want: [0,2,2]
