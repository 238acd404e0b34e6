"""math's integer functions are exact: unbounded on constants, and checked at run time."""

import math
import numpy as np

def main(n: int, k: int):
    constant = math.factorial(25) // math.factorial(23), math.isqrt(10**40 - 1) % 1000, math.comb(100, 50) % 9973
    sized = np.ones(math.prod((2, math.ceil(math.log2(3)), int(math.sqrt(4))))).sum()
    return constant, sized, math.comb(n, k), math.perm(n, k % 4), math.gcd(n, -k), math.lcm(n, k, 4), math.isqrt(n)

# call: 66 33
# want: 600
# want: 999
# want: 7809
# want: 8.0
# want: 7219428434016265740
# want: 66
# want: 33
# want: 132
# want: 8
# call: 3 6
# want: 600
# want: 999
# want: 7809
# want: 8.0
# want: 0
# want: 6
# want: 3
# want: 12
# want: 1
# call: 0 0
# want: 600
# want: 999
# want: 7809
# want: 8.0
# want: 1
# want: 1
# want: 0
# want: 0
# want: 0
# call: 70 35
# fails: 9
# error: does not fit
# call: -1 2
# fails: 9
# error: negative
