"""The names of `random`, which are JAX's."""
from dsl.sampling import (
    bernoulli, bits, categorical, choice, exponential, fold_in, gumbel, key, key as PRNGKey,
    key_data, normal, permutation, randint, split, uniform,
)
