"""Run a .dsl file as the Python program that it is, to learn what it should return.

    load("prog.dsl")["main"](x, y)

A program without derivatives runs on NumPy and SciPy, unchanged: that is the definition
of the language. One with derivatives runs on eager JAX, with each element update
rewritten as a functional one. Slow, and meant for small inputs.

Where language.md departs from JAX (type promotion follows NumPy; a branch that was not
selected adds no NaN to a gradient), language.md is right and this file is not.
On JAX an update is not seen by the caller or through another name, indexes are not checked,
and a gradient's dict comes back sorted.
Sizes in annotations are never checked.
"""

from __future__ import annotations

import ast
import builtins
import functools
import math
import re
import types
from pathlib import Path

import numpy

DTYPES = {"f32": "float32", "f64": "float64"} | {
    f"{kind[0]}{bits}": f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)
}
JAX_NAMES = [
    "grad",
    "value_and_grad",
    "jvp",
    "vjp",
    "linearize",
    "linear_transpose",
    "jacfwd",
    "jacrev",
    "hessian",
    "custom_jvp",
    "custom_vjp",
]
NEEDS_JAX = {*JAX_NAMES, "stop_gradient", "random"}


class Annotations(ast.NodeTransformer):
    """Turn a signature's annotations into statements: bind sizes, cast results."""

    def visit_Module(self, node):
        assigned = [t for s in node.body if isinstance(s, ast.Assign) for t in s.targets]
        self.constants = {n.id for t in assigned for n in ast.walk(t) if isinstance(n, ast.Name)}
        return self.generic_visit(node)

    def visit_FunctionDef(self, node):
        self.generic_visit(node)
        prologue, cores = [], []
        bound = self.constants | {arg.arg for arg in node.args.args}
        for arg in node.args.args:
            dims = dims_of(arg.annotation)
            cores.append(",".join(f"{arg.arg}{axis}" for axis in range(len(dims))))
            for axis, dim in enumerate(dims):
                if isinstance(dim, ast.Name) and dim.id not in bound:
                    prologue += ast.parse(f"{dim.id} = {arg.arg}.shape[{axis}]").body
            arg.annotation = None
        for i, decorator in enumerate(node.decorator_list):
            if ast.unparse(decorator).split("(")[0] == "vectorize":
                layout = ",".join(f"({core})" for core in cores)
                node.decorator_list[i] = ast.parse(f"guvectorize({layout!r})", mode="eval").body
        result = node.returns.value if isinstance(node.returns, ast.Subscript) else node.returns
        if isinstance(result, ast.Name) and result.id in DTYPES:
            node.decorator_list.append(ast.parse(f"_returns({result.id})", mode="eval").body)
        node.returns = None
        node.body = prologue + node.body
        return node

    def visit_Assign(self, node):
        is_union = isinstance(node.value, ast.BinOp) and isinstance(node.value.op, ast.BitOr)
        return ast.Pass() if is_union and ast.unparse(node.value.right) in DTYPES else node


def dims_of(annotation):
    if not isinstance(annotation, ast.Subscript):
        return []
    dims = annotation.slice
    return dims.elts if isinstance(dims, ast.Tuple) else [dims]


class FunctionalUpdates(ast.NodeTransformer):
    """x[i] = v becomes x = _updated(x, _index[i], v), since JAX arrays are immutable."""

    def store(self, target, value):
        if isinstance(target, ast.Subscript):
            base, index = ast.unparse(target.value), ast.unparse(target.slice)
            index = (
                index[1:-1] if isinstance(target.slice, ast.Tuple) and index[0] == "(" else index
            )
            return self.store(target.value, f"_updated({base}, _index[{index}], {value})")
        if isinstance(target, ast.Tuple):
            parts = [f"_part{id(target)}_{i}" for i in range(len(target.elts))]
            stores = [s for t, p in zip(target.elts, parts, strict=False) for s in self.store(t, p)]
            return ast.parse(f"{', '.join(parts)}, = {value}").body + stores
        return ast.parse(f"{ast.unparse(target)} = {value}").body

    def visit_Assign(self, node):
        if not any(isinstance(n, ast.Subscript) for t in node.targets for n in ast.walk(t)):
            return node
        first = ast.parse(f"_value = {ast.unparse(node.value)}").body
        return first + [s for target in node.targets for s in self.store(target, "_value")]

    def visit_AugAssign(self, node):
        if not isinstance(node.target, ast.Subscript):
            return node
        return self.store(node.target, ast.unparse(ast.BinOp(node.target, node.op, node.value)))


def updated(base, index, value):
    if hasattr(base, "at"):
        return base.at[index].set(value)
    base[index] = value
    return base


def tree_map(f, *trees):
    if trees[0] is None:
        return None
    if isinstance(trees[0], dict):
        return {key: tree_map(f, *(tree[key] for tree in trees)) for key in trees[0]}
    if isinstance(trees[0], (tuple, list)):
        return type(trees[0])(tree_map(f, *parts) for parts in zip(*trees, strict=False))
    return f(*trees)


def tree_leaves(tree):
    leaves: list = []
    tree_map(leaves.append, tree)
    return leaves


def map_axes(f, axes, *trees):
    """f(axis, *leaves) over trees, where one axis (or None) may stand for a whole subtree."""
    if isinstance(axes, dict):
        return {key: map_axes(f, axes[key], *(tree[key] for tree in trees)) for key in trees[0]}
    if isinstance(axes, (tuple, list)):
        return type(trees[0])(map_axes(f, *parts) for parts in zip(axes, *trees, strict=True))
    return trees[0] if axes is None else tree_map(functools.partial(f, axes), *trees)


