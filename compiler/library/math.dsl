"""Python's mathematics on single numbers. Results are Python numbers, and constants stay constant.

A constant argument outside a function's domain is refused; one that is known only at run time
gives the IEEE result.
"""

import elementary as _elementary
import elementary.gamma as _gamma
import elementary.logarithm as _logarithm
import elementary.probability as _probability
import intrinsics as _ir

pi = 3.141592653589793
tau = 2 * pi
e = 2.718281828459045
inf = float("inf")
nan = float("nan")


def _real(x):
    if _ir.is_array(x) and x.ndim > 0:
        raise TypeError("the math module takes single numbers, not arrays", "use numpy's function")
    return f64(x)


def _number(x):
    return _ir.constant(x) if _ir.is_constant(x) else _ir.weak(x)


def _evaluate(function, *xs):
    xs = [_real(x) for x in xs]
    y = _number(function(*xs))
    is_folded = all([_ir.is_constant(value) for value in (*xs, y)])
    if is_folded and all([isfinite(x) for x in xs]) and not isfinite(y):
        raise ValueError("math domain error: the result is not a finite number")
    return y


def _operation(name, *xs):
    return _evaluate(lambda *values: _ir.elementwise(name, *values), *xs)


# Rounding and classification


def _is_integer(x):
    return x.dtype.kind != "f" and x.ndim == 0 if _ir.is_array(x) else isinstance(x, int)


def _rounded(name, x):
    if _is_integer(x):
        return int(x)
    whole = _operation(name, x)
    if _ir.is_constant(whole) and not isfinite(whole):
        raise ValueError(f"cannot convert {whole} to an integer")
    return int(whole)


def floor(x):
    return _rounded("floor", x)


def ceil(x):
    return _rounded("ceil", x)


def trunc(x):
    return _rounded("trunc", x)


def modf(x):
    whole = _operation("trunc", x)
    return copysign(0.0 if isinf(x) else float(x) - whole, x), whole


def isnan(x):
    return _number(_real(x) != _real(x))


def isinf(x):
    return _number(abs(_real(x)) == inf)


def isfinite(x):
    return _number(abs(_real(x)) < inf)


def isclose(a, b, *, rel_tol=1e-09, abs_tol=0.0):
    a, b = _number(_real(a)), _number(_real(b))
    allowed = max(rel_tol * max(abs(a), abs(b)), abs_tol)
    return a == b or (isfinite(a) and isfinite(b) and abs(a - b) <= allowed)


# Arithmetic


def fabs(x):
    return _operation("abs", x)


def copysign(x, y):
    return _operation("copysign", x, y)


def sqrt(x):
    return _operation("sqrt", x)


def fmod(x, y):
    return _evaluate(_elementary.float_fmod, x, y)


def remainder(x, y):
    """x - n y for the integer n nearest to x / y; a tie goes to the even n."""
    step = fabs(y)
    r = fmod(fabs(x), 2 * step)
    if 2 * r > step:
        r -= step
        r = r - step if 2 * r >= step else r
    return copysign(1, x) * r


def ldexp(x, i):
    """x * 2**i. The factor comes in three parts, since it may not be a float itself."""
    i = max(min(_integer(i), 2200), -2200)
    last = max(min(i, 1000), -1000)
    middle = max(min(i - last, 1000), -1000)
    return _number(_real(x)) * exp2(i - last - middle) * exp2(middle) * exp2(last)


def frexp(x):
    x = _number(_real(x))
    if x == 0 or not isfinite(x):
        return x, 0
    mantissa, shift = _logarithm.split(stop_gradient(f64(abs(x))))
    exponent = int(mantissa >= 1) - int(shift)
    return ldexp(x, -exponent), exponent


def nextafter(x, y):
    x, y = _number(_real(x)), _number(_real(y))
    if x == y or isnan(x) or isnan(y):
        return y if x == y else nan
    if x == 0:
        return copysign(5e-324, y)
    outward = (x < y) == (x > 0)
    return _number(_ir.bitcast(_ir.bitcast(f64(x), i64) + (1 if outward else -1), f64))


def ulp(x):
    x = fabs(x)
    if not isfinite(x):
        return x
    above = nextafter(x, inf)
    return above - x if isfinite(above) else x - nextafter(x, 0)


def pow(x, y):
    if _ir.is_constant(y) and _ir.constant(y) in (2, 3, 4):
        return _evaluate(lambda base: base ** int(y), x)
    return _evaluate(_elementary.float_power, x, y)


def hypot(*coordinates):
    length = fabs(coordinates[0]) if coordinates else 0.0
    for x in coordinates[1:]:
        length = _evaluate(_elementary.hypot, length, x)
    return length


