/* Functions that tell the transforms how to treat them: custom rules and checkpoints.
 *
 * Outside every derivative they are ordinary calls. Inside, each becomes a closed function. A rule
 * is staged with it, for one order of derivative less, which is what ends the recursion of a rule
 * that calls its own function. */
#include "stage/convert.h"
#include "stage/list.h"
#include "stage/transform.h"

/* ---- Calls with a rule ---- */

typedef struct {
    Function *function; /* of the environment, then the floats among the arguments */
    Values environment;
    Tree result;
} RuledFunction;

typedef struct {
    Object *function, *rule;
    Tree arguments;
    const Region *primal;
    Tree result;
    const Region *derivative;
} Staging;

/* Gives a parameter to each float among the arguments. The other leaves are closed over. */
static Object *as_parameters(Stager *st, Builder *inner, const Tree *arguments, bool are_tangents)
{
    Values leaves = {0};
    FOR_EACH (leaf, arguments->leaves)
        vec_push(st->cx, &leaves,
                 dtype_is_float(leaf->dtype) ? ir_param(inner, leaf->dtype, &leaf->shape)
                 : are_tangents              ? ir_full_like(inner, leaf, 0)
                                             : leaf);
    return tree_rebuild(st, arguments, leaves, true);
}

static void stage_rule(Stager *st, void *staging)
{
    Staging *s = staging;
    Builder inner = ir_begin(&st->at.b);
    Values zeros = {0};
    bool sizes_vary = false;
    FOR_EACH (leaf, s->result.leaves) {
        Shape shape = leaf->shape;
        for (int axis = 0; axis < shape.rank; axis++)
            if (ir_region_defines_size(s->primal, shape.dims[axis]))
                shape.dims[axis] = size_const(st->cx, 0);
        sizes_vary |= !shape_equal(&shape, &leaf->shape);
        vec_push(st->cx, &zeros, ir_full(&inner, leaf->dtype, &shape, 0));
    }
    Object *primals = as_parameters(st, &inner, &s->arguments, false);
    Object *tangents = as_parameters(st, &inner, &s->arguments, true);
    Object *like = tree_rebuild(st, &s->result, zeros, true);
    Objects arguments = OBJECTS(primals, tangents, like, object_bool(st, sizes_vary));

    st->at.derivative_order--;
    Values pair = stage_call_in(st, &inner, s->rule, arguments).leaves;
    st->at.derivative_order++;
    Values results = values_slice(pair, 0, zeros.count);
    Values pushed = vectors_for(&inner, results, values_slice(pair, zeros.count, pair.count));
    s->derivative = ir_end(&inner, values_concat(st->cx, results, pushed));
}

static RuledFunction *stage_with_rule(Stager *st, Staging s, bool is_reverse_only)
{
    const Builder *b = &st->at.b;
    Builder inner = ir_begin(b);
    s.result = stage_call_in(st, &inner, s.function,
                             as_parameters(st, &inner, &s.arguments, false)->items);
    s.primal = ir_end(&inner, s.result.leaves);
    Diagnostic *refusal = attempt(st, stage_rule, &s);
    if (refusal && is_limit(refusal))
        diag_raise(st->cx, refusal);

    const char *name = callable_name(s.function);
    Values environment =
        lambda_environment(st->cx, (const Region *[]){s.primal, s.derivative}, refusal ? 1 : 2);
    Function *function = lambda_close(b, s.primal, environment, name);
    function->rule =
        MAKE(st->cx, CustomRule, .kind = RULE_TANGENT, .refusal = refusal,
             .function = refusal ? NULL : lambda_close(b, s.derivative, environment, name),
             .closed_over = environment.count, .result_count = s.result.leaves.count,
             .is_reverse_only = is_reverse_only);
    return MAKE(st->cx, RuledFunction, function, environment, s.result);
}

/* Only what the library makes as it loads is sure to do the same at every call. */
Object *intrinsic_rule_cache(Stager *st, Object *const arg[])
{
    (void)arg;
    return st->at.b.region == st->library.region ? object_handle(st, NEW(st->cx, Map)) : st->none;
}

/* The same for two calls only if they have one meaning. Equal sizes are equal pointers. */
static const char *call_key(Stager *st, const Tree *arguments)
{
    Text key = {0};
    text_printf(st->cx, &key, "%d %d", st->at.derivative_order, st->at.unchecked);
    for (int i = 0; i < arguments->leaves.count; i++) {
        const Value *leaf = arguments->leaves.at[i];
        text_printf(st->cx, &key, ";%d %d %d", leaf->dtype, arguments->weak.at[i],
                    dtype_is_float(leaf->dtype) ? -1 : leaf->id);
        for (int axis = 0; axis < leaf->shape.rank; axis++)
            text_printf(st->cx, &key, " %p", (const void *)leaf->shape.dims[axis]);
    }
    return text_string(&key);
}

