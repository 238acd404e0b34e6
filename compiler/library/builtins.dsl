"""Python's builtins that need no help from the compiler. The rest are in stage/builtins.c."""

import intrinsics as _ir

_MISSING = ...


def sum(iterable, /, start=0):
    total, is_first = _ir.stretching(start), True
    for item in iterable:
        # Where the items' size is known only inside the loop, the first item must give it.
        if _may_differ_in_size(total, item) and is_first:
            total = start + item
        else:
            total = total + item
        is_first = False
    return total


def _may_differ_in_size(a, b):
    return _ir.is_array(a) and _ir.is_array(b) and not _ir.known(a.shape == b.shape)


def any(iterable, /):
    for item in iterable:
        if item:
            return True
    return False


def all(iterable, /):
    for item in iterable:
        if not item:
            return False
    return True


def _is_number(x):
    return _ir.is_weak(x) or (_ir.is_array(x) and x.ndim == 0)


def _is_integer(x):
    return _is_number(x) and _ir.result_type(x).kind == "i"


def _better(name, best, item):
    """The first of equals. Integers go through an op, so that sizes stay symbolic."""
    if _is_integer(best) and _is_integer(item) and not (_ir.is_constant(best) and _ir.is_constant(item)):
        chosen = _ir.elementwise(name, best, item)
        return _ir.weak(chosen) if _ir.is_weak(best) and _ir.is_weak(item) else chosen
    if _ir.is_array(best) and best.ndim or _ir.is_array(item) and item.ndim:
        raise TypeError(
            f"Python's {name} cannot compare arrays",
            f"write np.{name}imum(a, b) to compare elements, or np.{name}(a, axis=...) to reduce",
        )
    return item if (item > best if name == "max" else item < best) else best


def _extreme(name, arguments, key, default):
    items = arguments[0] if len(arguments) == 1 else arguments
    if _ir.is_array(items) and key is None and default is _MISSING:
        _ir.check(len(items) > 0, ValueError, f"{name}() needs at least one item")
        best = items[0]
        for item in items[1:]:
            best = _better(name, best, item)
        return best
    best = None
    for item in items:
        if key is None:
            best = item if best is None else _better(name, best, item)
        else:
            score = key(item)
            if best is None or (score > best[0] if name == "max" else score < best[0]):
                best = score, item
    if default is _MISSING:
        _ir.check(best is not None, ValueError, f"{name}() needs at least one item")
    elif best is None:
        return default
    return _ir.present(best) if key is None else best[1]


def max(*arguments, key=None, default=_MISSING):
    return _extreme("max", arguments, key, default)


def min(*arguments, key=None, default=_MISSING):
    return _extreme("min", arguments, key, default)


