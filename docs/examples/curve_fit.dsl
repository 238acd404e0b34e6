"""Fit a damped wave to noisy samples by Levenberg-Marquardt, with the Jacobian from `jacfwd`."""
import numpy as np


def wave(p, t):
    amplitude, decay, frequency = p
    return amplitude * np.exp(-decay * t) * np.cos(frequency * t)


def fit(residuals, p):
    cost = lambda p: np.sum(residuals(p) ** 2)
    damping = 1.0
    while np.linalg.norm(grad(cost)(p)) > 1e-6 and damping < 1e9:
        slopes = jacfwd(residuals)(p)
        normal = slopes.T @ slopes + damping * np.eye(len(p))
        trial = p - np.linalg.solve(normal, slopes.T @ residuals(p))
        if cost(trial) < cost(p):
            p, damping = trial, damping / 3
        else:
            damping *= 3
    return p


def main(samples: int = 1000, noise: float = 0.05):
    """The true amplitude, decay and frequency are 2, 0.4 and 3."""
    t = np.linspace(0, 6, samples)
    measured = wave([2, 0.4, 3], t) + noise * random.normal(random.key(0), (samples,))
    amplitude, decay, frequency = fit(lambda p: wave(p, t) - measured, np.array([1.0, 1.0, 2.5]))
    return {"amplitude": amplitude, "decay": decay, "frequency": frequency}