def dist(p, q):
    _ir.check(len(p) == len(q), ValueError, "both points must have the same number of dimensions")
    length = 0.0
    for a, b in zip(p, q):
        length = hypot(length, float(a) - float(b))
    return length


def fsum(seq):
    """The sum, correctly rounded unless its terms cancel by more than 2**53."""
    total = lost = 0.0
    for term in seq:
        x = _number(_real(term))
        rounded = total + x
        lost += (total - rounded) + x if abs(total) >= abs(x) else (x - rounded) + total
        total = rounded
    return total + lost if isfinite(total) else total


def prod(iterable, *, start=1):
    for x in iterable:
        start = start * x
    return start


def sumprod(p, q):
    _ir.check(len(p) == len(q), ValueError, "both inputs must have the same length")
    return sum(a * b for a, b in zip(p, q))


def degrees(x):
    return _number(_real(x)) * (180 / pi)


def radians(x):
    return _number(_real(x)) * (pi / 180)


# Elementary and special functions


def log(x, base=None):
    y = _evaluate(_elementary.log, x)
    return y if base is None else y / log(base)


def atan2(y, x):
    return _evaluate(_elementary.arctan2, y, x)


def exp(x):
    return _evaluate(_elementary.exp, x)


def exp2(x):
    return _evaluate(_elementary.exp2, x)


def expm1(x):
    return _evaluate(_elementary.expm1, x)


def log2(x):
    return _evaluate(_elementary.log2, x)


def log10(x):
    return _evaluate(_elementary.log10, x)


def log1p(x):
    return _evaluate(_elementary.log1p, x)


def cbrt(x):
    return _evaluate(_elementary.cbrt, x)


def sin(x):
    return _evaluate(_elementary.sin, x)


def cos(x):
    return _evaluate(_elementary.cos, x)


def tan(x):
    return _evaluate(_elementary.tan, x)


def asin(x):
    return _evaluate(_elementary.arcsin, x)


def acos(x):
    return _evaluate(_elementary.arccos, x)


def atan(x):
    return _evaluate(_elementary.arctan, x)


def sinh(x):
    return _evaluate(_elementary.sinh, x)


def cosh(x):
    return _evaluate(_elementary.cosh, x)


def tanh(x):
    return _evaluate(_elementary.tanh, x)


def asinh(x):
    return _evaluate(_elementary.arcsinh, x)


def acosh(x):
    return _evaluate(_elementary.arccosh, x)


def atanh(x):
    return _evaluate(_elementary.arctanh, x)


def erf(x):
    return _evaluate(_probability.erf, x)


def erfc(x):
    return _evaluate(_probability.erfc, x)


def gamma(x):
    return _evaluate(_gamma.gamma, x)


def lgamma(x):
    return _evaluate(_gamma.gammaln, x)


# Integers. Constants are unbounded; an int that is known only at run time must fit in an i64.


def _integer(n):
    if not _is_integer(n):
        raise TypeError("this function takes integers", "convert with int()")
    return int(n)


def _natural(n, name):
    n = _ir.prefer_constant(_integer(n))
    _ir.check(n >= 0, ValueError, f"{name}() is not defined for negative values")
    return n


def _product(a, b):
    """a * b, for a, b >= 0."""
    if not (_ir.is_constant(a) and _ir.is_constant(b)):
        fits = a <= (2**63 - 1) // max(b, 1)
        _ir.check(fits, ValueError, "the result does not fit in an i64")
    return a * b


def perm(n, k=None):
    n = _natural(n, "perm")
    k = n if k is None else _natural(k, "perm")
    total = int(k <= n)
    while total > 0 and k > 0:
        total, n, k = _product(total, n), n - 1, k - 1
    return total


def factorial(n):
    return perm(_natural(n, "factorial"))


def comb(n, k):
    n, k = _natural(n, "comb"), _natural(k, "comb")
    total, i = int(k <= n), 0
    while i < min(k, n - k):
        common = gcd(total, i + 1)
        total, i = _product(total // common, (n - i) // ((i + 1) // common)), i + 1
    return total


def gcd(*integers):
    a = 0
    for n in integers:
        b = abs(_integer(n))
        while b != 0:
            a, b = b, a % b
    return a


def lcm(*integers):
    multiple = 1
    for n in integers:
        multiple = _product(multiple // max(gcd(multiple, n), 1), abs(_integer(n)))
    return multiple


def isqrt(n):
    n = _natural(n, "isqrt")
    root, lower = n, n // 2 + n % 2
    while lower < root:
        root, lower = lower, (lower + n // lower) // 2
    return root
