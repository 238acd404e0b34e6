/* Writes out loops of a few trips, so that their counters and indexes become constants. */
#include "optimize/passes.h"

enum { MOST_TRIPS = 8, MOST_UNROLLED_OPS = 128 };

/* A body with a loop in it counts as too large. */
static int weight_of(const Region *region)
{
    int weight = 0;
    FOR_EACH (op, region->ops) {
        if (is_loop(op))
            return MOST_UNROLLED_OPS + 1;
        if (op->kind == OP_IF)
            weight += weight_of(op->regions[0]) + weight_of(op->regions[1]);
        /* One product of many rows is faster than many of one row. */
        weight += op->kind == OP_CONTRACT ? MOST_UNROLLED_OPS / 2 : op->kind != OP_CONST;
    }
    return weight;
}

static Value *as_row(Builder *b, Value *x)
{
    Shape shape = shape_insert(&x->shape, 0, size_const(b->cx, 1));
    return ir_broadcast(b, x, &shape, axes_range(1, shape.rank));
}

static bool unroll(Builder *b, const Op *loop, Values *results)
{
    const Region *body = loop->regions[0];
    int64_t trips;
    if (loop->kind == OP_WHILE || !size_is_const(loop->attributes.size, &trips) || trips < 1 ||
        trips > MOST_TRIPS || (trips > 1 && trips * weight_of(body) > MOST_UNROLLED_OPS))
        return false;

    int carried = carried_count(loop);
    Values state = loop->operands, *rows = NEW_ARRAY(b->cx, Values, body->yields.count);
    Cloner c = {.cx = b->cx};
    for (int64_t trip = 0; trip < trips; trip++) {
        Values arguments = values_concat(b->cx, VALUES(ir_int(b, trip)), state);
        Values yields = clone_inline(&c, b, body, arguments);
        state = values_slice(yields, 0, carried);
        for (int i = carried; i < yields.count; i++)
            vec_push(b->cx, &rows[i],
                     i < loop->attributes.summed ? yields.at[i] : as_row(b, yields.at[i]));
    }

    *results = state;
    for (int i = carried; i < body->yields.count; i++) {
        bool is_sum = i < loop->attributes.summed;
        Value *result = is_sum ? rows[i].at[0] : ir_concat(b, rows[i], 0);
        for (int trip = 1; is_sum && trip < trips; trip++)
            result = ir_binary(b, OP_ADD, result, rows[i].at[trip]);
        vec_push(b->cx, results, result);
    }
    return true;
}

const Function *unroll_loops(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, unroll);
}
