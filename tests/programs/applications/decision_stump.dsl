"""The best split of a decision tree's node, by Gini impurity."""
import numpy as np

def gini(labels):
    if labels.size == 0:
        return 0.0
    p = np.bincount(labels) / len(labels)
    return 1.0 - np.sum(p**2)

def main(x: f64[n, d], y: i64[n]):
    best = {"feature": -1, "threshold": 0.0, "impurity": float("inf")}
    for feature in range(x.shape[1]):
        column = x[:, feature]
        for threshold in np.unique(column):
            left = column <= threshold
            impurity = (left.sum() * gini(y[left]) + (~left).sum() * gini(y[~left])) / n
            if impurity < best["impurity"] - 1e-12:
                best = {"feature": feature, "threshold": threshold, "impurity": impurity}
    return best

# call: [[2,7],[1,6],[3,1],[2,2],[5,3],[4,8]] [0,0,1,1,2,0]
# want: 1
# want: 3.0
# want: 0.2222222222222222
