/* The intrinsics `map` and `scan`: loops whose body is a callable, and whose results are stacked.
 */
#include "stage/intrinsics.h"

#include "ir/clone.h"
#include "ir/prune.h"
#include "stage/convert.h"
#include "stage/region.h"

/* The values, defined in `body`, that the shapes of its rows mention. */
static Values inner_sizes(Stager *st, const Region *body, Values rows)
{
    ValueSet found = {.cx = st->cx};
    FOR_EACH (row, rows)
        for (int axis = 0; axis < row->shape.rank; axis++)
            FOR_EACH (symbol, row->shape.dims[axis]->symbols)
                if (ir_region_defines(body, symbol->value))
                    value_set_add(&found, symbol->value);
    return found.values;
}

static _Noreturn void refuse_unequal_rows(Stager *st, Object *callable)
{
    refuse(st, "unequal-rows",
           "give it a fixed size, as with [:k], or use np.where instead of a mask",
           "the shape of a result of `%s` may differ from one element to the next",
           callable_name(callable));
}

static bool is_print(Cloner *c, Builder *b, const Op *op)
{
    (void)c, (void)b;
    return op->kind == OP_PRINT;
}

static bool is_effect(Cloner *c, Builder *b, const Op *op)
{
    return op->kind == OP_CHECK || is_print(c, b, op);
}

/* Only what the yields of a map's body are computed from. */
static Region *essentials(Builder *b, const Region *body)
{
    Cloner c = {.cx = b->cx, .rewrite = is_effect};
    Builder quiet = ir_begin(b);
    clone_param(&c, &quiet, body->params.at[0]);
    return ir_prune(b, ir_end(&quiet, clone_ops(&c, &quiet, body)));
}

static bool uses_counter(Context *cx, const Region *body)
{
    ValueSet used = {.cx = cx};
    FOR_EACH (op, body->ops)
        ir_visit_uses(op, value_set_add, &used);
    return values_find(values_concat(cx, used.values, body->yields), body->params.at[0]) >= 0;
}

/* The integers that the first trip yields, or zeros if there is none. */
static Values from_first_trip(Builder *b, const Size *count, const Region *body)
{
    Builder first = ir_begin(b), none = ir_begin(b);
    Values yields = clone_inline(&(Cloner){.cx = b->cx, .rewrite = is_print}, &first, body,
                                 VALUES(ir_int(b, 0))),
           zeros = {0};
    while (zeros.count < yields.count)
        vec_push(b->cx, &zeros, ir_int(b, 0));
    return ir_if(b, ir_binary(b, OP_LT, ir_int(b, 0), ir_size(b, count)), ir_end(&first, yields),
                 ir_end(&none, zeros));
}

/* Computes before a map the integers that its body yields, which must be the same on every trip. */
static Values hoisted(Stager *st, const Size *count, const Region *body, Object *callable)
{
    Builder *b = &st->at.b;
    const Region *needed = essentials(b, body);
    if (uses_counter(st->cx, needed))
        refuse_unequal_rows(st, callable);
    FOR_EACH (op, needed->ops)
        if (ir_is_partial(op))
            return from_first_trip(b, count, body);
    return clone_ops(&(Cloner){.cx = st->cx}, b, needed);
}

/* The rows, in shapes that mean something outside the body. That of x[mask] is defined inside,
 * even where the mask is from outside. */
static Values with_outer_shapes(Stager *st, const Size *count, Builder *body, Values rows,
                                Object *callable)
{
    Values sizes = inner_sizes(st, body->region, rows), recast = {0};
    if (!sizes.count)
        return rows;
    Cloner outside = {.cx = st->cx};
    clone_bind_all(&outside, sizes, hoisted(st, count, ir_end(body, sizes), callable));
    FOR_EACH (row, rows) {
        Shape shape = clone_shape(&outside, &row->shape);
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = size_positive_part(shape.dims[axis]);
        vec_push(st->cx, &recast, ir_cast_shape(body, row, &shape));
    }
    return recast;
}

static Object *intrinsic_map(Stager *st, Object *const arg[])
{
    const Size *count = size_positive_part(expect_size(st, arg[0], "a count"));
    Builder body = ir_begin_loop(&st->at.b, count);
    Tree result =
        stage_call_in(st, &body, arg[1], OBJECTS(object_number(st, body.region->params.at[0])));
    Values rows = with_outer_shapes(st, count, &body, result.leaves, arg[1]);
    return tree_rebuild(st, &result, ir_map(&st->at.b, count, ir_end(&body, rows), 0), false);
}

static Object *intrinsic_scan(Stager *st, Object *const arg[])
{
    const Size *count = size_positive_part(expect_size(st, arg[0], "a count"));
    Tree carried = tree_flatten(st, arg[1]);
    Builder body = ir_begin_loop(&st->at.b, count);
    FOR_EACH (leaf, carried.leaves)
        ir_param(&body, leaf->dtype, &leaf->shape);
    Values params = body.region->params;
    Object *carry = tree_rebuild(st, &carried, values_slice(params, 1, params.count), true);
    Tree result = stage_call_in(st, &body, arg[2], OBJECTS(object_number(st, params.at[0]), carry));
    bool fits = result.structure->kind == OBJ_TUPLE && result.structure->items.count == 2 &&
                !tree_difference(st, &carried, &(Tree){.structure = result.structure->items.at[0]});
    for (int i = 0; fits && i < carried.leaves.count; i++)
        fits = result.leaves.at[i]->dtype == carried.leaves.at[i]->dtype &&
               result.leaves.at[i]->shape.rank == carried.leaves.at[i]->shape.rank;
    if (!fits)
        refuse(st, "type", NULL,
               "`%s` must return a carry of the types that it is given, and a row",
               callable_name(arg[2]));
    Values rows = values_slice(result.leaves, carried.leaves.count, result.leaves.count);
    if (inner_sizes(st, body.region, rows).count)
        refuse_unequal_rows(st, arg[2]);
    return tree_rebuild(
        st, &result, ir_for(&st->at.b, count, carried.leaves, ir_end(&body, result.leaves)), true);
}

const Native mapping_intrinsics[] = {
    {"map", "count, f", intrinsic_map},
    {"scan", "count, carry, f", intrinsic_scan},
    {0},
};
