"""Forward and reverse mode, and what is made of them."""

import intrinsics as ir
from dsl.trees import (
    described,
    fitted_tangents,
    is_float,
    is_number,
    is_sequence,
    require_callable,
    shape_of,
    tree_leaves,
    tree_map,
    with_leaves,
    zeros_like,
)

# ---- Arguments and results ----


def require_floats(tree, what, hint):
    for leaf in tree_leaves(tree):
        if not is_float(leaf):
            reason = "integers have no derivative" if is_number(leaf) else "it needs floats"
            raise TypeError(f"{what} {described(leaf)}: {reason}", hint)


def require_float_arguments(arguments, transform):
    what = f"`{transform}` is asked for a derivative with respect to"
    require_floats(
        arguments, what, "convert it to a float, or leave it out of the arguments that are differentiated"
    )


def positions(argnums, count):
    """`argnums` as a list of positions among `count` arguments."""
    chosen = []
    for number in argnums if is_sequence(argnums) else [argnums]:
        if not isinstance(number, int) or not ir.is_constant(number):
            raise TypeError("`argnums` must be a constant integer, or a tuple of them")
        if not -count <= number < count:
            raise TypeError(
                f"`argnums` asks for argument {number}, but the call passes only {count} by position"
            )
        if number % count in chosen:
            raise ValueError(f"`argnums` names argument {number % count} twice")
        chosen.append(number % count)
    return chosen


def restricted(fun, args, kwargs, argnums):
    """`fun` as a function of the chosen arguments alone, and those arguments."""
    chosen = positions(argnums, len(args))

    def partial(*varied):
        others = [None if k in chosen else arg for k, arg in enumerate(args)]
        own, own_kwargs = ir.tree_copy((others, kwargs))
        for k, arg in zip(chosen, varied):
            own[k] = arg
        return fun(*own, **own_kwargs)

    return ir.function_object(partial, __wrapped__=fun), ir.tree_copy(tuple(args[k] for k in chosen))


def paired(fun, has_aux):
    """`fun` as a function that returns what is differentiated and what is not."""

    def pair(*args):
        result = fun(*args)
        if not has_aux:
            return result, None
        if not is_sequence(result) or len(result) != 2:
            raise TypeError(f"with `has_aux`, the function must return a pair, not {described(result)}")
        return result[0], result[1]

    return ir.function_object(pair, __wrapped__=fun)


# ---- Products with the Jacobian ----


def jvp(fun, primals, tangents, has_aux=False):
    """fun(*primals), and its derivative in the direction of `tangents`."""
    require_callable(fun, "jvp")
    if not is_sequence(primals) or not is_sequence(tangents):
        raise TypeError("`jvp` takes its primals and its tangents as tuples", "write jvp(f, (x,), (dx,))")
    primals = ir.tree_copy(tuple(primals))
    fitting = fitted_tangents(tangents, primals, "the primals and tangents of `jvp`")
    tree_map(require_tangent_space, primals, tangents)
    (result, aux), (tangent, _) = ir.jvp(paired(fun, has_aux), primals, fitting)
    return (result, tangent, aux) if has_aux else (result, tangent)


def require_tangent_space(primal, tangent):
    """An integer may only have a constant zero, such as a custom rule is handed for it."""
    if is_float(primal) or not is_number(primal) or not is_number(tangent):
        return
    if not ir.known(ir.reduce("and", tangent == 0, range(len(shape_of(tangent))))):
        require_float_arguments(primal, "jvp")


def linearize(fun, *primals, has_aux=False):
    """fun(*primals), and the linear function that gives its derivative in any direction."""
    require_callable(fun, "linearize")
    primals = ir.tree_copy(primals)
    require_float_arguments(primals, "linearize")
    result, aux, push = ir.linearize(paired(fun, has_aux), primals)

    def pushforward(*tangents):
        return push(fitted_tangents(tangents, primals, "the primals and tangents of `linearize`"))

    return (result, pushforward, aux) if has_aux else (result, pushforward)


def checked_pullback(pull, result, transform):
    like = tree_map(zeros_like, result)

    def pullback(cotangent):
        return pull(fitted_tangents(cotangent, like, f"the result and the cotangent of `{transform}`"))

    return pullback


def vjp(fun, *primals, has_aux=False):
    """fun(*primals), and the function that takes a cotangent of it to one for each primal."""
    require_callable(fun, "vjp")
    primals = ir.tree_copy(primals)
    require_float_arguments(primals, "vjp")
    result, aux, pull = ir.vjp(paired(fun, has_aux), primals)
    pullback = checked_pullback(pull, result, "vjp")
    return (result, pullback, aux) if has_aux else (result, pullback)


