"""`random` against JAX: integers and uniform floats bit for bit, and the others to rounding."""

import numpy as np
import pytest
from reference import dslref

EXACT = """
import numpy as np

def main(seed: int, k: int, x: f64[n, 3]):
    key = random.key(seed)
    keys = random.split(key, k), random.split(key, (2, 3)), random.fold_in(key, k), key
    words = [random.bits(key, (k, 2), t) for t in (np.uint8, np.uint32, np.uint64)]
    reals = [random.uniform(key, (2, k), t) for t in (np.float32, np.float64)]
    ranges = (np.int8, -200, 200), (np.uint8, 3, 256), (np.int32, -5, 2**31), (np.int32, 4, 4)
    ranges += (np.uint32, 0, 2**32), (np.int64, -(2**62), 2**62 + 9), (np.uint64, 1, 1000)
    whole = [random.randint(key, (k,), low, high, t) for t, low, high in ranges]
    whole.append(random.randint(key, (k, 3), np.arange(3), 10 + k))
    orders = random.permutation(key, k), random.permutation(key, 2000), random.permutation(key, x)
    picks = random.choice(key, 9, (k,)), random.choice(key, x, (2,), replace=False)
    return (
        [random.key_data(each) for each in keys],
        (words, reals, random.uniform(key), whole, orders, picks),
        random.permutation(key, x, 1, independent=True),
        random.choice(key, 3, (k,), p=np.abs(x[0])),
        random.bernoulli(key, 0.3, (k,)),
        random.categorical(key, x),
        random.categorical(key, x, 0, (k, 3)),
    )
"""

ROUNDED = """
import numpy as np

def main(seed: int, k: int, x: f64[n, 3]):
    key = random.key(seed)
    draws = random.normal, random.exponential, random.gumbel
    scaled = random.uniform(key, (k, 3), minval=x[0], maxval=x[0] + 2.5)
    return scaled, [draw(key, (k,), t) for draw in draws for t in (np.float32, np.float64)]
"""


@pytest.mark.parametrize(("source", "epsilons"), [(EXACT, 0), (ROUNDED, 64)], ids=["exact", "rounded"])
def test_matches_jax(dslc, source, epsilons):
    program = dslc.build(source)
    x = np.random.default_rng(0).normal(size=(5, 3))
    for seed in (0, -7, 2**40 + 3):
        wanted = dslref.run(program.folder / "prog.dsl", seed, 37, x)
        for place, (got, want) in enumerate(zip(program(seed, 37, x), wanted, strict=True)):
            assert (got.dtype, got.shape) == (want.dtype, want.shape), place
            if epsilons:
                tolerance = epsilons * np.finfo(want.dtype).eps
                np.testing.assert_allclose(got, want, tolerance, tolerance, err_msg=str(place))
            else:
                np.testing.assert_array_equal(got, want, str(place))
