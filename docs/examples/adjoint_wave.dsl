"""Find the wave speed in a rod from one microphone: the adjoint of a PDE, with checkpoints."""
import numpy as np

STEPS_IN_BLOCK = 20


@checkpoint
def advance(speed, before, now):
    """Reverse mode keeps only what goes into a block, and runs the block again for the rest."""
    heard = np.zeros(STEPS_IN_BLOCK)
    for step in range(STEPS_IN_BLOCK):
        before[1:-1] = 2 * now[1:-1] - before[1:-1] + speed[1:-1] ** 2 * (now[2:] - 2 * now[1:-1] + now[:-2])
        before, now = now, before
        heard[step] = now[len(now) // 4]
    return before, now, heard


def record(speed, blocks):
    x = np.linspace(0, 1, len(speed))
    now = np.exp(-(((x - 0.5) / 0.08) ** 2)) * np.sin(np.pi * x)
    before = now.copy()
    sound = np.zeros((blocks, STEPS_IN_BLOCK))
    for block in range(blocks):
        before, now, sound[block] = advance(speed, before, now)
    return sound


def main(cells: int = 100, blocks: int = 10):
    """The true speeds in the two halves are 0.5 and 0.6."""
    in_halves = lambda speeds: np.where(np.arange(cells) < cells // 2, speeds[0], speeds[1])
    heard = record(in_halves([0.5, 0.6]), blocks)
    misfit = lambda speeds: np.mean((record(in_halves(speeds), blocks) - heard) ** 2)
    speeds = np.array([0.53, 0.55])
    for _ in range(300):
        speeds -= 0.03 * grad(misfit)(speeds)
    return {"speeds": speeds}
