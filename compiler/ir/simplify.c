/* Constant folding, and the rules for control ops and checks. */
#include "ir/clone.h"
#include "ir/interpret.h"
#include "ir/simplify_rules.h"

enum { FOLDING_WORK = 20000, SPECULATED_OPS = 8 };

/* ---- Constant folding ---- */

/* Tables are constants at any size. Broadcasts and iotas count only while they are small. */
static bool is_known(const Value *value)
{
    const Op *broadcast = ir_defined_by(value, OP_BROADCAST);
    if (broadcast)
        return shape_is_small(&value->shape) && is_known(broadcast->operands.at[0]);
    return ir_defined_by(value, OP_CONST) ||
           (ir_defined_by(value, OP_IOTA) && shape_is_small(&value->shape));
}

static Array known_array(Context *cx, const Value *value)
{
    const Op *op = value->op;
    Array array = {.dtype = value->dtype, .rank = value->shape.rank};
    for (int k = 0; k < array.rank; k++)
        array.dims[k] = value->shape.dims[k]->constant;
    if (op->kind == OP_CONST) {
        array.data = (Scalar *)op->attributes.data;
        return array;
    }
    array.data = NEW_ARRAY(cx, Scalar, array_elements(&array));
    if (op->kind == OP_IOTA) {
        evaluate_iota(&array, op->attributes.axis);
    } else {
        Array source = known_array(cx, op->operands.at[0]);
        evaluate_broadcast(&array, &source, &op->attributes.axes);
    }
    return array;
}

static void note_unknown(void *all_known, Value *used)
{
    *(bool *)all_known &= is_known(used);
}

/* Folding must not make a program's constants much larger. */
static bool can_fold(const Op *op)
{
    if (op->operands.count == 0 || op->kind == OP_BROADCAST || op->regions[0] ||
        op->results.count == 0 || op->effects & EFFECT_PRINT)
        return false;
    bool all_known = true;
    ir_visit_uses(op, note_unknown, &all_known);
    if (!all_known)
        return false;
    int64_t limit = SMALL_ARRAY;
    FOR_EACH (operand, op->operands)
        if (shape_const_elements(&operand->shape) > limit)
            limit = shape_const_elements(&operand->shape);
    FOR_EACH (result, op->results) {
        int64_t elements = shape_const_elements(&result->shape);
        if (elements < 0 || elements > limit)
            return false;
    }
    return true;
}

static Value *constant_like(Builder *b, const Value *like, const Array *array)
{
    int64_t count = array_elements(array), same = 0;
    while (same < count && array->data[same].u == array->data[0].u)
        same++;
    if (same < count)
        return ir_constant(b, like->dtype, &like->shape, array->data);
    return ir_splat(b, ir_scalar(b, like->dtype, count ? array->data[0] : (Scalar){0}),
                    &like->shape);
}

static bool fold(Builder *b, const Op *op, Values *replacements)
{
    if (!can_fold(op))
        return false;
    const Value *first = op->results.at[0];
    if (op_is_elementwise(op->kind) && op->kind != OP_APPLY && first->shape.rank == 0) {
        Scalar operands[3];
        for (int i = 0; i < op->operands.count; i++)
            operands[i] = *known_array(b->cx, op->operands.at[i]).data;
        vec_push(b->cx, replacements, ir_scalar(b, first->dtype, evaluate_element(op, operands)));
        return true;
    }
    Array *operands = NEW_ARRAY(b->cx, Array, op->operands.count);
    Array *results = NEW_ARRAY(b->cx, Array, op->results.count);
    for (int i = 0; i < op->operands.count; i++)
        operands[i] = known_array(b->cx, op->operands.at[i]);
    if (!ir_interpret_op(b->cx, op, operands, results,
                         &(InterpretOptions){.work_limit = FOLDING_WORK}))
        return false;
    FOR_EACH (result, op->results)
        vec_push(b->cx, replacements, constant_like(b, result, &results[result->index]));
    return true;
}

/* ---- Control ---- */

static Values inline_branch(const Builder *b, const Region *branch)
{
    Builder inlined = *b;
    return clone_ops(&(Cloner){.cx = b->cx}, &inlined, branch);
}

/* A division or a root is usually guarded because it is slow or would make a NaN. */
bool ir_is_cheap(const Op *op)
{
    switch (op->kind) {
    case OP_SQRT:
    case OP_DIV:
    case OP_STRONG_DIV:
    case OP_FLOORDIV:
    case OP_MOD:
    case OP_APPLY: return false;
    default: return op_is_elementwise(op->kind) && op->results.at[0]->shape.rank == 0;
    }
}

static bool can_speculate(const Op *branch)
{
    int cost = 0;
    for (int k = 0; k < 2; k++) {
        FOR_EACH (op, branch->regions[k]->ops) {
            bool is_free = op->kind == OP_CONST || op->kind == OP_SIZE;
            if (!is_free && (!ir_is_cheap(op) || ++cost > SPECULATED_OPS))
                return false;
        }
    }
    FOR_EACH (result, branch->results)
        if (result->shape.rank > 0)
            return false;
    return true;
}

static bool simplify_if(Builder *b, const Op *op, Values *replacements)
{
    Scalar known;
    if (ir_is_splat(op->operands.at[0], &known)) {
        *replacements = inline_branch(b, op->regions[!known.i]);
        return true;
    }
    if (!can_speculate(op))
        return false;
    Values then = inline_branch(b, op->regions[0]), otherwise = inline_branch(b, op->regions[1]);
    for (int i = 0; i < then.count; i++)
        vec_push(b->cx, replacements,
                 ir_select(b, op->operands.at[0], then.at[i], otherwise.at[i]));
    return true;
}

/* A loop of no trips gives its initial values, then empty stacks, zero sums or zero trips. */
static bool simplify_loop(Builder *b, const Op *op, Values *replacements)
{
    Scalar starts;
    bool is_while = op->kind == OP_WHILE;
    if (is_while ? !ir_is_splat(vec_last(op->operands), &starts) || starts.i
                 : !size_is(op->attributes.size, 0))
        return false;
    FOR_EACH (result, op->results)
        vec_push(b->cx, replacements,
                 result->index < op->operands.count - is_while ? op->operands.at[result->index]
                                                               : ir_full_like(b, result, 0));
    return true;
}

static bool always_passes(const Value *condition)
{
    Scalar known;
    return (ir_is_splat(condition, &known) && known.i) ||
           shape_const_elements(&condition->shape) == 0;
}

bool ir_simplify(Builder *b, const Op *op, Values *replacements)
{
    *replacements = NO_VALUES;
    if (fold(b, op, replacements))
        return true;
    switch (op->kind) {
    case OP_IF: return simplify_if(b, op, replacements);
    case OP_FOR:
    case OP_WHILE:
    case OP_MAP: return simplify_loop(b, op, replacements);
    case OP_CHECK: return always_passes(op->operands.at[0]);
    case OP_CALL:
    case OP_PRINT: return false;
    default: break;
    }
    Value *value = (op_is_elementwise(op->kind) ? simplify_elementwise : simplify_array_op)(b, op);
    if (value)
        vec_push(b->cx, replacements, ir_cast_shape(b, value, &op->results.at[0]->shape));
    return value != NULL;
}
