"""The operators that staging leaves to the library. Two Python numbers give a Python number."""

import intrinsics as ir
import numpy.arithmetic as arithmetic
from numpy.arguments import equals, operand
from numpy.types import ndarray


def on_operands(f, x, y):
    result = f(operand(x), operand(y))
    return ir.weak(result) if ir.is_weak(x) and ir.is_weak(y) else result


def power(x, y):
    if isinstance(x, ndarray) and isinstance(y, int) and equals(y, 2):
        return arithmetic.square(x)  # which makes int8 of bool
    if ir.is_weak(x) and ir.is_weak(y) and not isinstance(x, float):
        x = float(x) if ir.known(y < 0) else int(x)
    return on_operands(arithmetic.power, x, y)


def floor_divide(x, y):
    return on_operands(arithmetic.floor_divide, x, y)


def remainder(x, y):
    return on_operands(arithmetic.remainder, x, y)
