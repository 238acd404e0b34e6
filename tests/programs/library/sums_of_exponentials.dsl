"""logsumexp and the softmaxes treat infinities, weights and axes as SciPy does."""

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax, xlogy

def main(x: f64[r, c], b: f64[c]):
    plain = logsumexp(x, axis=1), logsumexp(x, axis=(0, 1), keepdims=True), logsumexp(x[:, :0], axis=-1)
    weighted = logsumexp(x, axis=1, b=b * b), logsumexp(x[:1], axis=1, b=b, return_sign=True)
    return plain, weighted, softmax(x, axis=1), log_softmax(x[:2], axis=1), xlogy(b, x[0])

# call: [[3,2,1],[-inf,900,899],[-inf,-inf,-inf]] [0,-2,1]
# want: [3.40760596444438,900.3132616875182,-Infinity]
# want: [[900.3132616875182]]
# want: [-Infinity,-Infinity,-Infinity]
# want: [3.4742776375972904,901.4742776375973,-Infinity]
# want: [2.48988012564475]
# want: [-1.0]
# want: [[0.6652409557748218,0.24472847105479764,0.09003057317038046],[0.0,0.7310585786300049,0.2689414213699951],[NaN,NaN,NaN]]
# want: [[-0.4076059644443804,-1.4076059644443804,-2.4076059644443806],[-Infinity,-0.31326168751822286,-1.3132616875182228]]
# want: [0.0,-1.3862943611198906,0.0]
# call: [[0,1,-1],[inf,1,2]] [1,1,0]
# want: [1.4076059644443804,Infinity]
# want: [[Infinity]]
# want: [-Infinity,-Infinity]
# want: [1.3132616875182228,Infinity]
# want: [1.3132616875182228]
# want: [1.0]
# want: [[0.24472847105479764,0.6652409557748218,0.09003057317038046],[NaN,NaN,NaN]]
# want: [[-1.4076059644443804,-0.4076059644443804,-2.4076059644443806],[NaN,-Infinity,-Infinity]]
# want: [-Infinity,0.0,0.0]
