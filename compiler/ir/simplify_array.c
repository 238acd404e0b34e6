/* Composes and drops views, and reads elements from where they were put. */
#include "ir/simplify_rules.h"

/* How far a rule looks back, which keeps building linear in the length of a program. */
enum { LOOK_BACK = 64 };

static Value *operand_of(const Op *op)
{
    return op->operands.at[0];
}

static Value *without_cast(Value *x)
{
    return ir_defined_by(x, OP_CAST_SHAPE) ? operand_of(x->op) : x;
}

static Axes long_axes(const Shape *shape)
{
    Axes axes = {0};
    for (int k = 0; k < shape->rank; k++)
        if (!size_is(shape->dims[k], 1))
            axes_push(&axes, k);
    return axes;
}

Value *drop_unit_axes(Builder *b, Value *x)
{
    Window window = window_whole(b->cx, &x->shape);
    for (int k = 0; k < x->shape.rank; k++)
        if (size_is(x->shape.dims[k], 1))
            window.axes[k] = (WindowAxis){.start = size_const(b->cx, 0)};
    return ir_slice(b, x, &window);
}

/* ---- Views ---- */

static Value *simplify_broadcast(Builder *b, Value *x, const Shape *shape, const Axes *axes)
{
    if (shape_equal(&x->shape, shape))
        return x;
    const Op *inner = ir_defined_by(x, OP_BROADCAST);
    if (!inner)
        return NULL;
    Axes composed = inner->attributes.axes;
    for (int k = 0; k < composed.count; k++)
        composed.at[k] = axes->at[composed.at[k]];
    return ir_broadcast(b, operand_of(inner), shape, composed);
}

static Value *simplify_transpose(Builder *b, Value *x, const Axes *permutation, const Shape *shape)
{
    bool is_identity = true;
    for (int k = 0; k < permutation->count; k++)
        is_identity &= permutation->at[k] == k;
    if (is_identity)
        return x;
    if (ir_defined_by(x, OP_IOTA))
        return ir_iota(b, x->dtype, shape, axes_find(permutation, x->op->attributes.axis));
    if (ir_defined_by(x, OP_TRANSPOSE)) {
        Axes composed = *permutation;
        for (int k = 0; k < composed.count; k++)
            composed.at[k] = x->op->attributes.axes.at[permutation->at[k]];
        return ir_transpose(b, operand_of(x->op), composed);
    }
    if (!ir_defined_by(x, OP_BROADCAST))
        return NULL;
    Axes order = {0}, places = {0};
    for (int k = 0; k < permutation->count; k++) {
        int source_axis = axes_find(&x->op->attributes.axes, permutation->at[k]);
        if (source_axis >= 0) {
            axes_push(&order, source_axis);
            axes_push(&places, k);
        }
    }
    return ir_broadcast(b, ir_transpose(b, operand_of(x->op), order), shape, places);
}

static Value *simplify_reshape(Builder *b, Value *x, const Shape *shape)
{
    if (shape_equal(&x->shape, shape))
        return x;
    if (ir_repeated_scalar(x))
        return ir_splat(b, ir_repeated_scalar(x), shape);
    if (ir_defined_by(x, OP_RESHAPE))
        return ir_reshape(b, operand_of(x->op), shape);
    Axes from = long_axes(&x->shape), to = long_axes(shape);
    if (from.count != to.count)
        return NULL;
    for (int k = 0; k < from.count && from.count > 1; k++)
        if (x->shape.dims[from.at[k]] != shape->dims[to.at[k]])
            return NULL;
    return ir_broadcast(b, drop_unit_axes(b, x), shape, to);
}

static Value *simplify_cast(Builder *b, Value *x, const Shape *shape)
{
    if (shape_equal(&x->shape, shape))
        return x;
    if (ir_defined_by(x, OP_CAST_SHAPE))
        return ir_cast_shape(b, operand_of(x->op), shape);
    if (ir_defined_by(x, OP_IOTA))
        return ir_iota(b, x->dtype, shape, x->op->attributes.axis);
    if (ir_defined_by(x, OP_BROADCAST))
        return ir_broadcast(b, operand_of(x->op), shape, x->op->attributes.axes);
    return NULL;
}

