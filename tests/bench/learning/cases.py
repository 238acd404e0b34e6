"""Models, gradients and optimisers. compare.py explains the classes."""

import numpy as np
from bench.data import normal


class adam:
    sizes = {"tiny": (37,), "cpu": (2_000_000,), "cuda": (100_000_000,)}

    def inputs(rng, n):
        return [normal(rng, n), normal(rng, n), normal(rng, n), normal(rng, n) ** 2]

    def step(xp, w, g, m, v):
        m = 0.9 * m + 0.1 * g
        v = 0.999 * v + 0.001 * g * g
        return w - 1e-3 * m / (xp.sqrt(v) + 1e-8), m, v

    def jax(jax, jnp):
        return jax.jit(lambda *a: adam.step(jnp, *a))

    def torch(torch):
        return torch.compile(lambda *a: adam.step(torch, *a))


class hessian_vector:
    sizes = {"tiny": (13, 5, 3), "cpu": (20_000, 100, 10), "cuda": (1_000_000, 256, 16)}

    def inputs(rng, n, d, k):
        w = normal(rng, d, k, scale=d**-0.5)
        return [w, normal(rng, d, k), normal(rng, n, d), rng.integers(0, k, n)]

    def jax(jax, jnp):
        def product(w, direction, x, labels):
            def loss(w):
                z = x @ w
                return jnp.mean(jax.nn.logsumexp(z, axis=1) - z[jnp.arange(len(x)), labels])

            return jax.jvp(jax.grad(loss), (w,), (direction,))[1]

        return jax.jit(product)

    def torch(torch):
        def product(w, direction, x, labels):
            slope = torch.func.grad(lambda w: torch.nn.functional.cross_entropy(x @ w, labels))
            return torch.func.jvp(slope, (w,), (direction,))[1]

        return torch.compile(product)


class rnn:
    sizes = {"tiny": (3, 2, 5, 7), "cpu": (200, 32, 16, 64), "cuda": (200, 1024, 64, 256)}
    has_loop = True

    def inputs(rng, t, b, d, h):
        weights = [normal(rng, rows, h, scale=rows**-0.5) for rows in (d, h, d, h)]
        return [*weights, normal(rng, t, b, d)]

    def jax(jax, jnp):
        def loss(params, xs):
            wz, uz, wh, uh = params

            def step(state, drive):
                gate = jax.nn.sigmoid(drive[0] + state @ uz)
                return (1 - gate) * state + gate * jnp.tanh(drive[1] + state @ uh), None

            start = jnp.zeros((xs.shape[1], len(uz)), jnp.float32)
            return jnp.mean(jax.lax.scan(step, start, (xs @ wz, xs @ wh))[0] ** 2)

        return jax.jit(lambda *a: jax.value_and_grad(loss)(a[:4], a[4]))


class conv2d:
    sizes = {"tiny": (2, 5, 6, 3, 4), "cpu": (16, 34, 34, 16, 32), "cuda": (256, 66, 66, 64, 64)}

    def inputs(rng, b, h, w, c, k):
        return [normal(rng, 3, 3, c, k, scale=0.1), normal(rng, b, h, w, c)]

    def jax(jax, jnp):
        def energy(filters, x):
            layout = ("NHWC", "HWIO", "NHWC")
            y = jax.lax.conv_general_dilated(x, filters, (1, 1), "VALID", dimension_numbers=layout)
            return jnp.mean(jax.nn.relu(y) ** 2)

        return jax.jit(jax.value_and_grad(energy))

    def torch(torch):
        def energy(filters, x):
            y = torch.nn.functional.conv2d(x.permute(0, 3, 1, 2), filters.permute(3, 2, 0, 1))
            return (y.relu() ** 2).mean()

        return torch.compile(lambda *a: torch.func.grad_and_value(energy)(*a)[::-1])


class springs:
    sizes = {
        "tiny": (7, 19),
        "cpu": (50_000, 500_000),
        "large": (500_000, 5_000_000),
        "cuda": (2_000_000, 20_000_000),
    }

    def inputs(rng, n, e):
        first = np.sort(rng.integers(0, n, e))
        second = (first + rng.integers(1, n, e)) % n
        return [rng.standard_normal((n, 3)), first, second, rng.uniform(0.5, 2, e)]

    def stress(xp, positions, first, second, lengths):
        gaps = xp.sqrt(((positions[first] - positions[second]) ** 2).sum(1))
        return ((gaps - lengths) ** 2).sum()

    def jax(jax, jnp):
        return jax.jit(jax.value_and_grad(lambda *a: springs.stress(jnp, *a)))

    def torch(torch):
        both = torch.func.grad_and_value(lambda *a: springs.stress(torch, *a))
        return torch.compile(lambda *a: both(*a)[::-1])


