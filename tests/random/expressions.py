"""Random expressions of a wanted shape. Each rule asks in turn for the operands that it needs, and
a leaf that no variable provides becomes a new parameter of the program."""

import re
from dataclasses import dataclass, field, replace

import numpy as np
from model import (
    BOOL,
    I64,
    ONE,
    SHORT_NAMES,
    Dim,
    Expr,
    Number,
    Unfit,
    apply,
    cast,
    derived_dims,
    insert,
    on_axis,
    put,
    shape_text,
    tuple_text,
    type_text,
)

MAX_RANK, MAX_ATTEMPTS = 4, 12
UNARY = [
    *("(-{0})", "(~{0})", "({0} ** 2)", "({0} ** 3)", "np.clip({0}, 1, 3)", "np.exp(np.cos({0}))"),
    *(f"np.{name}({{0}})" for name in ("abs", "square", "sign", "floor", "rint", "tanh", "sin")),
    *("np.isnan({0})", "np.logical_not({0})", "np.sqrt(abs({0}) + 1)", "np.log(abs({0}) + 1)"),
]
ARITHMETIC = ["({0} + {1})", "({0} - {1})", "({0} * {1})"]
BINARY = [
    *("np.maximum({0}, {1})", "np.minimum({0}, {1})", "({0} & {1})", "({0} | {1})", "({0} ^ {1})"),
    *("({0} / (abs({1}) + 0.5))", "({0} // (abs({1}) + 1))", "({0} % (abs({1}) + 1))"),
    *("({0} >> ({1} & 3))", "({0} << ({1} & 3))"),
]
COMPARISONS = [f"({{0}} {operator} {{1}})" for operator in ("<", "<=", ">", ">=", "==", "!=")]
REDUCTIONS = ["sum"] * 4 + ["max", "min", "mean", "any", "all", "argmax", "argmin", "var", "prod"]
ALONG_AXIS = [
    "np.cumsum({0}, axis=AXIS)",
    "np.cumsum({0}, axis=AXIS)",
    "np.maximum.accumulate({0}, axis=AXIS)",
    "np.roll({0}, 1, axis=AXIS)",
    "np.roll({0}, -2, axis=AXIS)",
    "np.sort({0}, axis=AXIS)",
    "np.argsort({0}, axis=AXIS, kind='stable')",
    "({0} - {0}.mean(axis=AXIS, keepdims=True))",
    "({0} * {0}.sum(axis=AXIS, keepdims=True))",
]


@dataclass
class Scope:
    """What the text being written can use. A nested block works on a copy."""

    variables: list = field(default_factory=list)
    writable: list = field(default_factory=list)
    counters: list = field(default_factory=list)  # (name, the Dim that it stays below)
    offsets: list = field(default_factory=list)  # such as `i + 1`, where that is in bounds
    dims: list = field(default_factory=list)  # sizes that come from values
    trips: tuple = ()  # the Dims of the enclosing loops and maps
    in_loop: bool = False

    def lists(self):
        return {name: value for name, value in vars(self).items() if isinstance(value, list)}

    def nested(self, **changes):
        copies: dict = {name: list(items) for name, items in self.lists().items()}
        return replace(self, **copies | changes)


