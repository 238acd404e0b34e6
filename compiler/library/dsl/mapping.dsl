"""vmap and the ufunc decorators. Each is a nest of maps, so every element follows its own branches and loops."""
import intrinsics as ir
from dsl.trees import described, is_number, is_sequence, shape_of, tree_map, walk

# ---- vmap ----


def with_axes(f, axes, tree, what):
    """f(axis, leaf) over `tree`, where one axis, or None, may stand for a whole subtree."""

    def on_subtree(axis, subtree):
        if axis is not None and not (isinstance(axis, int) and ir.is_constant(axis)):
            raise TypeError(f"`{what}` must be made of constant integers and None")
        return subtree if axis is None and what == "in_axes" else tree_map(lambda leaf: f(axis, leaf), subtree)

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
    if not callable(fun):
        raise TypeError(f"`vmap` needs a function, not {described(fun)}", "write vmap(f)(x), not vmap(f(x))")

    def mapped(*args, **kwargs):
        axes = (in_axes, 0)
        inputs = (tuple(ir.asarray(a) if isinstance(a, list) and not ir.is_constant(len(a)) else a for a in args), kwargs)
        sizes = [] if axis_size is None else [axis_size]
        with_axes(lambda axis, x: sizes.append(shape_of(x)[checked_axis(axis, x, "in_axes")]), axes, inputs, "in_axes")
        if not sizes:
            raise ValueError("`vmap` has no array to map over", "map at least one argument, or give `axis_size`")
        for size in sizes[1:]:
            ir.same_size(sizes[0], size, "the sizes that `vmap` maps over")

        def element(i):
            rows = with_axes(lambda axis, x: row(x, axis % x.ndim, sizes[0], i), axes, inputs, "in_axes")
            own_args, own_kwargs = ir.tree_copy(rows)
            return fun(*own_args, **own_kwargs)

        return with_axes(placed, out_axes, ir.map(sizes[0], ir.function_object(element, __wrapped__=fun)), "out_axes")

    return mapped


# ---- Ufuncs ----


def converted(fun, args):
    """The arguments in the element types that `fun` declares."""
    parameters = ir.annotations(fun)[0]

    def chosen_type(types):
        sharing = [arg for arg, parameter in zip(args, parameters) if parameter[1] == types]
        if not all(ir.is_weak(arg) for arg in sharing):
            for member in types:
                if ir.result_type(member, *sharing) == member:
                    return member
        return types[-1]

    own = [ir.asarray(arg) if is_sequence(arg) else arg for arg in args]
    args = tuple(own)
    for k, (arg, (name, types, _)) in enumerate(zip(args, parameters)):
        if types is not None and is_number(arg):
            dtype = chosen_type(types)
            if "bif".index(ir.result_type(arg).kind.replace("u", "i")) > "bif".index(dtype.kind.replace("u", "i")):
                raise TypeError(
                    f"`{name}` of `{fun.__name__}` is declared {dtype.name}, and is given {described(arg)}",
                    "convert it with astype",
                )
            own[k] = ir.asarray(arg, dtype)
    return own


def over_outer_axes(fun, args, core_ranks):
    """`fun` on the last `core_ranks` axes of each argument, broadcast over the others."""
    outer_shapes = [shape_of(arg)[: len(shape_of(arg)) - rank] for arg, rank in zip(args, core_ranks)]
    outer = ir.broadcast_shapes(*outer_shapes)

    def at(index):
        if len(index) < len(outer):
            return ir.map(outer[len(index)], ir.function_object(lambda i: at(index + (i,)), __wrapped__=fun))
        return fun(*ir.tree_copy([core_at(arg, shape, index) for arg, shape in zip(args, outer_shapes)]))

    def core_at(arg, shape, index):
        if not shape:
            return arg
        skipped = len(outer) - len(shape)
        sizes = tuple(1 if ir.known(size == 1) else full for size, full in zip(shape, outer[skipped:]))
        places = tuple(0 if ir.known(size == 1) else i for size, i in zip(shape, index[skipped:]))
        return ir.cast_shape(arg, sizes + arg.shape[len(shape) :])[places]

    return tree_map(lambda leaf: ir.asarray(leaf)[()] if ir.is_weak(leaf) else leaf, at(()))


def require_core_axes(fun, args, cores):
    for k, (arg, core) in enumerate(zip(args, cores)):
        if len(shape_of(arg)) < len(core):
            raise ValueError(f"argument {k} of `{fun.__name__}` has the core ({', '.join(core)}), but is {described(arg)}")


def with_methods(call, fun, signature, identity):
    """A ufunc, with the methods that NumPy gives one of two scalars."""

    def outer(a, b):
        a, b = ir.asarray(a), ir.asarray(b)
        return call(a[(...,) + (None,) * b.ndim], b)

    def leading(a, axis):
        a = ir.asarray(a)
        axis = checked_axis(axis, a, "axis")
        return ir.transpose(a, [axis] + [k for k in range(a.ndim) if k != axis])

    def reduce(a, axis=0):
        rows = leading(ir.asarray(a).ravel(), 0) if axis is None else leading(a, axis)
        if identity is None:
            ir.check(len(rows) > 0, ValueError, f"`{fun.__name__}` has no identity, so it cannot reduce nothing")
        total = ir.copy(ir.broadcast_to(ir.asarray(0 if identity is None else identity, rows.dtype), rows.shape[1:]))
        for i in range(len(rows)):
            total = ir.copy(rows[0]) if i == 0 else call(total, rows[i])
        return total

    def accumulate(a, axis=0):
        rows = leading(a, axis)
        sample = ir.asarray(1, rows.dtype)
        totals = ir.copy(ir.asarray(rows, call(sample, sample).dtype))
        for i in range(1, len(rows)):
            totals[i] = call(totals[i - 1], rows[i])
        return placed(axis, totals)

    return ir.function_object(
        call, __wrapped__=fun, signature=signature, identity=identity, outer=outer, reduce=reduce, accumulate=accumulate
    )


