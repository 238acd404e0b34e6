#include "transform/slopes.h"

#include "support/diagnostic.h"

/* ---- Arithmetic on tangents, where NULL is zero ---- */

static Value *tan_add(Builder *b, Value *left, Value *right)
{
    return !left ? right : !right ? left : ir_binary(b, OP_ADD, left, right);
}

static Value *tan_sub(Builder *b, Value *left, Value *right)
{
    return !right ? left : !left ? ir_unary(b, OP_NEG, right) : ir_binary(b, OP_SUB, left, right);
}

/* `kind` is a multiplication or a division. */
static Value *tan_scale(Builder *b, OpKind kind, Value *tangent, Value *factor)
{
    return tangent ? ir_binary(b, kind, tangent, factor) : NULL;
}

static Value *or_zeros(Builder *b, Value *tangent, const Value *like)
{
    return tangent ? tangent : ir_full_like(b, like, 0);
}

static Value *number(Builder *b, const Value *like, double value)
{
    return ir_full(b, like->dtype, &SCALAR_SHAPE, value);
}

static Value *reciprocal(Builder *b, Value *x)
{
    return ir_binary(b, OP_DIV, number(b, x, 1), x);
}

/* ---- Elementwise ops ---- */

/* d(xy) = dx y + dy x. */
static Value *jvp_product(Builder *b, OpKind kind, Value *const x[], Value *const dx[])
{
    Value *left = tan_scale(b, kind, dx[0], x[1]);
    return tan_add(b, left, tan_scale(b, kind, dx[1], x[0]));
}

static bool is_square_root(const Value *value)
{
    while (ir_defined_by(value, OP_BROADCAST) || ir_defined_by(value, OP_CAST_SHAPE))
        value = value->op->operands.at[0];
    return ir_defined_by(value, OP_SQRT);
}

/* d(x / y) = (dx - dy z) / y, with as few divisions as keep the slopes in range. 1 / y overflows
 * only where the slope in x does, and never for a square root, whose own slope shares it. */
static Value *jvp_quotient(Builder *b, Value *const x[], Value *const dx[], Value *z)
{
    Scalar dividend;
    bool is_root = is_square_root(x[1]);
    bool is_reciprocal = ir_is_splat(x[0], &dividend) && dividend.f == 1;
    bool is_repeated = ir_defined_by(x[1], OP_BROADCAST) || ir_defined_by(x[1], OP_CONST);
    bool shares_reciprocal = is_root || is_reciprocal || (is_repeated && dx[0]);
    OpKind scale = shares_reciprocal ? OP_MUL : OP_DIV;
    Value *by = shares_reciprocal ? reciprocal(b, x[1]) : x[1];
    if (is_root)
        z = ir_binary(b, OP_MUL, x[0], by);
    if (!dx[0])
        return ir_binary(b, OP_MUL, dx[1], ir_unary(b, OP_NEG, ir_binary(b, scale, z, by)));
    return ir_binary(b, scale, tan_sub(b, dx[0], tan_scale(b, OP_MUL, dx[1], z)), by);
}

static Value *jvp_abs(Builder *b, Value *x, Value *dx)
{
    Value *zero = number(b, x, 0), *negated = ir_unary(b, OP_NEG, dx);
    Value *otherwise = ir_select(b, ir_binary(b, OP_LT, x, zero), negated, zero);
    return ir_select(b, ir_binary(b, OP_LT, zero, x), dx, otherwise);
}

static Value *jvp_copysign(Builder *b, Value *x, Value *dx, Value *z)
{
    Value *before = ir_binary(b, OP_COPYSIGN, number(b, x, 1), x);
    Value *after = ir_binary(b, OP_COPYSIGN, number(b, x, 1), z);
    return ir_binary(b, OP_MUL, dx, ir_binary(b, OP_MUL, before, after));
}

/* The winner has all of the derivative, and a tie shares it. */
static Value *jvp_extreme(Builder *b, OpKind kind, Value *const x[], Value *const dx[])
{
    Value *total = NULL;
    for (int i = 0; i < 2; i++) {
        if (!dx[i])
            continue;
        int larger = kind == OP_MAX ? i : 1 - i;
        Value *wins = ir_binary(b, OP_LT, x[1 - larger], x[larger]);
        Value *ties = ir_binary(b, OP_EQ, x[0], x[1]);
        Value *otherwise = ir_select(b, ties, number(b, x[0], 0.5), number(b, x[0], 0));
        Value *share = ir_select(b, wins, number(b, x[0], 1), otherwise);
        total = tan_add(b, total, ir_binary(b, OP_STRONG_MUL, dx[i], share));
    }
    return total;
}

/* ---- Array ops ---- */

/* The same op on the tangents of its first `linear_count` operands. */
static Value *same_op(Builder *b, const Op *op, Value *const dx[], int linear_count)
{
    Op copy = *op;
    copy.operands = values_concat(b->cx, op->operands, NO_VALUES);
    for (int i = 0; i < linear_count; i++)
        copy.operands.at[i] = or_zeros(b, dx[i], op->operands.at[i]);
    return ir_build(b, &copy).at[0];
}

