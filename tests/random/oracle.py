"""What a random program should return, and how far from that a right answer can be.

Most operations must give NumPy's bits. The language lets some round differently, so when results
differ, the program is run again with noise of that size added to each of those operations. A
difference that the noise can explain, however the program amplifies it, is no fault.
"""

import ast
import functools
import math
import signal
import warnings
from contextlib import contextmanager

import numpy as np
from reference import dslref

ELEMENTARY = {"exp", "log", "sin", "cos", "tanh"}
REORDERED = {"sum", "mean", "var", "prod", "cumsum", "einsum", "vdot"}
NOISE_ULPS, TRIALS, MARGIN, STEP = 8, 12, 8, 2e-5
MAX_CPU_S, LARGEST_ANGLE = 2, 1e5


class Unjudged(Exception):
    """Python cannot say what should happen, or the language differs from it here."""


@contextmanager
def limited_time():
    def give_up(*_):
        raise Unjudged("Python is too slow")

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MAX_CPU_S)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


class Instrument(ast.NodeTransformer):
    """Wraps each inexact operation in `_inexact`, and turns derivatives into `_slope`."""

    def visit_Call(self, node):
        self.generic_visit(node)
        name = getattr(node.func, "attr", None) or getattr(node.func, "id", None)
        if name == "vdot" and ast.unparse(node.args[0]).startswith("grad("):
            gradient, direction = node.args
            return call("_slope", gradient.func.args[0], gradient.args[0], direction)
        if name in ELEMENTARY | REORDERED:
            node.func = call("_inexact", node.func, ast.Constant(name in REORDERED))
        return node

    def visit_BinOp(self, node):
        self.generic_visit(node)
        if not isinstance(node.op, ast.MatMult | ast.Pow):
            return node
        is_product = isinstance(node.op, ast.MatMult)
        function = ast.Name("_matmul" if is_product else "pow", ast.Load())
        inexact = call("_inexact", function, ast.Constant(is_product))
        return ast.Call(inexact, [node.left, node.right], [])

    def visit_For(self, node):
        for inner in ast.walk(node):
            if isinstance(inner, ast.AugAssign) and isinstance(inner.op, ast.Add | ast.Sub):
                total = ast.parse(ast.unparse(inner.target), mode="eval").body
                inner.value = call("_term", inner.value, total)
        return self.generic_visit(node)

    visit_While = visit_For


def call(name, *arguments):
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def magnitude(value):
    value = np.asarray(value, float)
    return np.max(np.abs(value[np.isfinite(value)]), initial=0)


