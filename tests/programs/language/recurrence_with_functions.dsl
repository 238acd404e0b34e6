"""Totals, rows and the final value are right when functions are moved out of a recurrence."""

import numpy as np

def main(x: f64[n]):
    level, total, loss, seen = 1.0, 5.0, 0.0, []
    for v in x:
        total += np.log(level)
        level = 0.5 * level + np.exp2(v)
        loss -= np.log2(level) * v
        seen.append(np.log2(2 * level))
    return level, total, loss, np.array(seen)

# call: [1,0,-2,3,2]
# want: 8.34375
# want: 9.207559890099928
# want: -15.881279939158397
# want: [2.321928094887362,2.169925001442312,1.4594316186372973,4.118941072723508,4.060695931687554]
# call: []
# want: 1.0
# want: 5.0
# want: 0.0
# want: []
