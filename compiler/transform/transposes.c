/* The transpose of each linear op that has no region. `ct` is the cotangent of its result. */
#include "ir/loop.h"
#include "transform/sweep.h"

/* ---- Elementwise ops ---- */

static void transpose_product(Sweep *s, OpKind kind, Value *const x[], Value *ct)
{
    int linear = !sweep_is_linear(s, x[0]);
    if (sweep_is_linear(s, x[linear]))
        sweep_add(s, x[linear], ir_binary(s->b, kind, ct, sweep_primal(s, x[1 - linear])));
}

static void transpose_select(Sweep *s, Value *const x[], Value *ct)
{
    Value *condition = sweep_primal(s, x[0]), *zero = ir_full_like(s->b, ct, 0);
    sweep_add(s, x[1], ir_select(s->b, condition, ct, zero));
    sweep_add(s, x[2], ir_select(s->b, condition, zero, ct));
}

/* ---- Views and sums ---- */

static void transpose_broadcast(Sweep *s, const Op *op, Value *ct)
{
    const Value *x = op->operands.at[0];
    Axes repeated = {0};
    for (int axis = 0; axis < ct->shape.rank; axis++) {
        int source = axes_find(&op->attributes.axes, axis);
        if ((source < 0 || size_is(x->shape.dims[source], 1)) && !size_is(ct->shape.dims[axis], 1))
            axes_push(&repeated, axis);
    }
    Shape shape = sweep_shape(s, x);
    bool is_negated = ir_defined_by(ct, OP_NEG);
    Value *sum = ir_reduce(s->b, OP_ADD, is_negated ? ct->op->operands.at[0] : ct, repeated);
    sweep_add(s, x, ir_reshape(s->b, is_negated ? ir_unary(s->b, OP_NEG, sum) : sum, &shape));
}

static void transpose_sum(Sweep *s, const Op *op, Value *ct)
{
    Shape shape = sweep_shape(s, op->operands.at[0]);
    Axes kept = {0};
    for (int axis = 0; axis < shape.rank; axis++)
        if (axes_find(&op->attributes.axes, axis) < 0)
            axes_push(&kept, axis);
    sweep_add(s, op->operands.at[0], ir_broadcast(s->b, ct, &shape, kept));
}

static Axes inverse_of(const Axes *permutation)
{
    Axes inverse = {0};
    for (int axis = 0; axis < permutation->count; axis++)
        axes_push(&inverse, axes_find(permutation, axis));
    return inverse;
}

static void transpose_concat(Sweep *s, const Op *op, Value *ct)
{
    /* A slice looks through a cast, and the other axes must still be seen to be whole. */
    const Value *uncast = ir_defined_by(ct, OP_CAST_SHAPE) ? ct->op->operands.at[0] : ct;
    Window window = window_whole(s->b->cx, &uncast->shape);
    WindowAxis *along = &window.axes[op->attributes.axis];
    along->start = ct->shape.dims[op->attributes.axis];
    /* Last part first, so that a list's cotangent is cut down to its prefix in place. */
    FOR_EACH_REVERSED (part, op->operands) {
        along->length = sweep_size(s, part->shape.dims[op->attributes.axis]);
        along->start = size_sub(along->start, along->length);
        if (sweep_is_linear(s, part))
            sweep_add(s, part, ir_slice(s->b, ct, &window));
    }
}

/* Patches cannot pass through a reshape, so they are added to what its operand has already. */
static void transpose_reshape(Sweep *s, const Op *op)
{
    const Value *x = op->operands.at[0], *view = op->results.at[0];
    Adjoint *before = sweep_adjoint(s, x), *after = sweep_adjoint(s, view);
    if (before->dense && !after->dense) {
        Shape viewed = sweep_shape(s, view);
        after->dense = ir_reshape(s->b, before->dense, &viewed);
        before->dense = NULL;
    }
    Shape shape = sweep_shape(s, x);
    sweep_add(s, x, ir_reshape(s->b, sweep_total(s, view), &shape));
}

/* A view passes patches on as they are, so that reading a little of it never costs all of it. */
static bool pass_patches(Sweep *s, const Op *op)
{
    const Adjoint *adjoint = sweep_adjoint(s, op->results.at[0]);
    if (adjoint->dense || (op->kind != OP_CAST_SHAPE && op->kind != OP_SLICE))
        return false;
    FOR_EACH (patch, adjoint->patches)
        if (op->kind == OP_SLICE &&
            (!patch.window || window_is_most_of(patch.window, &op->results.at[0]->shape)))
            return false;
    Adjoint *source = sweep_adjoint(s, op->operands.at[0]);
    FOR_EACH (patch, adjoint->patches) {
        if (op->kind == OP_CAST_SHAPE) {
            adjoint_add_patch(s->b, source, patch);
        } else {
            Window view = sweep_window(s, op->attributes.window);
            Window composed = window_compose(&view, patch.window);
            adjoint_add_window(s->b, source, &composed, patch.part);
        }
    }
    return true;
}

