"""Floyd-Steinberg dithering, a median filter and pooling of a grey image."""
import numpy as np

def dither(image):
    work = image.astype(float)
    h, w = work.shape
    for y in range(h):
        for x in range(w):
            old = work[y, x]
            work[y, x] = new = 255 * round(old / 255)
            for dy, dx, share in (0, 1, 7), (1, -1, 3), (1, 0, 5), (1, 1, 1):
                if y + dy < h and 0 <= x + dx < w:
                    work[y + dy, x + dx] += (old - new) * share / 16
    return work.clip(0, 255).astype("uint8")

def median_filter(image, radius=1):
    padded = np.pad(image, radius, mode="edge")
    out = np.empty_like(image)
    for y in range(image.shape[0]):
        for x in range(image.shape[1]):
            out[y, x] = np.median(padded[y:y + 2 * radius + 1, x:x + 2 * radius + 1])
    return out

def main(image: u8[h, w]):
    pooled = image[:h // 2 * 2, :w // 2 * 2].reshape(h // 2, 2, w // 2, 2).max(axis=(1, 3))
    return dither(image), median_filter(image), pooled

# call: [[10,200,30,90,120],[250,40,130,60,70],[15,180,220,100,140]]
# want: [[0,255,0,0,255],[255,0,255,0,0],[0,255,255,0,255]]
# want: [[40,40,90,90,90],[40,130,100,100,100],[40,180,130,130,100]]
# want: [[250,130]]
