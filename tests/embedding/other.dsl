@export
def twice(x: f64[n]) -> f64[n]:
    return 2 * x