/* ---- Slices ---- */

static bool takes_whole_axis(const WindowAxis *axis, const Size *dim)
{
    return axis->step && size_is(axis->step, 1) && size_is(axis->start, 0) && axis->length == dim;
}

static bool takes_whole(const Window *window, const Shape *shape)
{
    for (int k = 0; k < window->rank; k++)
        if (!takes_whole_axis(&window->axes[k], shape->dims[k]))
            return false;
    return true;
}

/* The axis of the slice that comes from `axis` of the array. */
static int sliced_axis(const Window *window, int axis)
{
    int position = 0;
    for (int k = 0; k < axis; k++)
        position += window->axes[k].step != NULL;
    return position;
}

static Value *slice_of_broadcast(Builder *b, const Op *broadcast, const Window *window)
{
    Value *source = operand_of(broadcast);
    const Size *zero = size_const(b->cx, 0);
    Window inner = {.rank = source->shape.rank};
    Axes places = {0}, varying = {0};
    bool is_partial = false;
    for (int k = 0; k < inner.rank; k++) {
        int axis = broadcast->attributes.axes.at[k];
        if (size_is(source->shape.dims[k], 1)) {
            inner.axes[k] = (WindowAxis){.start = zero};
            continue;
        }
        inner.axes[k] = window->axes[axis];
        is_partial |= !takes_whole_axis(&inner.axes[k], source->shape.dims[k]);
        axes_push(&varying, axis);
        if (inner.axes[k].step)
            axes_push(&places, sliced_axis(window, axis));
    }
    /* An empty window's starts mean nothing, so it must not lose the axis that makes it empty. */
    for (int k = 0; k < window->rank && is_partial; k++)
        if (window->axes[k].step && axes_find(&varying, k) < 0 &&
            !size_proves_lt(zero, window->axes[k].length))
            return NULL;
    Shape shape = window_shape(window);
    return ir_broadcast(b, ir_slice(b, source, &inner), &shape, places);
}

static Value *slice_of_transpose(Builder *b, const Op *transpose, const Window *window)
{
    const Axes *permutation = &transpose->attributes.axes;
    Window inner = {.rank = window->rank};
    for (int k = 0; k < window->rank; k++)
        inner.axes[permutation->at[k]] = window->axes[k];
    Axes remaining = {0};
    for (int k = 0; k < window->rank; k++)
        if (window->axes[k].step)
            axes_push(&remaining, sliced_axis(&inner, permutation->at[k]));
    return ir_transpose(b, ir_slice(b, operand_of(transpose), &inner), remaining);
}

static Value *slice_of_iota(Builder *b, const Op *iota, const Window *window)
{
    const WindowAxis *axis = &window->axes[iota->attributes.axis];
    Shape shape = window_shape(window);
    Value *index = ir_splat(b, ir_size(b, axis->start), &shape);
    if (axis->step) {
        Value *counts = ir_iota(b, DT_I64, &shape, sliced_axis(window, iota->attributes.axis));
        index = ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, counts, ir_size(b, axis->step)), index);
    }
    return ir_convert(b, index, iota->attributes.dtype);
}

static Value *slice_of_concat(Builder *b, const Op *concat, const Window *window)
{
    int k = concat->attributes.axis;
    const WindowAxis *axis = &window->axes[k];
    if (axis->step && !size_is(axis->step, 1))
        return NULL;
    const Size *start = axis->start, *length = axis->step ? axis->length : size_const(b->cx, 1);
    for (int i = 0; i < concat->operands.count && size_proves_nonnegative(start); i++) {
        Value *part = concat->operands.at[i];
        if (size_proves_le(size_add(start, length), part->shape.dims[k])) {
            bool may_grow_in_place = i == 0 && k == 0 && !size_is_const(part->shape.dims[0], NULL);
            Window inner = *window;
            inner.axes[k].start = start;
            return may_grow_in_place ? NULL : ir_slice(b, part, &inner);
        }
        start = size_sub(start, part->shape.dims[k]);
    }
    return NULL;
}

/* Looks past the updates that miss the window. It reads the older array only if that is small or
 * costs nothing, since a later use would keep those updates from being done in place. */
