"""The log-posterior of a Gaussian mixture, with packed triangular factors."""

import numpy as np
from scipy.special import gammaln, logsumexp


def factor(log_diagonal, below):
    """The lower triangle, filled column by column."""
    d = len(log_diagonal)
    matrix = np.diag(np.exp(log_diagonal))
    for c in range(d):
        start = c * (2 * d - c - 1) // 2
        matrix[c + 1 :, c] = below[start : start + d - c - 1]
    return matrix


@export
def objective(
    alpha: f64[K],
    mu: f64[K, D],
    q: f64[K, D],
    l: f64[K, D * (D - 1) // 2],
    x: f64[N, D],
    m: int,
    gamma: float,
):
    factors = vmap(factor)(q, l)
    sums = q.sum(axis=1)
    whitened = np.einsum("krc,knc->knr", factors, x - mu[:, None, :])
    beta = (alpha + sums)[:, None] - 0.5 * np.sum(whitened**2, axis=2)
    likelihood = np.sum(logsumexp(beta, axis=0)) - N * logsumexp(alpha) - N * D / 2 * np.log(2 * np.pi)
    nu = D + m + 1
    normaliser = D * (D - 1) / 4 * np.log(np.pi) + np.sum(gammaln((nu - np.arange(D)) / 2))
    prior = (
        m * sums.sum()
        - gamma**2 / 2 * np.sum(factors**2)
        + K * (nu * D * np.log(gamma / np.sqrt(2)) - normaliser)
    )
    return likelihood + prior


@export
def derivative(
    alpha: f64[K],
    mu: f64[K, D],
    q: f64[K, D],
    l: f64[K, D * (D - 1) // 2],
    x: f64[N, D],
    m: int,
    gamma: float,
):
    return grad(objective, argnums=(0, 1, 2, 3))(alpha, mu, q, l, x, m, gamma)
