"""Nested tuples, lists and dicts, and the checks that a tangent fits its primal."""

import intrinsics as ir


def is_sequence(tree):
    return isinstance(tree, (tuple, list))


def is_number(leaf):
    return ir.is_array(leaf) or ir.is_weak(leaf)


def is_float(leaf):
    return is_number(leaf) and ir.result_type(leaf).kind == "f"


def shape_of(leaf):
    return leaf.shape if ir.is_array(leaf) else ()


def described(tree):
    if tree is None:
        return "None"
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    if is_sequence(tree):
        return f"a {'tuple' if isinstance(tree, tuple) else 'list'} of {len(tree)}"
    if not is_number(tree):
        return "something that is not a number"
    dtype = ir.result_type(tree)
    name = "bool" if dtype.kind == "b" else f"{dtype.kind}{8 * dtype.itemsize}"
    if shape_of(tree):
        return f"an array {name}[{', '.join([f'{size}' for size in tree.shape])}]"
    return f"a number of type {name}"


def require_callable(fun, transform):
    if not callable(fun):
        hint = f"write {transform}(f)(x), not {transform}(f(x))" if is_number(fun) else None
        raise TypeError(f"`{transform}` needs a function, not {described(fun)}", hint)


def nests_like(tree, other):
    """Whether the outermost levels match. A leaf matches anything."""
    if isinstance(tree, dict):
        return isinstance(other, dict) and sorted(tree) == sorted(other)
    if is_sequence(tree):
        return is_sequence(other) and not ir.known(len(tree) != len(other))
    return tree is not None or other is None


def walk(f, tree, others, what, is_leaf=None):
    """f(leaf, *parts of the others) over `tree`. `what` names the trees in a refusal."""
    if is_leaf is not None and is_leaf(tree):
        return f(tree, *others)
    for other in others:
        if not nests_like(tree, other):
            raise TypeError(f"{what} do not nest alike: {described(tree)} against {described(other)}")
        if is_sequence(tree):
            ir.same_size(len(tree), len(other), f"the lengths of {what}")
    if tree is None:
        return None
    if isinstance(tree, dict):
        return {key: walk(f, tree[key], [other[key] for other in others], what, is_leaf) for key in tree}
    if not is_sequence(tree):
        return f(tree, *others)
    items = [walk(f, parts[0], parts[1:], what, is_leaf) for parts in zip(tree, *others)]
    return tuple(items) if isinstance(tree, tuple) else items


def tree_map(f, tree, *rest, is_leaf=None):
    """f on the corresponding leaves of nested tuples, lists and dicts, nested like the first."""
    return walk(f, tree, rest, "the trees given to `tree_map`", is_leaf)


def tree_leaves(tree, is_leaf=None):
    """The leaves of nested tuples, lists and dicts, in order. None has no leaves."""
    leaves = []
    tree_map(leaves.append, tree, is_leaf=is_leaf)
    return leaves


def with_leaves(tree, leaves):
    """The nesting of `tree` around other leaves."""
    rest = list(leaves)
    return tree_map(lambda _: rest.pop(0), tree)


def zeros_like(leaf):
    return ir.broadcast_to(ir.asarray(0, ir.result_type(leaf)), shape_of(leaf)) if is_number(leaf) else leaf


def fitted(tree, like, what, any_sizes=False):
    """`tree` with the nesting, element types and shapes of `like`, or a refusal that names `what`."""

    def fit(model, leaf):
        if not is_number(model):
            return model
        dtype, shape = ir.result_type(model), shape_of(model)
        if isinstance(leaf, list) and shape:
            leaf = ir.asarray(leaf)
        fits = is_number(leaf) and len(shape_of(leaf)) == len(shape)
        if fits and not ir.is_weak(leaf) and not ir.is_weak(model):
            fits = leaf.dtype == dtype
        if not fits or (is_float(leaf) and not is_float(model)):
            raise TypeError(
                f"{what} do not match: {described(model)} against {described(leaf)}",
                "give both one element type and shape, with astype or np.broadcast_to",
            )
        shape = shape_of(leaf) if any_sizes else shape
        for size, other in zip(shape, shape_of(leaf)):
            ir.same_size(size, other, f"the sizes of {what}")
        return ir.cast_shape(ir.asarray(leaf, dtype), shape)

    return walk(fit, like, [tree], what)


def fitted_tangents(tangents, primals, what):
    """The same, but whatever stands for an integer's tangent is ignored, and None is zero."""

    def given(primal, tangent):
        return tangent if is_float(primal) and tangent is not None else zeros_like(primal)

    return fitted(walk(given, primals, [tangents], what), primals, what)
