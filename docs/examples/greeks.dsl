"""The Greeks of an American put, by differentiating a binomial tree that is rolled back in place."""
import numpy as np


def put(spot, volatility, rate, strike, years, levels):
    dt = years / levels
    up = np.exp(volatility * np.sqrt(dt))
    chance = (np.exp(rate * dt) - 1 / up) / (up - 1 / up)
    payoff = strike - spot * up ** np.arange(-levels, levels + 1)
    value = np.maximum(payoff[::2], 0)
    for level in range(levels, 0, -1):
        held = np.exp(-rate * dt) * (chance * value[1 : level + 1] + (1 - chance) * value[:level])
        value[:level] = np.maximum(held, payoff[levels - level + 1 : levels + level : 2])
    return value[0]


def main(spot: float = 100.0, volatility: float = 0.2, rate: float = 0.05, levels: int = 501):
    greeks = value_and_grad(put, argnums=(0, 1, 2))
    price_at = lambda strike: greeks(spot, volatility, rate, strike, 1.0, levels)
    price, (delta, vega, rho) = vmap(price_at)(np.array([90.0, 100.0, 110.0]))
    return {"price": price, "delta": delta, "vega": vega, "rho": rho}
