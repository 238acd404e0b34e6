"""After no trips there is no array to give."""


def main(x: f64[d], k: int):
    total = 0
    for i in range(k):
        total += i * x
    return total


# differs: Python returns 0 after no trips
# call: [1,2] 3
# want: [3.0,6.0]
# call: [1,2] 0
# fails: 8
# error: had no trips
