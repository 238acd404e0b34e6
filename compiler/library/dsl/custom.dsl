"""Ways to change what differentiation does."""

import intrinsics as ir
from dsl.trees import (
    described,
    fitted,
    fitted_tangents,
    is_float,
    is_sequence,
    shape_of,
    tree_leaves,
    tree_map,
    zeros_like,
)


def stop_gradient(x):
    """`x`, as a constant to every derivative."""

    def stop(leaf):
        if not is_float(leaf):
            return leaf
        stopped = ir.elementwise("stop_gradient", leaf)
        return ir.weak(stopped) if ir.is_weak(leaf) else stopped

    return tree_map(stop, x)


def checkpoint(fun):
    """`fun`, of which reverse mode keeps only the arguments, and runs it again for the rest."""

    def call(args, kwargs):
        return fun(*args, **kwargs)

    named = ir.function_object(call, __wrapped__=fun)
    return ir.function_object(lambda *args, **kwargs: ir.checkpoint(named, (args, kwargs)), __wrapped__=fun)


def require_pair(result, what, items):
    if not is_sequence(result) or len(result) != 2:
        raise TypeError(f"{what} must return a pair of {items}, not {described(result)}")


def with_rule(fun, nondiff_argnums, tangent_rule, is_reverse_only):
    """`fun`, differentiated by tangent_rule(fixed, everything, primals, tangents, as_result).

    `fixed` holds the arguments that `nondiff_argnums` names, and everything(primals) puts them back
    among the others. as_result(x, source) checks that x has the types of the function's own result.
    """
    cache = ir.rule_cache()

    def call(*args, **kwargs):
        args = ir.positional(fun, args, kwargs)
        fixed = [args[k] for k in sorted(nondiff_argnums)]
        varied = tuple(arg for k, arg in enumerate(args) if k not in nondiff_argnums)

        def everything(primals):
            rest = list(primals)
            return [arg if k in nondiff_argnums else rest.pop(0) for k, arg in enumerate(args)]

        def rule(primals, tangents, like, sizes_vary):
            def as_result(x, source):
                return fitted(x, like, f"the results of `{fun.__name__}` and of its {source}", sizes_vary)

            return tangent_rule(fixed, everything, primals, tangents, as_result)

        if not fixed:
            return ir.call_with_rule(fun, varied, rule, cache, is_reverse_only)
        partial = ir.function_object(lambda *primals: fun(*everything(primals)), __wrapped__=fun)
        return ir.call_with_rule(partial, varied, rule, None, is_reverse_only)

    return call


def custom_jvp(fun, nondiff_argnums=()):
    """`fun`, with the derivative that `.defjvp(rule)` or `.defjvps(*rules)` gives it.

    rule(primals, tangents) returns the result and its tangent. With `defjvps` there is a
    rule(tangent, result, *primals), or None, for each argument, and their terms are added.
    """
    rules = []

    def tangent_rule(fixed, everything, primals, tangents, as_result):
        if not rules:
            raise TypeError(
                f"`{fun.__name__}` is a custom_jvp with no rule", "give it one with .defjvp(rule)"
            )
        pair = rules[-1](*fixed, primals, tangents)
        require_pair(pair, f"the rule of `{fun.__name__}`", "the result and its tangent")
        result = as_result(pair[0], "rule")
        what = f"the result of `{fun.__name__}` and the tangent from its rule"
        return result, fitted_tangents(pair[1], result, what)

    call = with_rule(fun, nondiff_argnums, tangent_rule, False)

    def defjvp(rule):
        rules.append(rule)
        return rule

    def defjvps(*by_argument):
        if nondiff_argnums:
            raise TypeError("`defjvps` cannot be used with `nondiff_argnums`", "use .defjvp(rule)")

        def rule(primals, tangents):
            result, total = call(*primals), None
            for term_of, tangent in zip(by_argument, tangents):
                if term_of is not None and any(is_float(leaf) for leaf in tree_leaves(tangent)):
                    term = tree_map(spread, result, term_of(tangent, result, *primals))
                    total = term if total is None else tree_map(lambda a, b: a + b, total, term)
            return result, tree_map(zeros_like, result) if total is None else total

        defjvp(rule)

    return ir.function_object(call, __wrapped__=fun, defjvp=defjvp, defjvps=defjvps)


def spread(result, term):
    return ir.broadcast_to(ir.asarray(term, ir.result_type(result)), shape_of(result))


def custom_vjp(fun, nondiff_argnums=()):
    """`fun`, with the reverse derivative that `.defvjp(forward, backward)` gives it.

    forward(*arguments) returns the result and what to keep. backward(kept, cotangent) returns a
    tuple with a cotangent, or None, for each argument.
    """
    rules = []

    def tangent_rule(fixed, everything, primals, tangents, as_result):
        name = fun.__name__
        if not rules:
            raise TypeError(
                f"`{name}` is a custom_vjp with no rule", "give it one with .defvjp(forward, backward)"
            )
        forward, backward = rules[-1]
        pair = forward(*everything(primals))
        require_pair(pair, f"the forward rule of `{name}`", "the result and what to keep")
        result = as_result(pair[0], "forward rule")

        def pull(cotangent):
            pulled = backward(*fixed, ir.tree_copy(pair[1]), cotangent)
            if not is_sequence(pulled) or len(pulled) != len(primals):
                raise TypeError(
                    f"the backward rule of `{name}` must return a tuple of {len(primals)}, "
                    f"not {described(pulled)}",
                    "return a cotangent, or None, for each argument",
                )
            given = [tree_map(zeros_like, x) if part is None else part for x, part in zip(primals, pulled)]
            return fitted_tangents(
                given, primals, f"the arguments of `{name}` and the results of its backward rule"
            )

        return result, ir.pulled_back_by(pull, result, tangents)

    def defvjp(fwd, bwd):
        rules.append((fwd, bwd))

    return ir.function_object(
        with_rule(fun, nondiff_argnums, tangent_rule, True), __wrapped__=fun, defvjp=defvjp
    )
