/* Writes out loops of a few trips, so that their counters, indexes and shapes become constants, and
 * their array work fuses. Outer loops go first, since that may fix the counts of inner ones. */
#include "optimize/passes.h"

enum {
    BUDGET = 768, /* for a whole nest */
    FOLDING_OP = 1,
    WORKING_OP = 3,
    MOST_TRIPS = 16,
    MOST_TRIPS_THROUGH_MEMORY = 4, /* a longer scalar loop is better in vector lanes */
};

typedef struct {
    bool has_array_work, indexes_memory;
} Estimate;

/* The least constant that bounds the trips, or more than any budget allows. */
static int most_trips(const Op *loop)
{
    const Size *count = loop->attributes.size;
    if (!count || !size_proves_le(count, size_const(count->cx, MOST_TRIPS)))
        return BUDGET + 1;
    int trips = 1;
    while (trips < MOST_TRIPS && !size_proves_le(count, size_const(count->cx, trips)))
        trips++;
    return trips;
}

static int weight_of(const Op *op, Estimate *e)
{
    if (op->results.count == 0 || op->kind == OP_CONST || is_view(op))
        return FOLDING_OP;
    const Value *result = op->results.at[0],
                *first = op->operands.count ? op->operands.at[0] : result;
    const Value *data = op->kind == OP_UPDATE ? op->operands.at[1] : result;
    e->has_array_work |= !shape_is_tiny(&data->shape);
    e->indexes_memory |= op->attributes.window && !shape_is_tiny(&first->shape);
    /* One product of many rows is faster than many of one row. */
    if (op->kind == OP_CONTRACT && !shape_is_tiny(&first->shape))
        return BUDGET / 2;
    return result->shape.rank == 0 && !dtype_is_float(result->dtype) ? FOLDING_OP : WORKING_OP;
}

/* Stops counting once past the budget. */
static int estimate(const Region *region, Estimate *e)
{
    int weight = 0;
    FOR_EACH (op, region->ops) {
        if (is_loop(op))
            weight += most_trips(op) * (1 + estimate(op->regions[0], e));
        else if (op->kind == OP_IF)
            weight += estimate(op->regions[0], e) + estimate(op->regions[1], e);
        else
            weight += weight_of(op, e);
        if (weight > BUDGET)
            return BUDGET + 1;
    }
    return weight;
}

static bool is_worth_unrolling(const Op *loop, int64_t trips)
{
    if (trips <= 1 || trips > MOST_TRIPS)
        return trips == 1;
    Estimate e = {0};
    return trips * estimate(loop->regions[0], &e) <= BUDGET &&
           (trips <= MOST_TRIPS_THROUGH_MEMORY || e.has_array_work || !e.indexes_memory);
}

static Value *as_row(Builder *b, Value *x)
{
    Shape shape = shape_insert(&x->shape, 0, size_const(b->cx, 1));
    return ir_broadcast(b, x, &shape, axes_range(1, shape.rank));
}

static bool unroll(Cloner *c, Builder *b, const Op *loop)
{
    int64_t trips;
    if ((loop->kind != OP_FOR && loop->kind != OP_MAP) ||
        !size_is_const(clone_size(c, loop->attributes.size), &trips) ||
        !is_worth_unrolling(loop, trips))
        return false;

    int carried = carried_count(loop);
    Values state = clone_values(c, loop->operands);
    Values *rows = NEW_ARRAY(b->cx, Values, loop->results.count);
    for (int64_t trip = 0; trip < trips; trip++) {
        Values arguments = values_concat(b->cx, VALUES(ir_int(b, trip)), state);
        Values yields = clone_inline(c, b, loop->regions[0], arguments);
        state = values_slice(yields, 0, carried);
        for (int i = carried; i < yields.count; i++)
            vec_push(b->cx, &rows[i],
                     i < loop->attributes.summed ? yields.at[i] : as_row(b, yields.at[i]));
    }
    for (int i = carried; i < loop->results.count; i++) {
        bool is_sum = i < loop->attributes.summed;
        Value *result = is_sum ? rows[i].at[0] : ir_concat(b, rows[i], 0);
        for (int trip = 1; is_sum && trip < trips; trip++)
            result = ir_binary(b, OP_ADD, result, rows[i].at[trip]);
        vec_push(b->cx, &state, result);
    }
    clone_bind_all(c, loop->results, state);
    return *(bool *)c->state = true;
}

const Function *unroll_loops(Context *cx, const Function *function)
{
    if (!has_loop(function->body))
        return function;
    bool changed = false;
    Cloner c = {.cx = cx, .rewrite = unroll, .state = &changed};
    const Function *unrolled = clone_function(&c, function);
    return changed ? unrolled : function;
}
