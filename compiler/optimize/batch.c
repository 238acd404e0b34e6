/* Turns independent trips without control flow into ops on arrays with one more axis, the first.
 * Many products of a matrix and a vector then become one product of matrices. A loop that does only
 * scalar or tiny work stays: the back end puts its trips in lanes. */
#include "optimize/passes.h"

typedef struct {
    Context *cx;
    const Op *loop;
    const Size *count;
    Map varying;    /* values that differ between trips, and ops that use one */
    Cloner values;  /* a varying value to all of its trips; another to its copy */
    Cloner uniform; /* for sizes: only the values that do not vary */
    Map sums;       /* a value to its sum over the trips */
} Batcher;

/* ---- Choosing ---- */

static bool varies(const Batcher *t, const void *value_or_op)
{
    return map_get(&t->varying, value_or_op);
}

static bool size_varies(const Batcher *t, const Size *size)
{
    if (size)
        FOR_EACH (symbol, size->symbols)
            if (varies(t, symbol->value))
                return true;
    return false;
}

static bool can_batch(const Batcher *t, const Op *op)
{
    FOR_EACH (value, values_concat(t->cx, op->operands, op->results)) {
        if (value->shape.rank == MAX_RANK)
            return false;
        for (int k = 0; k < value->shape.rank; k++)
            if (size_varies(t, value->shape.dims[k]))
                return false;
    }
    for (int k = 0; op->attributes.window && k < op->attributes.window->rank; k++)
        if (size_varies(t, op->attributes.window->axes[k].step))
            return false;
    for (int i = 1; op->kind == OP_CHECK && i < op->operands.count; i++)
        if (op->operands.at[i]->shape.rank > op->operands.at[0]->shape.rank)
            return false;
    return !op->regions[0] && op->kind != OP_PRINT;
}

static bool is_array_work(const Op *op)
{
    if (op->kind == OP_REDUCE || op->kind == OP_CONTRACT)
        return !shape_is_tiny(&op->operands.at[0]->shape) ||
               !shape_is_tiny(&vec_last(op->operands)->shape);
    return op_is_elementwise(op->kind) && !shape_is_tiny(&op->results.at[0]->shape);
}

static bool is_worth_batching(Batcher *t, bool *needs_guard)
{
    bool has_work = false;
    map_put(t->cx, &t->varying, counter_of(t->loop), t);
    FOR_EACH (op, t->loop->regions[0]->ops) {
        FOR_EACH (used, ir_uses(t->cx, op))
            if (varies(t, used))
                map_put(t->cx, &t->varying, op, t);
        if (!varies(t, op)) {
            if (op->effects & EFFECT_PRINT)
                return false;
            *needs_guard |= op->effects || ir_is_partial(op);
            continue;
        }
        if (!can_batch(t, op))
            return false;
        has_work |= is_array_work(op);
        FOR_EACH (result, op->results)
            map_put(t->cx, &t->varying, result, t);
    }
    return has_work;
}

/* ---- Values and sizes for all trips ---- */

static Shape batched_shape(const Batcher *t, const Shape *shape)
{
    Shape own = clone_shape(&t->uniform, shape);
    return shape_insert(&own, 0, t->count);
}

static Axes shifted(const Axes *axes, bool with_first)
{
    Axes result = {.count = with_first};
    for (int k = 0; k < axes->count; k++)
        axes_push(&result, axes->at[k] + 1);
    return result;
}

static Value *batched(Batcher *t, Builder *b, Value *value)
{
    Value *copy = clone_value(&t->values, value);
    if (varies(t, value))
        return copy;
    Shape shape = shape_insert(&copy->shape, 0, t->count);
    return ir_broadcast(b, copy, &shape, axes_range(1, shape.rank));
}

static Values all_batched(Batcher *t, Builder *b, Values values)
{
    Values result = {0};
    FOR_EACH (value, values)
        vec_push(t->cx, &result, batched(t, b, value));
    return result;
}

