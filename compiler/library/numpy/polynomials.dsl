"""Polynomials, as arrays of coefficients with that of the highest power first."""

import intrinsics as ir
from numpy.arguments import filled, is_short, positions, require_axes, require_rank
from numpy.loops import over
from numpy.making import vander
from numpy.matrices import reduced_qr, solve_triangle
from numpy.norms import norm
from numpy.shaping import diagonal
from numpy.types import finfo


def horner(p, x):
    total = filled(ir.broadcast_shapes(p.shape[1:], x.shape), 0, ir.result_type(p, x))
    for i in tuple(range(len(p))) if is_short(p) else range(len(p)):
        total = total * x + p[i]
    return total


def polyval(p, x):
    p, x = ir.asarray(p), ir.asarray(x)
    require_axes("polyval", p, 1)
    if is_short(p) or p.ndim > 1:
        return horner(p, x)
    return over(x.ndim, lambda point: horner(p, point), x)


def polyder(p, m=1):
    p = ir.asarray(p)
    require_rank("polyder", p, 1)
    ir.check(m >= 0, ValueError, "the order of a derivative must not be negative")
    for _ in tuple(range(ir.constant(m, "the order of the derivative"))):
        p = p[:-1] * (positions(len(p[:-1]))[::-1] + 1)
    return p


def polyint(p):
    p = ir.asarray(p)
    require_rank("polyint", p, 1)
    return ir.concatenate([p / (len(p) - positions(len(p))), filled((1,), 0, f64)], 0)


def polyfit(x, y, deg):
    """Least squares by QR, so the points must determine the polynomial."""
    x, y = ir.asarray(x, f64), ir.asarray(y, f64)
    require_axes("polyfit", y, 1)
    ir.check(deg >= 0, ValueError, "the degree of polyfit must not be negative")
    ir.check(deg < len(x), ValueError, f"{len(x)} points do not determine degree {deg}")
    powers = vander(x, deg + 1)
    scales = norm(powers, axis=0)
    q, r = reduced_qr(powers / scales)
    r = ir.cast_shape(r, scales.shape * 2)
    is_lost = (abs(diagonal(r)) <= len(x) * finfo(f64).eps) | (scales == 0)
    ir.check(~is_lost, ValueError, f"too few distinct points to determine degree {deg}")
    return (solve_triangle(r, ir.cast_shape(q, powers.shape).T @ y, False).T / scales).T
