# call: 2.0
# want: 0.6931471805599453
# want: 6
# want: 14.0
# call: 1.0
# want: 0.0
# want: 0
# want: 5.0
import math


def main(target: float):
    x, steps = 0.0, 0
    while abs(math.exp(x) - target) > 1e-15:
        x -= (math.exp(x) - target) / math.exp(x)
        steps += 1
    a, b, total = 1.0, target, 0.0
    for _ in range(int(target)):
        total += a * b
        a, b = b, a + 0.5
        total += a * b + 1.125 * (target - 1) + 2.5 * (2 - target)
    return x, steps, total