/* An i64 array with an element for each trip, or a scalar if they are all the same. */
static Value *batched_size(Batcher *t, Builder *b, const Size *size)
{
    if (!size_varies(t, size))
        return ir_size(b, clone_size(&t->uniform, size));
    Value *sum = ir_int(b, size->constant);
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        Value *product = ir_int(b, term->coefficient);
        for (int f = 0; f < term->degree; f++) {
            const Atom *atom = term->factors[f];
            Value *factor = atom->kind == ATOM_SYMBOL ? clone_value(&t->values, atom->value)
                                                      : batched_size(t, b, atom->left);
            if (atom->kind == ATOM_POSITIVE_PART)
                factor = ir_binary(b, OP_MAX, factor, ir_int(b, 0));
            if (atom->kind == ATOM_QUOTIENT)
                factor = ir_binary(b, OP_FLOORDIV, factor, batched_size(t, b, atom->right));
            product = ir_binary(b, OP_MUL, product, factor);
        }
        sum = ir_binary(b, OP_ADD, sum, product);
    }
    return sum;
}

/* Spreads a scalar, or a value for each trip, over a shape that starts with the trips. */
static Value *spread(Builder *b, Value *x, const Shape *shape)
{
    return ir_broadcast(b, x, shape, axes_range(0, x->shape.rank));
}

/* Puts the trip's own index before indexes into its array. */
static Values with_trip_index(Builder *b, Values indexes)
{
    return values_concat(b->cx, VALUES(ir_iota(b, DT_I64, &indexes.at[0]->shape, 0)), indexes);
}

/* ---- Windows ---- */

static bool window_varies(const Batcher *t, const Window *window)
{
    for (int k = 0; k < window->rank; k++)
        if (size_varies(t, window->axes[k].start))
            return true;
    return false;
}

static Window window_of_every_trip(const Batcher *t, const Window *window)
{
    Window own = clone_window(&t->uniform, window), all = {.rank = window->rank + 1};
    all.axes[0] = (WindowAxis){size_const(t->cx, 0), size_const(t->cx, 1), t->count};
    for (int k = 0; k < own.rank; k++)
        all.axes[k + 1] = own.axes[k];
    return all;
}

static int sweep(const Batcher *t, const Window *window, Window *swept)
{
    int place = swept_window(t->cx, t->loop, window, swept);
    *swept = clone_window(&t->uniform, swept);
    return place;
}

/* The window of each trip as indexes for a gather or scatter. Whole last axes need none. */
static Values window_indexes(Batcher *t, Builder *b, const Op *op)
{
    const Window *window = op->attributes.window;
    Window whole = window_whole(t->cx, &op->operands.at[0]->shape);
    int indexed = window->rank;
    while (window->axes[indexed - 1].start == whole.axes[indexed - 1].start &&
           window->axes[indexed - 1].step == whole.axes[indexed - 1].step &&
           window->axes[indexed - 1].length == whole.axes[indexed - 1].length)
        indexed--;
    Shape part = window_shape(window), shape = batched_shape(t, &part);
    shape.rank -= window->rank - indexed;

    Values indexes = {0};
    for (int k = 0, next_axis = 1; k < indexed; k++) {
        const WindowAxis *axis = &window->axes[k];
        Value *index = spread(b, batched_size(t, b, axis->start), &shape);
        if (axis->step)
            index = ir_binary(b, OP_ADD, index,
                              ir_binary(b, OP_MUL, ir_iota(b, DT_I64, &shape, next_axis++),
                                        batched_size(t, b, axis->step)));
        vec_push(t->cx, &indexes, index);
    }
    return indexes;
}

static Value *batch_slice(Batcher *t, Builder *b, const Op *op)
{
    const Window *window = op->attributes.window;
    Value *x = clone_value(&t->values, op->operands.at[0]);
    Window all;
    if (!window_varies(t, window)) {
        all = window_of_every_trip(t, window);
        return ir_slice(b, x, &all);
    }
    if (varies(t, op->operands.at[0]))
        return ir_gather(b, x, with_trip_index(b, window_indexes(t, b, op)));
    int place = sweep(t, window, &all);
    if (place < 0)
        return ir_gather(b, x, window_indexes(t, b, op));
    return ir_move_axis(b, ir_slice(b, x, &all), place, 0);
}

