#include "ir/loop.h"

Loop loop_begin(Builder *b, OpKind kind, const Size *count)
{
    return (Loop){.kind = kind, .outer = b, .body = ir_begin_loop(b, count), .count = count};
}

Value *loop_counter(const Loop *loop)
{
    return loop->body.region->params.at[0];
}

static Value *adopt_param(Loop *loop, Value *param, Value *initial)
{
    vec_push(loop->body.cx, &loop->initial, initial);
    vec_push(loop->body.cx, &loop->next, param);
    return param;
}

Value *loop_carry_shaped(Loop *loop, Value *initial, const Shape *shape)
{
    return adopt_param(loop, ir_param(&loop->body, initial->dtype, shape), initial);
}

Value *loop_carry(Loop *loop, Value *initial, unsigned resized_axes)
{
    Shape shape = initial->shape;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (!(resized_axes >> axis & 1))
            continue;
        Value *size = ir_size_param(&loop->body, NULL);
        adopt_param(loop, size, ir_size(loop->outer, shape.dims[axis]));
        shape.dims[axis] = size->size;
    }
    return loop_carry_shaped(loop, initial, &shape);
}

void loop_next(Loop *loop, Value *param, Value *next)
{
    loop->next.at[param->index - 1] = next;
    for (int axis = 0; axis < param->shape.rank; axis++) {
        const Atom *atom = size_as_atom(param->shape.dims[axis]);
        const Value *size = atom ? atom->value : NULL;
        if (size && size->region == param->region && size->index > 0)
            loop->next.at[size->index - 1] = ir_size(&loop->body, next->shape.dims[axis]);
    }
}

void loop_stack(Loop *loop, Value *row)
{
    if (values_find(loop->rows, row) < 0)
        vec_push(loop->body.cx, &loop->rows, row);
}

void loop_sum(Loop *loop, Value *term)
{
    if (values_find(loop->sums, term) < 0)
        vec_push(loop->body.cx, &loop->sums, term);
}

void loop_end(Loop *loop)
{
    Builder *b = loop->outer;
    Values first = loop->kind == OP_MAP ? loop->sums : loop->next;
    Values yields =
        values_concat(b->cx, first, loop->kind == OP_WHILE ? VALUES(loop->again) : loop->rows);
    Region *body = ir_end(&loop->body, yields);
    loop->results = loop->kind == OP_FOR   ? ir_for(b, loop->count, loop->initial, body)
                    : loop->kind == OP_MAP ? ir_map(b, loop->count, body, loop->sums.count)
                                           : ir_while(b, loop->start, loop->initial, body);
}

Value *loop_final(const Loop *loop, const Value *param)
{
    return loop->results.at[param->index - 1];
}

Value *loop_stacked(const Loop *loop, const Value *row)
{
    return loop->results.at[loop->next.count + loop->sums.count + values_find(loop->rows, row)];
}

Value *loop_summed(const Loop *loop, const Value *term)
{
    return loop->results.at[values_find(loop->sums, term)];
}

Value *loop_trips(const Loop *loop)
{
    return loop->results.at[loop->next.count];
}

/* ---- Reading and copying a loop op ---- */

Values loop_carried(const Op *op)
{
    Values params = op->regions[0]->params;
    return values_slice(params, 1, params.count);
}

unsigned axes_sized_in(const Region *region, const Value *value)
{
    unsigned axes = 0;
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (ir_region_defines_size(region, value->shape.dims[axis]))
            axes |= 1U << axis;
    return axes;
}

static bool is_kept(const LoopFilter *filter, const Value *value)
{
    return !filter || filter->keeps(filter->state, value);
}

Loop loop_begin_copy(Cloner *c, Builder *b, const Op *op, const LoopFilter *filter)
{
    Loop loop = {.kind = op->kind,
                 .outer = b,
                 .body = clone_begin_loop(c, b, op),
                 .count = clone_size(c, op->attributes.size)};
    FOR_EACH (param, loop_carried(op))
        if (is_kept(filter, param))
            adopt_param(&loop, clone_param(c, &loop.body, param),
                        clone_value(c, op->operands.at[param->index - 1]));
    return loop;
}

void loop_end_copy(Loop *loop, Cloner *c, const Op *op, const LoopFilter *filter)
{
    Values carried = loop_carried(op), yields = clone_values(c, op->regions[0]->yields);
    Values others = values_slice(op->results, carried.count, op->results.count);
    FOR_EACH (param, carried)
        if (is_kept(filter, param))
            loop->next.at[clone_value(c, param)->index - 1] = yields.at[param->index - 1];
    if (op->kind == OP_WHILE) {
        loop->start = clone_value(c, vec_last(op->operands));
        loop->again = vec_last(yields);
        others = NO_VALUES;
    }
    FOR_EACH (result, others)
        if (is_kept(filter, result))
            (result->index < op->attributes.summed ? loop_sum
                                                   : loop_stack)(loop, yields.at[result->index]);
    loop_end(loop);

    FOR_EACH (param, carried)
        if (is_kept(filter, param))
            clone_bind(c, op->results.at[param->index - 1],
                       loop_final(loop, clone_value(c, param)));
    FOR_EACH (result, others)
        if (is_kept(filter, result))
            clone_bind(c, result,
                       (result->index < op->attributes.summed ? loop_summed : loop_stacked)(
                           loop, yields.at[result->index]));
    if (op->kind == OP_WHILE)
        clone_bind(c, vec_last(op->results), loop_trips(loop));
}