def looping_transforms(xp):
    """vmap and the ufunc decorators as plain loops, so that bodies may branch on values."""

    def on_blank_row(f, in_axes, args):
        """An empty batch has no row to learn the results' shapes from, so one is made up."""
        try:
            return f(*map_axes(lambda axis, leaf: leaf.sum(axis, leaf.dtype), in_axes, args))
        except (IndexError, ValueError) as error:
            raise NotImplementedError("cannot tell the shapes of an empty batch") from error

    def stack_nothing(axis, leaf):
        return xp.repeat(xp.expand_dims(leaf, axis), 0, axis)

    def vmap(f, in_axes=0, out_axes=0):
        def mapped(*args):
            sizes = set()
            map_axes(lambda axis, leaf: sizes.add(leaf.shape[axis]), in_axes, args)
            if len(sizes) != 1:
                raise ValueError(f"vmap needs one size to map over, not {sorted(sizes)}")

            def row(i):
                return f(*map_axes(lambda axis, leaf: xp.take(leaf, i, axis=axis), in_axes, args))

            def stack(axis, *leaves):
                return xp.stack([xp.asarray(leaf) for leaf in leaves], axis)

            if size := sizes.pop():
                return map_axes(stack, out_axes, *map(row, range(size)))
            return map_axes(stack_nothing, out_axes, on_blank_row(f, in_axes, args))

        return mapped

    def guvectorize(signature):
        cores = re.findall(r"\(([^)]*)\)", signature.split("->")[0])
        ranks = [len(re.findall(r"\w+", core)) for core in cores]

        def call(f, *args):
            shapes = [numpy.shape(arg) for arg in args]
            cuts = [len(shape) - rank for shape, rank in zip(shapes, ranks, strict=False)]
            outer = numpy.broadcast_shapes(
                *(shape[:cut] for shape, cut in zip(shapes, cuts, strict=False))
            )
            axes = [0 if cut else None for cut in cuts]
            spread = [
                xp.broadcast_to(arg, outer + shape[cut:]) if cut else arg
                for arg, shape, cut in zip(args, shapes, cuts, strict=False)
            ]
            for _ in outer:
                f = vmap(f, axes)
            return f(*spread)

        return lambda f: functools.partial(call, f)

    def returns(dtype):
        return lambda f: lambda *args, **kwargs: xp.asarray(f(*args, **kwargs), dtype=dtype)[()]

    return {"vmap": vmap, "guvectorize": guvectorize, "_returns": returns}


def numpy_world():
    return numpy, {}, {}


def jax_world():
    import jax
    import jax.scipy.linalg
    import jax.scipy.special

    jax.config.update("jax_enable_x64", True)
    xp = jax.numpy
    renamed = {
        "asin": "arcsin",
        "acos": "arccos",
        "atan": "arctan",
        "atan2": "arctan2",
        "pow": "power",
    }

    def traceable(name, plain):
        traced = (vars(jax.scipy.special) | vars(xp)).get(renamed.get(name, name), plain)
        return lambda *a: (
            traced(*a) if any(isinstance(x, jax.core.Tracer) for x in a) else plain(*a)
        )

    traced_math = types.SimpleNamespace(
        **{k: traceable(k, v) if callable(v) else v for k, v in vars(math).items() if k[0] != "_"}
    )
    special = types.SimpleNamespace(**vars(jax.scipy.special) | {"softmax": jax.nn.softmax})
    scipy = types.SimpleNamespace(special=special, linalg=jax.scipy.linalg)
    modules = {"numpy": xp, "numpy.linalg": xp.linalg, "math": traced_math, "scipy": scipy}
    modules |= {"scipy.special": special, "scipy.linalg": scipy.linalg}
    names = {name: getattr(jax, name) for name in JAX_NAMES}
    names |= {"stop_gradient": jax.lax.stop_gradient, "random": jax.random}
    return xp, modules, names | {"_updated": updated, "_index": numpy.s_}


def load(path, use_jax=None):
    """The file's globals, after running it."""
    path = Path(path)
    tree = ast.parse(path.read_text(encoding="utf-8-sig"), str(path))
    if use_jax is None:
        use_jax = any(isinstance(n, ast.Name) and n.id in NEEDS_JAX for n in ast.walk(tree))
    xp, modules, names = jax_world() if use_jax else numpy_world()
    tree = Annotations().visit(tree)
    if use_jax:
        tree = FunctionalUpdates().visit(tree)
    names |= looping_transforms(xp) | {short: getattr(xp, long) for short, long in DTYPES.items()}
    names |= {"export": lambda f: f, "checkpoint": lambda f: f}
    names |= {"tree_map": tree_map, "tree_leaves": tree_leaves}
    modules["dsl"] = types.SimpleNamespace(**names)

    def importer(name, globals=None, locals=None, fromlist=(), level=0):
        sibling = path.with_name(f"{name}.dsl")
        if name not in modules and sibling.exists():
            modules[name] = types.SimpleNamespace(**load(sibling, use_jax))
        wanted = name if fromlist else name.split(".")[0]
        return modules.get(wanted) or builtins.__import__(name, globals, locals, fromlist, level)

    scope = names | {"__builtins__": vars(builtins) | {"__import__": importer}}
    exec(compile(ast.fix_missing_locations(tree), str(path), "exec"), scope)
    return scope


def run(path, *args, entry="main"):
    """The entry's results as a flat list of NumPy arrays."""
    scope = load(path)
    if "_updated" in scope:
        import jax.numpy

        args = tuple(jax.numpy.asarray(a) if isinstance(a, numpy.ndarray) else a for a in args)
    return [numpy.asarray(leaf) for leaf in tree_leaves(scope[entry](*args))]
