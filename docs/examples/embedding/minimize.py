"""Drives scipy.optimize with a compiled gradient and Hessian product.

dslc build model.dsl --emit python -o . && python3 minimize.py
"""

import model
import numpy as np
from scipy.optimize import minimize

rng = np.random.default_rng(0)
x = rng.normal(size=(100_000, 3))
y = rng.random(len(x)) < model.probability(x, [1.0, -2.0, 0.5])

found = minimize(
    model.loss_and_gradient,
    np.zeros(3),
    args=(x, y.astype(float)),
    jac=True,
    hessp=model.hessian_product,
    method="Newton-CG",
)
print("converged:", found.success)
print("weights:", *found.x.round(1))
