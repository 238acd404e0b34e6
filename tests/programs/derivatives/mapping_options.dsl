"""vmap's keywords and unmapped results, and a ufunc's methods, type variables and sized outputs."""

import numpy as np

T = f32 | f64

@vectorize(identity=0)
def add(a: f64, b: f64) -> f64:
    return a + b

@vectorize
def ratio(a: T, b: T) -> T:
    return a / b

@guvectorize("(n)->(n+1),()")
def padded(v):
    return np.append(v, 1), v.sum()

def cleared(row):
    row[0] = 0
    return row

def main(x: f64[n]):
    table = add.outer(x, x)
    return (
        vmap(lambda a, b: (a * b, b), in_axes=[0, None], out_axes=(-1, None))(x, x + 1),
        vmap(lambda a, *, k: a * k)(x, k=x), vmap(cleared)(table), table,
        add.reduce(table, axis=1), add.reduce(x[:0]), add.accumulate(x), padded(table),
        ratio(f32(x), 4).dtype == f32, ratio(f32(x), x).dtype == f64,
    )

# differs: the reference has none of these options
# call: [1,2]
# want: [[2.0,4.0],[3.0,6.0]]
# want: [2.0,3.0]
# want: [1.0,4.0]
# want: [[0.0,3.0],[0.0,4.0]]
# want: [[2.0,3.0],[3.0,4.0]]
# want: [5.0,7.0]
# want: 0.0
# want: [1.0,3.0]
# want: [[2.0,3.0,1.0],[3.0,4.0,1.0]]
# want: [5.0,7.0]
# want: true
# want: true
