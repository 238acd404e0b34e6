"""math's results are Python numbers, so they leave an f32 array in f32."""

import math
import numpy as np

def main(x: float, k: int):
    parts = math.modf(x), math.trunc(x), math.remainder(x, 1), math.fmod(x, 2), math.ldexp(x, k), math.copysign(k, x)
    sums = math.fsum([1e16, x, -1e16]), math.hypot(x, k, 2), math.dist((x, 1), (k, 2)), math.prod([x, k], start=2)
    tests = math.isclose(x, -2.5 + 1e-12), math.isfinite(x), math.isinf(x * math.inf)
    others = math.gamma(x), math.gamma(abs(k)), math.degrees(x), math.asinh(x), math.erfc(x), math.cbrt(k)
    return parts, sums, tests, others, (np.ones(1, np.float32) * math.exp(x)).dtype == np.float32

# call: -2.5 6
# want: -0.5
# want: -2.0
# want: -2
# want: -0.5
# want: -0.5
# want: -160.0
# want: -6.0
# want: -2.5
# want: 6.800735254367722
# want: 8.558621384311845
# want: -30.0
# want: true
# want: true
# want: true
# want: -0.9453087204829417
# want: 120.0
# want: -143.2394487827058
# want: -1.6472311463710958
# want: 1.999593047982555
# want: 1.8171205928321394
# want: true
# call: 3.5 -8
# want: 0.5
# want: 3.0
# want: 3
# want: -0.5
# want: 1.5
# want: 0.013671875
# want: 8.0
# want: 3.5
# want: 8.958236433584458
# want: 11.543396380615196
# want: -56.0
# want: false
# want: true
# want: true
# want: 3.323350970447842
# want: 5040.0
# want: 200.53522829578813
# want: 1.9657204716496515
# want: 7.430983723414128e-07
# want: -2.0
# want: true