def linear_transpose(fun, *primals):
    """The transpose of a linear function. Only the types of `primals` are used."""
    require_callable(fun, "linear_transpose")
    require_float_arguments(primals, "linear_transpose")
    result, pull = ir.linear_transpose(fun, primals)
    return checked_pullback(pull, result, "linear_transpose")


# ---- Gradients ----


def require_one_float(value, transform):
    message = f"`{transform}` needs a function that returns one float, not {described(value)}"
    if not is_number(value):
        raise TypeError(message, "to return more, pass has_aux=True")
    if not is_float(value):
        raise TypeError(message, "integers have no derivative; return a float")
    if shape_of(value):
        raise TypeError(message, "sum the result, or use jacrev or vmap")


def gradient_function(fun, argnums, has_aux, transform):
    require_callable(fun, transform)

    def evaluate(args, kwargs):
        partial, chosen = restricted(fun, args, kwargs, argnums)
        require_float_arguments(chosen, transform)
        value, aux, pull = ir.vjp(paired(partial, has_aux), chosen)
        require_one_float(value, transform)
        gradients = pull(ir.asarray(1, ir.result_type(value)))
        return value, aux, gradients if is_sequence(argnums) else gradients[0]

    return evaluate


def value_and_grad(fun, argnums=0, has_aux=False):
    """A function that gives both what `fun` does and its gradient."""
    evaluate = gradient_function(fun, argnums, has_aux, "value_and_grad")

    def value_and_gradient(*args, **kwargs):
        value, aux, gradients = evaluate(args, kwargs)
        return ((value, aux) if has_aux else value), gradients

    return value_and_gradient


def grad(fun, argnums=0, has_aux=False):
    """The gradient of a function that returns one float, in the arguments that `argnums` names."""
    evaluate = gradient_function(fun, argnums, has_aux, "grad")

    def gradient(*args, **kwargs):
        _, aux, gradients = evaluate(args, kwargs)
        return (gradients, aux) if has_aux else gradients

    return gradient


# ---- Jacobians ----


def on_basis(linear, domain, k):
    """The leaves of `linear` at each unit vector of leaf k of `domain`, whose axes come first."""
    leaves = tree_leaves(domain)
    shape, dtype = shape_of(leaves[k]), ir.result_type(leaves[k])

    def at(index):
        if len(index) < len(shape):
            return ir.map(shape[len(index)], lambda i: at(index + [i]))
        hot = True
        for axis, i in enumerate(index):
            hot = (ir.iota(shape, axis, i64) == i) & hot
        unit = ir.elementwise("select", hot, dtype(1), dtype(0))
        vector = [unit if j == k else zeros_like(leaf) for j, leaf in enumerate(leaves)]
        return tree_leaves(linear(with_leaves(domain, vector)))

    return at([])


def jacobian_function(fun, argnums, has_aux, transform):
    require_callable(fun, transform)

    def jacobian(*args, **kwargs):
        partial, chosen = restricted(fun, args, kwargs, argnums)
        require_float_arguments(chosen, transform)
        is_forward = transform == "jacfwd"
        result, aux, linear = (ir.linearize if is_forward else ir.vjp)(paired(partial, has_aux), chosen)
        require_floats(result, f"the function given to `{transform}` returns", "return it with has_aux=True")
        domain = chosen if is_forward else result
        images = [on_basis(linear, domain, k) for k in range(len(tree_leaves(domain)))]
        ranks = [len(shape_of(leaf)) for leaf in tree_leaves(chosen)]

        def block(row, column):
            if not is_forward:
                return images[row][column]
            axes = list(range(len(shape_of(images[column][row]))))
            order = axes[ranks[column] :] + axes[: ranks[column]]
            return ir.copy(ir.transpose(images[column][row], order)) if axes else images[column][row]

        def blocks(row):
            by_argument = with_leaves(chosen, [block(row, column) for column in range(len(ranks))])
            return by_argument if is_sequence(argnums) else by_argument[0]

        matrix = with_leaves(result, [blocks(row) for row in range(len(tree_leaves(result)))])
        return (matrix, aux) if has_aux else matrix

    return jacobian


def jacfwd(fun, argnums=0, has_aux=False):
    """The Jacobian, a column at a time: best when there are few inputs."""
    return jacobian_function(fun, argnums, has_aux, "jacfwd")


def jacrev(fun, argnums=0, has_aux=False):
    """The Jacobian, a row at a time: best when there are few results."""
    return jacobian_function(fun, argnums, has_aux, "jacrev")


def hessian(fun, argnums=0, has_aux=False):
    """The second derivatives, by forward mode over reverse mode."""
    require_callable(fun, "hessian")
    return jacfwd(jacrev(fun, argnums, has_aux), argnums, has_aux)
