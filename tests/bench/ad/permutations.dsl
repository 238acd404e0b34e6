"""The determinant as a sum of signed products over a table of permutations, as JAX needs it."""


@export
def objective(a: f64[cells], places: i64[count, ell], signs: f64[count]):
    return signs @ a[places].prod(axis=1)


@export
def derivative(a: f64[cells], places: i64[count, ell], signs: f64[count]):
    return grad(objective)(a, places, signs)
