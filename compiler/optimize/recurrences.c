/* Closed forms for what a loop computes from its counter alone. An integer that grows by a fixed
 * step need not be carried, which makes trips independent and gives indexes their bounds. A `while`
 * that only counts such an integer up to a limit is a `for`. Rows that are all alike are a
 * broadcast. */
#include "optimize/passes.h"

/* What a carried integer gains on each trip, or NULL. The size of a carried array must stay. */
static const Size *step_of(Context *cx, const Op *loop, Value *param)
{
    if (param->dtype != DT_I64 || param->shape.rank > 0)
        return NULL;
    FOR_EACH (other, loop_carried(loop))
        for (int k = 0; k < other->shape.rank; k++)
            FOR_EACH (symbol, other->shape.dims[k]->symbols)
                if (symbol->value == param)
                    return NULL;
    const Region *body = loop->regions[0];
    const Size *next = ir_size_of(cx, body->yields.at[param->index - 1]);
    const Size *step = size_sub(next, ir_size_of(cx, param));
    return ir_region_defines_size(body, step) ? NULL : step;
}

static Value *after_trips(Builder *b, Value *initial, const Size *step, Value *trips)
{
    return ir_binary(b, OP_ADD, initial, ir_binary(b, OP_MUL, trips, ir_size(b, step)));
}

/* The number of trips of a loop that tests `i < limit` or `i <= limit` before each, where i rises
 * by one; or NULL. */
static const Size *trips_of_while(Builder *b, const Op *loop)
{
    const Region *body = loop->regions[0];
    const Op *test = vec_last(body->yields)->op;
    if (!test || (test->kind != OP_LT && test->kind != OP_LE))
        return NULL;
    int i = values_find(values_slice(body->yields, 0, carried_count(loop)), test->operands.at[0]);
    const Size *step = i < 0 ? NULL : step_of(b->cx, loop, loop_carried(loop).at[i]);
    Value *limit = test->operands.at[1];
    if (!step || !size_is(step, 1) || ir_region_defines_size(body, ir_size_of(b->cx, limit)))
        return NULL;
    Value *first = loop->operands.at[i];
    if (ir_region_defines(body, limit))
        limit = ir_size(b, ir_size_of(b->cx, limit));
    const Size *start = ir_size_of(b->cx, first), *end = ir_size_of(b->cx, limit);
    if (!size_proves_nonnegative(start) ||
        vec_last(loop->operands) != ir_binary(b, test->kind, first, limit))
        return NULL;
    return size_positive_part(size_offset(size_sub(end, start), test->kind == OP_LE));
}

static bool is_same_row(const Op *loop, int yield)
{
    const Region *body = loop->regions[0];
    return loop->kind != OP_WHILE && yield >= carried_count(loop) + loop->attributes.summed &&
           !ir_region_defines(body, body->yields.at[yield]);
}

static bool solve(Builder *b, const Op *loop, Values *results)
{
    const Region *body = loop->regions[0];
    const Size **steps = NEW_ARRAY(b->cx, const Size *, body->yields.count);
    bool any = false;
    FOR_EACH (param, loop_carried(loop))
        any |= (steps[param->index - 1] = step_of(b->cx, loop, param)) != NULL;
    for (int i = 0; i < body->yields.count; i++)
        any |= is_same_row(loop, i);
    if (!any)
        return false;

    Op solved = *loop;
    int carried = carried_count(loop), yield_count = body->yields.count;
    const Size *count = loop->kind == OP_WHILE ? trips_of_while(b, loop) : NULL;
    if (count) {
        solved = (Op){.kind = OP_FOR, .operands = values_slice(loop->operands, 0, carried)};
        solved.attributes.size = count;
        yield_count = carried;
    }

    /* The solved values are still carried, but nothing reads them. */
    Cloner c = {.cx = b->cx};
    Builder inside = ir_begin_loop(b, solved.attributes.size);
    Value *counter = inside.region->params.at[0];
    clone_bind(&c, counter_of(loop), counter);
    for (int i = 0; i < carried; i++) {
        Value *param = loop_carried(loop).at[i];
        clone_param(&c, &inside, param);
        if (steps[i])
            clone_bind(&c, param, after_trips(&inside, loop->operands.at[i], steps[i], counter));
    }
    solved.regions[0] = ir_end(&inside, values_slice(clone_ops(&c, &inside, body), 0, yield_count));
    *results = values_concat(b->cx, ir_build(b, &solved), NO_VALUES);

    Value *trips =
        solved.kind == OP_WHILE ? vec_last(*results) : ir_size(b, solved.attributes.size);
    if (count)
        vec_push(b->cx, results, trips);
    for (int i = 0; i < body->yields.count; i++) {
        const Shape *shape = &results->at[i]->shape;
        if (steps[i])
            results->at[i] = after_trips(b, loop->operands.at[i], steps[i], trips);
        else if (is_same_row(loop, i))
            results->at[i] = ir_broadcast(b, body->yields.at[i], shape, axes_range(1, shape->rank));
    }
    return true;
}

const Function *solve_recurrences(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, solve);
}
