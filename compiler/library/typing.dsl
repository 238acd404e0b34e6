"""Lets code that imports from `typing` compile. Its names are good only in annotations, where
they mean nothing."""


def __getattr__(name):
    return ...
