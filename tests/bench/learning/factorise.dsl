"""Gradients of a matrix factorisation on observed ratings: embeddings looked up and updated."""
import numpy as np


def loss(users, items, who, what, ratings):
    predicted = np.sum(users[who] * items[what], axis=1)
    return np.mean((predicted - ratings) ** 2)


def main(users: f32[u, d], items: f32[m, d], who: i64[n], what: i64[n], ratings: f32[n]):
    return grad(loss, argnums=(0, 1))(users, items, who, what, ratings)