static Value *batch_update(Batcher *t, Builder *b, const Op *op)
{
    Values x = all_batched(t, b, op->operands);
    bool accumulate = op->attributes.accumulate;
    if (window_varies(t, op->attributes.window))
        return ir_scatter(b, x.at[0], with_trip_index(b, window_indexes(t, b, op)), x.at[1],
                          accumulate);
    Window all = window_of_every_trip(t, op->attributes.window);
    return ir_update(b, x.at[0], &all, x.at[1], accumulate);
}

/* ---- Other ops ---- */

/* With `summed`, the trips are a label that is summed over, and both operands must vary. */
static Value *batch_contract(Batcher *t, Builder *b, const Op *op, bool summed)
{
    const Attributes *a = &op->attributes;
    Axes labels[] = {shifted(&a->axes, varies(t, op->operands.at[0])),
                     shifted(&a->right_axes, varies(t, op->operands.at[1]))};
    /* The labels are now 0 for the trips, then those of the result, then the summed ones. */
    for (int side = 0; summed && side < 2; side++)
        for (int8_t *label = labels[side].at; label < labels[side].at + labels[side].count; label++)
            if (*label <= a->result_rank)
                *label = (int8_t)(*label ? *label - 1 : a->result_rank);
    Values x = clone_values(&t->values, op->operands);
    return ir_contract(b, x.at[0], labels[0], x.at[1], labels[1], a->result_rank + !summed,
                       a->strong);
}

static void batch_check(Batcher *t, Builder *b, const Op *op)
{
    Value *condition = batched(t, b, op->operands.at[0]);
    Values arguments = {0};
    FOR_EACH (argument, values_slice(op->operands, 1, op->operands.count))
        vec_push(t->cx, &arguments, spread(b, batched(t, b, argument), &condition->shape));
    ir_check(b, condition, op->attributes.fault, op->attributes.format, arguments);
}

static Value *batch_op(Batcher *t, Builder *b, const Op *op)
{
    const Attributes *a = &op->attributes;
    switch (op->kind) {
    case OP_SIZE: return batched_size(t, b, a->size);
    case OP_SLICE: return batch_slice(t, b, op);
    case OP_UPDATE: return batch_update(t, b, op);
    case OP_CONTRACT: return batch_contract(t, b, op, false);
    default: break;
    }
    Values x = all_batched(t, b, op->operands);
    Shape shape = batched_shape(t, &op->results.at[0]->shape);
    switch (op->kind) {
    case OP_BROADCAST: return ir_broadcast(b, x.at[0], &shape, shifted(&a->axes, true));
    case OP_TRANSPOSE: return ir_transpose(b, x.at[0], shifted(&a->axes, true));
    case OP_RESHAPE: return ir_reshape(b, x.at[0], &shape);
    case OP_CAST_SHAPE: return ir_cast_shape(b, x.at[0], &shape);
    case OP_CONCAT: return ir_concat(b, x, a->axis + 1);
    case OP_REDUCE: return ir_reduce(b, a->combiner, x.at[0], shifted(&a->axes, false));
    case OP_GATHER:
        if (varies(t, op->operands.at[0]))
            return ir_gather(b, x.at[0], with_trip_index(b, values_slice(x, 1, x.count)));
        return ir_gather(b, clone_value(&t->values, op->operands.at[0]),
                         values_slice(x, 1, x.count));
    case OP_SCATTER:
        return ir_scatter(b, x.at[0], with_trip_index(b, values_slice(x, 2, x.count)), x.at[1],
                          a->accumulate);
    default: return ir_build(b, &(Op){.kind = op->kind, .operands = x, .attributes = *a}).at[0];
    }
}

/* ---- Sums over the trips ---- */

static Value *summed(Batcher *t, Builder *b, Value *value);

static bool is_zeros(const Value *value)
{
    Scalar element;
    return ir_is_splat(value, &element) && element.u == 0;
}

static Value *summed_update(Batcher *t, Builder *b, const Op *op)
{
    Value *x = summed(t, b, op->operands.at[0]), *part = op->operands.at[1];
    if (op->kind == OP_SCATTER)
        return ir_scatter(b, x,
                          all_batched(t, b, values_slice(op->operands, 2, op->operands.count)),
                          batched(t, b, part), true);
    Window window;
    if (!window_varies(t, op->attributes.window)) {
        window = clone_window(&t->uniform, op->attributes.window);
        return ir_update(b, x, &window, summed(t, b, part), true);
    }
    int place = sweep(t, op->attributes.window, &window);
    if (place < 0)
        return ir_scatter(b, x, window_indexes(t, b, op), batched(t, b, part), true);
    return ir_update(b, x, &window, ir_move_axis(b, batched(t, b, part), 0, place), true);
}

