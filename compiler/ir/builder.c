#include "ir/builder.h"

#include "ir/infer.h"
#include "ir/simplify.h"

#include <string.h>

/* ---- Reuse ---- */

static bool same_axes(const Axes *a, const Axes *b)
{
    return a->count == b->count && memcmp(a->at, b->at, (size_t)a->count) == 0;
}

static size_t data_bytes(const Attributes *a)
{
    return a->data ? sizeof(Scalar) * (size_t)shape_const_elements(&a->shape) : 0;
}

static bool same_attributes(const Attributes *a, const Attributes *b)
{
    return a->dtype == b->dtype && shape_equal(&a->shape, &b->shape) && a->size == b->size &&
           a->axis == b->axis && same_axes(&a->axes, &b->axes) &&
           same_axes(&a->right_axes, &b->right_axes) && a->result_rank == b->result_rank &&
           a->strong == b->strong && a->accumulate == b->accumulate && a->combiner == b->combiner &&
           a->callee == b->callee && (!a->window || window_equal(a->window, b->window)) &&
           (!data_bytes(a) || memcmp(a->data, b->data, data_bytes(a)) == 0);
}

/* A check is redundant after any check of the same condition, whatever that one reports. */
static int operands_that_matter(const Op *op)
{
    return op->kind == OP_CHECK ? 1 : op->operands.count;
}

static bool same_op(const void *left, const void *right)
{
    const Op *a = left, *b = right;
    bool same = a->kind == b->kind && operands_that_matter(a) == operands_that_matter(b);
    for (int i = 0; same && i < operands_that_matter(a); i++)
        same = a->operands.at[i] == b->operands.at[i];
    return same && same_attributes(&a->attributes, &b->attributes);
}

static uint64_t hash_op(const Op *op)
{
    const Attributes *a = &op->attributes;
    uint64_t hash = hash_word(hash_word(op->kind, a->dtype), (uintptr_t)a->size);
    for (int i = 0; i < operands_that_matter(op); i++)
        hash = hash_word(hash, (uint64_t)op->operands.at[i]->id);
    for (int axis = 0; axis < a->shape.rank; axis++)
        hash = hash_word(hash, (uintptr_t)a->shape.dims[axis]);
    for (int axis = 0; a->window && axis < a->window->rank; axis++)
        hash = hash_word(hash, (uintptr_t)a->window->axes[axis].start);
    return hash_bytes(hash, a->data, data_bytes(a));
}

static bool is_reusable(const Op *op)
{
    return !op->regions[0] && !(op->effects & EFFECT_PRINT);
}

static const Op *find_identical(const Builder *b, const Op *op, uint64_t hash)
{
    const Op *found = NULL;
    for (const Region *region = b->region; region && !found; region = region->parent)
        found = map_find(&region->known, op, hash, same_op);
    return found;
}

/* ---- Building ---- */

static int effects_of(const Op *op)
{
    if (op_info(op->kind)->class == CLASS_EFFECT)
        return op->kind == OP_CHECK ? EFFECT_CHECK : EFFECT_PRINT;
    int effects = op->kind == OP_CALL ? op->attributes.callee->body->effects : 0;
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
        effects |= op->regions[r]->effects;
    return effects;
}

/* The caller may push to the list that it gets without disturbing the op. */
static Values results_of(const Op *op)
{
    return values_slice(op->results, 0, op->results.count);
}

Values ir_build(Builder *b, const Op *description)
{
    Context *cx = b->cx;
    Op candidate = *description;
    candidate.effects = effects_of(&candidate);
    const Op *found =
        is_reusable(&candidate) ? find_identical(b, &candidate, hash_op(&candidate)) : NULL;
    if (found)
        return results_of(found);

    Op *op = context_copy(cx, &candidate, sizeof candidate);
    op->origin = b->origin;
    op->parent = b->region;
    op->operands = values_concat(cx, op->operands, NO_VALUES);
    op->results = NO_VALUES;
    if (op->attributes.window)
        op->attributes.window = context_copy(cx, op->attributes.window, sizeof(Window));
    ir_infer(b, op);

    Values replacements = {0};
    if (ir_simplify(b, op, &replacements))
        return values_concat(cx, replacements, NO_VALUES);
    if (is_reusable(op)) {
        uint64_t hash = hash_op(op);
        found = find_identical(b, op, hash);
        if (found)
            return results_of(found);
        map_insert(cx, &b->region->known, op, hash, same_op, op);
    }
    vec_push(cx, &b->region->ops, op);
    b->region->effects |= op->effects;
    return results_of(op);
}

