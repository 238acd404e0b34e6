"""Random assignments, updates and branches."""

import textwrap
from contextlib import contextmanager
from dataclasses import replace

from expressions import Expressions
from model import (
    Dim,
    Expr,
    Unfit,
    cast,
    derived_dims,
    on_axis,
    put,
    tuple_text,
)


def indent(lines):
    return textwrap.indent("\n".join(lines), "    ").splitlines()


class Statements(Expressions):
    """Each rule gives a list of lines."""

    def __init__(self, rng):
        super().__init__(rng)
        self.count = 0
        self.depth = rng.choice([1, 2, 2, 3])
        self.simple, self.all_statements = {}, {}  # weighted rules: those with no block, and all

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
