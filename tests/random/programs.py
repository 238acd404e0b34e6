"""Random programs: statements over random expressions, and arguments to call them with."""

import ast
import math
import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
from loops import Loops
from model import (
    F64,
    SHORT_NAMES,
    Expr,
    Unfit,
    cast,
    insert,
    tuple_text,
)
from statements import indent

# Empty, single, and on both sides of each vector width, tile and share of a thread.
SMALL_SIZES = [1, 2, 2, 3, 3, 4, 5, 6, 7]
SIZES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 257]
LARGE_SIZES = [512, 513, 1024, 1025, 2049, 4097, 8193, 16385, 32769, 65537, 131073, 262145]
MAX_WORK, MAX_TRIPS = 600_000, 5000


class Writer(Loops):
    """Adds functions and transforms, and weighs all the rules."""

    def __init__(self, rng, without):
        super().__init__(rng)
        simple = {
            self.define: 8,
            self.rebind: 2,
            self.accumulate: 3,
            self.update_part: 6,
            self.update_masked: 1,
            self.scatter: 1,
            self.swap: 0.5,
            self.define_mask: 0.3,
            self.jump: 0.7,
        }
        compound = {
            self.branch: 1.5,
            self.for_range: 3,
            self.loop_nest: 4,
            self.fill: 3,
            self.total: 0.3,
            self.for_rows: 0.7,
            self.while_loop: 0.8,
            self.collect: 0.4,
            self.call: 0.6,
            self.vmap: 1.2,
            self.vectorize: 1,
            self.derivative: 1.5,
        }
        self.simple = self.emphasise(simple)
        everything = self.simple | self.emphasise(compound)
        self.all_statements = {r: w for r, w in everything.items() if r.__name__ not in without}

    def function(self, parameters, nesting, trips=(), result=None, own=True, annotate=False):
        """The lines of a `def` with parameters like the given values, its name and its result."""
        name = self.fresh("f")
        with self.inside(writable=[], in_loop=False, trips=self.scope.trips + trips):
            names = [self.declare("a", p.shape, p.dtype, writable=own) for p in parameters]
            shape, dtype = result or (self.choose([names[0].shape, self.shape()[:2]]), None)
            lines = self.block(self.choose([0, 1, 2, 3]), nesting)
            value = self.involve(shape, self.depth - 1, self.choose(self.scope.writable or names))
            value = cast(value, dtype or value.dtype)
            if result:
                for v in self.scope.writable[-2:]:
                    value = replace(value, text=f"({value} + np.sum(np.sin({cast(v, dtype)})))")
            if self.chance(0.2):
                early = self.owned(self.typed(shape, value.dtype, 1))
                lines += [f"if {self.test()}:", f"    return {early}"]
        signature = ", ".join(annotated(p) if annotate else p.text for p in names)
        lines = [f"def {name}({signature}):", *indent([*lines, f"return {self.owned(value)}"])]
        return lines, name, value

    def call(self, nesting):
        """A call that may update the caller's array."""
        target = self.target_array()
        hidden = [v for v in self.scope.variables if v != target]
        with self.inside(variables=hidden):
            lines, name, result = self.function([target], nesting)
        return lines + self.bind(replace(result, text=f"{name}({target})"))

    def vmap(self, nesting):
        batch = self.dim()
        shapes = [self.shape()[:2] for _ in range(self.choose([1, 1, 2]))]
        axes = [self.rng.randint(0, len(shape)) for shape in shapes]
        arguments = [self.expr(insert(s, a, batch), 1) for s, a in zip(shapes, axes, strict=True)]
        rows = [replace(x, shape=shape) for x, shape in zip(arguments, shapes, strict=True)]
        lines, name, result = self.function(rows, nesting, (batch,))
        out = self.rng.randint(0, len(result.shape))
        text = f"vmap({name}, {tuple_text(axes)}, {out})({', '.join(x.text for x in arguments)})"
        return lines + self.bind(Expr(text, insert(result.shape, out, batch), result.dtype))

    def vectorize(self, nesting):
        outer = tuple(self.dim() for _ in range(self.choose([1, 1, 2])))
        core = (self.plain_dim(),) * self.chance(0.4)
        arguments = [self.expr(outer + core, 1), self.broadcastable(outer, 1)]
        rows = [replace(arguments[0], shape=core), replace(arguments[1], shape=())]
        lines, name, result = self.function(rows, nesting, outer, own=False, annotate=True)
        value = Expr(f"{name}({arguments[0]}, {arguments[1]})", outer + result.shape, result.dtype)
        return ["@vectorize", *lines, *self.bind(value)]

    def derivative(self, nesting):
        """A first or second slope, by any modes, at a point that is off the inputs' grid."""
        shape = self.shape()
        point, direction = (
            self.typed(shape, F64, 0).moved("np.clip({0}, -9, 9)", shape) for _ in "pd"
        )
        start = f"{point} * 0.731 + 0.123"
        lines, name, _ = self.function([direction], nesting, result=((), F64))
        modes = ["jvp({f}, ({x},), ({v},))[1]", *["np.vdot(grad({f})({x}), {v})"] * 2]
        if self.chance(0.2):
            name = f"checkpoint({name})"
        if self.chance(0.3):
            name = f"lambda at: {self.choose(modes).format(f=name, x='at', v=direction)}"
        slope = self.choose(modes).format(f=name, x=start, v=direction)
        return lines + self.bind(Expr(slope, (), F64))

    def program(self):
        lines: list[str] = []
        length = self.rng.randint(2, 16)
        while len(lines) < length or not self.scope.variables:
            with suppress(Unfit):
                lines += self.block(1, self.choose([1, 2, 2, 3]))
        variables = self.scope.variables
        results = [v.text for v in variables if v == variables[-1] or self.chance(0.6)]
        anchors = [Expr(f"{dim.size}s", (dim,), F64) for dim in self.names]
        signature = ", ".join(map(annotated, self.parameters + anchors))
        body = "\n".join(indent([*lines, f"return {tuple_text(results)}"]))
        return ast.unparse(ast.parse(f"import numpy as np\ndef main({signature}):\n{body}"))

    def affordable(self, sizes):
        def product(dims):
            return math.prod(max(1, sizes.get(d.root.size) or size_of(d.root)) for d in dims)

        return all(
            product(trips) <= MAX_TRIPS and product(trips + shape) <= MAX_WORK
            for trips, shape in set(self.work)
        )

    def draw_sizes(self, pool, first_pool=None):
        """Sizes from a pool, one of them from another, or None if the program would be too slow."""
        for _ in range(40):
            sizes = {dim.size: self.choose(pool) for dim in self.names}
            sizes[self.choose(self.names).size] = self.choose(first_pool or pool)
            if self.affordable(sizes):
                return sizes
        return None

    def largest_sizes(self):
        """Sizes that grow at rates of their own until the program is nearly too slow."""
        rates = {dim.size: self.choose([1.05, 1.2, 1.5]) for dim in self.names}
        sizes = None
        for step in range(1, 300):
            larger = {name: int(2 * rate**step) for name, rate in rates.items()}
            if max(larger.values()) > MAX_WORK or not self.affordable(larger):
                break
            sizes = larger
        return sizes


