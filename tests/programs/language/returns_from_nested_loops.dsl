"""A return leaves every loop around it, and break and continue only the innermost."""


def f(x, k):
    for i in range(len(x)):
        for j in range(i):
            if x[i] + x[j] == k:
                return i, j
            if x[j] < 0:
                break
        if x[i] > 100:
            continue
        k += 0
    return -1, -1


def g(x):
    while True:
        x = x / 2
        if x < 1:
            return x


def main(x: i64[n], k: int):
    return f(x, k), g(f64(k))


# call: [1,2,3,4] 6
# want: 3
# want: 1
# want: 0.75
# call: [1,-2,3,4] 7
# want: -1
# want: -1
# want: 0.875
# call: [] 7
# want: -1
# want: -1
# want: 0.875
