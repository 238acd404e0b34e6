"""The log-likelihood of a mixture of diagonal Gaussians, and its gradients."""
import numpy as np
from scipy.special import logsumexp


def likelihood(params, x):
    logits, means, log_scales = params
    z = (x[:, None, :] - means) * np.exp(-log_scales)
    joint = logits - logsumexp(logits) - log_scales.sum(axis=1) - 0.5 * np.sum(z**2, axis=2)
    return np.mean(logsumexp(joint, axis=1))


def main(logits: f64[k], means: f64[k, d], log_scales: f64[k, d], x: f64[n, d]):
    return value_and_grad(likelihood)((logits, means, log_scales), x)
