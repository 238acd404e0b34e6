"""Custom rules take keywords, containers, fixed arguments and closures, in loops and at second order."""

from functools import partial

import numpy as np

@partial(custom_vjp, nondiff_argnums=(0,))
def applied(f, x):
    return f(x)
applied.defvjp(lambda f, x: (applied(f, x), x), lambda f, x, g: (g * np.cos(2 * x),))

@custom_vjp
def doubled(p):
    return {"a": 2 * p["x"], "b": p["y"]}
doubled.defvjp(lambda p: (doubled(p), None), lambda _, g: ({"y": g["b"], "x": 5 * g["a"]},))

@custom_jvp
def scaled(x, y, by=2.0):
    return by * x * y
scaled.defjvps(lambda t, result, x, y, by: t * result, None, lambda t, result, x, y, by: t * x)

def repeated(x):
    for _ in range(len(x)):
        x = doubled({"x": x, "y": 1.0})["a"]
    return x.sum()

def main(x: f64[n], c: f64):
    @custom_jvp
    def closed(a):
        return c * a
    closed.defjvp(lambda p, t: (closed(p[0]), (c + 1) * t[0]))

    total = lambda x: applied(np.sin, x).sum()
    by_keyword = grad(lambda a: scaled(a, y=a * c))
    return (
        grad(total)(x), jacrev(grad(total))(x), grad(repeated)(x),
        by_keyword(c), grad(by_keyword)(c), grad(grad(lambda a: closed(a) ** 2))(c),
    )

# call: [1,2] 1.5
# want: [-0.4161468365471424,-0.6536436208636119]
# want: [[-1.8185948536513634,0.0],[-0.0,1.5136049906158564]]
# want: [25.0,25.0]
# want: 6.75
# want: 6.75
# want: 12.5
