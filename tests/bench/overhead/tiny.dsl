@export
def twice(x: f64[n]) -> f64[n]:
    return 2 * x


@export
@vectorize
def times(a: f64, b: f64) -> f64:
    return a * b
