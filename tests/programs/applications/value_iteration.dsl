"""Value iteration on a grid, with moves in a dict."""
import numpy as np

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}

def main(reward: f64[h, w], discount: float):
    value = np.zeros_like(reward)
    rows, columns = np.meshgrid(np.arange(h), np.arange(w), indexing="ij")
    for sweep in range(1000):
        q = {}
        for name, (dy, dx) in MOVES.items():
            y, x = np.clip(rows + dy, 0, h - 1), np.clip(columns + dx, 0, w - 1)
            q[name] = reward[y, x] + discount * value[y, x]
        options = np.stack(list(q.values()), axis=-1)
        previous, value = value, options.max(-1)
        if np.allclose(previous, value, atol=1e-4):
            break
    goal = np.unravel_index(np.argmax(value), value.shape)
    return value, options.argmax(-1), sweep, goal

# call: [[0,0.1,1],[0.2,-1,0.3]] 0.5
# want: [[1.09993896484375,1.99993896484375,1.99993896484375],[0.54993896484375,1.29993896484375,1.99993896484375]]
# want: [[3,3,0],[0,3,0]]
# want: 14
# want: 0
# want: 1