static Value *build(Builder *b, OpKind kind, Values operands, Attributes attributes)
{
    return ir_build(b, &(Op){.kind = kind, .operands = operands, .attributes = attributes}).at[0];
}

/* ---- Constants ---- */

Value *ir_scalar(Builder *b, DType dtype, Scalar value)
{
    if (dtype == DT_F32)
        value.f = (float)value.f;
    return ir_constant(b, dtype, &SCALAR_SHAPE, context_copy(b->cx, &value, sizeof value));
}

Value *ir_int(Builder *b, int64_t value)
{
    return ir_scalar(b, DT_I64, (Scalar){.i = value});
}

Value *ir_bool(Builder *b, bool value)
{
    return ir_scalar(b, DT_BOOL, (Scalar){.i = value});
}

Value *ir_constant(Builder *b, DType dtype, const Shape *shape, const Scalar *data)
{
    return build(b, OP_CONST, NO_VALUES,
                 (Attributes){.dtype = dtype, .shape = *shape, .data = data});
}

Value *ir_full(Builder *b, DType dtype, const Shape *shape, double number)
{
    Scalar value = dtype_is_float(dtype) ? (Scalar){.f = number} : (Scalar){.i = (int64_t)number};
    return ir_splat(b, ir_scalar(b, dtype, value), shape);
}

Value *ir_full_like(Builder *b, const Value *like, double number)
{
    return ir_full(b, like->dtype, &like->shape, number);
}

Value *ir_iota(Builder *b, DType dtype, const Shape *shape, int axis)
{
    return build(b, OP_IOTA, NO_VALUES,
                 (Attributes){.dtype = dtype, .shape = *shape, .axis = axis});
}

/* ---- Elementwise ops ---- */

Value *ir_elementwise(Builder *b, OpKind kind, Values operands)
{
    return build(b, kind, operands, (Attributes){0});
}

Value *ir_unary(Builder *b, OpKind kind, Value *x)
{
    return ir_elementwise(b, kind, VALUES(x));
}

Value *ir_binary(Builder *b, OpKind kind, Value *x, Value *y)
{
    return ir_elementwise(b, kind, VALUES(x, y));
}

Value *ir_select(Builder *b, Value *condition, Value *if_true, Value *if_false)
{
    return ir_elementwise(b, OP_SELECT, VALUES(condition, if_true, if_false));
}

Value *ir_convert(Builder *b, Value *x, DType dtype)
{
    return x->dtype == dtype ? x : build(b, OP_CONVERT, VALUES(x), (Attributes){.dtype = dtype});
}

Value *ir_bitcast(Builder *b, Value *x, DType dtype)
{
    return x->dtype == dtype ? x : build(b, OP_BITCAST, VALUES(x), (Attributes){.dtype = dtype});
}

Value *ir_apply(Builder *b, Function *function, Values operands)
{
    return build(b, OP_APPLY, operands, (Attributes){.callee = function});
}

/* ---- Array ops ---- */

Value *ir_broadcast(Builder *b, Value *x, const Shape *shape, Axes axes)
{
    if (shape_equal(&x->shape, shape))
        return x;
    return build(b, OP_BROADCAST, VALUES(x), (Attributes){.shape = *shape, .axes = axes});
}

Value *ir_splat(Builder *b, Value *scalar, const Shape *shape)
{
    return ir_broadcast(b, scalar, shape, (Axes){0});
}

Value *ir_transpose(Builder *b, Value *x, Axes permutation)
{
    return build(b, OP_TRANSPOSE, VALUES(x), (Attributes){.axes = permutation});
}

Value *ir_move_axis(Builder *b, Value *x, int from, int to)
{
    if (from == to)
        return x;
    Axes permutation = {0};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        int among_others = axis - (axis > to);
        axes_push(&permutation, axis == to ? from : among_others + (among_others >= from));
    }
    return ir_transpose(b, x, permutation);
}

