"""Recurrences, solvers, filters and Monte Carlo. compare.py explains the classes."""

import math

import numpy as np
from bench.data import normal


class garch:
    sizes = {"tiny": (11,), "cpu": (200_000,), "cuda": (200_000,)}
    has_loop = True

    def inputs(rng, t):
        return [np.array([0.1, 0.15, 0.8]), rng.standard_normal(t)]

    def jax(jax, jnp):
        def misfit(p, returns):
            def step(variance, r):
                return p[0] + p[1] * r * r + p[2] * variance, variance

            variances = jax.lax.scan(step, 1.0, returns)[1]
            return 0.5 * jnp.sum(jnp.log(variances) + returns**2 / variances)

        return jax.jit(jax.value_and_grad(misfit))


class poisson:
    sizes = {"tiny": (5, 9, 3), "cpu": (300, 300, 100), "cuda": (4096, 4096, 100)}
    has_loop = True

    def inputs(rng, n, m, steps):
        return [rng.standard_normal((n, m)), steps]

    def step(pad, u, residual, direction, norm):
        p = pad(direction)
        image = 4 * direction - p[2:, 1:-1] - p[:-2, 1:-1] - p[1:-1, 2:] - p[1:-1, :-2]
        step = norm / (direction * image).sum()
        residual = residual - step * image
        new_norm = (residual**2).sum()
        return u + step * direction, residual, residual + new_norm / norm * direction, new_norm

    def jax(jax, jnp):
        def step(_, state):
            return poisson.step(lambda u: jnp.pad(u, 1), *state)

        def solve(source, steps):
            start = jnp.zeros_like(source), source, source, jnp.sum(source**2)
            return jax.lax.fori_loop(0, steps, step, start)[0]

        return jax.jit(solve, static_argnums=1)

    def torch(torch):
        def pad(u):
            return torch.nn.functional.pad(u, (1, 1, 1, 1))

        step = torch.compile(lambda *state: poisson.step(pad, *state))

        def solve(source, steps):
            state = torch.zeros_like(source), source, source.clone(), (source**2).sum()
            for _ in range(steps):
                state = step(*state)
            return state[0]

        return solve


class kalman:
    sizes = {"tiny": (3, 4), "cpu": (512, 200), "cuda": (65536, 200)}
    has_loop = True

    def inputs(rng, b, t):
        tracks = np.cumsum(rng.standard_normal((b, t, 2)), axis=1)
        return [np.eye(4) + 0.1 * np.eye(4, k=2), np.eye(2, 4), tracks]

    def jax(jax, jnp):
        def follow(motion, sensor, track):
            def step(belief, seen):
                state = motion @ belief[0]
                covariance = motion @ belief[1] @ motion.T + 0.01 * jnp.eye(4)
                (a, b), (c, d) = sensor @ covariance @ sensor.T + 0.5 * jnp.eye(2)
                inverse = jnp.array([[d, -b], [-c, a]]) / (a * d - b * c)
                gain = (inverse @ sensor @ covariance).T
                state = state + gain @ (seen - sensor @ state)
                return (state, covariance - gain @ sensor @ covariance), None

            start = jnp.zeros(4), jnp.eye(4) * (1 + track[0, 0] ** 2)
            return jax.lax.scan(step, start, track)[0][0]

        return jax.jit(jax.vmap(follow, in_axes=(None, None, 0)))


class asian_option:
    sizes = {"tiny": (19, 5), "cpu": (20_000, 64), "cuda": (2_000_000, 64)}

    def inputs(rng, paths, dates):
        return [100.0, 0.2, paths, dates]

    def jax(jax, jnp):
        def price(spot, volatility, paths, dates):
            dt = 1 / dates
            shocks = jax.random.normal(jax.random.key(0), (paths, dates))
            growth = (0.03 - 0.5 * volatility**2) * dt + volatility * dt**0.5 * shocks
            average = jnp.mean(spot * jnp.exp(jnp.cumsum(growth, axis=1)), axis=1)
            return jnp.mean(jnp.maximum(average - 100, 0))

        return jax.jit(jax.value_and_grad(price, argnums=(0, 1)), static_argnums=(2, 3))


