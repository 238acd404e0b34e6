"""The names that need no import."""

import dsl.random as random
from dsl.custom import checkpoint, custom_jvp, custom_vjp, stop_gradient
from dsl.derivatives import (
    grad,
    hessian,
    jacfwd,
    jacrev,
    jvp,
    linear_transpose,
    linearize,
    value_and_grad,
    vjp,
)
from dsl.mapping import vmap
from dsl.trees import tree_leaves, tree_map
from dsl.ufuncs import guvectorize, vectorize
