"""An iterative radix-2 Fourier transform on separate real and imaginary parts."""
import math
import numpy as np

def main(signal: f64[n]):
    assert n & (n - 1) == 0, f"the length {n} is not a power of two"
    bits = int(round(math.log2(n)))
    index = np.arange(n)
    flipped = np.zeros_like(index)
    for bit in range(bits):
        flipped |= ((index >> bit) & 1) << (bits - 1 - bit)
    re, im = signal[flipped], np.zeros(n)
    size = 2
    while size <= n:
        half = size // 2
        angle = -2 * np.pi * np.arange(half) / size
        c, s = np.cos(angle), np.sin(angle)
        for start in range(0, n, size):
            low, high = slice(start, start + half), slice(start + half, start + size)
            tr = c * re[high] - s * im[high]
            ti = c * im[high] + s * re[high]
            re[high], im[high] = re[low] - tr, im[low] - ti
            re[low] += tr
            im[low] += ti
        size *= 2
    return re, im

# call: [1,2,3,4,0,-1,2,5]
# want: [16.0,3.8284271247461903,-4.000000000000001,-1.8284271247461898,-4.0,-1.8284271247461903,-3.9999999999999996,3.82842712474619]
# want: [0.0,-2.414213562373095,8.0,-0.41421356237309537,0.0,0.4142135623730949,-8.0,2.4142135623730954]
