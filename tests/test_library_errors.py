"""The library refuses what it does not implement, and stops where NumPy would raise."""

import numpy as np
import pytest

PROGRAM = """
import numpy as np
import scipy.linalg
def main(a: f64[m, n], v: f64[n], j: i64[n], k: int):
    return {}
"""

REFUSED = [
    ("np.linalg.eigh(a)", "eigenproblems (np.linalg.eigh) are not supported"),
    ("np.linalg.lstsq(a, v)", "needs the SVD"),
    ("np.linalg.norm(a, 2)", "needs the SVD"),
    ("v.astype(np.complex128)", "complex numbers"),
    ("np.zeros(3, np.float16)", "half precision"),
    ("np.sqrt(j.astype(np.uint8))", "half precision"),
    ("np.random.rand(3)", "random.normal(random.key(0), shape)"),
    ('np.loadtxt("data.csv")', "make the data a parameter"),
    ('np.pad(v, 1, "median")', 'use one of: "constant", "edge"'),
    ('np.percentile(v, 5, method="hazen")', "method=hazen is not supported"),
    ('np.zeros((2, 2), order="F")', "order=F is not supported"),
    ('np.histogram(v, "auto")', "give the number of bins"),
    ("np.cov(a, fweights=j)", "fweights"),
    ("np.add(v, 1, where=v > 0)", "use np.where"),
    ("np.add(v, 1, out=j)", "cannot store float64 results in an array of int64"),
    ("np.sum(a, 2)", "axis 2 is out of bounds for an array of dimension 2"),
    ("np.sum(a, k)", "known at compile time"),
    ("np.sum(a, (0, -2))", "more than once"),
    ("np.zeros(2.5)", "sizes must be integers"),
    ("np.zeros(2, 3)", "element type"),
    ("np.split(v, k)", "known at compile time"),
    ("np.concatenate([a, v])", "same number of dimensions"),
    ("np.linalg.inv(a)", "rows and columns"),
    ("a @ a", "inner sizes"),
    ('np.einsum("ij,i", a, v)', 'einsum subscript "i"'),
    ('np.einsum("i->j", v)', '"j" must appear once'),
    ("j ** -1", "negative integer powers"),
    ("random.normal(k, (3,))", "random.key(seed)"),
    ("np.median(a, 0, keepdim=True)", "keepdim"),
    ("np.cumsun(v)", "cumsum"),
]

FAILED = [
    ("np.max(v[: k + 1])", "cannot take the max of no elements"),
    ("np.zeros(k)", "negative dimensions"),
    ("a.reshape(4, -1)", "cannot reshape"),
    ("j ** k", "negative integer powers"),
    ("np.linalg.solve(a.T @ a, v)", "singular"),
    ("np.linalg.inv(a @ a.T)", "singular"),
    ("np.linalg.inv(np.ones((2, 2)) * k)", "singular"),
    ("np.linalg.cholesky(k * np.eye(n))", "not positive definite"),
    ("scipy.linalg.solve_triangular(np.eye(n), v / 0)", "infinities or NaN"),
    ("np.bincount(-j)", "must not be negative"),
    ("np.repeat(v, -j)", "must not be negative"),
    ("np.take(v, j + 3)", "out of bounds"),
    ("np.unravel_index(j + 6, a.shape)", "out of bounds"),
    ("np.split(v, 2)", "equal parts"),
    ("np.percentile(v, k)", "from 0 to 100"),
    ("np.average(v, weights=j - 1)", "sum to zero"),
    ("np.histogram(v / 0)", "must be finite"),
    ("np.arange(0, 5, k + 1)", "must not be zero"),
    ("np.squeeze(v[: -k])", "squeeze needs axis="),
]


@pytest.mark.parametrize(("expression", "text"), REFUSED)
def test_refuses_at_the_call(dslc, expression, text):
    diagnostic = dslc.refusal(PROGRAM.format(expression))
    assert diagnostic.startswith("prog.dsl:4:")
    assert text in diagnostic.replace(expression, "")


@pytest.mark.parametrize(("expression", "text"), FAILED)
def test_fails_at_the_call(dslc, expression, text):
    program = dslc.build(PROGRAM.format(expression), mode="interpreted")
    done = program.run(np.ones((2, 3)), np.ones(3), np.arange(3), -1)
    assert done.returncode == 1
    assert "prog.dsl:4:" in done.stderr
    assert text in done.stderr