Value *ir_reshape(Builder *b, Value *x, const Shape *shape)
{
    if (shape_equal(&x->shape, shape))
        return x;
    return build(b, OP_RESHAPE, VALUES(x), (Attributes){.shape = *shape});
}

Value *ir_cast_shape(Builder *b, Value *x, const Shape *shape)
{
    ASSERT(x->shape.rank == shape->rank);
    if (shape_equal(&x->shape, shape))
        return x;
    return build(b, OP_CAST_SHAPE, VALUES(x), (Attributes){.shape = *shape});
}

Value *ir_slice(Builder *b, Value *x, const Window *window)
{
    return build(b, OP_SLICE, VALUES(x), (Attributes){.window = window});
}

Value *ir_reverse(Builder *b, Value *x, int axis)
{
    Window window = window_whole(b->cx, &x->shape);
    window.axes[axis].start = size_offset(size_if_positive(x->shape.dims[axis]), -1);
    window.axes[axis].step = size_const(b->cx, -1);
    return ir_slice(b, x, &window);
}

Value *ir_update(Builder *b, Value *x, const Window *window, Value *part, bool accumulate)
{
    return build(b, OP_UPDATE, VALUES(x, part),
                 (Attributes){.window = window, .accumulate = accumulate});
}

Value *ir_concat(Builder *b, Values parts, int axis)
{
    return parts.count == 1 ? parts.at[0] : build(b, OP_CONCAT, parts, (Attributes){.axis = axis});
}

Value *ir_gather(Builder *b, Value *x, Values indexes)
{
    return build(b, OP_GATHER, values_concat(b->cx, VALUES(x), indexes), (Attributes){0});
}

Value *ir_scatter(Builder *b, Value *x, Values indexes, Value *parts, bool accumulate)
{
    return build(b, OP_SCATTER, values_concat(b->cx, VALUES(x, parts), indexes),
                 (Attributes){.accumulate = accumulate});
}

Value *ir_reduce(Builder *b, OpKind combiner, Value *x, Axes axes)
{
    if (axes.count == 0)
        return x;
    return build(b, OP_REDUCE, VALUES(x), (Attributes){.combiner = combiner, .axes = axes});
}

Value *ir_contract(Builder *b, Value *left, Axes left_labels, Value *right, Axes right_labels,
                   int result_rank, bool strong)
{
    return build(b, OP_CONTRACT, VALUES(left, right),
                 (Attributes){.axes = left_labels,
                              .right_axes = right_labels,
                              .result_rank = result_rank,
                              .strong = strong});
}

/* ---- Control and effects ---- */

Values ir_if(Builder *b, Value *condition, Region *then, Region *otherwise)
{
    return ir_build(
        b, &(Op){.kind = OP_IF, .operands = VALUES(condition), .regions = {then, otherwise}});
}

Values ir_for(Builder *b, const Size *count, Values initial, Region *body)
{
    return ir_build(
        b, &(Op){.kind = OP_FOR, .operands = initial, .regions = {body}, .attributes.size = count});
}

Values ir_while(Builder *b, Value *condition, Values initial, Region *body)
{
    Values operands = values_concat(b->cx, initial, VALUES(condition));
    return ir_build(b, &(Op){.kind = OP_WHILE, .operands = operands, .regions = {body}});
}

Values ir_map(Builder *b, const Size *count, Region *body, int summed)
{
    return ir_build(
        b,
        &(Op){.kind = OP_MAP, .regions = {body}, .attributes = {.size = count, .summed = summed}});
}

Values ir_call(Builder *b, Function *function, Values arguments)
{
    return ir_build(b,
                    &(Op){.kind = OP_CALL, .operands = arguments, .attributes.callee = function});
}

void ir_check(Builder *b, Value *condition, FaultKind fault, const char *format, Values arguments)
{
    ir_build(b, &(Op){.kind = OP_CHECK,
                      .operands = values_concat(b->cx, VALUES(condition), arguments),
                      .attributes = {.fault = fault, .format = format}});
}

void ir_print(Builder *b, const char *format, Values arguments)
{
    ir_build(b, &(Op){.kind = OP_PRINT, .operands = arguments, .attributes.format = format});
}
