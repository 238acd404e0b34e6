# One result of the branch is carried, and the other only feeds work that moves after the loop.
# call: [1,-2,3,0.5]
# want: 2.125
# want: 3.2874096581433587
import numpy as np


def main(x: f64[n]):
    state = total = 0.0
    for v in x:
        if v > 0:
            state, shown = state / 2 + v, np.sin(state)
        else:
            state, shown = state / 2, np.cos(state)
        total += np.tanh(shown + 1)
    return state, total
