"""Moving averages, crossings and the trades between them."""
import numpy as np

def moving_average(x, window):
    total = np.cumsum(np.concatenate(([0.0], x)))
    out = np.full_like(x, np.nan)
    out[window - 1:] = (total[window:] - total[:-window]) / window
    return out

def main(prices: f64[n], fast: int, slow: int):
    gap = moving_average(prices, fast) - moving_average(prices, slow)
    position = np.where(np.isnan(gap), 0, np.sign(gap)).astype(int)
    changes = np.where(np.diff(position) != 0)[0] + 1
    returns = np.diff(np.log(prices)) * position[:-1]
    trades = []
    for start, stop in zip(changes[:-1], changes[1:]):
        trades.append((start, stop, returns[start:stop].sum()))
    sharpe = returns.mean() / returns.std(ddof=1) * 252**0.5 if len(returns) > 1 else 0
    peaks = [i for i in range(1, n - 1) if prices[i - 1] < prices[i] > prices[i + 1]]
    return np.array(trades), sharpe, np.array(peaks)

# call: [10,11,12.5,11,9,8.5,9,11,13,12,10.25,9] 2 3
# want: [[2.0,4.0,-0.32850406697203605],[4.0,7.0,-0.2006706954621511],[7.0,10.0,-0.07061756721395351]]
# want: -5.368859138780912
# want: [2,8]
