"""Python raises for a constant outside the domain, so the program is refused."""

import math

def main(x: float):
    return x * math.log(1 - 1)

# refused: 6
# error: math domain error