class Expressions:
    def __init__(self, rng):
        self.rng = rng
        self.parameters = []
        self.work = []  # (trips, shape) of everything that is computed
        self.degree = rng.choice([2, 3, 3, 3, 4])  # of that work, as a polynomial in the sizes
        self.scope = Scope()
        self.names = [Dim(name) for name in "nmk"[: rng.randint(1, 3)]]
        self.literals = [Dim(str(rng.choice([2, 3, 3, 4, 5, 8, 12, 16, 17, 40])))]
        common = ["float64", "float64", "float32", "float32", "int64", "int32"]
        palette = rng.choices(common, k=2) + rng.choices([*SHORT_NAMES], k=rng.randint(0, 2))
        self.dtypes = list(map(np.dtype, palette[:1] if rng.random() < 0.3 else palette))
        rules = {
            self.variable: 6,
            self.unary: 3,
            self.select: 2,
            self.convert: 1,
            self.reduce: 4,
            self.reduce_selected: 0.5,
            self.product: 2,
            self.transpose: 1.5,
            self.reshape: 1,
            self.pick: 2.5,
            self.gather: 1.5,
            self.along_axis: 1.5,
            self.stack: 1,
            self.create: 0.7,
        }
        self.rules = self.emphasise(rules) | {self.binary: 12, self.involve: 3}

    def emphasise(self, weights):
        """Each program leans on a few constructs and leaves out others, so that they meet."""
        return {rule: w * self.rng.choice([0.02, 1, 1, 3]) for rule, w in weights.items()}

    def chance(self, probability):
        return self.rng.random() < probability

    def choose(self, options):
        if not options:
            raise Unfit
        return self.rng.choice(options)

    def attempt(self, rules, *arguments):
        """Draws rules until one fits. One that does not leaves no trace."""
        lists = self.work, self.parameters, *self.scope.lists().values()
        lengths = list(map(len, lists))
        for rule in self.rng.choices(list(rules), list(rules.values()), k=MAX_ATTEMPTS):
            try:
                return rule(*arguments)
            except Unfit:
                for items, length in zip(lists, lengths, strict=True):
                    del items[length:]
        raise Unfit

    def plain_dim(self):
        return self.choose(self.literals if self.chance(0.2) else self.names)

    def dim(self):
        if self.scope.dims and self.chance(0.3):
            return self.choose(self.scope.dims)
        dim = self.plain_dim()
        return self.choose(derived_dims(dim)) if self.chance(0.15) else dim

    def shape(self):
        if self.scope.variables and self.chance(0.5):
            return self.choose(self.scope.variables).shape
        return tuple(self.dim() for _ in range(self.choose([0, 1, 1, 1, 2, 2, 2, 3])))

    def axis_of(self, shape):
        return self.choose(range(len(shape)))

    def record_work(self, shape):
        if sum(dim.root in self.names for dim in self.scope.trips + shape) > self.degree:
            raise Unfit
        self.work.append((self.scope.trips, shape))

    def expr(self, shape, depth):
        if len(shape) > MAX_RANK:
            raise Unfit
        self.record_work(shape)
        return self.attempt(self.rules, shape, depth - 1) if depth > 0 else self.variable(shape, 0)

    def typed(self, shape, dtype, depth):
        return cast(self.expr(shape, depth), dtype)

    def number(self):
        counters = [name for name, _ in self.scope.counters]
        if self.chance(0.3):
            return Number(f"({self.choose(counters + [d.size for d in self.names])} % 5)", 2)
        value = self.choose([0, 1, 2, 3, 7, 0.5, 2.0, 0.1, -1.5])
        return Number(f"({value})", value)

    def broadcastable(self, shape, depth):
        """An expression that broadcasts to the shape."""
        if self.chance(0.4):
            kept = shape[self.rng.randint(0, len(shape)) :] if self.chance(0.5) else shape
            shape = tuple(ONE if self.chance(0.4) else dim for dim in kept)
        return self.expr(shape, depth)

    def operand(self, shape, depth):
        return self.number() if self.chance(0.25) else self.broadcastable(shape, depth)

    def condition(self, shape, depth):
        operands = self.expr(shape, depth), self.operand(shape, depth)
        return apply(self.choose(COMPARISONS), shape, *operands)

    def position(self, dim):
        """One index into an axis, which is in bounds unless the axis is empty."""
        own = [name for name, bound in self.scope.counters if bound == dim]
        if own and self.chance(0.85):
            i = self.choose(own)
            n = dim.size
            near = [f"{i} - 1", f"max({i} - 2, 0)", f"min({i} + 1, {n} - 1)", f"({i} + 1) % {n}"]
            far = [f"-1 - {i}", f"{n} - 1 - {i}", f"{i} // 2", f"2 * {i} % {n}"]
            [options] = self.rng.choices([[i], near + self.scope.offsets * 3, far], [6, 3, 1])
            return self.choose([option for option in options if re.search(rf"\b{i}\b", option)])
        if self.chance(0.3):
            return self.positions((), dim, 1).text
        return self.choose(["0", "-1", f"{dim.size} // 2"])

    def positions(self, shape, dim, depth):
        wrapped = f"({self.typed(shape, I64, depth)} % max({dim.size}, 1))"
        return Expr(f"({wrapped} - {dim.size})" if self.chance(0.2) else wrapped, shape, I64)

    def element(self, array):
        return array.moved(f"{{0}}[{', '.join(map(self.position, array.shape))}]", ())

    def counted_element(self, counters):
        """An element for each value of some counters, indexed plainly or by arithmetic."""
        names, dims = zip(*counters, strict=True)
        if len(dims) != 2 or self.chance(0.7):
            return self.expr(dims, 0).moved(f"{{0}}[{', '.join(names)}]", ())
        i, j = names
        if self.chance(0.5):
            return self.expr(dims, 0).moved(f"{{0}}.ravel()[{i} * {dims[1].size} + {j}]", ())
        index = self.choose([f"{i} + {j}", f"{i} + {j}", f"{i} - {j}", f"{i} + {j} + 2"])
        parts = (self.expr((dim,), 0) for dim in dims)
        return apply("np.concatenate([{0}, {1}])", dims[:1], *parts).moved(f"{{0}}[{index}]", ())

    # The rules. Each takes a shape and the depth of its operands.

    def variable(self, shape, depth):
        matches = [v for v in self.scope.variables if v.shape == shape]
        if matches and self.chance(0.4 if self.scope.counters else 0.8):
            return self.choose(matches[-3:])
        bounds = [bound for _, bound in self.scope.counters]
        arrays = [v for v in self.scope.variables if v.shape and {*v.shape} <= {*bounds}]
        if arrays and not shape and self.chance(0.6):
            return self.element(self.choose(arrays[-3:]))
        if bounds and len(shape) < 2 and self.chance(0.6):
            return self.pick(shape, 0)
        for axis, dim in enumerate(shape):
            if dim.base:
                return self.resize(shape, axis, depth)
            if dim == ONE:
                inner = self.expr(put(shape, axis), depth)
                return inner.viewed(f"{{0}}[{on_axis(axis, 'None')}]", shape)
        matches = [p for p in self.parameters if p.shape == shape]
        if not matches or (len(matches) < 3 and self.chance(0.3)):
            name = f"p{len(self.parameters)}"
            matches = [Expr(name, shape, self.choose(self.dtypes), is_view=True)]
            self.parameters.extend(matches)
        return self.choose(matches)

    def resize(self, shape, axis, depth):
        dim = shape[axis]
        inner = self.expr(put(shape, axis, dim.base), depth)
        if dim.indexes:
            return inner.viewed(f"{{0}}[{on_axis(axis, self.choose(dim.indexes))}]", shape)
        call = self.choose(dim.calls)
        if call == "join":
            other = self.expr(inner.shape, depth)
            return apply(f"np.concatenate([{{0}}, {{1}}], axis={axis})", shape, inner, other)
        if call == "pad":
            widths = put([(0, 0)] * len(shape), axis, self.choose([(1, 1), (2, 0), (0, 2)]))
            call = f"np.pad({{0}}, {widths})"
        return inner.moved(call.replace("{axis}", str(axis)), shape)

    def unary(self, shape, depth):
        return apply(self.choose(UNARY), shape, self.expr(shape, depth))

    def binary(self, shape, depth):
        operands = [self.expr(shape, depth), self.operand(shape, depth)]
        if len(shape) > 1 and self.chance(0.25):
            axes = self.rng.sample(range(len(shape)), 2)
            operands = [self.expr(put(shape, axis, ONE), depth) for axis in axes]
        self.rng.shuffle(operands)
        [templates] = self.rng.choices([ARITHMETIC, BINARY, COMPARISONS], [7, 3, 0.5])
        return apply(self.choose(templates), shape, *operands)

    def involve(self, shape, depth, variable=None):
        """Brings in a recent variable, summed over the axes that keep it from broadcasting."""
        part = variable or self.choose(self.scope.variables[-3:])
        while part.shape and part.shape != shape[-len(part.shape) :]:
            axis = self.axis_of(part.shape)
            part = apply(f"{{0}}.sum(axis={axis})", put(part.shape, axis), part)
        return apply(self.choose(ARITHMETIC), shape, self.expr(shape, depth), part)

    def select(self, shape, depth):
        choices = self.broadcastable(shape, depth), self.operand(shape, depth)
        if shape or self.chance(0.3):
            return apply("np.where({0}, {1}, {2})", shape, self.condition(shape, depth), *choices)
        other = self.typed((), choices[0].dtype, depth)
        lazy = f"({choices[0]} if {self.condition((), depth)} else {other})"
        return Expr(self.choose([lazy, f"max({choices[0]}, {other})"]), (), other.dtype)

    def convert(self, shape, depth):
        return self.typed(shape, self.choose(self.dtypes), depth)

    def reduce(self, shape, depth):
        name = self.choose(REDUCTIONS)
        ones = [axis for axis, dim in enumerate(shape) if dim == ONE]
        if keeps := bool(ones) and self.chance(0.7):
            axes = ones[:1] if name.startswith("arg") else ones
            inner = tuple(self.dim() if axis in axes else dim for axis, dim in enumerate(shape))
        else:
            count = 1 if name.startswith("arg") else self.choose([1, 1, 1, 2])
            axes, inner = sorted(self.rng.sample(range(len(shape) + count), count)), shape
            for axis in axes:
                inner = insert(inner, axis, self.dim())
        axes = [axis - len(inner) * self.chance(0.2) for axis in axes]
        options = f", axis={axes[0] if len(axes) == 1 else tuple(axes)}" + ", keepdims=True" * keeps
        operand = self.expr(inner, depth)
        if name == "prod" and operand.dtype.kind == "f":
            operand = apply("(1 + np.sin({0}) / 64)", inner, operand)
        return apply(f"np.{name}({{0}}{options * bool(shape)})", shape, operand)

    def reduce_selected(self, shape, depth):
        lead = tuple(self.dim() for _ in range(self.choose([1, 1, 2])))
        operands = self.expr(lead + shape, depth), self.condition(lead, depth)
        return apply("{0}[{1}].sum(axis=0)", shape, *operands)

    def product(self, shape, depth):
        inner = self.dim()
        self.record_work((*shape, inner))
        if self.chance(0.3):
            return self.einsum(shape, inner, depth)
        if len(shape) < 2:
            shapes = self.choose([((*shape, inner), (inner,)), ((inner,), (inner, *shape))])
        else:
            batch = shape[:-2] * self.chance(0.5)
            shapes = (*shape[:-1], inner), (*batch, inner, shape[-1])
        return apply("({0} @ {1})", shape, *(self.expr(s, depth) for s in shapes))

    def einsum(self, shape, inner, depth):
        dims = dict(zip("abcd", shape, strict=False)) | {"z": inner}
        sides = [["z"], ["z"]]
        for letter in "abcd"[: len(shape)]:
            for side in self.choose([sides[:1], sides[1:], sides]):
                side.insert(self.rng.randint(0, len(side)), letter)
        operands = [self.expr(tuple(dims[letter] for letter in side), depth) for side in sides]
        subscripts = f"{''.join(sides[0])},{''.join(sides[1])}->{'abcd'[: len(shape)]}"
        return apply(f"np.einsum('{subscripts}', {{0}}, {{1}})", shape, *operands)

    def transpose(self, shape, depth):
        axis = self.axis_of(shape)
        if len(shape) == 1 or self.chance(0.2):
            return self.expr(shape, depth).viewed(f"{{0}}[{on_axis(axis, '::-1')}]", shape)
        order = self.rng.sample(range(len(shape)), len(shape))
        inner = self.expr(tuple(shape[order.index(i)] for i in range(len(shape))), depth)
        return inner.viewed(f"{{0}}.transpose({tuple_text(order)})", shape)

    def reshape(self, shape, depth):
        if len(shape) < 2:
            raise Unfit
        inner = self.expr(tuple(self.rng.sample(shape, len(shape))), depth)
        return inner.viewed(f"{{0}}.reshape({shape_text(shape)})", shape)

    def pick(self, shape, depth):
        """A row, column or element of something larger."""
        bounds = [bound for _, bound in self.scope.counters]
        inner, indexes = shape, (":",) * len(shape)
        for _ in range(self.choose([1, 1, 2])):
            dim = self.choose(bounds) if bounds and self.chance(0.8) else self.dim()
            axis = self.rng.randint(0, len(inner))
            inner, indexes = insert(inner, axis, dim), insert(indexes, axis, self.position(dim))
        larger = self.expr(inner, depth * self.chance(0.3))
        return larger.viewed(f"{{0}}[{', '.join(indexes)}]", shape)

    def gather(self, shape, depth):
        first = self.axis_of(shape)
        last = self.rng.randint(first + 1, len(shape))
        dims = [self.dim() for _ in range(self.choose([1, 1, 2]))]
        table = self.expr((*shape[:first], *dims, *shape[last:]), depth)
        indexes = ", ".join(self.positions(shape[first:last], dim, depth).text for dim in dims)
        return table.moved(f"{{0}}[{on_axis(first, indexes)}]", shape)

    def along_axis(self, shape, depth):
        template = self.choose(ALONG_AXIS).replace("AXIS", str(self.axis_of(shape)))
        if len(shape) > 1 and self.chance(0.15):
            template = self.choose(["np.tril({0})", "np.triu({0}, 1)"])
        return apply(template, shape, self.expr(shape, depth))

    def stack(self, shape, depth):
        axis = self.choose([i for i, dim in enumerate(shape) if dim.size in {*"12345"}])
        parts = [self.expr(put(shape, axis), min(depth, 1)) for _ in range(int(shape[axis].size))]
        fields = ", ".join(f"{{{i}}}" for i in range(len(parts)))
        return apply(f"np.stack([{fields}], axis={axis})", shape, *parts)

    def create(self, shape, depth):
        dtype = self.choose(self.dtypes)
        if len(shape) == 1 and self.chance(0.6):
            return cast(Expr(f"np.arange({shape[0].size})", shape, I64), dtype)
        if len(shape) == 2 and self.chance(0.3):
            text = f"np.eye({shape[0].size}, {shape[1].size}, dtype={type_text(dtype)})"
            return Expr(text, shape, dtype)
        if not shape:
            return Expr(f"{type_text(dtype)}({int(dtype != BOOL) + 1})", (), dtype)
        if self.chance(0.5):
            part = self.broadcastable(shape, depth)
            return part.moved(f"np.broadcast_to({{0}}, {shape_text(shape)}).copy()", shape)
        maker = self.choose(["zeros", "ones"])
        return Expr(f"np.{maker}({shape_text(shape)}, {type_text(dtype)})", shape, dtype)
