"""Labelling the regions of an image by breadth-first search, with a queue in a list."""
import numpy as np

STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))

def main(image: bool[h, w]):
    labels = np.zeros(image.shape, dtype=np.int32)
    count = 0
    for y in range(h):
        for x in range(w):
            if not image[y][x] or labels[y][x]:
                continue
            count += 1
            labels[y][x] = count
            queue = [(y, x)]
            head = 0
            while head < len(queue):
                cy, cx = queue[head]
                head += 1
                for dy, dx in STEPS:
                    ny, nx = cy + dy, cx + dx
                    if 0 <= ny < h and 0 <= nx < w and image[ny, nx] and labels[ny, nx] == 0:
                        labels[ny, nx] = count
                        queue.append((ny, nx))
    return labels, np.bincount(labels.flatten())[1:]

# call: [[true,true,false,true],[false,true,false,true],[true,false,false,true]]
# want: [[1,1,0,2],[0,1,0,2],[3,0,0,2]]
# want: [3,3,1]
