"""An American put on a binomial tree whose array shrinks at each step."""
from math import exp, sqrt
import numpy as np

def price(spot, strike, rate, sigma, years, steps, kind="put"):
    dt = years / steps
    up = exp(sigma * sqrt(dt))
    p = (exp(rate * dt) - 1 / up) / (up - 1 / up)
    if kind not in ("put", "call"):
        raise ValueError(f"unknown kind {kind!r}")
    sign = -1 if kind == "put" else 1
    prices = spot * up ** np.arange(-steps, steps + 1, 2)
    values = np.maximum(sign * (prices - strike), 0)
    for _ in range(steps):
        prices = prices[:-1] * up
        values = exp(-rate * dt) * (p * values[1:] + (1 - p) * values[:-1])
        values = np.maximum(values, sign * (prices - strike))
    return values.item()

def main(spot: float, steps: int):
    return [price(spot, 100, 0.05, 0.2, 1, steps, kind=kind) for kind in ("put", "call")]

# call: 95 20
# want: 8.499586504681588
# want: 7.5893373950423975
