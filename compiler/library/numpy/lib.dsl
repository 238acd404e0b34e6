"""The part of np.lib that programs can use."""

import numpy.lib.stride_tricks as stride_tricks