/* Takes the sum inside a linear op, so that no trip needs a whole array of its own. */
static Value *summed_inside(Batcher *t, Builder *b, const Op *op)
{
    Value *const *x = op->operands.at;
    switch (op->kind) {
    case OP_CONTRACT:
        return varies(t, x[0]) && varies(t, x[1]) ? batch_contract(t, b, op, true) : NULL;
    case OP_UPDATE:
        return op->attributes.accumulate || is_zeros(x[0]) ? summed_update(t, b, op) : NULL;
    case OP_SCATTER: return op->attributes.accumulate ? summed_update(t, b, op) : NULL;
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_RESHAPE:
    case OP_CAST_SHAPE: {
        Op sum = {.kind = op->kind, .attributes = clone_attributes(&t->uniform, &op->attributes)};
        FOR_EACH (operand, op->operands)
            vec_push(t->cx, &sum.operands, summed(t, b, operand));
        return ir_build(b, &sum).at[0];
    }
    default: return NULL;
    }
}

static Value *summed(Batcher *t, Builder *b, Value *value)
{
    Value *sum = map_get(&t->sums, value);
    if (!sum && value->op && varies(t, value) && !shape_is_tiny(&value->shape))
        sum = summed_inside(t, b, value->op);
    if (!sum)
        sum = ir_reduce(b, OP_ADD, batched(t, b, value), AXES(0));
    map_put(t->cx, &t->sums, value, sum);
    return sum;
}

/* ---- The loop ---- */

static Values batch_body(Batcher *t, Builder b)
{
    const Region *body = t->loop->regions[0];
    const Origin *loop_origin = b.origin;
    clone_bind(&t->values, counter_of(t->loop), ir_iota(&b, DT_I64, &(Shape){1, {t->count}}, 0));
    FOR_EACH (op, body->ops) {
        b.origin = op->origin;
        if (!varies(t, op))
            clone_bind_all(&t->values, op->results, clone_op(&t->uniform, &b, op));
        else if (op->kind == OP_CHECK)
            batch_check(t, &b, op);
        else
            clone_bind(&t->values, op->results.at[0], batch_op(t, &b, op));
    }
    Values results = {0};
    FOR_EACH (yield, body->yields) {
        b.origin = yield->op ? yield->op->origin : loop_origin;
        bool is_sum = results.count < t->loop->attributes.summed;
        vec_push(t->cx, &results, is_sum ? summed(t, &b, yield) : batched(t, &b, yield));
    }
    return results;
}

/* A `for` that carries nothing is a map, which the back end fuses with its neighbours. */
static bool as_map(Builder *b, const Op *loop, Values *results)
{
    if (loop->kind != OP_FOR || loop->regions[0]->effects & EFFECT_PRINT)
        return false;
    *results = ir_map(b, loop->attributes.size, loop->regions[0], 0);
    return true;
}

static bool batch(Builder *b, const Op *loop, Values *results)
{
    Context *cx = b->cx;
    Batcher t = {cx, loop, loop->attributes.size, .values.cx = cx, .uniform.cx = cx};
    bool needs_guard = false;
    if (loop->kind == OP_WHILE || carried_count(loop) > 0)
        return false;
    if (!is_worth_batching(&t, &needs_guard))
        return as_map(b, loop, results);
    if (!needs_guard) {
        *results = batch_body(&t, *b);
        return true;
    }
    Value *runs = loop_runs(b, loop);
    Builder some = ir_begin(b), none = ir_begin(b);
    Values yields = batch_body(&t, some), zeros = {0};
    FOR_EACH (yield, yields)
        vec_push(cx, &zeros, ir_full_like(&none, yield, 0));
    *results = ir_if(b, runs, ir_end(&some, yields), ir_end(&none, zeros));
    return true;
}

const Function *batch_maps(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, batch);
}
