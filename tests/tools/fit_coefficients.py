"""Fit the approximations that the library's elementary and special functions evaluate.

    python tests/tools/fit_coefficients.py > compiler/library/elementary/coefficients.dsl

A fit minimises the largest relative error that it causes in the function built on it. The
method is Lawson's reweighted least squares on Chebyshev nodes; a quotient is linearised by
dividing by the previous round's denominator.
"""

import struct
import sys
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from mpmath import mp

mp.dps = 90
Real = Any  # mpmath's numbers have no static type
ROUNDS = 14


@dataclass(frozen=True)
class Form:
    """The interval of a fit for one element type, and its numbers of coefficients."""

    low: float
    high: float
    numerator: int
    denominator: int = 1


@dataclass(frozen=True)
class Fit:
    """`weight` turns an error in `target` into a relative error in the final result."""

    name: str
    meaning: str
    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    single: Form | None
    double: Form | None


def evaluate(coefficients: Sequence[Real], x: Real) -> Real:
    return mp.polyval(list(reversed(coefficients)), x)


def nodes(form: Form, count: int) -> list[Real]:
    middle, radius = (mp.mpf(form.high) + form.low) / 2, (mp.mpf(form.high) - form.low) / 2
    return [middle + radius * mp.cospi((i + mp.mpf(0.5)) / count) for i in range(count)]


def least_squares(columns: list[list[Real]], right: list[Real]) -> list[Real]:
    gram = mp.matrix([[mp.fdot(a, b) for b in columns] for a in columns])
    return list(mp.lu_solve(gram, [mp.fdot(a, right) for a in columns]))


def solve(fit: Fit, form: Form) -> tuple[list[Real], list[Real], Real]:
    """The numerator, the denominator (which starts with 1) and their largest weighted error."""
    xs = nodes(form, 6 * (form.numerator + form.denominator))
    points = [(x, fit.target(x), abs(fit.weight(x))) for x in xs]
    emphasis = [mp.one] * len(xs)
    p, q = [mp.zero], [mp.one]
    for done in range(ROUNDS):
        rows = [
            (x, y, w * mp.sqrt(e) / evaluate(q, x))
            for (x, y, w), e in zip(points, emphasis, strict=True)
        ]
        columns = [[w * x**i for x, _, w in rows] for i in range(form.numerator)]
        columns += [[-w * y * x**i for x, y, w in rows] for i in range(1, form.denominator)]
        solution = least_squares(columns, [w * y for _, y, w in rows])
        p, q = solution[: form.numerator], [mp.one, *solution[form.numerator :]]
        errors = [w * abs(evaluate(p, x) / evaluate(q, x) - y) for x, y, w in points]
        if done >= 3:  # by now the denominator has settled
            emphasis = [e * error / max(errors) for e, error in zip(emphasis, errors, strict=True)]
    return p, q, max(errors)


def literal(value: Real, precision: int) -> str:
    if precision == 53:
        return repr(float(value))
    rounded = struct.unpack("f", struct.pack("f", float(value)))[0]
    return repr(float(f"{rounded:.9g}"))


def row(key: str, items: Sequence[str]) -> str:
    line = f'    "{key}": ({", ".join(items)}),'
    return textwrap.fill(line, 100, subsequent_indent=" " * (len(key) + 9), break_on_hyphens=False)


def table(name: str, rows: dict[str, list[str]]) -> str:
    return "\n".join([f"{name} = {{", *(row(key, items) for key, items in rows.items()), "}"])


def show_fit(fit: Fit) -> str:
    above, below = {}, {}
    for key, form, precision in ("single", fit.single, 24), ("double", fit.double, 53):
        if form is None:
            continue
        p, q, error = solve(fit, form)
        print(f"{fit.name}: {float(error * 2**precision):.3f} * 2**-{precision}", file=sys.stderr)
        above[key] = [literal(c, precision) for c in p]
        if len(q) > 1:
            below[key] = [literal(c, precision) for c in q]
    if below:
        tables = [table(f"{fit.name}_NUMERATOR", above), table(f"{fit.name}_DENOMINATOR", below)]
    else:
        tables = [table(fit.name, above)]
    return "\n".join([f"# {fit.meaning}", *tables])


def pieces(value: Real, widths: Sequence[int]) -> list[str]:
    """Numbers with these counts of significant bits, whose sum is `value`."""
    result = []
    for width in widths:
        with mp.workprec(width):
            piece = +value
        result.append(repr(float(piece)))
        value -= piece
    return result


