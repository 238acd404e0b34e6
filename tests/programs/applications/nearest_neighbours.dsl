"""k-nearest-neighbour classification, with its confusion matrix."""
import numpy as np

def main(train: f32[n, d], labels: i64[n], test: f32[m, d], truth: i64[m], k: int):
    mean, scale = train.mean(0), train.std(0) + 1e-8
    train, test = (train - mean) / scale, (test - mean) / scale
    squared = (test**2).sum(1)[:, None] - 2 * test @ train.T + (train**2).sum(1)
    votes = labels[np.argsort(squared, axis=1)[:, :k]]
    predicted = np.array([np.bincount(row).argmax() for row in votes])
    classes = labels.max() + 1
    confusion = np.zeros((classes, classes), int)
    for t, p in zip(truth, predicted):
        confusion[t, p] += 1
    return predicted, confusion, (predicted == truth).mean()

# call: [[0,0],[0,1],[1,0.2],[5,5],[5,6],[6,5.5]] [0,0,0,1,1,1] [[1,1],[4,4],[2,2.2]] [0,1,1] 3
# want: [0,1,0]
# want: [[1,0],[1,1]]
# want: 0.6666666666666666
