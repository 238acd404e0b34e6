/* Algebraic identities that hold for every input, and doing work before a broadcast. */
#include "ir/scalar.h"
#include "ir/simplify_rules.h"

#include <float.h>
#include <math.h>

/* The operand of the unary op that defines `value`, if it is of this kind. */
static Value *under(const Value *value, OpKind kind)
{
    const Op *op = ir_defined_by(value, kind);
    return op ? op->operands.at[0] : NULL;
}

/* Whether every element is `number`, with the same sign if that is a float zero. In an unsigned
 * type or bool, -1 has every bit set. */
static bool is_number(const Value *value, double number)
{
    Scalar found;
    if (!ir_is_splat(value, &found))
        return false;
    if (dtype_is_float(value->dtype))
        return found.f == number && !signbit(found.f) == !signbit(number);
    return found.u == scalar_convert((Scalar){.i = (int64_t)number}, DT_I64, value->dtype).u;
}

static bool is_zero(const Value *value)
{
    return is_number(value, 0) || is_number(value, -0.0);
}

static bool is_finite_nonzero(const Value *value)
{
    while (under(value, OP_BROADCAST))
        value = under(value, OP_BROADCAST);
    const Op *constant = ir_defined_by(value, OP_CONST);
    for (int64_t i = 0; constant && i < shape_const_elements(&value->shape); i++)
        if (!isfinite(constant->attributes.data[i].f) || constant->attributes.data[i].f == 0)
            return false;
    return constant != NULL;
}

static Value *simplify_division(Builder *b, Value *x, Value *y)
{
    Scalar divisor;
    int exponent;
    int limit = (y->dtype == DT_F32 ? FLT_MAX_EXP : DBL_MAX_EXP) - 2;
    if (ir_is_splat(y, &divisor) && fabs(frexp(divisor.f, &exponent)) == 0.5 && exponent > -limit &&
        exponent < limit)
        return ir_binary(b, OP_MUL, x, ir_full_like(b, y, 1 / divisor.f));
    return NULL;
}

/* The rules for `x kind y`. For an op that commutes they are tried both ways round. */
static Value *simplify_binary(Builder *b, OpKind kind, Value *x, Value *y)
{
    bool is_exact = !dtype_is_float(x->dtype);
    switch (kind) {
    case OP_ADD:
        if (under(y, OP_NEG))
            return ir_binary(b, OP_SUB, x, under(y, OP_NEG));
        return is_number(y, -0.0) ? x : NULL;
    case OP_SUB:
        if (under(y, OP_NEG))
            return ir_binary(b, OP_ADD, x, under(y, OP_NEG));
        if (is_exact && x == y)
            return ir_full_like(b, x, 0);
        return is_number(y, 0) ? x : NULL;
    case OP_MUL:
        if (is_number(y, -1))
            return ir_unary(b, OP_NEG, x);
        if (under(x, OP_NEG) && (under(y, OP_NEG) || ir_is_splat(y, NULL)))
            return ir_binary(b, OP_MUL, under(x, OP_NEG), ir_unary(b, OP_NEG, y));
        if (is_exact && is_zero(y))
            return y;
        return is_number(y, 1) ? x : NULL;
    case OP_DIV: return simplify_division(b, x, y);
    case OP_STRONG_MUL:
        if (is_zero(y))
            return y;
        return is_finite_nonzero(y) ? ir_binary(b, OP_MUL, x, y) : NULL;
    case OP_STRONG_DIV:
        if (is_zero(x))
            return x;
        return is_finite_nonzero(y) ? ir_binary(b, OP_DIV, x, y) : NULL;
    case OP_FLOORDIV: return is_number(y, 1) ? x : NULL;
    case OP_MOD: return is_number(y, 1) ? ir_full_like(b, x, 0) : NULL;
    case OP_MIN:
    case OP_MAX: return x == y ? x : NULL;
    case OP_AND:
    case OP_OR:
        if (x == y || is_number(y, kind == OP_AND ? -1 : 0))
            return x;
        return is_number(y, kind == OP_AND ? 0 : -1) ? y : NULL;
    case OP_XOR:
    case OP_SHL:
    case OP_SHR: return is_zero(y) ? x : NULL;
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
        if (is_exact && x == y)
            return ir_full(b, DT_BOOL, &x->shape, kind == OP_EQ || kind == OP_LE);
        return NULL;
    default: return NULL;
    }
}

static bool commutes(OpKind kind)
{
    return kind == OP_ADD || kind == OP_MUL || kind == OP_STRONG_MUL || kind == OP_AND ||
           kind == OP_OR || kind == OP_XOR;
}

static Value *simplify_not(Builder *b, Value *x)
{
    if (!x->op || op_info(x->op->kind)->class != CLASS_COMPARISON)
        return under(x, OP_NOT);
    OpKind kind = x->op->kind;
    Value *left = x->op->operands.at[0], *right = x->op->operands.at[1];
    if (left->shape.rank > 0)
        return NULL;
    if (kind == OP_EQ || kind == OP_NE)
        return ir_binary(b, kind == OP_EQ ? OP_NE : OP_EQ, left, right);
    return dtype_is_float(left->dtype) ? NULL
                                       : ir_binary(b, kind == OP_LT ? OP_LE : OP_LT, right, left);
}

