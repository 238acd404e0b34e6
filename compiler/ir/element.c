#include "ir/element.h"

#include "ir/builder.h"
#include "ir/wrap.h"

enum { DEEPEST = 4 };

Positions ir_positions(Context *cx, const Shape *shape)
{
    Positions positions = {0};
    for (int k = 0; k < shape->rank; k++)
        positions.along[k] =
            size_symbol(cx, (Atom){.low = size_const(cx, 0),
                                   .high = size_offset(size_if_positive(shape->dims[k]), -1)});
    return positions;
}

/* A new symbol for an element of which only the bounds are known, or NULL. */
static const Size *bounded_element(Context *cx, const Op *op)
{
    int64_t low = 0, high = -1;
    Scalar known;
    if (op->kind == OP_CONVERT) {
        DType from = op->operands.at[0]->dtype;
        if (!dtype_is_float(from) && dtype_bytes(from) < 8) {
            low = op_identity(OP_MAX, from).i;
            high = op_identity(OP_MIN, from).i;
        }
    } else if ((op->kind == OP_AND || op->kind == OP_MOD) &&
               ir_is_splat(op->operands.at[1], &known) && known.i > 0) {
        high = known.i - (op->kind == OP_MOD);
    }
    if (high < low)
        return NULL;
    return size_symbol(cx, (Atom){.low = size_const(cx, low), .high = size_const(cx, high)});
}

static const Size *element_size(Context *cx, Value *value, const Positions *positions, int depth)
{
    const Op *op = value->op;
    if (value->shape.rank == 0)
        return ir_size_of(cx, value);
    if (!op || depth > DEEPEST)
        return NULL;
    if (op->kind == OP_IOTA)
        return positions->along[op->attributes.axis];
    if (op->kind == OP_BROADCAST) {
        Positions inner = {.allows_unknowns = positions->allows_unknowns};
        for (int k = 0; k < op->attributes.axes.count; k++)
            inner.along[k] = size_is(op->operands.at[0]->shape.dims[k], 1)
                                 ? size_const(cx, 0)
                                 : positions->along[op->attributes.axes.at[k]];
        return element_size(cx, op->operands.at[0], &inner, depth);
    }
    if (op->kind != OP_ADD && op->kind != OP_SUB && op->kind != OP_MUL && op->kind != OP_NEG)
        return positions->allows_unknowns ? bounded_element(cx, op) : NULL;
    const Size *x = element_size(cx, op->operands.at[0], positions, depth + 1);
    if (!x || op->kind == OP_NEG)
        return x ? size_scale(x, -1) : NULL;
    const Size *y = element_size(cx, op->operands.at[1], positions, depth + 1);
    if (!y || (op->kind == OP_MUL && x->term_count * y->term_count > DEEPEST))
        return NULL;
    return (op->kind == OP_ADD ? size_add : op->kind == OP_SUB ? size_sub : size_mul)(x, y);
}

const Size *ir_element_size(Context *cx, Value *value, const Positions *positions)
{
    return element_size(cx, value, positions, 0);
}

const Size *ir_exact_size(Context *cx, Value *value, const Positions *positions)
{
    const Size *size = ir_element_size(cx, value, positions);
    while (ir_defined_by(value, OP_BROADCAST))
        value = value->op->operands.at[0];
    if (!size || ir_defined_by(value, OP_SIZE))
        return size;
    return wrap_is_impossible(size) && value->fidelity == FORMULA_EXACT ? size : NULL;
}