def size_of(dim):
    return int(dim.size) if dim.size.isdigit() else 0


def annotated(variable):
    dims = f"[{', '.join(dim.size for dim in variable.shape)}]" * bool(variable.shape)
    if variable.dtype.kind == "b" and not dims:
        return f"{variable}: np.bool_"  # `bool` would be Python's
    return f"{variable}: {SHORT_NAMES[variable.dtype.name]}{dims}"


def generate(seed, without=()):
    """The text of a program that uses none of the named statement rules, and sizes to run it at."""
    writer = Writer(random.Random(seed), without)
    text = writer.program()
    pools = [(SMALL_SIZES,), (SMALL_SIZES, [0, 0, 1]), (SIZES,), (SIZES,), (SIZES, LARGE_SIZES)]
    all_sizes = [*(writer.draw_sizes(*pool) for pool in pools), writer.largest_sizes()]
    return text, list(filter(None, all_sizes))


def without_unused_parameters(text):
    """Each size has a parameter of its own, `ns` for `n`, which keeps it bound."""
    tree = ast.parse(text)
    main = tree.body[-1]
    assert isinstance(main, ast.FunctionDef)
    names = (node for step in main.body for node in ast.walk(step) if isinstance(node, ast.Name))
    used = {name.id + suffix for name in names for suffix in ("", "s")}
    main.args.args = [parameter for parameter in main.args.args if parameter.arg in used]
    return ast.unparse(tree)


def make_arguments(text, sizes):
    """Arguments for `main`. Each depends only on its name and shape, so shrinking keeps them.
    Floats lie on a coarse grid, which makes ties; at a few sizes some are not finite."""
    long_names = {short: long for long, short in SHORT_NAMES.items()}
    arguments = []
    for parameter in ast.parse(text).body[-1].args.args:
        kind, _, dims = ast.unparse(parameter.annotation).replace("np.bool_", "bool").partition("[")
        shape = [sizes[d] if d in sizes else int(d) for d in dims[:-1].split(", ") if d]
        rng = np.random.default_rng([*parameter.arg.encode(), *shape])
        values: np.ndarray = rng.integers(-12, 13, shape)
        if kind[0] == "f":
            values = values / 4
            if sum(sizes.values()) % 7 == 0:
                odd = rng.choice([np.nan, np.inf, -np.inf], shape)
                values = np.where(rng.random(shape) < 0.05, odd, values)
        arguments.append(
            np.asarray(values > 0 if kind == "bool" else values).astype(long_names[kind])
        )
    return arguments
