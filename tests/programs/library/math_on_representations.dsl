"""frexp, ldexp, nextafter and ulp are exact at zero, in the subnormals and at the largest float."""

import math

def main(x: float):
    mantissa, exponent = math.frexp(x)
    neighbours = (math.nextafter(x, 0) - x) / math.ulp(x), math.nextafter(x, math.inf) > x
    return mantissa, exponent, math.ldexp(mantissa, exponent) == x, neighbours, math.frexp(math.pow(-3, 3))

# call: 0.0
# want: 0.0
# want: 0
# want: true
# want: 0.0
# want: true
# want: -0.84375
# want: 5
# call: -1.0
# want: -0.5
# want: 1
# want: true
# want: 0.5
# want: true
# want: -0.84375
# want: 5
# call: 0.75
# want: 0.75
# want: 0
# want: true
# want: -1.0
# want: true
# want: -0.84375
# want: 5
# call: 3e-320
# want: 0.7412109375
# want: -1061
# want: true
# want: -1.0
# want: true
# want: -0.84375
# want: 5
# call: 1.7976931348623157e308
# want: 0.9999999999999999
# want: 1024
# want: true
# want: -1.0
# want: true
# want: -0.84375
# want: 5
