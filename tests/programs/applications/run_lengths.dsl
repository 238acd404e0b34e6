"""Run-length coding, grouped statistics and ranks, by index arithmetic."""
import numpy as np

def main(x: i64[n], weight: f64[n]):
    starts = np.flatnonzero(np.concatenate([[True], x[1:] != x[:-1]]))
    lengths = np.diff(np.append(starts, n))
    decoded = np.repeat(x[starts], lengths)
    keys, inverse, counts = np.unique(x, return_inverse=True, return_counts=True)
    means = np.bincount(inverse, weights=weight) / counts
    ranks = np.empty(n, int)
    ranks[weight.argsort()] = np.arange(n)
    one_hot = np.eye(len(keys), dtype=int)[inverse]
    low, high = np.percentile(weight, [25, 75])
    typical = weight[(weight >= low) & (weight <= high)]
    return lengths, np.array_equal(decoded, x), keys, means, ranks, one_hot.sum(0), typical

# call: [3,3,1,1,1,7,3] [0.5,2,1,4,3,-1,6]
# want: [2,3,1,1]
# want: true
# want: [1,3,7]
# want: [2.6666666666666665,2.8333333333333335,-1.0]
# want: [1,3,2,5,4,0,6]
# want: [3,3,1]
# want: [2.0,1.0,3.0]