def _sorted_at_compile_time(pairs, reverse):
    """A stable merge sort of (key, item) pairs."""
    if len(pairs) <= 1:
        return pairs
    left = _sorted_at_compile_time(pairs[: len(pairs) // 2], reverse)
    right = _sorted_at_compile_time(pairs[len(pairs) // 2 :], reverse)
    merged, i, j = [], 0, 0
    for _ in pairs:
        if j == len(right) or i < len(left) and not _precedes(right[j], left[i], reverse):
            merged.append(left[i])
            i += 1
        else:
            merged.append(right[j])
            j += 1
    return merged


def _precedes(a, b, reverse):
    return b[0] < a[0] if reverse else a[0] < b[0]


def _is_constant_key(key):
    if isinstance(key, (tuple, list)):
        return all(_is_constant_key(part) for part in key)
    return isinstance(key, str) or _ir.is_constant(key)


def _stable_order(keys, reverse):
    """Positions in order of key; a key that is a tuple is sorted by its last part first."""
    import numpy

    columns = [numpy.array(keys)]
    if columns[0].ndim == 2:
        columns = list(columns[0].T)
    order = numpy.arange(len(keys))[:: -1 if reverse else 1]
    for column in reversed(columns):
        order = order[numpy.argsort(column[order])]
    return order[::-1] if reverse else order


def sorted(iterable, /, *, key=None, reverse=False):
    items = list(iterable)
    keys = items if key is None else [key(item) for item in items]
    if _ir.is_constant(len(items)) and _ir.known(all(_is_constant_key(k) for k in tuple(keys))):
        return [item for _, item in _sorted_at_compile_time(list(zip(tuple(keys), items)), reverse)]
    return [items[position] for position in _stable_order(keys, reverse)]


def map(function, /, *iterables):
    if len(iterables) == 1:
        return (function(item) for item in iterables[0])
    return (function(*items) for items in zip(*iterables))


def filter(function, iterable, /):
    return (item for item in iterable if (item if function is None else function(item)))


def divmod(a, b, /):
    return a // b, a % b


def pow(base, exp, mod=None):
    if mod is None:
        return base**exp
    _ir.check(exp >= 0, ValueError, "pow() with a modulus needs an exponent that is not negative")
    result, base = 1 % mod, base % mod
    while exp > 0:
        if exp % 2:
            result = result * base % mod
        base = base * base % mod
        exp //= 2
    return result


def _round_float(x, digits):
    """Rounds the exact value of x, so that a product that only rounded to a tie is not one."""
    scale = 10.0 ** abs(digits)
    scaled = x * scale if digits >= 0 else x / scale
    error = _ir.elementwise("fma", x, scale, -scaled) if digits >= 0 else _ir.elementwise("fma", -scaled, scale, x)
    whole = _ir.elementwise("rint", scaled)
    if abs(scaled - whole) == 0.5 and error != 0:
        whole = scaled + (0.5 if error > 0 else -0.5)
    if not abs(scaled) < 2.0**53:
        return x
    return float(whole / scale if digits >= 0 else whole * scale)


def round(number, ndigits=None):
    if not _is_number(number):
        raise TypeError("Python's round takes one number", "write np.round")
    is_float = isinstance(number, float) or not isinstance(number, int) and number.dtype.kind == "f"
    if ndigits is None:
        return int(_ir.elementwise("rint", number) if is_float else number)
    if not _ir.is_weak(number):
        return number.round(ndigits)
    if is_float:
        return _round_float(number, ndigits)
    unit = 10 ** max(-ndigits, 0)
    down, rest = divmod(number, unit)
    return (down + (2 * rest + down % 2 > unit)) * unit


def _contains(container, item):
    if _ir.is_array(container):
        return bool((container == item).any())
    if isinstance(container, range) and _is_integer(item):
        steps, rest = divmod(item - container.start, container.step)
        return bool(rest == 0 and 0 <= steps < len(container))
    return any(candidate == item for candidate in container)


_ADVICE = {
    "np": "add `import numpy as np`",
    "numpy": "add `import numpy`",
    "math": "add `import math`",
    "functools": "add `import functools`",
    "partial": "add `from functools import partial`",
    "reduce": "add `from functools import reduce`",
    "jnp": "write `import numpy as np`, and use np",
    "jax": "grad, vmap and the other transforms need no prefix",
    "jit": "leave it out: everything is compiled",
    "njit": "leave it out: everything is compiled",
    "prange": "write range; use vmap or @vectorize for independent work",
    "true": "write True",
    "false": "write False",
}

_UNSUPPORTED = {
    "complex": "keep the real and imaginary parts in two arrays",
        "f16": "use f32 rather than half precision",
    "c64": "keep the real and imaginary parts in two arrays",
    "c128": "keep the real and imaginary parts in two arrays",
    "set": "use np.unique, or a dict",
    "frozenset": "use a tuple",
    "iter": "use a `for` loop or an index",
    "next": "use a `for` loop or an index",
    "open": "pass the data as an argument of the entry",
    "input": "pass the data as an argument of the entry",
    "eval": None,
    "exec": None,
    "id": None,
    "hash": None,
    "ord": None,
    "chr": None,
    "bin": None,
    "hex": None,
    "bytes": "use an array of u8",
    "setattr": "keep the values in a dict",
}


def _explain_missing(name):
    if name in _ADVICE:
        raise NameError(f"`{name}` is not defined", _ADVICE[name])
    if name in _UNSUPPORTED:
        raise NotImplementedError(f"`{name}` is not supported", _UNSUPPORTED[name])