/* ---- Stores ---- */

/* Whether the window leaves only a thin border, of a known width at the start of each axis. */
static bool leaves_border(const Window *window, const Shape *shape)
{
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        int64_t start;
        if (!axis->step || !size_is(axis->step, 1) || !size_is_const(axis->start, &start) ||
            start < 0)
            return false;
    }
    return !shape_is_small(shape) && window_is_most_of(window, shape);
}

/* Passes on the part of `ct` that lies outside the window, as two strips for each axis. */
static void add_border(Builder *b, Adjoint *adjoint, Value *ct, const Window *window)
{
    Window strip = window_whole(b->cx, &ct->shape);
    for (int k = 0; k < window->rank; k++) {
        WindowAxis *axis = &strip.axes[k];
        const Size *dim = axis->length, *begin = size_min(window->axes[k].start, dim);
        const Size *end = size_add(begin, window->axes[k].length);
        const Size *bounds[][2] = {{axis->start, begin}, {end, dim}};
        for (int side = 0; side < 2; side++) {
            axis->start = bounds[side][0];
            axis->length = size_positive_part(size_sub(bounds[side][1], bounds[side][0]));
            if (!size_proves_le(bounds[side][1], bounds[side][0]))
                adjoint_add_window(b, adjoint, &strip, ir_slice(b, ct, &strip));
        }
        axis->start = begin;
        axis->length = window->axes[k].length;
    }
}

static void transpose_update(Sweep *s, const Op *op, Value *ct)
{
    const Value *array = op->operands.at[0];
    Window window = sweep_window(s, op->attributes.window);
    Value *part = ir_slice(s->b, ct, &window);
    sweep_add(s, op->operands.at[1], part);
    if (op->attributes.accumulate || !sweep_is_linear(s, array))
        sweep_add(s, array, ct);
    else if (leaves_border(&window, &ct->shape))
        add_border(s->b, sweep_adjoint(s, array), ct, &window);
    else
        sweep_add(s, array, ir_update(s->b, ct, &window, ir_full_like(s->b, part, 0), false));
}

/* Of the stores to one place only the last counts. So, last store first, each takes what is at its
 * place and leaves zero. Returns what they took, and sets `*ct` to what is left. */
static Value *take_in_reverse(Builder *b, Value **ct, Values indexes, const Shape *parts_shape)
{
    Context *cx = b->cx;
    Shape flat = {1, {shape_elements(cx, &indexes.at[0]->shape)}};
    Loop loop = loop_begin(b, OP_FOR, flat.dims[0]);
    Value *rest = loop_carry(&loop, *ct, 0);
    Window store =
        window_at(cx, &flat, 0, size_sub(last_index(loop.count), loop_counter(&loop)->size));
    Window place = window_whole(cx, &rest->shape);
    for (int k = 0; k < indexes.count; k++) {
        Value *index = ir_slice(&loop.body, ir_reshape(b, indexes.at[k], &flat), &store);
        place.axes[k] = (WindowAxis){.start = ir_size_of(cx, index)};
    }
    Value *taken = ir_slice(&loop.body, rest, &place);
    loop_stack(&loop, taken);
    loop_next(&loop, rest,
              ir_update(&loop.body, rest, &place, ir_full_like(&loop.body, taken, 0), false));
    loop_end(&loop);

    *ct = loop_final(&loop, rest);
    return ir_reshape(b, ir_reverse(b, loop_stacked(&loop, taken), 0), parts_shape);
}

static void transpose_scatter(Sweep *s, const Op *op, Value *ct)
{
    Builder *b = s->b;
    Value *parts = op->operands.at[1];
    Values indexes = sweep_primals(s, values_slice(op->operands, 2, op->operands.count));
    Shape shape = sweep_shape(s, parts);
    if (op->attributes.accumulate)
        sweep_add(s, parts, ir_gather(b, ct, indexes));
    else if (sweep_is_linear(s, parts))
        sweep_add(s, parts, take_in_reverse(b, &ct, indexes, &shape));
    else
        ct = ir_scatter(b, ct, indexes, ir_full(b, ct->dtype, &shape, 0), false);
    sweep_add(s, op->operands.at[0], ct);
}

