"""math takes single numbers."""

import math

def main(x: f64[n]):
    return math.exp(x)

# refused: 6
# error: use numpy's function
