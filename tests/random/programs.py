"""Random programs: statements over random expressions, and arguments to call them with."""

import ast
import math
import random
import textwrap
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np
from expressions import Expressions
from model import (
    F64,
    SHORT_NAMES,
    Dim,
    Expr,
    Unfit,
    cast,
    derived_dims,
    insert,
    on_axis,
    put,
    shape_text,
    tuple_text,
    type_text,
)

# Empty, single, and on both sides of each vector width, tile and share of a thread.
SMALL_SIZES = [1, 2, 2, 3, 3, 4, 5, 6, 7]
SIZES = [1, 2, 3, 7, 8, 9, 15, 16, 17, 31, 33, 63, 64, 65, 127, 129, 257]
LARGE_SIZES = [512, 513, 1024, 1025, 2049, 4097, 8193, 16385, 32769, 65537, 131073, 262145]
MAX_WORK, MAX_TRIPS = 600_000, 5000


class Statements(Expressions):
    """Each rule gives a list of lines."""

    def __init__(self, rng, without):
        super().__init__(rng)
        self.count = 0
        self.depth = rng.choice([1, 2, 2, 3])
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

    def fresh(self, prefix):
        self.count += 1
        return f"{prefix}{self.count}"

    @contextmanager
    def inside(self, **changes):
        outer, self.scope = self.scope, self.scope.nested(**changes)
        try:
            yield
        finally:
            self.scope = outer

    def declare(self, prefix, shape, dtype, writable=True):
        variable = Expr(self.fresh(prefix), shape, dtype, is_view=True)
        self.scope.variables.append(variable)
        if writable:
            self.scope.writable.append(variable)
        return variable

    def bind(self, value):
        return [f"{self.declare('v', value.shape, value.dtype)} = {value}"]

    def owned(self, value):
        """Usually a copy of a view; otherwise an alias, which dslc may refuse to update."""
        copies = value.is_view and value.shape and self.chance(0.93)
        return value.moved("{0}.copy()", value.shape) if copies else value

    def target_array(self):
        return self.choose([v for v in self.scope.writable if v.shape])

    def block(self, count, nesting):
        rules = self.all_statements if nesting > 0 else self.simple
        return [line for _ in range(count) for line in self.attempt(rules, nesting - 1)]

    def body(self, nesting):
        """A block that changes something outside it."""
        self.choose(self.scope.writable)
        effects = {self.rebind: 1, self.accumulate: 2, self.update_part: 4}
        with self.inside():
            lines = self.block(self.choose([0, 1, 1, 2]), nesting)
        return indent(lines + self.attempt(effects, 0))

    def define(self, _):
        return self.bind(self.owned(self.expr(self.shape(), self.depth)))

    def rebind(self, _):
        target = self.choose(self.scope.writable)
        return [f"{target} = {self.owned(self.typed(target.shape, target.dtype, self.depth))}"]

    def store(self, place, shape, dtype, operators=("=", "=", "+=", "+=", "-=", "*=")):
        operator = self.choose(operators)
        if dtype.kind == "b" and operator != "=":
            operator = self.choose(["|=", "^="])
        return [f"{place} {operator} {cast(self.broadcastable(shape, self.depth), dtype)}"]

    def accumulate(self, _):
        target = self.choose(self.scope.writable)
        return self.store(target, target.shape, target.dtype, ("+=", "+=", "-=", "*="))

    def update_part(self, _):
        target = self.target_array()
        indexes, kept = [], []
        for dim in target.shape:
            counted = any(bound == dim for _, bound in self.scope.counters)
            if self.chance(0.75 if counted else 0.2):
                indexes.append(self.position(dim))
                continue
            parts = [d for d in derived_dims(dim) + self.scope.dims if d.base == dim and d.indexes]
            part = self.choose(parts) if self.chance(0.5) else dim
            indexes.append(self.choose(part.indexes if part != dim else [":", ":", "::-1"]))
            kept.append(part)
        with self.inside():
            self.scope.variables += [target] * 2
            return self.store(f"{target}[{', '.join(indexes)}]", tuple(kept), target.dtype)

    def update_masked(self, _):
        target = self.target_array()
        lead = self.rng.randint(1, len(target.shape))
        mask = self.condition(target.shape[:lead], 1)
        if self.chance(0.3):
            return [f"{target}[{mask}] = {self.typed(target.shape, target.dtype, 1)}[{mask}]"]
        return self.store(f"{target}[{mask}]", target.shape[lead:], target.dtype)

    def scatter(self, _):
        target = self.target_array()
        axis, count = self.axis_of(target.shape), self.dim()
        indexes = self.positions((count,), target.shape[axis], 1)
        shape = put(target.shape, axis, count)
        if axis == 0 and self.chance(0.6):
            return [f"np.add.at({target}, {indexes}, {self.typed(shape, target.dtype, 1)})"]
        return self.store(f"{target}[{on_axis(axis, indexes.text)}]", shape, target.dtype)

    def swap(self, _):
        a = self.choose(self.scope.writable)
        if a.shape and self.chance(0.4):
            places = [tuple_text(map(self.position, a.shape)) for _ in range(2)]
            a, b = (f"{a}[{place}]" for place in places)
        else:
            alike = [v for v in self.scope.writable if v != a and replace(v, text=a.text) == a]
            b = self.choose(alike)
        return [f"{a}, {b} = {b}, {a}"]

    def define_mask(self, _):
        dim, name = self.plain_dim(), self.fresh("mask")
        line = f"{name} = {self.condition((dim,), 1)}"
        self.scope.dims.append(Dim(f"int({name}.sum())", dim, (name,)))
        return [line]

    def test(self):
        counters = [name for name, _ in self.scope.counters]
        if counters and self.chance(0.4):
            return f"{self.choose(counters)} {self.choose(['% 2 == 0', '> 1', '== 0', '% 3'])}"
        if self.chance(0.2):
            return f"{self.test()} {self.choose(['and', 'or', 'and not'])} {self.test()}"
        return self.condition((), 1).text

    def jump(self, _):
        if not self.scope.in_loop:
            raise Unfit
        return [f"if {self.test()}:", f"    {self.choose(['break', 'continue'])}"]

    def branch(self, nesting):
        lines = [f"if {self.test()}:", *self.body(nesting)]
        if self.chance(0.2):
            lines += [f"elif {self.test()}:", *self.body(nesting)]
        return lines + ["else:", *self.body(nesting)] * self.chance(0.5)

    @contextmanager
    def counting(self, dim, **changes):
        """The scope of a loop whose counter stays below `dim`."""
        i = self.fresh("i")
        if len(self.scope.trips) == 3:
            raise Unfit
        with self.inside(**{"trips": (*self.scope.trips, dim), "in_loop": True} | changes):
            self.scope.counters.append((i, dim))
            if self.chance(0.25):
                n = dim.size
                parts = [
                    Dim(i, dim, (f":{i}", f"{n} - {i}:")),
                    Dim(f"({n} - {i} - 1)", dim, (f"{i} + 1:",)),
                    Dim(f"min({n} - {i}, 3)", dim, (f"{i}:{i} + 3",)),
                ]
                self.scope.dims.append(self.choose(parts))
            yield i

    def loop_dim(self):
        written = [dim for v in self.scope.writable for dim in v.shape]
        return self.choose(written) if written and self.chance(0.7) else self.dim()

    def loop_header(self, i, dim):
        n = dim.size
        ranges = [n, n, n, n, f"1, {n}", f"{n} - 1, -1, -1", f"0, {n}, 2"]
        short = [f"1, {n} - 1", f"{n} - 1", f"{n} - 2, -1, -1"]
        for outer, bound in self.scope.counters[:-1]:
            ranges += [outer, f"{outer} + 1, {n}"] * (bound == dim)
        chosen = self.choose(ranges + short)
        self.scope.offsets += [f"{i} + 1"] * (chosen in short)
        return f"for {i} in range({chosen}):"

    def for_range(self, nesting):
        dim = self.loop_dim()
        with self.counting(dim) as i:
            return [self.loop_header(i, dim), *self.body(nesting)]

    def loop_nest(self, _):
        """Loops over an array's axes that work on elements, as a C programmer would write them."""
        shape = tuple(self.plain_dim() for _ in range(self.choose([1, 1, 2])))
        lines = self.bind(self.owned(self.expr(shape, 1))) + self.bind(self.expr((), 0))
        dims = [*shape, *[self.plain_dim()] * self.chance(0.3)]
        return lines + self.nest(self.rng.sample(dims, len(dims)))

    @contextmanager
    def scalar_rules(self):
        usual = self.rules
        self.rules = {self.variable: 4, self.binary: 8, self.unary: 1, self.select: 1}
        try:
            yield
        finally:
            self.rules = usual

    def nest(self, dims):
        if not dims:
            return [line for _ in range(self.rng.randint(1, 3)) for line in self.scalar_step()]
        with self.counting(dims[0]) as i, self.scalar_rules():
            header = self.loop_header(i, dims[0])
            before = self.bind(self.expr((), 1)) if self.chance(0.4) else []
            inner = self.nest(dims[1:])
            after = self.scalar_step() if self.chance(0.4) else []
        return [header, *indent(before + inner + after)]

    def scalar_step(self):
        target = self.choose(self.scope.writable[-4:])
        place = self.element(target) if target.shape else target
        value = self.typed((), place.dtype, 1)
        extremum = f"{place} = {self.choose(['max', 'min'])}({place}, {value})"
        lines = self.choose([[extremum], *[self.store(place, (), place.dtype)] * 4])
        if self.chance(0.2):
            lines = [f"if {self.test()}:", *indent(lines)]
        return self.jump(0) + lines if self.chance(0.07) else lines

    def total(self, _):
        """The builtin `sum` of a comprehension. Its start fixes the type if it is empty."""
        dim, shape = self.dim(), self.shape()
        with self.counting(dim) as i:
            item = self.expr(shape, self.depth)
        start = f"np.zeros({shape_text(shape)}, {type_text(item.dtype)})[()]"
        text = f"sum(({item} for {i} in range({dim.size})), {start})"
        return self.bind(Expr(text, shape, item.dtype))

    def for_rows(self, nesting):
        shape = (self.loop_dim(), *self.shape()[:1])
        rows = self.expr(shape, 1)
        with self.counting(shape[0]) as i:
            row = self.declare("row", shape[1:], rows.dtype, writable=False)
            return [f"for {i}, {row} in enumerate({self.owned(rows)}):", *self.body(nesting)]

    def while_loop(self, nesting):
        dim = self.loop_dim()
        also = f" and {self.test()}" * self.chance(0.6)
        with self.counting(dim) as i:
            header = [f"{i} = -1", f"while {i} + 1 < {dim.size}{also}:", f"    {i} += 1"]
            return header + self.body(nesting)

    def collect(self, _):
        dim, items = self.dim(), self.fresh("items")
        with self.counting(dim) as i:
            item = self.expr((), self.depth)
            lines = [f"{items} = []", f"for {i} in range({dim.size}):"]
            lines.append(f"    {items}.append({item})")
        return lines + self.bind(
            Expr(f"np.array({items}, {type_text(item.dtype)})", (dim,), item.dtype)
        )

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
        lines, length = [], self.rng.randint(2, 16)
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


def indent(lines):
    return textwrap.indent("\n".join(lines), "    ").splitlines()


def annotated(variable):
    dims = f"[{', '.join(dim.size for dim in variable.shape)}]" * bool(variable.shape)
    if variable.dtype.kind == "b" and not dims:
        return f"{variable}: np.bool_"  # `bool` would be Python's
    return f"{variable}: {SHORT_NAMES[variable.dtype.name]}{dims}"


def generate(seed, without=()):
    """The text of a program that uses none of the named statement rules, and sizes to run it at."""
    writer = Statements(random.Random(seed), without)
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