/* ---- Contractions ---- */

/* `x` over all of `shape`, where `labels` gives the place of each of its axes. */
static Value *spread(Builder *b, Value *x, const Axes *labels, const Shape *shape)
{
    Axes order = {0}, places = {0};
    for (int axis = 0; axis < shape->rank; axis++) {
        if (axes_find(labels, axis) >= 0) {
            axes_push(&order, axes_find(labels, axis));
            axes_push(&places, axis);
        }
    }
    return ir_broadcast(b, ir_transpose(b, x, order), shape, places);
}

/* The linear operand and the result change places. */
static void transpose_contract(Sweep *s, const Op *op, Value *ct)
{
    const Attributes *a = &op->attributes;
    int side = !sweep_is_linear(s, op->operands.at[0]);
    const Value *linear = op->operands.at[side];
    Value *x[2];
    x[side] = ct;
    x[1 - side] = sweep_primal(s, op->operands.at[1 - side]);

    Axes labels[] = {a->axes, a->right_axes};
    Axes order = labels[side], summed = {0};
    labels[side] = axes_range(0, a->result_rank);
    for (int k = 0; k < 2; k++) {
        for (int8_t *label = labels[k].at; label < labels[k].at + labels[k].count; label++) {
            int place = axes_find(&order, *label);
            if (place < 0 && axes_find(&summed, *label) < 0)
                axes_push(&summed, *label);
            *label = (int8_t)(place >= 0 ? place : order.count + axes_find(&summed, *label));
        }
    }
    if (summed.count) {
        sweep_add(s, linear,
                  ir_contract(s->b, x[0], labels[0], x[1], labels[1], order.count, a->strong));
        return;
    }
    Shape shape = sweep_shape(s, linear);
    Value *left = spread(s->b, x[0], &labels[0], &shape);
    Value *right = spread(s->b, x[1], &labels[1], &shape);
    sweep_add(s, linear, ir_binary(s->b, a->strong ? OP_STRONG_MUL : OP_MUL, left, right));
}

void transpose_plain(Sweep *s, const Op *op)
{
    if (pass_patches(s, op))
        return;
    if (op->kind == OP_RESHAPE) {
        transpose_reshape(s, op);
        return;
    }
    Builder *b = s->b;
    Value *const *x = op->operands.at;
    Value *ct = sweep_total(s, op->results.at[0]);
    switch ((int)op->kind) {
    case OP_NEG: sweep_add(s, x[0], ir_unary(b, OP_NEG, ct)); break;
    case OP_ADD:
    case OP_SUB:
        sweep_add(s, x[0], ct);
        sweep_add(s, x[1], op->kind == OP_ADD ? ct : ir_unary(b, OP_NEG, ct));
        break;
    case OP_MUL:
    case OP_STRONG_MUL:
    case OP_DIV:
    case OP_STRONG_DIV: transpose_product(s, op->kind, x, ct); break;
    case OP_FMA:
        transpose_product(s, OP_MUL, x, ct);
        sweep_add(s, x[2], ct);
        break;
    case OP_SELECT: transpose_select(s, x, ct); break;
    case OP_STOP_GRADIENT:
    case OP_BARRIER:
    case OP_CAST_SHAPE:
    case OP_CONVERT: sweep_add(s, x[0], ir_convert(b, ct, x[0]->dtype)); break;
    case OP_BROADCAST: transpose_broadcast(s, op, ct); break;
    case OP_REDUCE: transpose_sum(s, op, ct); break;
    case OP_TRANSPOSE:
        sweep_add(s, x[0], ir_transpose(b, ct, inverse_of(&op->attributes.axes)));
        break;
    case OP_SLICE: {
        Window window = sweep_window(s, op->attributes.window);
        adjoint_add_window(b, sweep_adjoint(s, x[0]), &window, ct);
        break;
    }
    case OP_GATHER: {
        Values indexes = sweep_primals(s, values_slice(op->operands, 1, op->operands.count));
        adjoint_add_patch(b, sweep_adjoint(s, x[0]), (Patch){.indexes = indexes, .part = ct});
        break;
    }
    case OP_UPDATE: transpose_update(s, op, ct); break;
    case OP_SCATTER: transpose_scatter(s, op, ct); break;
    case OP_CONCAT: transpose_concat(s, op, ct); break;
    case OP_CONTRACT: transpose_contract(s, op, ct); break;
    default: BUG("%s is not linear", op_info(op->kind)->name);
    }
}
