"""The eleven derivatives as one would write them for JAX, with the arguments of the .dsl files.

Arguments that are not arrays are static. JAX has no reverse mode through a `while`, so particle and
saddle use forward mode there; det is here only in its other form, a sum over permutations.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.scipy.special import gammaln, logsumexp

jax.config.update("jax_enable_x64", True)


@jax.grad
def lse(x):
    top = x.max()
    return top + jnp.log(jnp.exp(x - top).sum())


@jax.grad
def llsq(x, n):
    t = -1 + 2 * jnp.arange(n) / (n - 1)
    return jnp.sum((jnp.sign(t) - jnp.polyval(x[::-1], t, unroll=len(x))) ** 2) / 2


def gmm(alpha, mu, q, below, x, m, gamma):
    (n, d), k = x.shape, len(alpha)
    columns, rows = np.triu_indices(d, 1)

    def posterior(alpha, mu, q, below):
        factors = jax.vmap(jnp.diag)(jnp.exp(q)).at[:, rows, columns].set(below)
        whitened = jnp.einsum("krc,knc->knr", factors, x - mu[:, None, :])
        beta = (alpha + q.sum(axis=1))[:, None] - 0.5 * jnp.sum(whitened**2, axis=2)
        likelihood = logsumexp(beta, axis=0).sum() - n * logsumexp(alpha)
        prior = m * q.sum() - gamma**2 / 2 * jnp.sum(factors**2)
        return likelihood + prior - k * gammaln((d + m + 1 - jnp.arange(d)) / 2).sum()

    return jax.grad(posterior, argnums=(0, 1, 2, 3))(alpha, mu, q, below)


def kmeans(centroids, points):
    def cost(c):
        return jnp.sum((points[:, None, :] - c) ** 2, axis=2).min(axis=1).sum()

    slope, curvature = jax.jvp(jax.grad(cost), (centroids,), (jnp.ones_like(centroids),))
    return slope / curvature


@jax.grad
def ode(x, steps):
    def rates(y):
        return x * jnp.concatenate([jnp.ones(1), y[:-1]])

    def step(y, _, h=2 / steps):
        k1 = rates(y)
        k2 = rates(y + h * k1 / 2)
        k3 = rates(y + h * k2 / 2)
        return y + h * (k1 + 2 * k2 + 2 * k3 + rates(y + h * k3)) / 6, None

    return lax.scan(step, jnp.zeros_like(x), length=steps)[0][-1]


def lstm(main, extra, start, sequence):
    def loss(main, extra):
        def step(state, x):
            u, after = x * extra[0], []
            for k in range(0, len(main), 2):
                weight, bias = main[k].reshape(4, -1), main[k + 1].reshape(4, -1)
                gates = jnp.stack([u, state[k], u, state[k]]) * weight + bias
                forget, entering, leaving = jax.nn.sigmoid(gates[:3])
                cell = state[k + 1] * forget + entering * jnp.tanh(gates[3])
                u = leaving * jnp.tanh(cell)
                after += [u, cell]
            return after, u

        y = lax.scan(step, list(start), sequence[:-1])[1] * extra[1] + extra[2]
        return -jnp.mean(sequence[1:] * (y - jnp.log(2 + jnp.exp(y).sum(axis=1, keepdims=True))))

    return jnp.concatenate([g.ravel() for g in jax.grad(loss, argnums=(0, 1))(main, extra)])


def rotate(r, v):
    angle = jnp.sqrt(r @ r)
    axis = r / angle
    along = (v @ axis)[..., None] * axis
    return v * jnp.cos(angle) + jnp.cross(axis, v) * jnp.sin(angle) + along * (1 - jnp.cos(angle))


def ba(cameras, points, weights, seen, a, b):
    n, m, p = len(cameras), len(points), len(weights)

    def reprojection(camera, point, weight, seen):
        r, v = camera[:3], point - camera[3:6]
        turns = jnp.any(r != 0)
        y = jnp.where(turns, rotate(jnp.where(turns, r, 1), v), v + jnp.cross(r, v))
        u = y[:2] / y[2]
        rho = u @ u
        distorted = camera[6] * (1 + camera[9] * rho + camera[10] * rho**2) * u
        return weight * (distorted + camera[7:9] - seen)

    jacobians = jax.vmap(jax.jacrev(reprojection, argnums=(0, 1, 2)))
    by_camera, by_point, by_weight = jacobians(cameras[a], points[b], weights, seen)
    blocks = jnp.concatenate([by_camera, by_point, by_weight[..., None]], axis=2)
    own = 11 * n + 3 * m + jnp.arange(p)
    columns = jnp.hstack(
        [11 * a[:, None] + jnp.arange(11), 11 * n + 3 * b[:, None] + jnp.arange(3), own[:, None]]
    )
    rows = jnp.concatenate([15 * jnp.arange(2 * p), 30 * p + jnp.arange(p + 1)])
    cols = jnp.concatenate([jnp.broadcast_to(columns[:, None], (p, 2, 15)).ravel(), own])
    return rows, cols, jnp.concatenate([blocks.ravel(), -2 * weights])


PARENTS = [-1, 0, 1, 2, 3, 0, 5, 6, 7, 0, 9, 10, 11, 0, 13, 14, 15, 0, 17, 18, 19, 0]


def joint(flexion, abduction):
    cx, sx, cz, sz = jnp.cos(flexion), jnp.sin(flexion), jnp.cos(abduction), jnp.sin(abduction)
    return jnp.array(
        [[cz, -sz * cx, sz * sx, 0], [sz, cz * cx, -cz * sx, 0], [0, sx, cx, 0], [0, 0, 0, 1]]
    )


def ht(theta, us, relatives, inverses, positions, weights, mirrored, triangles, points, matches):
    def residuals(p):
        theta, u, v = p[2:], us[:, :1] + p[0], us[:, 1:] + p[1]
        fingers = theta[6:].reshape(5, 4)
        flexion = jnp.pad(jnp.pad(fingers[:, [0, 2, 3]], ((0, 0), (1, 0))).ravel(), 1)
        abduction = jnp.zeros(22).at[2:21:4].set(fingers[:, 1])
        bones = list(relatives @ jax.vmap(joint)(flexion, abduction))
        for bone in range(1, 22):
            bones[bone] = bones[PARENTS[bone]] @ bones[bone]
        blended = weights @ (jnp.stack(bones) @ inverses)[:, :3].reshape(22, 12)
        skinned = jnp.sum(blended.reshape(-1, 3, 4) * positions[:, None, :], axis=2)
        hand = rotate(theta[:3], skinned * np.array([-1 if mirrored else 1, 1, 1])) + theta[3:6]
        first, second, third = (hand[corner] for corner in triangles[matches].T)
        return (points - (u * first + v * second + (1 - u - v) * third)).ravel()

    return jax.jacfwd(residuals)(jnp.concatenate([jnp.zeros(2), theta]))


@jax.grad
def permutations(a, places, signs):
    return signs @ a[places].prod(axis=1)


@jax.jacfwd
def particle(w):
    charges = jnp.array([[10, 10 - w], [10, 0]])
    slope = jax.grad(lambda x: jnp.sum(1 / jnp.linalg.norm(x - charges, axis=1)))
    x, v = lax.while_loop(
        lambda state: state[0][1] + 0.1 * state[1][1] > 0,
        lambda state: (state[0] + 0.1 * state[1], state[1] - 0.1 * slope(state[0])),
        (jnp.array([0.0, 8.0]), jnp.array([0.75, 0.0])),
    )
    return (x[0] - v[0] * x[1] / v[1]) ** 2


def argmin(f, x):
    def step_length(step, moves):
        return jnp.where(moves == 10, 2 * step, step)

    def goes_on(state):
        _, _, slope, step, moves = state
        return jnp.linalg.norm(slope) * jnp.minimum(1, step_length(step, moves)) > 1e-5

    def advance(state):
        x, value, slope, step, moves = state
        step = step_length(step, moves)
        trial = x - step * slope
        return lax.cond(
            (lower := f(trial)) < value,
            lambda: (trial, lower, jax.jacfwd(f)(trial), step, moves % 10 + 1),
            lambda: (x, value, slope, step / 2, 0),
        )

    return lax.while_loop(goes_on, advance, (x, f(x), jax.jacfwd(f)(x), 1e-5, 0))[0]


def saddle(start):
    def best_reply(a):
        return argmin(lambda b: b @ b - a @ a, start)

    a = argmin(lambda a: a @ a - jnp.sum(best_reply(a) ** 2), start)
    return jnp.concatenate([a, best_reply(a)])
