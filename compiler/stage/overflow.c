/* Runs just the integer arithmetic of a loop's body. Whatever else a value depends on makes it
 * unknown, which is NULL here. */
#include "stage/overflow.h"

#include "ir/scalar.h"

typedef struct {
    Context *cx;
    Map known; /* a value to its Scalar on this trip */
    bool overflows;
} Trial;

static bool is_integer(const Value *value)
{
    return value->dtype == DT_I64 && value->shape.rank == 0;
}

static const Scalar *scalar_of(const Trial *t, const Value *value)
{
    const Op *constant = is_integer(value) ? ir_defined_by(value, OP_CONST) : NULL;
    return constant ? constant->attributes.data : map_get(&t->known, value);
}

static int64_t symbol_value(void *trial, const Atom *symbol)
{
    return scalar_of(trial, symbol->value)->i;
}

static const Scalar *size_result(Trial *t, const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        if (!scalar_of(t, symbol->value))
            return NULL;
    return MAKE(t->cx, Scalar, .i = size_evaluate(size, symbol_value, t));
}

static const Scalar *arithmetic_result(Trial *t, const Op *op)
{
    Scalar x[2] = {0};
    for (int i = 0; i < op->operands.count; i++) {
        if (!scalar_of(t, op->operands.at[i]))
            return NULL;
        x[i] = *scalar_of(t, op->operands.at[i]);
    }
    Scalar result = scalar_apply(op->kind, DT_I64, x);
    int64_t exact;
    if (op->kind == OP_ADD)
        t->overflows |= __builtin_add_overflow(x[0].i, x[1].i, &exact);
    else if (op->kind == OP_SUB)
        t->overflows |= __builtin_sub_overflow(x[0].i, x[1].i, &exact);
    else if (op->kind == OP_MUL)
        t->overflows |= __builtin_mul_overflow(x[0].i, x[1].i, &exact);
    else if (op->kind == OP_SHL)
        t->overflows |= scalar_apply(OP_SHR, DT_I64, (Scalar[]){result, x[1]}).i != x[0].i;
    return context_copy(t->cx, &result, sizeof result);
}

bool loop_overflows(Context *cx, const Region *body, Values initial, int64_t trips)
{
    Ops ops = {0};
    FOR_EACH (op, body->ops)
        if ((op->kind == OP_SIZE || op_info(op->kind)->class == CLASS_ARITHMETIC) &&
            is_integer(op->results.at[0]))
            vec_push(cx, &ops, op);
    Trial t = {.cx = cx};
    const Scalar **carried = NEW_ARRAY(cx, const Scalar *, initial.count);
    for (int64_t trip = 0; ops.count && trip < trips && !t.overflows; trip++) {
        for (int i = 0; i < initial.count; i++)
            carried[i] = scalar_of(&t, trip ? body->yields.at[i] : initial.at[i]);
        map_put(cx, &t.known, body->params.at[0], MAKE(cx, Scalar, .i = trip));
        for (int i = 0; i < initial.count; i++)
            map_put(cx, &t.known, body->params.at[i + 1], carried[i]);
        FOR_EACH (op, ops)
            map_put(cx, &t.known, op->results.at[0],
                    op->kind == OP_SIZE ? size_result(&t, op->attributes.size)
                                        : arithmetic_result(&t, op));
    }
    return t.overflows;
}
