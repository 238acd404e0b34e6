"""The part of functools that programs can use."""


def partial(func, *args, **keywords):
    def applied(*more_args, **more_keywords):
        merged = {
            name: value for name, value in list(keywords.items()) + list(more_keywords.items())
        }
        return func(*args, *more_args, **merged)

    return applied


def reduce(function, iterable, *initial):
    if len(initial) > 1:
        raise TypeError(f"reduce takes at most 3 arguments, but was given {len(initial) + 2}")
    if initial:
        total = initial[0]
        for item in iterable:
            total = function(total, item)
        return total
    items = iterable if hasattr(iterable, "shape") else list(iterable)
    if len(items) == 0:
        raise TypeError("cannot reduce an empty sequence without an initial value")
    return reduce(function, items[1:], items[0])


def wraps(wrapped):
    """Functions have no attributes to copy, so this leaves the wrapper as it is."""
    return lambda wrapper: wrapper
