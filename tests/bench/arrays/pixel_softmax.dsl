"""Class probabilities and the best class of each pixel: reductions along a middle axis."""
import numpy as np


def main(scores: f32[b, k, p]):
    weights = np.exp(scores - scores.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True), np.argmax(scores, axis=1)
