"""A short loop unrolls so that the factorials of its counter may exceed an i64."""

import math

def main(x: float):
    total = 0.0
    for k in range(25):
        total += x**k / math.factorial(k)
    return total

# call: 1
# want: 2.718281828459045