class Run:
    """One run of a program as Python. Without a random generator it adds no noise."""

    def __init__(self, rng=None):
        self.rng = rng
        self.side = rng and rng.choice([-1, 1])
        self.open_slopes = 0

    def disturb(self, value, floor):
        if self.rng is None or np.asarray(value).dtype.kind != "f" or isinstance(value, int):
            return value
        dtype = np.asarray(value).dtype
        noise = self.rng.uniform(-1, 1, np.shape(value)) * NOISE_ULPS * np.finfo(dtype).eps
        size = np.where(np.isfinite(value), np.abs(value), 0) + floor
        return (value + noise * size).astype(dtype)[()]

    def inexact(self, function, may_cancel):
        def noisy(*arguments, **options):
            operands = [getattr(function, "__self__", None), *arguments] * may_cancel
            arrays = [x for x in operands if isinstance(x, np.ndarray)]
            value = function(*arguments, **options)
            if not arrays:
                return self.disturb(value, 0)
            term = max(math.prod(map(magnitude, arrays)), magnitude(value) / NOISE_ULPS)
            return self.disturb(value, term * math.sqrt(arrays[0].size))

        def periodic(angle):
            if self.open_slopes and magnitude(angle) > LARGEST_ANGLE:
                raise Unjudged("a difference would step over whole periods")
            return function(angle)

        return noisy if self.rng else periodic if function in (np.sin, np.cos) else function

    def term(self, value, total):
        return self.disturb(value, magnitude(total)) if self.rng else value

    def slope(self, f, point, direction):
        """A central difference. A noisy one takes one side, so kinks and jumps widen the margin."""

        def difference(ahead, behind):
            self.open_slopes += 1
            values = [f(np.copy(point + side * STEP * direction)[()]) for side in (ahead, behind)]
            self.open_slopes -= 1
            return (values[0] - values[1]) / ((ahead - behind) * STEP), values[0]

        if self.rng:
            slope, value = difference(self.side, 0)
            return self.disturb(np.float64(slope), (1 + abs(value)) / STEP)
        (slope, value), (wider, _) = difference(1, -1), difference(3, -3)
        steady = abs(slope - wider) < 1e-4 * (1 + abs(slope)) and abs(value) < 1e9
        if not (steady and np.isfinite(point).all() and np.isfinite(direction).all()):
            raise Unjudged("differences do not settle on a slope")
        return np.float64(slope)

    def results(self, code, arguments):
        scope = dslref.looping_transforms(np) | {
            "_inexact": self.inexact,
            "checkpoint": lambda f: f,
            "_term": self.term,
            "_slope": self.slope,
            "_matmul": np.matmul,
            "jvp": lambda f, points, directions: (None, self.slope(f, *points, *directions)),
        }
        with limited_time(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            warnings.filterwarnings("error", "invalid value encountered in cast")
            exec(code, scope)
            results = scope["main"](*(argument.copy()[()] for argument in arguments))
        return [np.asarray(leaf) for leaf in dslref.tree_leaves(results)]


class Oracle:
    """The expected results of one call. `want` is None when the call should fail."""

    def __init__(self, text, arguments):
        self.arguments = arguments
        try:
            tree = Instrument().visit(dslref.Annotations().visit(ast.parse(text)))
            self.code = compile(ast.fix_missing_locations(tree), "program", "exec")
            self.want = Run().results(self.code, arguments)
        except Exception as error:
            faults = ("out of bounds", "zero-size array", "empty sequence")
            if not any(fault in str(error) for fault in faults):
                raise Unjudged(repr(error)) from error
            self.want = None

    @functools.cached_property
    def spreads(self):
        """How far noise moves each result."""
        spreads = np.zeros(len(self.want))
        for trial in range(TRIALS):
            try:
                noisy = Run(np.random.default_rng(trial)).results(self.code, self.arguments)
            except Exception:
                return spreads + np.inf
            spreads = np.maximum(spreads, list(map(distance, noisy, self.want)))
        return spreads

    def disagreement(self, results):
        """None, or how some results are wrong."""
        for i, (got, want) in enumerate(zip(results, self.want, strict=False)):
            if got.dtype != want.dtype:
                return f"result {i} has type {got.dtype}, not {want.dtype}"
            if (error := distance(got, want)) and error > MARGIN * self.spreads[i]:
                return f"result {i} {describe_difference(got, want)}"
        return "too few results" if len(results) < len(self.want) else None


def differing(a, b):
    return (a != b) & ((a == a) | (b == b))


def distance(a, b):
    if a.shape != b.shape:
        return np.inf
    places = differing(a, b)
    with np.errstate(all="ignore"):
        gaps = np.abs(a[places].astype(np.longdouble) - b[places].astype(np.longdouble))
    return float(np.max(np.where(np.isnan(gaps), np.inf, gaps), initial=0))


def describe_difference(got, want):
    if got.shape != want.shape:
        return f"has shape {got.shape}, not {want.shape}"
    places = np.argwhere(np.atleast_1d(differing(got, want)))
    at = tuple(map(int, places[0]))
    values = f"{np.atleast_1d(got)[at]}, not {np.atleast_1d(want)[at]}"
    return f"differs in {len(places)} of {want.size} places; at {at} it is {values}"
