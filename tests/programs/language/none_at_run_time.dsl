"""A result that may be None at run time can be tested before it is used."""


def find(x, t):
    for i in range(len(x)):
        if x[i] == t:
            return i
    return None


def main(x: i64[n], t: int):
    i = find(x, t)
    j = find(x, t + 1)
    k = find(x, t + 9) or 7
    return -1 if i is None else x[i], j is not None and j > 0, k


# call: [1,2,3] 2
# want: 2
# want: true
# want: 7
# call: [1,2,3] 5
# want: -1
# want: false
# want: 7