static Value *simplify_select(Builder *b, Value *condition, Value *x, Value *y)
{
    Scalar known;
    if (ir_is_splat(condition, &known))
        return known.i ? x : y;
    if (x == y)
        return x;
    if (under(condition, OP_NOT))
        return ir_select(b, under(condition, OP_NOT), y, x);
    if (under(x, OP_SELECT) == condition)
        return ir_select(b, condition, x->op->operands.at[1], y);
    if (under(y, OP_SELECT) == condition)
        return ir_select(b, condition, x, y->op->operands.at[2]);
    if (x->dtype != DT_BOOL)
        return NULL;
    if (is_number(y, 0) || y == condition)
        return ir_binary(b, OP_AND, condition, x);
    if (is_number(x, 1) || x == condition)
        return ir_binary(b, OP_OR, condition, y);
    return is_number(x, 0) ? ir_binary(b, OP_AND, ir_unary(b, OP_NOT, condition), y) : NULL;
}

bool only_widens(DType from, DType to)
{
    if (from == DT_BOOL)
        return true;
    return dtype_bytes(to) > dtype_bytes(from) &&
           (dtype_kind(from) == dtype_kind(to) ||
            (dtype_kind(from) == KIND_UNSIGNED && dtype_kind(to) == KIND_SIGNED));
}

static Value *simplify_conversion(Builder *b, OpKind kind, Value *x, DType to)
{
    Value *source = under(x, kind);
    if (x->dtype == to)
        return x;
    if (source && kind == OP_BITCAST)
        return source->dtype == to && !dtype_is_float(to) ? source : NULL;
    return source && only_widens(source->dtype, x->dtype) ? ir_convert(b, source, to) : NULL;
}

/* The axes of a broadcast along which its elements may differ. */
static Axes varying_axes(const Op *broadcast)
{
    Axes varying = {0};
    const Shape *source = &broadcast->operands.at[0]->shape;
    for (int k = 0; k < source->rank; k++)
        if (!size_is(source->dims[k], 1))
            axes_push(&varying, broadcast->attributes.axes.at[k]);
    return varying;
}

/* Leaves out the axes along which no operand varies, and broadcasts the result instead. */
static Value *apply_before_broadcast(Builder *b, const Op *op)
{
    const Shape *shape = &op->results.at[0]->shape;
    bool varies[MAX_RANK] = {0};
    FOR_EACH (operand, op->operands) {
        if (!ir_defined_by(operand, OP_BROADCAST))
            return NULL;
        Axes varying = varying_axes(operand->op);
        for (int k = 0; k < varying.count; k++)
            varies[varying.at[k]] = true;
    }
    Axes kept = {0};
    Shape smaller = {0};
    for (int k = 0; k < shape->rank; k++) {
        if (varies[k]) {
            axes_push(&kept, k);
            smaller.dims[smaller.rank++] = shape->dims[k];
        }
    }
    if (kept.count == shape->rank)
        return NULL;

    Op inner = {.kind = op->kind, .attributes = op->attributes};
    FOR_EACH (operand, op->operands) {
        Axes axes = varying_axes(operand->op);
        for (int k = 0; k < axes.count; k++)
            axes.at[k] = (int8_t)axes_find(&kept, axes.at[k]);
        Value *source = drop_unit_axes(b, operand->op->operands.at[0]);
        vec_push(b->cx, &inner.operands, ir_broadcast(b, source, &smaller, axes));
    }
    return ir_broadcast(b, ir_build(b, &inner).at[0], shape, kept);
}

static Value *apply_identity(Builder *b, const Op *op)
{
    Value *const *x = op->operands.at;
    switch (op->kind) {
    case OP_APPLY: return NULL;
    case OP_NEG: return under(x[0], OP_NEG);
    case OP_ABS: return under(x[0], OP_ABS) ? x[0] : NULL;
    case OP_STOP_GRADIENT:
        return under(x[0], OP_STOP_GRADIENT) || !dtype_is_float(x[0]->dtype) ? x[0] : NULL;
    case OP_NOT: return simplify_not(b, x[0]);
    case OP_SELECT: return simplify_select(b, x[0], x[1], x[2]);
    case OP_CONVERT:
    case OP_BITCAST: return simplify_conversion(b, op->kind, x[0], op->attributes.dtype);
    default: break;
    }
    if (op->operands.count != 2)
        return NULL;
    Value *simpler = simplify_binary(b, op->kind, x[0], x[1]);
    if (!simpler && commutes(op->kind))
        simpler = simplify_binary(b, op->kind, x[1], x[0]);
    if (!simpler && x[0]->dtype == DT_I64)
        simpler = simplify_by_sizes(b, op);
    return simpler;
}

Value *simplify_elementwise(Builder *b, const Op *op)
{
    Value *simpler = apply_identity(b, op);
    return simpler ? simpler : apply_before_broadcast(b, op);
}