/* What `part` adds to the elements of `whole` that it replaces, if it is written that way. */
static Value *increment(Value *whole, const Window *window, const Value *part)
{
    const Op *sum = ir_defined_by(part, OP_ADD);
    for (int i = 0; sum && i < 2; i++) {
        const Op *old = ir_defined_by(sum->operands.at[i], OP_SLICE);
        if (old && old->operands.at[0] == whole && window_equal(old->attributes.window, window))
            return sum->operands.at[1 - i];
    }
    return NULL;
}

/* An increment is worth finding, since its transpose leaves the cotangent of the array alone. */
static Value *jvp_store(Builder *b, const Op *op, Value *const dx[])
{
    const Attributes *a = &op->attributes;
    if (a->accumulate && !dx[1])
        return dx[0];
    bool may_increment = op->kind == OP_UPDATE && !a->accumulate && dx[1];
    Value *added = may_increment ? increment(dx[0], a->window, dx[1]) : NULL;
    return added ? ir_update(b, dx[0], a->window, added, true) : same_op(b, op, dx, 2);
}

static Value *jvp_reduce(Builder *b, const Op *op, Value *dx, Value *z)
{
    const Attributes *a = &op->attributes;
    Value *x = op->operands.at[0];
    if (a->combiner == OP_ADD)
        return ir_reduce(b, OP_ADD, dx, a->axes);
    if (a->combiner == OP_MUL)
        diag_fail(b->cx, "no-derivative", b->origin, "use np.prod",
                  "this product has no derivative");
    Axes kept = {0};
    for (int axis = 0; axis < x->shape.rank; axis++)
        if (axes_find(&a->axes, axis) < 0)
            axes_push(&kept, axis);
    Value *wins = ir_binary(b, OP_EQ, x, ir_broadcast(b, z, &x->shape, kept));
    Value *winners = ir_reduce(b, OP_ADD, ir_convert(b, wins, x->dtype), a->axes);
    Value *total = ir_reduce(b, OP_ADD, ir_select(b, wins, dx, number(b, x, 0)), a->axes);
    return ir_binary(b, OP_DIV, total, winners);
}

static Value *jvp_contract(Builder *b, const Op *op, Value *const dx[])
{
    const Attributes *a = &op->attributes;
    Value *const *x = op->operands.at;
    Value *total = NULL;
    if (dx[0])
        total = ir_contract(b, dx[0], a->axes, x[1], a->right_axes, a->result_rank, a->strong);
    if (dx[1])
        total =
            tan_add(b, total,
                    ir_contract(b, x[0], a->axes, dx[1], a->right_axes, a->result_rank, a->strong));
    return total;
}

Value *slope_tangent(Builder *b, const Op *op, Value *z, Values tangents)
{
    Value *const *x = op->operands.at;
    Value *const *dx = tangents.at;
    switch (op->kind) {
    case OP_ADD: return tan_add(b, dx[0], dx[1]);
    case OP_SUB: return tan_sub(b, dx[0], dx[1]);
    case OP_MUL:
    case OP_STRONG_MUL: return jvp_product(b, op->kind, x, dx);
    case OP_FMA: return tan_add(b, jvp_product(b, OP_MUL, x, dx), dx[2]);
    case OP_DIV: return jvp_quotient(b, x, dx, z);
    case OP_STRONG_DIV:
        return ir_binary(b, OP_STRONG_DIV, tan_sub(b, dx[0], tan_scale(b, OP_STRONG_MUL, dx[1], z)),
                         x[1]);
    case OP_SQRT:
        return ir_binary(b, OP_MUL, dx[0],
                         ir_binary(b, OP_MUL, reciprocal(b, z), number(b, z, 0.5)));
    case OP_ABS: return jvp_abs(b, x[0], dx[0]);
    case OP_COPYSIGN: return dx[0] ? jvp_copysign(b, x[0], dx[0], z) : NULL;
    case OP_MIN:
    case OP_MAX: return jvp_extreme(b, op->kind, x, dx);
    case OP_SELECT: {
        Value *if_true = or_zeros(b, dx[1], z);
        return ir_select(b, x[0], if_true, or_zeros(b, dx[2], z));
    }
    case OP_NEG:
    case OP_BARRIER:
    case OP_CONVERT:
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_RESHAPE:
    case OP_CAST_SHAPE:
    case OP_SLICE:
    case OP_GATHER: return same_op(b, op, dx, 1);
    case OP_CONCAT: return same_op(b, op, dx, tangents.count);
    case OP_UPDATE:
    case OP_SCATTER: return jvp_store(b, op, dx);
    case OP_REDUCE: return jvp_reduce(b, op, dx[0], z);
    case OP_CONTRACT: return jvp_contract(b, op, dx);
    case OP_APPLY:
        diag_fail(b->cx, "no-derivative", b->origin,
                  "wrap its argument in stop_gradient, or give it a rule with custom_jvp",
                  "this function has no derivative");
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_RINT:
    case OP_STOP_GRADIENT:
    case OP_BITCAST:
    case OP_NOT:
    case OP_FLOORDIV:
    case OP_MOD:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_SHL:
    case OP_SHR:
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_CONST:
    case OP_SIZE:
    case OP_IOTA:
    case OP_IF:
    case OP_FOR:
    case OP_WHILE:
    case OP_MAP:
    case OP_CALL:
    case OP_CHECK:
    case OP_PRINT: break;
    }
    BUG("%s has no slope", op_info(op->kind)->name);
}
