"""The elementary functions, on arrays of one float type: within 4 ULP, with C's special values.

Each is a scalar kernel that serves f32 and f64 at every vector width and on the GPU, with rules
for its slopes. elementary/kernel.dsl has the conventions that the kernels follow.
"""

from elementary.exponential import exp, exp2, expit, expm1
from elementary.hyperbolic import arccosh, arcsinh, arctanh, cosh, sinh, tanh
from elementary.inverse_trigonometric import arccos, arcsin, arctan, arctan2
from elementary.logarithm import log, log1p, log2, log10, logaddexp
from elementary.power import cbrt, float_fmod, float_power, hypot
from elementary.trigonometric import cos, sin, tan
