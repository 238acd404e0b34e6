"""Statistics, graphs, images and signals in whole-array style. compare.py explains the classes."""

import numpy as np
from bench.data import image, normal


class batchnorm:
    sizes = {"tiny": (3, 4, 5, 7), "cpu": (32, 64, 28, 28), "cuda": (256, 128, 56, 56)}

    def inputs(rng, b, c, h, w):
        return [normal(rng, b, c, h, w), normal(rng, c), normal(rng, c), normal(rng, b, c, h, w)]

    def both(vjp, normalise):
        def run(x, gain, bias, dy):
            y, pullback = vjp(normalise, x, gain, bias)
            return y, pullback(dy)

        return run

    def jax(jax, jnp):
        def normalise(x, gain, bias):
            centred = x - x.mean((0, 2, 3), keepdims=True)
            scale = jax.lax.rsqrt(jnp.mean(centred**2, (0, 2, 3), keepdims=True) + 1e-5)
            return centred * scale * gain[:, None, None] + bias[:, None, None]

        return jax.jit(batchnorm.both(jax.vjp, normalise))

    def torch(torch):
        def normalise(x, gain, bias):
            return torch.nn.functional.batch_norm(x, None, None, gain, bias, training=True)

        return torch.compile(batchnorm.both(torch.func.vjp, normalise))


class pixel_softmax:
    sizes = {"tiny": (2, 5, 19), "cpu": (8, 21, 16384), "cuda": (32, 21, 262144)}

    def inputs(rng, b, k, p):
        return [normal(rng, b, k, p)]

    def jax(jax, jnp):
        return jax.jit(lambda scores: (jax.nn.softmax(scores, axis=1), scores.argmax(1)))

    def torch(torch):
        return torch.compile(lambda scores: (scores.softmax(1), scores.argmax(1)))


class moments:
    sizes = {"tiny": (23, 3), "cpu": (300_000, 12), "cuda": (10_000_000, 12)}

    def inputs(rng, n, d):
        return [rng.gamma(2.0, size=(n, d))]

    def summarise(xp, x):
        mean = x.mean(0)
        deviation = xp.sqrt(((x - mean) ** 2).mean(0))
        z = (x - mean) / deviation
        return mean, deviation, (z**3).mean(0), (z**4).mean(0), xp.amin(x, 0), xp.amax(x, 0)

    def jax(jax, jnp):
        return jax.jit(lambda x: moments.summarise(jnp, x))

    def torch(torch):
        return torch.compile(lambda x: moments.summarise(torch, x))


class kmeans:
    sizes = {"tiny": (23, 3, 4, 2), "cpu": (50_000, 5, 16, 10), "cuda": (4_000_000, 5, 32, 10)}
    has_loop = True

    def inputs(rng, n, d, k, steps):
        points = rng.standard_normal((n, d))
        return [points, points[:k].copy(), steps]

    def jax(jax, jnp):
        def cluster(points, start, steps):
            def step(_, centres):
                labels = ((points[:, None] - centres[None]) ** 2).sum(2).argmin(1)
                sums = jax.ops.segment_sum(points, labels, len(start))
                return sums / jnp.maximum(jnp.bincount(labels, length=len(start)), 1)[:, None]

            return jax.lax.fori_loop(0, steps, step, start)

        return jax.jit(cluster, static_argnums=2)

    def torch(torch):
        @torch.compile
        def step(points, centres):
            labels = ((points[:, None] - centres[None]) ** 2).sum(2).argmin(1)
            sums = torch.zeros_like(centres).index_add(0, labels, points)
            counts = labels.new_zeros(len(centres)).index_add(0, labels, torch.ones_like(labels))
            return sums / counts.clamp(min=1)[:, None]

        def cluster(points, centres, steps):
            for _ in range(steps):
                centres = step(points, centres)
            return centres

        return cluster

    def numba_loops(numba):
        @numba.njit(parallel=True, fastmath={"reassoc", "contract"})
        def assign(points, centres, labels):
            for i in numba.prange(len(points)):
                best = np.inf
                for c in range(len(centres)):
                    distance = 0.0
                    for j in range(points.shape[1]):
                        distance += (points[i, j] - centres[c, j]) ** 2
                    if distance < best:
                        best, labels[i] = distance, c

        @numba.njit
        def cluster(points, centres, steps):
            labels = np.empty(len(points), np.int64)
            for _ in range(steps):
                assign(points, centres, labels)
                sums, counts = np.zeros_like(centres), np.zeros((len(centres), 1))
                for i, label in enumerate(labels):
                    counts[label, 0] += 1
                    for j in range(points.shape[1]):
                        sums[label, j] += points[i, j]
                centres = sums / np.maximum(counts, 1)
            return centres

        return cluster


class kernel_smoother:
    sizes = {"tiny": (7, 19, 3), "cpu": (2000, 4000, 4), "cuda": (16384, 32768, 4)}

    def inputs(rng, m, n, d):
        return [normal(rng, m, d), normal(rng, n, d), normal(rng, n)]

    def smooth(xp, queries, points, values):
        weights = xp.exp(-0.5 * ((queries[:, None] - points[None]) ** 2).sum(-1))
        return (weights * values).sum(1) / weights.sum(1)

    def jax(jax, jnp):
        return jax.jit(lambda *a: kernel_smoother.smooth(jnp, *a))

    def torch(torch):
        return torch.compile(lambda *a: kernel_smoother.smooth(torch, *a))