def show_pieces(name: str, value: Real, single: Sequence[int], double: Sequence[int]) -> str:
    comment = f"# In pieces of {single} and of {double} bits."
    rows = {"single": pieces(value, single), "double": pieces(value, double)}
    return f"{comment}\n{table(name, rows)}"


def show_two_over_pi() -> str:
    with mp.workprec(1400):
        words = [f"0x{int(mp.ldexp(2 / mp.pi, 64 * i)) % 2**64:016X}" for i in range(20)]
    body = textwrap.fill(
        ", ".join(words) + ",", 100, initial_indent="    ", subsequent_indent="    "
    )
    return f"# The digits of 2 / pi in base 2**64, from the units.\nTWO_OVER_PI = (\n{body}\n)"


def odd_rest(f: Callable[[Real], Real]) -> Callable[[Real], Real]:
    """P, for which f(x) = x + x**3 P(x**2)."""
    return lambda z: (f(mp.sqrt(z)) / mp.sqrt(z) - 1) / z


def erfcx(x: Real) -> Real:
    return mp.erfc(x) * mp.exp(x * x)


def erfinv_ratio(w: Real) -> Real:
    x = mp.sqrt(-mp.expm1(-w))
    return mp.erfinv(x) / x


def stirling_rest(z: Real) -> Real:
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - 0.5) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


HALF_LN2 = 0.3467
QUARTER_PI_SQUARED = 0.6185
ATANH_REACH = 0.02944  # the largest ((m - 1) / (m + 1))**2 for m within a factor sqrt(2) of 1