class kepler:
    sizes = {"tiny": (19,), "cpu": (300_000,), "cuda": (50_000_000,)}

    def inputs(rng, n):
        return [rng.uniform(0, 2 * np.pi, n), rng.uniform(0, 0.8, n)]

    def jax(jax, jnp):
        def solve(mean, eccentricity):
            def step(state):
                anomaly = state[0] - state[1] / (1 - eccentricity * jnp.cos(state[0]))
                return anomaly, anomaly - eccentricity * jnp.sin(anomaly) - mean

            start = mean, -eccentricity * jnp.sin(mean)
            return jax.lax.while_loop(lambda s: jnp.abs(s[1]).max() >= 1e-12, step, start)[0]

        return jax.jit(solve)

    def numba(numba, target):
        @numba.vectorize(["float64(float64, float64)"], target=target)
        def solve(mean, eccentricity):
            anomaly = mean
            for _ in range(50):
                error = anomaly - eccentricity * math.sin(anomaly) - mean
                if abs(error) < 1e-12:
                    break
                anomaly -= error / (1 - eccentricity * math.cos(anomaly))
            return anomaly

        return solve


class tridiagonal:
    sizes = {"tiny": (3, 7), "cpu": (4096, 256), "cuda": (131072, 256)}
    has_loop = True

    def inputs(rng, b, n):
        lower, upper = rng.uniform(-1, 1, (2, b, n))
        lower[:, 0] = upper[:, -1] = 0
        return [lower, rng.uniform(3, 4, (b, n)), upper, rng.standard_normal((b, n))]

    def jax(jax, jnp):
        solve = jax.lax.linalg.tridiagonal_solve
        return jax.jit(lambda *a: solve(*a[:3], a[3][..., None])[..., 0])

    def numba_loops(numba):
        @numba.njit(parallel=True, error_model="numpy")
        def solve(lower, middle, upper, right):
            b, n = right.shape
            x = np.empty((b, n))
            for row in numba.prange(b):
                ratio = np.empty(n)
                ratio[0] = upper[row, 0] / middle[row, 0]
                x[row, 0] = right[row, 0] / middle[row, 0]
                for i in range(1, n):
                    pivot = middle[row, i] - lower[row, i] * ratio[i - 1]
                    ratio[i] = upper[row, i] / pivot
                    x[row, i] = (right[row, i] - lower[row, i] * x[row, i - 1]) / pivot
                for i in range(n - 2, -1, -1):
                    x[row, i] -= ratio[i] * x[row, i + 1]
            return x

        return solve


class pair_counts:
    sizes = {"tiny": (19, 5), "cpu": (2000, 100), "large": (6300, 100), "cuda": (20_000, 100)}
    same_source = True

    def inputs(rng, n, bins):
        return [rng.uniform(0, 1, (n, 3)), bins]

    def jax(jax, jnp):
        def count(positions, bins):
            gaps = positions[:, None] - positions[None]
            squared = jnp.sum((gaps - jnp.rint(gaps)) ** 2, axis=2)
            counted = jnp.tril(squared < 0.25, -1)
            places = jnp.where(counted, (2 * bins * jnp.sqrt(squared)).astype(int), bins)
            return jnp.bincount(places.ravel(), length=bins)

        return jax.jit(count, static_argnums=1)


class wave:
    sizes = {"tiny": (6, 3), "cpu": (96, 30), "large": (207, 30), "cuda": (512, 30)}
    has_loop = True

    def inputs(rng, n, steps):
        return [normal(rng, n, n, n), rng.uniform(0.1, 0.3, (n, n, n)).astype(np.float32), steps]

    def jax(jax, jnp):
        def run(start, speed, steps):
            def step(_, state):
                now, before = state
                inside = (slice(1, -1),) * 3
                around = sum(
                    now[(*inside[:axis], side, *inside[axis + 1 :])]
                    for axis in range(3)
                    for side in (slice(2, None), slice(-2))
                )
                push = speed[inside] * (around - 6 * now[inside])
                return before.at[inside].set(2 * now[inside] - before[inside] + push), now

            return jax.lax.fori_loop(0, steps, step, (start, start))[0]

        return jax.jit(run, static_argnums=2)

    def numba_loops(numba):
        @numba.njit(parallel=True)
        def step(now, before, speed):
            n = len(now)
            for i in numba.prange(1, n - 1):
                for j in range(1, n - 1):
                    for k in range(1, n - 1):
                        around = now[i + 1, j, k] + now[i - 1, j, k] + now[i, j + 1, k]
                        around += now[i, j - 1, k] + now[i, j, k + 1] + now[i, j, k - 1]
                        push = speed[i, j, k] * (around - np.float32(6) * now[i, j, k])
                        before[i, j, k] = np.float32(2) * now[i, j, k] - before[i, j, k] + push

        @numba.njit
        def run(start, speed, steps):
            now, before = start.copy(), start.copy()
            for _ in range(steps):
                step(now, before, speed)
                now, before = before, now
            return now

        return run
