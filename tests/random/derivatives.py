#!/usr/bin/env python3
"""Random programs whose derivatives check each other.

    derivatives.py FIRST END [MODE]    check the programs with those seeds, and print any that fails

Each has a smooth function of loops, branches, updates, lists, maps and values that are NaN but
never selected. Along one line through its argument, the first derivative is taken in both modes and
the second in all four pairings. They must agree with each other and with finite differences.
"""

import random
import sys
import tempfile
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from harness import Program, prepare

TEMPLATE = """\
import numpy as np

def bump(a, i, by):
    a[i] = np.sin(a[i] + by)

def f(x, places):
    n = len(x)
    u, v = np.sin(x), np.cos(x * 0.7)
    g, wide = np.outer(u, v), np.tile(x, 3)
    s, t = x[0], 0.3
    kept = [s]
{body}
    total = s * t + np.sum(u * np.arange(n)) + u @ v + np.sum(np.sin(g))
    return total + np.sum(np.cos(np.array(kept)))

def main(x: f64[{size}], dx: f64[{size}], places: i64[m]):
    along = lambda h: f(x + h * dx, places)
    forward = lambda p: lambda h: jvp(p, (h,), (1.0,))[1]
    gradient = lambda h: grad(f)(x + h * dx, places) @ dx
    samples = np.array([[along(h), gradient(h)] for h in np.array([-1e-5, 0.0, 1e-5])])
    low, (_, reverse), high = samples
    first = [(high[0] - low[0]) / 2e-5, reverse, forward(along)(0.0)]
    slopes = forward(along), gradient
    second = [outer(inner)(0.0) for outer in (forward, grad) for inner in slopes]
    return np.array(first), np.array([(high[1] - low[1]) / 2e-5] + second)
"""

