"""A separable 5-by-5 binomial blur of a colour image, in integers."""
import numpy as np


def main(image: u8[h, w, 3]):
    a = image.astype(np.uint16)
    b = a[:, :-4] + 4 * a[:, 1:-3] + 6 * a[:, 2:-2] + 4 * a[:, 3:-1] + a[:, 4:]
    c = b[:-4] + 4 * b[1:-3] + 6 * b[2:-2] + 4 * b[3:-1] + b[4:]
    return ((c + 128) >> 8).astype(np.uint8)
