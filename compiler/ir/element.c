#include "ir/element.h"

#include "ir/builder.h"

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
        Positions inner = {0};
        for (int k = 0; k < op->attributes.axes.count; k++)
            inner.along[k] = size_is(op->operands.at[0]->shape.dims[k], 1)
                                 ? size_const(cx, 0)
                                 : positions->along[op->attributes.axes.at[k]];
        return element_size(cx, op->operands.at[0], &inner, depth);
    }
    if (op->kind != OP_ADD && op->kind != OP_SUB && op->kind != OP_MUL && op->kind != OP_NEG)
        return NULL;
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
