"""A long signal through a short filter."""
import numpy as np


def main(signal: f32[n], taps: f32[k]):
    return np.convolve(signal, taps, mode="valid")
