"""The score of the best path through a hidden Markov model, for many sequences."""
import numpy as np


def main(transitions: f32[k, k], emissions: f32[v, k], sequences: i64[b, t]):
    def best_score(symbols):
        score = emissions[symbols[0]]
        for symbol in symbols[1:]:
            score = np.max(score[:, None] + transitions, axis=0) + emissions[symbol]
        return score.max()

    return vmap(best_score)(sequences)
