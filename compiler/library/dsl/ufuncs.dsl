"""The ufunc decorators. A call is a nest of maps over the axes that broadcast."""

import intrinsics as ir
from dsl.mapping import checked_axis, placed
from dsl.trees import described, is_number, is_sequence, shape_of, tree_map

KIND_ORDER = {"b": 0, "i": 1, "u": 1, "f": 2}


def converted(fun, args):
    """The arguments in the element types that `fun` declares."""
    parameters = ir.annotations(fun)[0]
    args = [ir.asarray(arg) if is_sequence(arg) else arg for arg in args]

    def chosen_type(types):
        sharing = [arg for arg, parameter in zip(args, parameters) if parameter[1] == types]
        if not all(ir.is_weak(arg) for arg in sharing):
            for member in types:
                if ir.result_type(member, *sharing) == member:
                    return member
        return types[-1]

    own = list(args)
    for k, (arg, (name, types, _)) in enumerate(zip(args, parameters)):
        if types is not None and is_number(arg):
            dtype = chosen_type(types)
            if KIND_ORDER[ir.result_type(arg).kind] > KIND_ORDER[dtype.kind]:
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
            raise ValueError(
                f"argument {k} of `{fun.__name__}` has the core ({', '.join(core)}), but is {described(arg)}"
            )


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
            ir.check(
                len(rows) > 0, ValueError, f"`{fun.__name__}` has no identity, so it cannot reduce nothing"
            )
        total = ir.copy(
            ir.broadcast_to(ir.asarray(0 if identity is None else identity, rows.dtype), rows.shape[1:])
        )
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
        call,
        __wrapped__=fun,
        signature=signature,
        identity=identity,
        outer=outer,
        reduce=reduce,
        accumulate=accumulate,
    )


def vectorize(fun=None, identity=None):
    """A ufunc: `fun` on each element after broadcasting. Array annotations are core dimensions."""
    if fun is None:
        return lambda fun: vectorize(fun, identity)
    if not callable(fun):
        raise TypeError(
            "`vectorize` takes no list of signatures", "write @vectorize, and annotate the parameters"
        )

    def call(*args, **kwargs):
        args = converted(fun, ir.positional(fun, args, kwargs))
        declared = [dims for _, _, dims in ir.annotations(fun)[0]]
        cores = [declared[k] if k < len(declared) else () for k in range(len(args))]
        require_core_axes(fun, args, cores)
        return over_outer_axes(fun, args, [len(core) for core in cores])

    return with_methods(call, fun, None, identity)


# ---- Signatures in NumPy's notation ----

OPERATIONS = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "//": lambda a, b: a // b,
}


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
                    a, b = (
                        evaluated(expression[:at], sizes),
                        evaluated(expression[at + len(operator) :], sizes),
                    )
                    if a is None or b is None:
                        return None
                    return OPERATIONS[operator](a, b)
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
            shape[axis] = ir.same_size(
                expected, shape[axis], f"the core dimension `{dim}` and the size of {what}"
            )
        elif is_name(dim):
            sizes[dim] = shape[axis]
    return ir.cast_shape(x, shape) if core else x


def guvectorize(signature, *numba_style):
    """A ufunc over the core dimensions of a signature such as "(m,n),(n)->(m)"."""
    if numba_style or not isinstance(signature, str):
        raise TypeError(
            "`guvectorize` takes one signature, and no list of types", 'write @guvectorize("(n),(n)->()")'
        )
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
                raise TypeError(
                    f"`{name}` has {len(inputs)} inputs in its signature, and is given {len(args)}"
                )
            require_core_axes(fun, args, inputs)
            sizes = {}
            args = [
                with_core(arg, core, sizes, f"argument {k}")
                for k, (arg, core) in enumerate(zip(args, inputs))
            ]

            def checked(*cores):
                returned = fun(*cores)
                results = returned if len(outputs) > 1 and is_sequence(returned) else [returned]
                results = [ir.asarray(result) if is_sequence(result) else result for result in results]
                if len(results) != len(outputs) or not all(is_number(result) for result in results):
                    raise TypeError(f"`{name}` must return what its signature says: {sides[1]}")
                known = dict(sizes)
                for k, (result, core) in enumerate(zip(results, outputs)):
                    if len(shape_of(result)) != len(core):
                        raise ValueError(
                            f"result {k} of `{name}` has the core ({', '.join(core)}), "
                            f"but is {described(result)}"
                        )
                    results[k] = with_core(result, core, known, f"result {k}")
                return tuple(results) if len(outputs) > 1 else results[0]

            return over_outer_axes(
                ir.function_object(checked, __wrapped__=fun), args, [len(core) for core in inputs]
            )

        return ir.function_object(call, __wrapped__=fun, signature=signature, identity=None)

    return decorate
