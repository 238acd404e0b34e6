"""A stop computed from the size counts from the end once it is negative."""


def main(x: i64[n]):
    return x[: n - 1], x[: n - 2], x[: n - 3], x[1 : n - 3], x[1 : n - 4], x[n - 2 :: -1]


# call: [7]
# want: []
# want: []
# want: []
# want: []
# want: []
# want: [7]
# call: [7,8]
# want: [7]
# want: []
# want: [7]
# want: []
# want: []
# want: [7]
# call: [7,8,9]
# want: [7,8]
# want: [7]
# want: []
# want: []
# want: [8]
# want: [8,7]