static bool are_constant(Values values)
{
    FOR_EACH (value, values)
        if (!ir_defined_by(value, OP_CONST))
            return false;
    return true;
}

/* A function closes over sizes, and over any op that the builder found already made. */
static bool are_in_scope(const Region *here, Values values)
{
    FOR_EACH (value, values)
        if (!ir_is_in_scope(here, value))
            return false;
    return true;
}

Object *intrinsic_call_with_rule(Stager *st, Object *const arg[])
{
    Staging s = {.function = arg[0], .arguments = tree_flatten(st, arg[1]), .rule = arg[2]};
    Map *cache = is_none(arg[3]) ? NULL : arg[3]->handle;
    Values floats = floats_among(st->cx, s.arguments.leaves);
    if (!st->at.derivative_order || (cache && are_constant(floats)))
        return call_positional(st, s.function,
                               tree_rebuild(st, &s.arguments, s.arguments.leaves, true)->items);

    const char *key = cache ? call_key(st, &s.arguments) : NULL;
    const RuledFunction *ruled = cache ? map_get_string(cache, key) : NULL;
    if (!ruled || !are_in_scope(st->at.b.region, ruled->environment))
        ruled = stage_with_rule(st, s, expect_constant_bool(st, arg[4], "a flag"));
    if (cache)
        map_put_string(st->cx, cache, key, ruled);
    Values arguments = values_concat(st->cx, ruled->environment, floats);
    return tree_rebuild(st, &ruled->result, ir_call(&st->at.b, ruled->function, arguments), true);
}

/* The tangent rule of a custom_vjp: a linear function that is known only by its transpose. */
Object *intrinsic_pulled_back_by(Stager *st, Object *const arg[])
{
    Builder *b = &st->at.b;
    Tree results = tree_flatten(st, arg[1]), tangents = tree_flatten(st, arg[2]);
    Builder backward = ir_begin(b), forward = ir_begin(b);
    Object *cotangent = as_parameters(st, &backward, &results, true);
    Values pulled = stage_call_in(st, &backward, arg[0], OBJECTS(cotangent)).leaves, zeros = {0};
    ir_end(&backward, vectors_for(&backward, tangents.leaves, pulled));

    Values vectors = floats_among(st->cx, tangents.leaves);
    FOR_EACH (vector, vectors)
        ir_param(&forward, vector->dtype, &vector->shape);
    FOR_EACH (result, floats_among(st->cx, results.leaves))
        vec_push(st->cx, &zeros, ir_full_like(&forward, result, 0));
    ir_end(&forward, zeros);

    Values environment =
        lambda_environment(st->cx, (const Region *[]){forward.region, backward.region}, 2);
    Function *linear = lambda_close(b, forward.region, environment, "linear");
    linear->rule = MAKE(st->cx, CustomRule, .kind = RULE_TRANSPOSE, .linear_count = vectors.count,
                        .function = lambda_close(b, backward.region, environment, "backward"));
    Values pushed = ir_call(b, linear, values_concat(st->cx, environment, vectors));
    return tree_rebuild(st, &results, with_integer_zeros(b, results.leaves, pushed), true);
}

/* ---- Checkpoints ---- */

Object *intrinsic_checkpoint(Stager *st, Object *const arg[])
{
    Builder *b = &st->at.b, inner = ir_begin(b);
    Tree result = stage_call_in(st, &inner, arg[0], arg[1]->items);
    const Region *body = ir_end(&inner, result.leaves);
    Values environment = lambda_environment(st->cx, &body, 1);
    Function *function = lambda_close(b, body, environment, callable_name(arg[0]));
    function->is_checkpoint = true;
    return tree_rebuild(st, &result, ir_call(b, function, environment), true);
}

/* ---- Arguments ---- */

Object *intrinsic_positional(Stager *st, Object *const arg[])
{
    const Closure *closure = callable_closure(arg[0]);
    Objects all = objects_concat(st->cx, arg[1]->items, (Objects){0});
    Entries keywords = dict_entries(st, arg[2]);
    int placed = 0;
    while (closure && all.count < closure->syntax->parameters.count) {
        AstParameter next = closure->syntax->parameters.at[all.count];
        int at = entries_find(&keywords, next.name);
        Object *value = at >= 0 ? keywords.values.at[at] : closure->defaults.at[all.count];
        if (next.kind > AST_ORDINARY || !value)
            break;
        placed += at >= 0;
        vec_push(st->cx, &all, value);
    }
    if (placed < keywords.keys.count)
        refuse(st, "bad-arguments", "pass the arguments by position",
               "the keywords given to `%s` do not name its next parameters", callable_name(arg[0]));
    return object_tuple(st, all);
}
