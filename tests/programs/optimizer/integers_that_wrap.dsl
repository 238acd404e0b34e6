# call: 9223372036854775807 [1,2,3]
# want: false
# want: -1
# want: 9223372036854775807
# want: [true,true,false]
import numpy as np


def main(k: i64, x: f64[n]):
    mixed = np.arange(n) * 6364136223846793005
    return k + 1 > k, k * 4 // 4, max(k + 2, k), mixed >= 0