class pagerank:
    sizes = {
        "tiny": (7, 23, 3),
        "cpu": (50_000, 500_000, 20),
        "large": (500_000, 5_000_000, 20),
        "cuda": (2_000_000, 40_000_000, 20),
    }
    has_loop = True

    def inputs(rng, n, e, steps):
        return [np.sort(rng.integers(0, n, e)), rng.integers(0, n, e), np.full(n, 1 / n), steps]

    def jax(jax, jnp):
        def iterate(sources, targets, start, steps):
            n = len(start)
            degree = jnp.maximum(jnp.bincount(sources, length=n), 1)

            def step(_, rank):
                return 0.15 / n + 0.85 * jax.ops.segment_sum((rank / degree)[sources], targets, n)

            return jax.lax.fori_loop(0, steps, step, start)

        return jax.jit(iterate, static_argnums=3)

    def numba_loops(numba):
        @numba.njit
        def iterate(sources, targets, rank, steps):
            n = len(rank)
            degree = np.maximum(np.bincount(sources, minlength=n), 1)
            for _ in range(steps):
                share, received = rank / degree, np.zeros(n)
                for edge in range(len(sources)):
                    received[targets[edge]] += share[sources[edge]]
                rank = 0.15 / n + 0.85 * received
            return rank

        return iterate


class blur:
    sizes = {"tiny": (7, 19), "cpu": (1080, 1920), "cuda": (8192, 8192)}

    def inputs(rng, h, w):
        return [image(rng, h, w, 3)]

    def filtered(a):
        b = a[:, :-4] + 4 * a[:, 1:-3] + 6 * a[:, 2:-2] + 4 * a[:, 3:-1] + a[:, 4:]
        return (b[:-4] + 4 * b[1:-3] + 6 * b[2:-2] + 4 * b[3:-1] + b[4:] + 128) >> 8

    def jax(jax, jnp):
        return jax.jit(lambda a: blur.filtered(a.astype(jnp.uint16)).astype(jnp.uint8))

    def torch(torch):
        return torch.compile(lambda a: blur.filtered(a.int()).to(torch.uint8))


class equalise:
    sizes = {"tiny": (7, 19), "cpu": (1080, 1920), "cuda": (8192, 8192)}

    def inputs(rng, h, w):
        return [image(rng, h, w, 3)]

    def jax(jax, jnp):
        def run(image):
            wide = image.astype(jnp.int32)
            grey = (77 * wide[..., 0] + 150 * wide[..., 1] + 29 * wide[..., 2]) >> 8
            below = jnp.cumsum(jnp.bincount(grey.ravel(), length=256))
            return (below * 255 // grey.size).astype(jnp.uint8)[grey]

        return jax.jit(run)

    def numba_loops(numba):
        @numba.njit(parallel=True)
        def run(image):
            h, w, _ = image.shape
            rgb, grey = image.ravel(), np.empty(h * w, np.uint8)
            for i in numba.prange(h * w):
                grey[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8
            counts = np.zeros(256, np.int64)
            for level in grey:
                counts[level] += 1
            table = (np.cumsum(counts) * 255 // (h * w)).astype(np.uint8)
            for i in numba.prange(h * w):
                grey[i] = table[grey[i]]
            return grey.reshape(h, w)

        return run


class life:
    sizes = {"tiny": (7, 19, 2), "cpu": (1024, 1024, 50), "cuda": (16384, 16384, 50)}
    has_loop = True

    def inputs(rng, h, w, steps):
        return [image(rng, h, w) % 2, steps]

    def alive(xp, cells):
        column = cells + xp.roll(cells, 1, 0) + xp.roll(cells, -1, 0)
        block = column + xp.roll(column, 1, 1) + xp.roll(column, -1, 1)
        return (block == 3) | ((block == 4) & (cells == 1))

    def jax(jax, jnp):
        def step(_, cells):
            return life.alive(jnp, cells).astype(jnp.uint8)

        return jax.jit(lambda cells, n: jax.lax.fori_loop(0, n, step, cells), static_argnums=1)

    def torch(torch):
        step = torch.compile(lambda cells: life.alive(torch, cells).to(torch.uint8))

        def run(cells, steps):
            for _ in range(steps):
                cells = step(cells)
            return cells

        return run


class drawdown:
    sizes = {"tiny": (3, 19), "cpu": (2000, 2500), "cuda": (65536, 2500)}

    def inputs(rng, b, t):
        return [rng.normal(0, 0.01, (b, t))]

    def jax(jax, jnp):
        def worst(returns):
            wealth = jnp.cumprod(1 + returns, axis=1)
            return jnp.max(1 - wealth / jax.lax.cummax(wealth, axis=1), axis=1)

        return jax.jit(worst)

    def numba(numba, target):
        @numba.guvectorize(["void(float64[:], float64[:])"], "(t)->()", target=target)
        def worst(returns, out):
            wealth, peak, fall = 1.0, 0.0, 0.0
            for change in returns:
                wealth *= 1 + change
                peak = max(peak, wealth)
                fall = max(fall, 1 - wealth / peak)
            out[0] = fall

        return worst


class fir:
    sizes = {"tiny": (37, 5), "cpu": (1_000_000, 63), "cuda": (100_000_000, 63)}

    def inputs(rng, n, k):
        return [normal(rng, n), normal(rng, k)]

    def jax(jax, jnp):
        return jax.jit(lambda signal, taps: jnp.convolve(signal, taps, mode="valid"))

    def torch(torch):
        conv1d = torch.nn.functional.conv1d
        return lambda signal, taps: conv1d(signal[None, None], taps.flip(0)[None, None])[0, 0]

    def numba_loops(numba):
        @numba.njit(parallel=True, fastmath=True)
        def convolve(signal, taps):
            flipped, out = taps[::-1].copy(), np.empty(len(signal) - len(taps) + 1, np.float32)
            for i in numba.prange(len(out)):
                total, window = np.float32(0), signal[i:]
                for j in range(len(flipped)):
                    total += window[j] * flipped[j]
                out[i] = total
            return out

        return convolve
