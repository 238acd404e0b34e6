#include "stage/unmask.h"

/* The formula is computed for every element, however few are picked. */
enum { MOST_COST = 40, COST_OF_FUNCTION = 12 };

typedef struct {
    Builder *b;
    Values positions;
    const Shape *shape;
    Map wholes;
    int cost;
} Unmasking;

static bool gathers_at(const Op *op, Values positions)
{
    bool is_same = op->kind == OP_GATHER && op->operands.count == 1 + positions.count;
    for (int i = 0; is_same && i < positions.count; i++)
        is_same = op->operands.at[1 + i] == positions.at[i];
    return is_same;
}

static Value *whole_of(Unmasking *u, Value *picked);

static Value *make_whole(Unmasking *u, Value *picked)
{
    const Op *op = picked->op;
    Value *scalar = ir_repeated_scalar(picked);
    if (scalar)
        return ir_splat(u->b, scalar, u->shape);
    if (op && gathers_at(op, u->positions))
        return ir_cast_shape(u->b, op->operands.at[0], u->shape);
    if (!op || !op_is_elementwise(op->kind) ||
        (u->cost += op->kind == OP_APPLY ? COST_OF_FUNCTION : 1) > MOST_COST)
        return NULL;
    Op whole = {op->kind, op->origin, .attributes = op->attributes};
    FOR_EACH (operand, op->operands) {
        vec_push(u->b->cx, &whole.operands, whole_of(u, operand));
        if (!vec_last(whole.operands))
            return NULL;
    }
    return ir_build(&(Builder){u->b->cx, u->b->region, op->origin}, &whole).at[0];
}

static Value *whole_of(Unmasking *u, Value *picked)
{
    Value *whole = map_get(&u->wholes, picked);
    if (!whole && (whole = make_whole(u, picked)))
        map_put(u->b->cx, &u->wholes, picked, whole);
    return whole;
}

Value *unmask(Builder *b, Value *picked, Values positions, const Shape *shape)
{
    return whole_of(&(Unmasking){b, positions, .shape = shape}, picked);
}
