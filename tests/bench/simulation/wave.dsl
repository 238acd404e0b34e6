"""The wave equation in three dimensions, by leapfrog steps on swapped buffers."""


def main(start: f32[n, n, n], speed: f32[n, n, n], steps: int):
    now = start.copy()
    before = start.copy()
    for _ in range(steps):
        inner = now[1:-1, 1:-1, 1:-1]
        around = (
            now[2:, 1:-1, 1:-1] + now[:-2, 1:-1, 1:-1] + now[1:-1, 2:, 1:-1]
            + now[1:-1, :-2, 1:-1] + now[1:-1, 1:-1, 2:] + now[1:-1, 1:-1, :-2]
        )
        push = speed[1:-1, 1:-1, 1:-1] * (around - 6 * inner)
        before[1:-1, 1:-1, 1:-1] = 2 * inner - before[1:-1, 1:-1, 1:-1] + push
        now, before = before, now
    return now
