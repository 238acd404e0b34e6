"""np.lib.stride_tricks, as far as it has a meaning without a layout in memory."""
from numpy.shaping import sliding_window_view
