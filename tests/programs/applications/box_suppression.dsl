"""Non-maximum suppression, in which the array of candidates shrinks."""
import numpy as np

def main(boxes: f32[n, 4], scores: f32[n], threshold: float):
    x1, y1, x2, y2 = boxes[:, 0], boxes[:, 1], boxes[:, 2], boxes[:, 3]
    areas = (x2 - x1 + 1) * (y2 - y1 + 1)
    order = scores.argsort()[::-1]
    keep = []
    while order.size > 0:
        i = order[0]
        keep.append(i)
        w = np.maximum(0.0, np.minimum(x2[i], x2[order[1:]]) - np.maximum(x1[i], x1[order[1:]]) + 1)
        h = np.maximum(0.0, np.minimum(y2[i], y2[order[1:]]) - np.maximum(y1[i], y1[order[1:]]) + 1)
        overlap = w * h / (areas[i] + areas[order[1:]] - w * h)
        order = order[np.where(overlap <= threshold)[0] + 1]
    return boxes[keep], scores[keep]

# tolerance: 1e-6
# call: [[0,0,10,10],[1,1,11,11],[20,20,30,30],[21,19,29,31],[50,0,60,5]] [0.9,0.8,0.7,0.95,0.1] 0.5
# want: [[21.0,19.0,29.0,31.0],[0.0,0.0,10.0,10.0],[50.0,0.0,60.0,5.0]]
# want: [0.949999988079071,0.8999999761581421,0.10000000149011612]