static Value *slice_of_update(Builder *b, Value *x, const Window *window)
{
    Value *older = x;
    for (int i = 0; i < LOOK_BACK && ir_defined_by(older, OP_UPDATE); i++) {
        const Attributes *update = &older->op->attributes;
        if (!update->accumulate && window_equal(update->window, window))
            return older->op->operands.at[1];
        if (!window_disjoint(update->window, window))
            break;
        older = operand_of(older->op);
    }
    bool is_free = shape_is_small(&x->shape) || ir_repeated_scalar(older);
    return older != x && is_free ? ir_slice(b, older, window) : NULL;
}

/* Whether no array has been written since `op`. From inside a region that cannot be known, since
 * the op that adopts it may be a loop that writes one. */
static bool nothing_written_since(const Builder *b, const Op *op)
{
    int looked = 0;
    FOR_EACH_REVERSED (later, b->region->ops) {
        if (later == op)
            return true;
        if (later->kind == OP_UPDATE || later->kind == OP_SCATTER || later->kind == OP_CONCAT ||
            op_info(later->kind)->class == CLASS_CONTROL || ++looked > LOOK_BACK)
            return false;
    }
    return false;
}

static Value *simplify_slice(Builder *b, Value *x, const Window *window)
{
    if (takes_whole(window, &x->shape))
        return x;
    if (!x->op)
        return NULL;
    switch (x->op->kind) {
    case OP_CAST_SHAPE: return ir_slice(b, operand_of(x->op), window);
    case OP_BROADCAST: return slice_of_broadcast(b, x->op, window);
    case OP_TRANSPOSE: return slice_of_transpose(b, x->op, window);
    case OP_IOTA: return slice_of_iota(b, x->op, window);
    case OP_CONCAT: return slice_of_concat(b, x->op, window);
    case OP_UPDATE: return slice_of_update(b, x, window);
    case OP_SLICE: {
        if (!nothing_written_since(b, x->op))
            return NULL;
        Window composed = window_compose(x->op->attributes.window, window);
        return ir_slice(b, operand_of(x->op), &composed);
    }
    default: return NULL;
    }
}

/* ---- Updates and the rest ---- */

static bool is_slice_at(Value *part, const Value *x, const Window *window)
{
    const Op *slice = ir_defined_by(without_cast(part), OP_SLICE);
    return slice && operand_of(slice) == x && window_equal(slice->attributes.window, window);
}

static Value *simplify_update(Builder *b, const Op *op)
{
    Value *x = operand_of(op), *part = op->operands.at[1];
    const Window *window = op->attributes.window;
    if (shape_const_elements(&part->shape) == 0)
        return x;
    if (op->attributes.accumulate)
        return takes_whole(window, &x->shape) ? ir_binary(b, OP_ADD, x, part) : NULL;
    if (takes_whole(window, &x->shape))
        return part;
    if (is_slice_at(part, x, window) || (ir_repeated_scalar(x) && ir_repeated_scalar(x) == part))
        return x;
    /* Storing an updated view back updates the array itself. */
    const Op *inner = ir_defined_by(without_cast(part), OP_UPDATE);
    if (!inner || !is_slice_at(operand_of(inner), x, window))
        return NULL;
    Window composed = window_compose(window, inner->attributes.window);
    return ir_update(b, x, &composed, inner->operands.at[1], inner->attributes.accumulate);
}

static Value *simplify_concat(Builder *b, const Op *op)
{
    Values parts = {0};
    FOR_EACH (part, op->operands)
        if (!size_is(part->shape.dims[op->attributes.axis], 0))
            vec_push(b->cx, &parts, part);
    if (parts.count <= 1)
        return parts.count ? parts.at[0] : operand_of(op);
    return parts.count < op->operands.count ? ir_concat(b, parts, op->attributes.axis) : NULL;
}

