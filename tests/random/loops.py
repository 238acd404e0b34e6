"""Random loops, from whole-array steps to nests over single elements."""

from contextlib import contextmanager

from model import (
    Dim,
    Expr,
    Unfit,
    apply,
    cast,
    shape_text,
    type_text,
)
from statements import Statements, indent


class Loops(Statements):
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

    def fill(self, _):
        """Loops that write each element or row of an array, often with a sum of products."""
        shape = tuple(self.plain_dim() for _ in range(self.choose([1, 2, 2, 2, 3])))
        dtype = self.choose(self.dtypes)
        maker = (
            f"np.{self.choose(['zeros', 'zeros', 'ones'])}({shape_text(shape)}, {type_text(dtype)})"
        )
        start = (
            self.owned(self.typed(shape, dtype, 0))
            if self.chance(0.2)
            else Expr(maker, shape, dtype)
        )
        lines = self.bind(start)
        out = self.scope.variables[-1]
        looped = self.rng.sample(range(len(shape)), self.choose([len(shape), len(shape), 1]))
        sums = len(looped) == len(shape) and self.chance(0.6)
        if sums:
            looped.insert(self.choose([len(looped), self.axis_of(looped)]), None)
        with self.inside(variables=self.scope.variables[: -1 if self.chance(0.8) else None]):
            return lines + self.fill_loops(out, looped, {})

    def fill_loops(self, out, axes, counters):
        """`axes` are still to be looped over, and None is the one that is summed."""
        place = f"{out}[{', '.join(counters.get(a, (':',))[0] for a in range(len(out.shape)))}]"
        if axes == [None] and self.chance(0.7):
            total = self.declare("total", (), out.dtype)
            with self.counting(dim := self.plain_dim()) as k:
                term = self.product_term([*counters.values()], (k, dim), out.dtype)
                lines = [self.plain_header(k, dim), f"    {total} += {term}"]
            start = f"{total} = {type_text(out.dtype)}({self.choose([0, 0, 1])})"
            return [start, *lines, f"{place} {self.choose(['=', '=', '+='])} {total}"]
        if axes:
            dim = self.plain_dim() if axes[0] is None else out.shape[axes[0]]
            with self.counting(dim) as i:
                header = self.plain_header(i, dim)
                return [
                    header,
                    *indent(self.fill_loops(out, axes[1:], counters | {axes[0]: (i, dim)})),
                ]
        if summed := counters.pop(None, None):
            return [f"{place} += {self.product_term([*counters.values()], summed, out.dtype)}"]
        rest = tuple(dim for axis, dim in enumerate(out.shape) if axis not in counters)
        with self.inside():
            row = self.expr((*(dim for _, dim in counters.values()), self.dim()), 0)
            names = ", ".join(name for name, _ in counters.values())
            self.scope.variables.append(row.moved(f"{{0}}[{names}]", row.shape[-1:]))
            value = self.involve(rest, self.depth - 1, self.scope.variables[-1])
            if self.chance(0.4):
                matrix = self.expr((row.shape[-1], *rest[:1]), 0)
                value = apply("({0} @ {1})", rest[:1], self.scope.variables[-1], matrix)
                value = value.moved("{0}" + "[..., None]" * (len(rest) > 1), rest)
        return [f"{place} {self.choose(['=', '=', '+='])} {cast(value, out.dtype)}"]

    def plain_header(self, i, dim):
        return f"for {i} in range({dim.size}):" if self.chance(0.75) else self.loop_header(i, dim)

    def product_term(self, kept, summed, dtype):
        sides = [[summed], [summed]]
        for counter in kept:
            side = min(sides, key=len) if self.chance(0.8) else self.choose(sides)
            side.insert(self.rng.randint(0, len(side)), counter)
        factors = [cast(self.counted_element(side), dtype).text for side in sides]
        return " * ".join(factors + [self.typed((), dtype, 0).text] * self.chance(0.2))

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
        if self.chance(0.5):
            with self.counting(dim, in_loop=False) as i:
                step = f"    {i} += {self.choose([1, 1, 2])}"
                return [f"{i} = 0", f"while {i} < {dim.size}{also}:", *self.body(nesting), step]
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
