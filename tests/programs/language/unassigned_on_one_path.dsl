"""A variable that only some paths assign is checked where it is read."""


def main(x: f64[n]):
    for i in range(n):
        if i > 0:
            d = x[i] - prev
        prev = x[i]
    return d, i


# call: [3,1,2]
# want: 1.0
# want: 2
# call: [1]
# fails: 9