/* A gather or scatter with scalar indexes is a slice or an update. */
static Value *simplify_indexed(Builder *b, const Op *op)
{
    Value *x = operand_of(op);
    int first = op->kind == OP_GATHER ? 1 : 2;
    if (op->kind == OP_GATHER && ir_repeated_scalar(x))
        return ir_splat(b, ir_repeated_scalar(x), &op->results.at[0]->shape);
    if (op->operands.at[first]->shape.rank > 0)
        return NULL;
    Window window = window_whole(b->cx, &x->shape);
    for (int i = first; i < op->operands.count; i++)
        window.axes[i - first] = (WindowAxis){.start = ir_size_of(b->cx, op->operands.at[i])};
    if (op->kind == OP_GATHER)
        return ir_slice(b, x, &window);
    return ir_update(b, x, &window, op->operands.at[1], op->attributes.accumulate);
}

/* Finds the least or greatest of widened integers before widening them. */
static Value *narrow_extreme(Builder *b, const Op *op)
{
    const Attributes *a = &op->attributes;
    Value *wide = operand_of(op);
    Value *narrow = ir_defined_by(wide, OP_CONVERT) ? operand_of(wide->op) : NULL;
    if ((a->combiner != OP_MIN && a->combiner != OP_MAX) || !narrow ||
        !dtype_is_integer(narrow->dtype) || !only_widens(narrow->dtype, wide->dtype))
        return NULL;
    Value *extreme = ir_convert(b, ir_reduce(b, a->combiner, narrow, a->axes), wide->dtype);
    Value *if_empty = ir_scalar(b, wide->dtype, op_identity(a->combiner, wide->dtype));
    for (int k = 0; k < a->axes.count; k++) {
        Value *length = ir_size(b, wide->shape.dims[a->axes.at[k]]);
        extreme = ir_select(b, ir_binary(b, OP_LT, ir_int(b, 0), length), extreme, if_empty);
    }
    /* Often the narrow type's bound answers the question, and the search is then dead. */
    if (extreme->dtype == DT_I64 && extreme->shape.rank == 0 && !extreme->size &&
        ir_defined_by(extreme, OP_SELECT)) {
        Atom symbol = {.value = extreme};
        OpKind other = a->combiner == OP_MIN ? OP_MAX : OP_MIN;
        *(a->combiner == OP_MIN ? &symbol.low : &symbol.high) =
            size_const(b->cx, op_identity(other, narrow->dtype).i);
        extreme->size = size_symbol(b->cx, symbol);
    }
    return extreme;
}

static Value *simplify_reduce(Builder *b, const Op *op)
{
    Value *x = operand_of(op);
    Scalar element;
    if (op->attributes.axes.count == 0)
        return x;
    if (ir_is_splat(x, &element) && element.u == op_identity(op->attributes.combiner, x->dtype).u)
        return ir_splat(b, ir_scalar(b, x->dtype, element), &op->results.at[0]->shape);
    return narrow_extreme(b, op);
}

static Value *simplify_size(Builder *b, const Size *size)
{
    const Atom *atom = size_as_atom(size);
    bool needs_no_op = size_is_const(size, NULL) || (atom && atom->kind == ATOM_SYMBOL);
    return needs_no_op ? ir_size(b, size) : NULL;
}

Value *simplify_array_op(Builder *b, const Op *op)
{
    const Attributes *a = &op->attributes;
    switch (op->kind) {
    case OP_SIZE: return simplify_size(b, a->size);
    case OP_IOTA:
        return size_is(a->shape.dims[a->axis], 1) ? ir_full(b, a->dtype, &a->shape, 0) : NULL;
    case OP_BROADCAST: return simplify_broadcast(b, operand_of(op), &a->shape, &a->axes);
    case OP_TRANSPOSE:
        return simplify_transpose(b, operand_of(op), &a->axes, &op->results.at[0]->shape);
    case OP_RESHAPE: return simplify_reshape(b, operand_of(op), &a->shape);
    case OP_CAST_SHAPE: return simplify_cast(b, operand_of(op), &a->shape);
    case OP_SLICE: return simplify_slice(b, operand_of(op), a->window);
    case OP_UPDATE: return simplify_update(b, op);
    case OP_CONCAT: return simplify_concat(b, op);
    case OP_GATHER:
    case OP_SCATTER: return simplify_indexed(b, op);
    case OP_REDUCE: return simplify_reduce(b, op);
    default: return NULL;
    }
}