FITS = [
    Fit(
        "EXP",
        "exp(r) = 1 + r P(r), for |r| <= log(2) / 2",
        lambda r: mp.expm1(r) / r,
        lambda r: r / mp.exp(r),
        Form(-HALF_LN2, HALF_LN2, 5),
        Form(-HALF_LN2, HALF_LN2, 11),
    ),
    Fit(
        "EXPM1",
        "expm1(r) = r + r**2 P(r), for |r| <= log(2) / 2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r**2 / mp.expm1(r),
        Form(-HALF_LN2, HALF_LN2, 5),
        Form(-HALF_LN2, HALF_LN2, 10),
    ),
    Fit(
        "LOG1P",
        "log1p(f) = f + f**2 P(f), for 1 + f within a factor sqrt(2) of 1",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f**2 / mp.log1p(f),
        Form(-0.2929, 0.4143, 8),
        None,
    ),
    Fit(
        "ATANH",
        "2 arctanh(s) = 2 s + s**3 P(s**2), for |s| <= 3 - sqrt(8)",
        lambda z: 2 * odd_rest(mp.atanh)(z),
        lambda z: z / 2,
        Form(0, ATANH_REACH, 4),
        Form(0, ATANH_REACH, 7),
    ),
    Fit(
        "ATANH_EXTENDED",
        "3 arctanh(s) = 3 s + s**3 + s**5 P(s**2), for |s| <= 3 - sqrt(8), to 65 bits",
        lambda z: (3 * odd_rest(mp.atanh)(z) - 1) / z,
        lambda z: z * z / 3 * 2**12,
        None,
        Form(0, ATANH_REACH, 7),
    ),
    Fit(
        "SIN",
        "sin(r) = r + r**3 P(r**2), for |r| <= pi / 4",
        odd_rest(mp.sin),
        lambda z: z,
        Form(0, QUARTER_PI_SQUARED, 3),
        Form(0, QUARTER_PI_SQUARED, 6),
    ),
    Fit(
        "COS",
        "cos(r) = 1 + r**2 P(r**2), for |r| <= pi / 4",
        lambda z: (mp.cos(mp.sqrt(z)) - 1) / z,
        lambda z: z,
        Form(0, QUARTER_PI_SQUARED, 4),
        Form(0, QUARTER_PI_SQUARED, 7),
    ),
    Fit(
        "ASIN",
        "arcsin(x) = x + x**3 P(x**2), for |x| <= 1/2",
        odd_rest(mp.asin),
        lambda z: z,
        Form(0, 0.25, 5),
        Form(0, 0.25, 12),
    ),
    Fit(
        "ATAN",
        "arctan(x) = x + x**3 P(x**2), for |x| <= 1",
        odd_rest(mp.atan),
        lambda z: z,
        Form(0, 1, 8),
        Form(0, 1, 20),
    ),
    Fit(
        "CBRT",
        "cbrt(1 + f) is roughly P(f), for 1 + f within a factor sqrt(2) of 1",
        lambda f: mp.cbrt(1 + f),
        lambda f: 1 / mp.cbrt(1 + f),
        Form(-0.2929, 0.4143, 3),
        Form(-0.2929, 0.4143, 7),
    ),
    Fit(
        "ERF",
        "erfcx(x) = 1 - x (2 / sqrt(pi) - x P(x) / Q(x)), as closely as erf(x) needs for x >= 0",
        lambda x: (2 / mp.sqrt(mp.pi) - (1 - erfcx(x)) / x) / x,
        lambda x: x * x * mp.exp(-x * x) / mp.erf(x),
        Form(0, 4, 3, 4),
        Form(0, 6, 7, 8),
    ),
    Fit(
        "ERFC",
        "1 / erfcx(x) = 1 + x (sqrt(pi) - P(x) / Q(x)), from 0 until erfc(x) underflows",
        lambda x: mp.sqrt(mp.pi) - (1 / erfcx(x) - 1) / x,
        lambda x: x * erfcx(x),
        Form(0, 10.1, 4, 5),
        Form(0, 27.3, 10, 10),
    ),
    Fit(
        "ERFINV",
        "erfinv(x) = x P(w - 3), where w = -log(1 - x**2) <= 6",
        lambda t: erfinv_ratio(t + 3),
        lambda t: 1 / erfinv_ratio(t + 3),
        Form(-3, 3, 11),
        Form(-3, 3, 24),
    ),
    Fit(
        "ERFINV_TAIL",
        "erfinv(x) = x (s + P(s - 4)), where s = sqrt(-log(1 - x**2)) >= sqrt(6)",
        lambda t: erfinv_ratio((t + 4) ** 2) - (t + 4),
        lambda t: 1 / (t + 4),
        Form(-1.56, 0, 9),
        Form(-1.56, 2.01, 30),
    ),
    Fit(
        "SIN_PI",
        "sin(pi t) / pi = t + t**3 P(t**2), for |t| <= 1/2",
        odd_rest(lambda t: mp.sinpi(t) / mp.pi),
        lambda z: z,
        Form(0, 0.25, 5),
        Form(0, 0.25, 8),
    ),
    Fit(
        "COT_PI",
        "pi cot(pi t) = 1 / t + t P(t**2), for |t| <= 1/2",
        lambda z: mp.pi * mp.cot(mp.pi * mp.sqrt(z)) / mp.sqrt(z) - 1 / z,
        lambda z: mp.sqrt(z) / 2,
        Form(0, 0.25, 7),
        Form(0, 0.25, 15),
    ),
    Fit(
        "GAMMALN",
        "gammaln(2 + t) = t P(t), for |t| <= 1/2",
        lambda t: mp.loggamma(2 + t) / t,
        lambda t: t / mp.loggamma(2 + t),
        Form(-0.5, 0.5, 9),
        Form(-0.5, 0.5, 19),
    ),
    Fit(
        "GAMMALN_TAIL",
        "gammaln(x) = (x - 1/2) log(x) - x + log(2 pi) / 2 + P(x**-2) / x, for x >= 8",
        stirling_rest,
        lambda z: mp.sqrt(z) / 8,
        Form(0, 1 / 64, 2),
        Form(0, 1 / 64, 6),
    ),
    Fit(
        "DIGAMMA",
        "digamma(2 + t) = P(t), for |t| <= 1/2",
        lambda t: mp.digamma(2 + t),
        lambda _: 2,
        Form(-0.5, 0.5, 10),
        Form(-0.5, 0.5, 20),
    ),
    Fit(
        "DIGAMMA_TAIL",
        "digamma(x) = log(x) - 1 / (2 x) + P(x**-2) / x**2, for x >= 8",
        lambda z: (mp.digamma(1 / mp.sqrt(z)) + mp.log(z) / 2 + mp.sqrt(z) / 2) / z,
        lambda z: z / 2,
        Form(0, 1 / 64, 2),
        Form(0, 1 / 64, 6),
    ),
]


def main() -> None:
    sections = [
        '"""Written by tests/tools/fit_coefficients.py. Polynomials start at the constant term."""',
        show_pieces("LN2_PIECES", mp.log(2), [15, 24], [40, 53]),
        show_pieces("LOG10_2_PIECES", mp.log10(2), [15, 24], [40, 53]),
        show_pieces("HALF_PI_PIECES", mp.pi / 2, [11, 11, 11, 24], [33, 33, 33, 53]),
        show_two_over_pi(),
        *map(show_fit, FITS),
    ]
    print("\n\n".join(sections))


if __name__ == "__main__":
    main()
