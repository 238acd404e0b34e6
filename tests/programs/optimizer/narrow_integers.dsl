# call: [-128,5,127] [0,255,3]
# want: [true,true,true]
# want: [false,true,true]
# want: [true,true,true]
# want: [true,true,true]
# want: [true,true,true]
# want: 127
# want: 0
# want: [2,0,0,1]
# call: [] []
# want: []
# want: []
# want: []
# want: []
# want: []
# want: -1000
# want: 1000
# want: []
import numpy as np


def main(small: i8[n], bytes_: u8[n]):
    wide, counts = small.astype(np.int64), bytes_.astype(np.int64)
    bounds = wide >= -128, wide > -128, counts - wide < 383, counts % 7 < 6, (counts & 3) <= 3
    return bounds, np.max(wide, initial=-1000), np.min(counts, initial=1000), np.bincount(bytes_ // 64)
