/* The intrinsics that take derivatives. compiler/library/README.md describes each. */
#include "stage/transform.h"

#include "stage/intrinsics.h"

static Transformer *transformer(Stager *st)
{
    if (!st->transformer)
        st->transformer = MAKE(st->cx, Transformer, .cx = st->cx);
    return st->transformer;
}

/* ---- Leaves ---- */

Values floats_among(Context *cx, Values leaves)
{
    Values floats = {0};
    FOR_EACH (leaf, leaves)
        if (dtype_is_float(leaf->dtype))
            vec_push(cx, &floats, leaf);
    return floats;
}

Values with_integer_zeros(Builder *b, Values leaves, Values floats)
{
    Values all = {0};
    int next = 0;
    FOR_EACH (leaf, leaves)
        vec_push(b->cx, &all,
                 dtype_is_float(leaf->dtype) ? ir_cast_shape(b, floats.at[next++], &leaf->shape)
                                             : ir_full_like(b, leaf, 0));
    return all;
}

Values vectors_for(Builder *b, Values leaves, Values vectors)
{
    Values chosen = {0};
    for (int i = 0; i < leaves.count; i++)
        if (dtype_is_float(leaves.at[i]->dtype))
            vec_push(b->cx, &chosen, ir_cast_shape(b, vectors.at[i], &leaves.at[i]->shape));
    return chosen;
}

/* The same nesting around other leaves. */
static Tree with_leaves(Tree tree, Values leaves)
{
    tree.leaves = values_slice(leaves, 0, tree.leaves.count);
    return tree;
}

static Object *as_object(Stager *st, const Tree *tree)
{
    return tree_rebuild(st, tree, tree->leaves, true);
}

static Object *intrinsic_tree_copy(Stager *st, Object *const arg[])
{
    Tree tree = tree_flatten(st, arg[0]);
    return as_object(st, &tree);
}

/* ---- Linear maps ---- */

typedef struct {
    const Region *lambda; /* between the floats of these two: */
    Tree from, to;
} LinearMap;

static Object *apply_linear_map(Stager *st, Object *const arg[])
{
    const LinearMap *map = arg[0]->handle;
    Builder *b = &st->at.b;
    Values vectors = vectors_for(b, map->from.leaves, tree_flatten(st, arg[1]).leaves);
    Values results = transform_apply_linear(transformer(st), b, map->lambda, vectors);
    return tree_rebuild(st, &map->to, with_integer_zeros(b, map->to.leaves, results), true);
}

static Object *linear_map(Stager *st, const Region *lambda, Tree from, Tree to)
{
    static const Native native = {"linear_map", "map, vector", apply_linear_map};
    LinearMap *map = MAKE(st->cx, LinearMap, lambda, from, to);
    return object_partial(st, object_native(st, &native), OBJECTS(object_handle(st, map)));
}

/* ---- Derivatives ---- */

static Region *stage_differentiated(Stager *st, Object *f, const Tree *primals, Tree *result)
{
    st->at.derivative_order++;
    Region *lambda = stage_region(st, f, primals, result);
    st->at.derivative_order--;
    return lambda;
}

static Object *intrinsic_jvp(Stager *st, Object *const arg[])
{
    Builder *b = &st->at.b;
    Tree primals = tree_flatten(st, arg[1]), result;
    Values tangents = tree_flatten(st, arg[2]).leaves, pushed;
    for (int i = 0; i < tangents.count; i++)
        if (!dtype_is_float(tangents.at[i]->dtype))
            tangents.at[i] = NULL;
    const Region *f = stage_differentiated(st, arg[0], &primals, &result);
    result = with_leaves(result,
                         transform_jvp(transformer(st), b, f, primals.leaves, tangents, &pushed));
    Tree derivative = with_leaves(result, with_integer_zeros(b, result.leaves, pushed));
    return object_tuple(st, OBJECTS(as_object(st, &result), as_object(st, &derivative)));
}

/* The leaves of the first item of a pair, whatever region they are in. */
static int count_first_leaves(Stager *st, const Tree *pair)
{
    Values stand_ins = {0};
    while (stand_ins.count < pair->leaves.count)
        vec_push(st->cx, &stand_ins, ir_int(&st->at.b, 0));
    return tree_flatten(st, tree_rebuild(st, pair, stand_ins, false)->items.at[0]).leaves.count;
}

static Object *derivative_as_map(Stager *st, Object *const arg[], bool is_reverse)
{
    Tree primals = tree_flatten(st, arg[1]), pair;
    const Region *f = stage_differentiated(st, arg[0], &primals, &pair);
    Region *linear;
    Values results = (is_reverse ? transform_vjp : transform_linearize)(
        transformer(st), &st->at.b, f, primals.leaves, count_first_leaves(st, &pair), &linear);
    Objects items = tree_rebuild(st, &pair, results, true)->items;
    Tree result = tree_flatten(st, items.at[0]);
    Object *map = is_reverse ? linear_map(st, linear, result, primals)
                             : linear_map(st, linear, primals, result);
    return object_tuple(st, OBJECTS(items.at[0], items.at[1], map));
}

static Object *intrinsic_linearize(Stager *st, Object *const arg[])
{
    return derivative_as_map(st, arg, false);
}

static Object *intrinsic_vjp(Stager *st, Object *const arg[])
{
    return derivative_as_map(st, arg, true);
}

static Object *intrinsic_linear_transpose(Stager *st, Object *const arg[])
{
    Builder *b = &st->at.b;
    Tree primals = tree_flatten(st, arg[1]), result;
    const Region *f = stage_region(st, arg[0], &primals, &result);
    if (floats_among(st->cx, result.leaves).count < result.leaves.count)
        refuse(st, "type-error", NULL, "`linear_transpose` needs a function that returns floats");
    const Region *transposed = transform_transpose(transformer(st), b, f);
    Values zeros = {0};
    FOR_EACH (cotangent, transposed->params)
        vec_push(st->cx, &zeros, ir_full_like(b, cotangent, 0));
    result = with_leaves(result, zeros);
    return object_tuple(
        st, OBJECTS(as_object(st, &result), linear_map(st, transposed, result, primals)));
}

const Native transform_intrinsics[] = {
    {"tree_copy", "tree", intrinsic_tree_copy},
    {"jvp", "f, primals, tangents", intrinsic_jvp},
    {"linearize", "f, primals", intrinsic_linearize},
    {"vjp", "f, primals", intrinsic_vjp},
    {"linear_transpose", "f, primals", intrinsic_linear_transpose},
    {"rule_cache", "", intrinsic_rule_cache},
    {"call_with_rule", "f, arguments, rule, cache, is_reverse_only", intrinsic_call_with_rule},
    {"pulled_back_by", "backward, results, tangents", intrinsic_pulled_back_by},
    {"checkpoint", "f, arguments", intrinsic_checkpoint},
    {"positional", "f, arguments, keywords", intrinsic_positional},
    {0},
};
