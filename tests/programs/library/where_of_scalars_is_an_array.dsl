# call: 0.75
# want: 0.5625
import numpy as np


def main(x: f64):
    chosen = np.where(x > 0, x, 2.0)
    other = chosen
    other *= chosen
    return chosen
