"""Train a small network to tell two spirals apart, with its parameters in a dict."""
import numpy as np


def spirals(count):
    turn = np.linspace(1, 8, count)
    arm = np.stack([turn * np.cos(turn), turn * np.sin(turn)], axis=1) / 4
    return np.concatenate([arm, -arm]), np.concatenate([np.ones(count), -np.ones(count)])


def score(params, points):
    return np.tanh(points @ params["in"] + params["bias"]) @ params["out"]


def loss(params, points, labels):
    return np.mean(np.logaddexp(0, -labels * score(params, points)))


def main(width: int = 32, steps: int = 1000):
    points, labels = spirals(50)
    weights = random.normal(random.key(0), (3, width))
    params = {"in": weights[:2].copy(), "bias": weights[2].copy(), "out": np.zeros(width)}
    velocity = tree_map(np.zeros_like, params)
    for _ in range(steps):
        velocity = tree_map(lambda v, g: 0.95 * v + g, velocity, grad(loss)(params, points, labels))
        params = tree_map(lambda p, v: p - 0.2 * v, params, velocity)
    return {"loss": loss(params, points, labels), "accuracy": np.mean(score(params, points) * labels > 0)}
