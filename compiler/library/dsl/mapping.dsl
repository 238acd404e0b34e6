"""vmap. It is a map, so every element follows its own branches and loops."""

import intrinsics as ir
from dsl.trees import described, is_sequence, require_callable, shape_of, tree_map, walk


def with_axes(f, axes, tree, what):
    """f(axis, leaf) over `tree`, where one axis, or None, may stand for a whole subtree."""

    def on_subtree(axis, subtree):
        if axis is not None and not (isinstance(axis, int) and ir.is_constant(axis)):
            raise TypeError(f"`{what}` must be made of constant integers and None")
        return tree_map(lambda leaf: f(axis, leaf), subtree)

    def is_axis(part):
        return not is_sequence(part) and not isinstance(part, dict)

    found = walk(on_subtree, axes, [tree], f"`{what}` and the values that it describes", is_axis)
    return nested_as(tree, axes, found)


def nested_as(tree, axes, found):
    """`found`, which nests like `axes`, with the kinds of sequence and the order of keys of `tree`."""
    if isinstance(axes, dict):
        return {key: nested_as(tree[key], axes[key], found[key]) for key in tree}
    if not is_sequence(axes):
        return found
    items = [nested_as(*parts) for parts in zip(tree, axes, found)]
    return tuple(items) if isinstance(tree, tuple) else items


def checked_axis(axis, leaf, what):
    rank = len(shape_of(leaf))
    if not -rank <= axis < rank:
        hint = "give None for an argument that is not mapped" if what == "in_axes" else None
        raise ValueError(f"`{what}` asks for axis {axis} of {described(leaf)}", hint)
    return axis % rank


def row(x, axis, count, i):
    if axis is None:
        return x
    axis %= x.ndim
    shape = x.shape[:axis] + (count,) + x.shape[axis + 1 :]
    return ir.cast_shape(x, shape)[(slice(None),) * axis + (i,)]


def placed(axis, stacked):
    if axis is None:
        first = stacked[0]
        same = (stacked == first) | ((stacked != stacked) & (first != first))
        ir.check(same, ValueError, "`out_axes` is None for a result that differs between elements")
        return ir.copy(first)
    order = list(range(1, stacked.ndim))
    order.insert(checked_axis(axis, stacked, "out_axes"), 0)
    return ir.transpose(stacked, order)


def vmap(fun, in_axes=0, out_axes=0, axis_size=None):
    """`fun` on each slice of its arguments along `in_axes`, with the results stacked along `out_axes`."""
    require_callable(fun, "vmap")

    def mapped(*args, **kwargs):
        axes = (in_axes, 0)
        inputs = ir.tree_copy((args, kwargs))
        sizes = [] if axis_size is None else [axis_size]

        def note_size(axis, x):
            if axis is not None:
                sizes.append(shape_of(x)[checked_axis(axis, x, "in_axes")])

        with_axes(note_size, axes, inputs, "in_axes")
        if not sizes:
            raise ValueError(
                "`vmap` has no array to map over", "map at least one argument, or give `axis_size`"
            )
        for size in sizes[1:]:
            ir.same_size(sizes[0], size, "the sizes that `vmap` maps over")

        def element(i):
            rows = with_axes(lambda axis, x: row(x, axis, sizes[0], i), axes, inputs, "in_axes")
            own_args, own_kwargs = ir.tree_copy(rows)
            return fun(*own_args, **own_kwargs)

        stacked = ir.map(sizes[0], ir.function_object(element, __wrapped__=fun))
        return with_axes(placed, out_axes, stacked, "out_axes")

    return mapped