# Each field is filled anew: S a scalar, V a vector, I an index, J a counter, C a condition, and
# U an array's name.
SCALARS = [
    "s",
    "t",
    "{U}[{I}]",
    "x[{I}]",
    "g[{I}, {I}]",
    "kept[-1]",
    "g.reshape(-1)[{I}]",
    "kept[({I}) % len(kept)]",
    "np.sin({S} * {S})",
    "np.tanh({S} - {S})",
    "{S} / (2 + np.cos({S}))",
    "np.mean({V})",
    "np.sqrt(1 + {S} ** 2)",
    "np.tanh({V} @ {V})",
    "np.sum(np.sin({U}[:{I}]))",
    "np.max({V} + x)",
    "np.sum(g[{I}, {I}:]) / n",
    "({S} if {C} else {S})",
    "np.mean({V}[places])",
    "np.sum({U}[x > 0]) / n",
    "np.where({C} or n > 0, {S}, np.sqrt(-1 - s * s))",
    "np.mean(vmap(lambda k: np.sin({U}[k] * {S}))(places))",
    "np.mean(vmap(lambda k: x[k] * {U}[k - 1] if k > 1 else s)(places))",
    "np.mean(vmap(lambda k: np.sum(np.sin(x[k:] * s)))(places))",
    "checkpoint(lambda a, b: np.sin(a[{I}] * b) * np.mean(a))({V}, {S})",
]
VECTORS = [
    "u",
    "v",
    "x",
    "g[{I}]",
    "g[:, {I}]",
    "{V}[::-1]",
    "np.sin({V} * {V})",
    "np.tanh({V} + {S})",
    "np.tanh(g @ {V})",
    "(np.cumsum({V}) / n)",
    "np.roll({V}, 1)",
    "np.maximum({V}, 0.1 * x)",
    "np.where(x > -1e3, {V}, np.log(-1 - u * u))",
    "vmap(lambda a, b: np.sin(a * b + t))({V}, {V})",
    "vmap(lambda row: np.tanh(row @ {U}), in_axes=1)(g)",
]
STATEMENTS = [
    "s = {S}",
    "t = np.sin(t + {S})",
    "s, t = t, s",
    "{U}[{I}] = {S}",
    "{U}[{I}] += np.sin({S})",
    "{U}[{I}] *= np.cos({S})",
    "g[{I}, {I}] = {S}",
    "g[{I}] = {V}",
    "g[:, {I}] *= np.cos({V})",
    "{U}[1:] = np.sin({V}[:-1])",
    "{U}[:{I}] *= np.cos({S})",
    "{U}[places] = np.sin({V}[places] + places)",
    "np.add.at({U}, places, np.sin({V}[places]))",
    "{U}[x < 0] = {S}",
    "bump({U}, {I}, {S})",
    "{U}[:] = np.sin({V})",
    "{U} = np.sin({V})",
    "u, v = v, u",
    "g.reshape(-1)[{I}] += {S}",
    "g.T[{I}, 1:] = {S}",
    "kept.append({S})",
    "t += np.sin(wide[{J}] * wide[{J} + 1] - wide[2 * {J} + 2])",
    "u[0] = np.sqrt(-1 - s * s); u[0] = t",
]
SIMPLE = {"S": 8, "V": 5}  # so many choices at the start of each list do not nest


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.counters = []
        self.depth = 0

    def __getitem__(self, field):
        choose = self.random.choice
        if field == "U":
            return choose("uv")
        if field == "I":
            return choose(["0", "n - 1", "places[0]", *self.counters, *self.counters])
        if field == "J":
            return choose(self.counters or ["0"])
        if field == "C":
            return choose(["({I}) % 2 == 0", "x[{I}] > 0", "np.sin(9 * s) > 0.2"]).format_map(self)
        choices = SCALARS if field == "S" else VECTORS
        self.depth += 1
        text = choose(choices[: SIMPLE[field]] if self.depth > 2 else choices).format_map(self)
        self.depth -= 1
        return text

    def block(self, nesting):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(nesting)]
        return ["    " + line for line in lines]

    def loop(self, nesting):
        counter = f"i{nesting}"
        limit = self.random.choice(["n", "n - 1", *self.counters])
        is_while = self.random.random() < 0.3
        self.counters.append(counter)
        body = self.block(nesting + 1)
        if self.random.random() < 0.25:
            leave = "break" if is_while else self.random.choice(["break", "continue"])
            body = [f"    if {self['C']}:", f"        {leave}", *body]
        self.counters.pop()
        if is_while:
            return [f"{counter} = 0", f"while {counter} < {limit}:", *body, f"    {counter} += 1"]
        return [f"for {counter} in range({limit}):", *body]

    def statement(self, nesting):
        roll = self.random.random() + 0.2 * nesting
        if roll < 0.55:
            return self.loop(nesting)
        if roll < 0.75:
            then, otherwise = self.block(nesting + 1), self.block(nesting + 1)
            return [f"if {self['C']}:", *then, *(["else:", *otherwise] if roll < 0.65 else [])]
        return [self.random.choice(STATEMENTS).format_map(self)]


def program(seed):
    """One program in three has a constant size, which makes its arrays small."""
    return TEMPLATE.format(body="\n".join(Writer(seed).block(0)), size=["n", "n", 4][seed % 3])


def fault(seed, mode, folder):
    """What is wrong with the derivatives of one program, or None."""
    source = folder / f"derivatives{seed}.dsl"
    source.write_text(program(seed))
    built, command = prepare(source, mode, folder / "program")
    if built.returncode:
        return built.stderr
    rng = np.random.default_rng(seed)
    try:
        orders = Program(command, folder)(*rng.normal(size=(2, 4)), rng.integers(0, 4, 5))
    except AssertionError as failure:
        return str(failure)
    for difference, *exact in orders:
        scale = 1 + abs(difference)
        if not (np.ptp(exact) < 1e-10 * scale and abs(exact[0] - difference) < 1e-5 * scale):
            return f"the finite difference is {difference}, and the derivatives are {exact}"
    return None


def main():
    first, end, *mode = sys.argv[1:]
    faults = 0
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(int(first), int(end)):
            found = fault(seed, mode[0] if mode else "interpreted", Path(folder))
            if found:
                faults += 1
                print(f"# seed {seed}\n{program(seed)}\n{found}\n")
    print(f"{faults} failed")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
