"""The price of an Asian option and its sensitivities, by Monte Carlo."""
import numpy as np


def main(spot: f64, volatility: f64, paths: int, dates: int):
    def price(spot, volatility):
        dt = 1 / dates
        shocks = random.normal(random.key(0), (paths, dates))
        growth = (0.03 - 0.5 * volatility**2) * dt + volatility * dt**0.5 * shocks
        average = np.mean(spot * np.exp(np.cumsum(growth, axis=1)), axis=1)
        return np.mean(np.maximum(average - 100, 0))

    return value_and_grad(price, argnums=(0, 1))(spot, volatility)
