"""An array is updated in part on one branch, and replaced whole on the other."""
import numpy as np


def rescaled(x):
    x = x.copy()
    for i in range(1, len(x)):
        if i % 50 == 2:
            x = np.sin(x) * x[i]
        else:
            x[i] = x[i] * x[i - 1] + 0.5
    return np.sum(x * x)


def clipped(x):
    x = x.copy()
    for i in range(1, len(x)):
        x[i] = x[i] * x[i - 1] + 0.5
        if x[i] > 1:
            x = x / np.sum(x * x)
    return np.sum(x * x)


def reset(x):
    y = x.copy()
    for i in range(1, len(x)):
        if i % 3 == 0:
            if i % 2 == 0:
                y = x * 1
        else:
            y[i] = y[i] * y[i - 1]
    return np.sum(y * y)


def popped(x):
    stack = [x[0]]
    for i in range(1, len(x)):
        if i % 4 == 0:
            stack.pop()
        else:
            stack.append(stack[-1] * x[i])
    return np.sum(np.array(stack) ** 2)


def modes_agree(f, x):
    forward = jacfwd(f)(x)
    along = jvp(grad(f), (x,), (x,))[1]
    twice = grad(lambda y: grad(f)(y) @ x)(x)
    return np.allclose(grad(f)(x), forward) and np.allclose(twice, along)


def main(x: f64[n]):
    return [modes_agree(f, x) for f in (rescaled, clipped, reset, popped)]

# call: [0.9,0.8,0.7,1.2,0.3,1.5,0.9,1.1,0.4]
# want: true
# want: true
# want: true
# want: true
