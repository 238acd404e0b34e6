"""Estimate a Kalman filter's two noise levels, by Newton's method on its log-likelihood."""
import numpy as np

STEP = np.array([[1.0, 1.0], [0.0, 1.0]])  # position and velocity
PUSH = np.array([0.5, 1.0])  # what one step of acceleration adds to them


def surprise(log_noise, positions):
    """The negative log-likelihood, without its constant."""
    acceleration, measurement = np.exp(2 * log_noise)
    state, covariance = np.zeros(2), np.eye(2)
    total = 0.0
    for position in positions:
        state = STEP @ state
        covariance = STEP @ covariance @ STEP.T + acceleration * np.outer(PUSH, PUSH)
        innovation, variance = position - state[0], covariance[0, 0] + measurement
        gain = covariance[:, 0] / variance
        state = state + gain * innovation
        covariance = covariance - np.outer(gain, covariance[0])
        total += (np.log(variance) + innovation**2 / variance) / 2
    return total


def main(steps: int = 2000):
    """The true noise levels are 0.1 and 2. Returns their estimates, with standard errors."""
    pushes, errors = random.normal(random.key(0), (2, steps))
    velocity = np.cumsum(0.1 * pushes)
    positions = np.cumsum(velocity - 0.05 * pushes) + 2 * errors

    log_noise = np.log(np.array([0.2, 1.0]))
    for _ in range(12):
        curvature = hessian(surprise)(log_noise, positions)
        log_noise -= np.linalg.solve(curvature, grad(surprise)(log_noise, positions))
    noise = np.exp(log_noise)
    curvature = hessian(surprise)(log_noise, positions)
    return {"noise": noise, "error": noise * np.sqrt(np.diag(np.linalg.inv(curvature)))}