class factorise:
    sizes = {
        "tiny": (5, 4, 3, 19),
        "cpu": (10_000, 2000, 32, 200_000),
        "large": (100_000, 20_000, 32, 2_000_000),
        "cuda": (500_000, 50_000, 64, 5_000_000),
    }

    def inputs(rng, u, m, d, n):
        tables = [normal(rng, u, d, scale=0.3), normal(rng, m, d, scale=0.3)]
        return [*tables, rng.integers(0, u, n), rng.integers(0, m, n), normal(rng, n)]

    def loss(users, items, who, what, ratings):
        return (((users[who] * items[what]).sum(1) - ratings) ** 2).mean()

    def jax(jax, jnp):
        return jax.jit(jax.grad(factorise.loss, argnums=(0, 1)))

    def torch(torch):
        return torch.compile(torch.func.grad(factorise.loss, argnums=(0, 1)))


class mixture:
    sizes = {"tiny": (13, 3, 2), "cpu": (20_000, 16, 8), "cuda": (1_000_000, 32, 16)}

    def inputs(rng, n, k, d):
        params = [rng.standard_normal(k), rng.standard_normal((k, d)), rng.normal(0, 0.2, (k, d))]
        return [*params, rng.standard_normal((n, d))]

    def likelihood(xp, logsumexp, params, x):
        logits, means, log_scales = params
        z = (x[:, None, :] - means) * xp.exp(-log_scales)
        joint = logits - logsumexp(logits, 0) - log_scales.sum(1) - 0.5 * (z**2).sum(2)
        return logsumexp(joint, 1).mean()

    def jax(jax, jnp):
        both = jax.value_and_grad(lambda *a: mixture.likelihood(jnp, jax.nn.logsumexp, *a))
        return jax.jit(lambda *a: both(a[:3], a[3]))

    def torch(torch):
        both = torch.func.grad_and_value(lambda *a: mixture.likelihood(torch, torch.logsumexp, *a))
        return torch.compile(lambda *a: both(a[:3], a[3])[::-1])


class sinkhorn:
    sizes = {"tiny": (5, 19, 3), "cpu": (512, 512, 30), "cuda": (8192, 8192, 30)}
    has_loop = True

    def inputs(rng, n, m, steps):
        return [normal(rng, n, m, scale=3) ** 2, steps]

    def step(logsumexp, cost, g):
        f = -logsumexp(g - cost, 1)
        return f, -logsumexp(f[:, None] - cost, 0)

    def jax(jax, jnp):
        def iterate(cost, steps):
            start = jnp.zeros_like(cost[:, 0]), jnp.zeros_like(cost[0])
            return jax.lax.fori_loop(
                0, steps, lambda _, fg: sinkhorn.step(jax.nn.logsumexp, cost, fg[1]), start
            )

        return jax.jit(iterate, static_argnums=1)

    def torch(torch):
        step = torch.compile(lambda cost, g: sinkhorn.step(torch.logsumexp, cost, g))

        def iterate(cost, steps):
            g = torch.zeros_like(cost[0])
            for _ in range(steps):
                f, g = step(cost, g)
            return f, g

        return iterate


class viterbi:
    sizes = {"tiny": (3, 6, 4, 5), "cpu": (256, 200, 24, 50), "cuda": (32768, 200, 24, 50)}
    has_loop = True

    def inputs(rng, b, t, k, v):
        return [normal(rng, k, k), normal(rng, v, k), rng.integers(0, v, (b, t))]

    def jax(jax, jnp):
        def best_score(transitions, emissions, symbols):
            def step(score, symbol):
                return jnp.max(score[:, None] + transitions, axis=0) + emissions[symbol], None

            return jax.lax.scan(step, emissions[symbols[0]], symbols[1:])[0].max()

        return jax.jit(jax.vmap(best_score, in_axes=(None, None, 0)))

    def numba_loops(numba):
        @numba.njit(parallel=True, fastmath=True)
        def best_scores(transitions, emissions, sequences):
            k, out = len(transitions), np.empty(len(sequences), np.float32)
            for row in numba.prange(len(sequences)):
                score, best = emissions[sequences[row, 0]].copy(), np.empty(k, np.float32)
                for symbol in sequences[row, 1:]:
                    for j in range(k):
                        best[j] = score[0] + transitions[0, j]
                    for i in range(1, k):
                        for j in range(k):
                            best[j] = max(best[j], score[i] + transitions[i, j])
                    for j in range(k):
                        score[j] = best[j] + emissions[symbol, j]
                out[row] = score.max()
            return out

        return best_scores