def vectorize(fun=None, identity=None):
    """A ufunc: `fun` on each element after broadcasting. Array annotations are core dimensions."""
    if fun is None:
        return lambda fun: vectorize(fun, identity)
    if not callable(fun):
        raise TypeError("`vectorize` takes no list of signatures", "write @vectorize, and annotate the parameters")

    def call(*args, **kwargs):
        args = converted(fun, ir.positional(fun, args, kwargs))
        declared = [dims for _, _, dims in ir.annotations(fun)[0]]
        cores = [declared[k] if k < len(declared) else () for k in range(len(args))]
        require_core_axes(fun, args, cores)
        return over_outer_axes(fun, args, [len(core) for core in cores])

    return with_methods(call, fun, None, identity)


# ---- Signatures in NumPy's notation ----


def parsed_cores(text, signature):
    """[("m", "n"), ()] from "(m,n),()"."""
    if text[:1] != "(" or text[-1:] != ")":
        raise ValueError(f"{signature!r} is not a signature", 'write it like "(m,n),(n)->(m)"')
    return [tuple(core.split(",")) if core else () for core in text[1:-1].split("),(")]


def is_name(word):
    return word[:1].isalpha() or word[:1] == "_"


def evaluated(expression, sizes):
    """A size such as n+1 or n*(n-1)//2, or None if it has a name that no input binds."""
    for operators in (("+", "-"), ("*", "//")):
        depth = 0
        for at in reversed(list(range(len(expression)))):
            depth += expression[at].count(")") - expression[at].count("(")
            for operator in operators:
                if depth == 0 and expression[at : at + len(operator)] == operator:
                    a, b = evaluated(expression[:at], sizes), evaluated(expression[at + len(operator) :], sizes)
                    if a is None or b is None:
                        return None
                    return a + b if operator == "+" else a - b if operator == "-" else a * b if operator == "*" else a // b
    if expression[:1] == "(":
        return evaluated(expression[1:-1], sizes)
    if not is_name(expression) and (not expression or any(digit not in "0123456789" for digit in expression)):
        raise ValueError(f"{expression!r} is not a size", "write a name, a number, or arithmetic on them")
    return sizes.get(expression) if is_name(expression) else int(expression)


def with_core(x, core, sizes, what):
    """`x`, once its last axes are checked against `core`. New names are added to `sizes`."""
    shape = list(shape_of(x))
    for axis, dim in zip(range(len(shape) - len(core), len(shape)), core):
        expected = evaluated(dim, sizes)
        if expected is not None:
            shape[axis] = ir.same_size(expected, shape[axis], f"the core dimension `{dim}` and the size of {what}")
        elif is_name(dim):
            sizes[dim] = shape[axis]
    return ir.cast_shape(x, shape) if core else x


def guvectorize(signature, *numba_style):
    """A ufunc over the core dimensions of a signature such as "(m,n),(n)->(m)". The body returns its results."""
    if numba_style or not isinstance(signature, str):
        raise TypeError("`guvectorize` takes one signature, and no list of types", 'write @guvectorize("(n),(n)->()")')
    sides = signature.replace(" ", "").split("->")
    inputs = parsed_cores(sides[0], signature)
    outputs = parsed_cores(sides[1] if len(sides) == 2 else "", signature)

    def decorate(fun):
        name = fun.__name__
        if len(ir.annotations(fun)[0]) == len(inputs) + len(outputs):
            raise TypeError(
                f"`{name}` has parameters for its outputs, but the body of a guvectorize returns its results",
                "remove those parameters, make the arrays in the body, and return them",
            )

        def call(*args, **kwargs):
            args = converted(fun, ir.positional(fun, args, kwargs))
            if len(args) != len(inputs):
                raise TypeError(f"`{name}` has {len(inputs)} inputs in its signature, and is given {len(args)}")
            require_core_axes(fun, args, inputs)
            sizes = {}
            args = [with_core(arg, core, sizes, f"argument {k}") for k, (arg, core) in enumerate(zip(args, inputs))]

            def checked(*cores):
                returned = fun(*cores)
                results = returned if len(outputs) > 1 and is_sequence(returned) else [returned]
                results = [ir.asarray(result) if is_sequence(result) else result for result in results]
                if len(results) != len(outputs) or not all(is_number(result) for result in results):
                    raise TypeError(f"`{name}` must return what its signature says: {sides[1]}")
                known = dict(sizes)
                for k, (result, core) in enumerate(zip(results, outputs)):
                    if len(shape_of(result)) != len(core):
                        raise ValueError(f"result {k} of `{name}` has the core ({', '.join(core)}), but is {described(result)}")
                    results[k] = with_core(result, core, known, f"result {k}")
                return tuple(results) if len(outputs) > 1 else results[0]

            return over_outer_axes(ir.function_object(checked, __wrapped__=fun), args, [len(core) for core in inputs])

        return ir.function_object(call, __wrapped__=fun, signature=signature, identity=None)

    return decorate
