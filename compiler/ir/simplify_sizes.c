/* Decides ops on i64 scalars and iotas with the algebra of sizes. The algebra is exact and the ops
 * wrap, so it is asked only about values whose range shows that they did not. */
#include "ir/element.h"
#include "ir/simplify_rules.h"

static bool has_quotient(const Size *size)
{
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++)
        for (int k = 0; k < term->degree; k++)
            if (term->factors[k]->kind == ATOM_QUOTIENT)
                return true;
    return false;
}

static Value *decided(Builder *b, const Op *op, bool is_true, bool is_false)
{
    return is_true || is_false ? ir_full_like(b, op->results.at[0], is_true) : NULL;
}

static Value *decide(Builder *b, const Op *op, const Size *x, const Size *y)
{
    Value *const *operands = op->operands.at;
    switch (op->kind) {
    case OP_EQ: return decided(b, op, size_proves_equal(x, y), size_proves_different(x, y));
    case OP_NE: return decided(b, op, size_proves_different(x, y), size_proves_equal(x, y));
    case OP_LT: return decided(b, op, size_proves_lt(x, y), size_proves_le(y, x));
    case OP_LE: return decided(b, op, size_proves_le(x, y), size_proves_lt(y, x));
    case OP_MIN:
    case OP_MAX:
        if (size_proves_le(x, y))
            return operands[op->kind == OP_MAX];
        return size_proves_le(y, x) ? operands[op->kind == OP_MIN] : NULL;
    default: break;
    }
    bool is_below_divisor = size_proves_nonnegative(x) && size_proves_lt(x, y);
    if (is_below_divisor)
        return op->kind == OP_MOD ? operands[0] : ir_full_like(b, operands[0], 0);
    if (operands[0]->shape.rank > 0 || !size_proves_lt(size_const(b->cx, 0), y))
        return NULL;
    const Size *result = op->kind == OP_MOD ? size_mod(x, y) : size_floordiv(x, y);
    return has_quotient(result) ? NULL : ir_size(b, result);
}

Value *simplify_by_sizes(Builder *b, const Op *op)
{
    switch (op->kind) {
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_MIN:
    case OP_MAX:
    case OP_FLOORDIV:
    case OP_MOD: {
        Positions positions = ir_positions(b->cx, &op->results.at[0]->shape);
        positions.allows_unknowns = true;
        const Size *x = ir_exact_size(b->cx, op->operands.at[0], &positions);
        const Size *y = ir_exact_size(b->cx, op->operands.at[1], &positions);
        return x && y ? decide(b, op, x, y) : NULL;
    }
    default: return NULL;
    }
}
