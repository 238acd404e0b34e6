"""A colour image to grey, with its histogram equalised through a table."""
import numpy as np


def main(image: u8[h, w, 3]):
    wide = image.astype(np.int32)
    grey = ((77 * wide[..., 0] + 150 * wide[..., 1] + 29 * wide[..., 2]) >> 8).astype(np.uint8)
    below = np.cumsum(np.bincount(grey.ravel(), minlength=256))
    table = (below * 255 // (h * w)).astype(np.uint8)
    return table[grey]
