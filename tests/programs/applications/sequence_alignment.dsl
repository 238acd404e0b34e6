"""Needleman-Wunsch alignment, traced back into lists."""
import numpy as np

MATCH, MISMATCH, GAP = 2, -1, -2

def main(a: u8[n], b: u8[m]):
    score = np.zeros((n + 1, m + 1), np.int32)
    score[:, 0] = GAP * np.arange(n + 1)
    score[0, :] = GAP * np.arange(m + 1)
    for i, x in enumerate(a, 1):
        for j, y in enumerate(b, start=1):
            options = [score[i - 1, j - 1] + (MATCH if x == y else MISMATCH),
                       score[i - 1, j] + GAP, score[i, j - 1] + GAP]
            score[i, j] = max(options)
    top, bottom = [], []
    i, j = n, m
    while i > 0 or j > 0:
        if i > 0 and score[i, j] == score[i - 1, j] + GAP:
            top.append(int(a[i - 1]))
            bottom.append(-1)
            i -= 1
        elif j > 0 and score[i, j] == score[i, j - 1] + GAP:
            top.append(-1)
            bottom.append(int(b[j - 1]))
            j -= 1
        else:
            i, j = i - 1, j - 1
            top.append(int(a[i]))
            bottom.append(int(b[j]))
    return score[-1, -1], np.array([list(reversed(top)), list(reversed(bottom))])

# call: [2,0,3,3,0,1,0] [2,1,0,3,2,1]
# want: 1
# want: [[2,-1,0,3,3,0,1,0],[2,1,0,3,2,-1,1,-1]]
