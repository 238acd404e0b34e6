"""A common factor does not cancel where it is zero, or where the product wraps."""


def main(k: i64):
    return (4 * k) // k > 1, k // k > 0


# call: 3
# want: true
# want: true
# call: 0
# want: false
# want: false
# call: 4611686018427387904
# want: false
# want: true
