"""One expectation-maximisation step for a hidden Markov model."""
import numpy as np

def main(a: f64[k, k], b: f64[k, v], seen: i64[t]):
    alpha, beta = np.zeros((t, k)), np.ones((t, k))
    alpha[0] = b[:, seen[0]] / k
    for i in range(1, t):
        alpha[i] = alpha[i - 1].dot(a) * b[:, seen[i]]
    for i in range(t - 1)[::-1]:
        beta[i] = a @ (b[:, seen[i + 1]] * beta[i + 1])
    gamma = alpha * beta
    gamma /= gamma.sum(axis=1, keepdims=True)
    xi = alpha[:-1, :, None] * a * (b[:, seen[1:]].T * beta[1:])[:, None, :]
    xi /= xi.sum(axis=(1, 2)).reshape(-1, 1, 1)
    emitted = np.stack([gamma[seen == symbol].sum(axis=0) for symbol in range(v)], axis=1)
    return xi.sum(0) / gamma[:-1].sum(0)[:, None], emitted / gamma.sum(0)[:, None]

# call: [[0.7,0.3],[0.4,0.6]] [[0.5,0.4,0.1],[0.1,0.3,0.6]] [0,1,2,2,0]
# want: [[0.49965218754612495,0.5003478124538752],[0.3732891185081685,0.6267108814918316]]
# want: [[0.6381903191145459,0.2336443072103322,0.12816537367512187],[0.15487568936081286,0.16537626868076155,0.6797480419584258]]
