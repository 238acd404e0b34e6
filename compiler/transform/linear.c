#include "transform/linear.h"

#include "transform/flow.h"
#include "transform/lambda.h"

bool linear_is_zero(const Value *tangent)
{
    Scalar element;
    return !tangent || (ir_is_splat(tangent, &element) && element.f == 0);
}

/* ---- Symbolic zeros ---- */

typedef struct {
    const Flow *from_zeros, *from_others;
} Zeros;

static bool is_zero(const Zeros *z, const Value *value)
{
    return flow_reaches(z->from_zeros, value) && !flow_reaches(z->from_others, value);
}

/* What is left of a sum or difference once a zero term is dropped, else NULL. */
static Value *remaining_term(Cloner *c, Builder *b, const Op *op)
{
    if (op->kind != OP_ADD && op->kind != OP_SUB)
        return NULL;
    Value *left = op->operands.at[0], *right = op->operands.at[1];
    if (is_zero(c->state, right))
        return clone_value(c, left);
    if (!is_zero(c->state, left))
        return NULL;
    return op->kind == OP_ADD ? clone_value(c, right) : ir_unary(b, OP_NEG, clone_value(c, right));
}

static bool drop_zeros(Cloner *c, Builder *b, const Op *op)
{
    Value *term = remaining_term(c, b, op);
    if (term)
        clone_bind(c, op->results.at[0], term);
    else
        clone_op(c, b, op);
    FOR_EACH (result, op->results)
        if (is_zero(c->state, result))
            clone_bind(c, result, ir_full_like(b, clone_value(c, result), 0));
    return true;
}

const Region *linear_without_zeros(Transformer *t, const Builder *outer, const Region *lambda,
                                   Values vectors, Values zeros)
{
    if (!zeros.count || flow_first_nonlinear(flow_from(t, FLOW_DEPENDENT, lambda, vectors), lambda))
        return lambda;
    Zeros z = {.from_zeros = flow_from(t, FLOW_DEPENDENT, lambda, zeros)};
    z.from_others = flow_from(t, FLOW_DEPENDENT, lambda, flow_select(z.from_zeros, vectors, false));
    Cloner c = {.cx = t->cx, .rewrite = drop_zeros, .state = &z};
    Builder b = lambda_begin_copy(&c, outer, lambda);
    FOR_EACH (zero, zeros)
        clone_bind(&c, zero, ir_full_like(&b, clone_value(&c, zero), 0));
    return lambda_end(outer, &b, clone_ops(&c, &b, lambda));
}

/* ---- Strong products ---- */

static bool has_masked_factor(const Flow *masked, Values factors)
{
    return flow_reaches_any(masked, flow_select(masked->linear, factors, true));
}

static bool strengthen(Cloner *c, Builder *b, const Op *op);

static Function *strengthened_callee(const Flow *masked, const Op *call)
{
    const Function *callee = call->attributes.callee;
    const char *key = flow_call_key(masked, call, "strong");
    Function *strong = derived_find(masked->transformer, callee, key);
    if (!strong) {
        Cloner c = {.cx = masked->transformer->cx,
                    .rewrite = strengthen,
                    .state = (void *)flow_in_callee(masked, call)};
        strong = clone_function(&c, callee);
        derived_keep(masked->transformer, callee, key, strong);
    }
    return strong;
}

static Value *strong_product(const Cloner *c, Builder *b, const Op *op)
{
    const Attributes *a = &op->attributes;
    Value *const *x = clone_values(c, op->operands).at;
    switch ((int)op->kind) {
    case OP_MUL: return ir_binary(b, OP_STRONG_MUL, x[0], x[1]);
    case OP_DIV: return ir_binary(b, OP_STRONG_DIV, x[0], x[1]);
    case OP_FMA: return ir_binary(b, OP_ADD, ir_binary(b, OP_STRONG_MUL, x[0], x[1]), x[2]);
    default: return ir_contract(b, x[0], a->axes, x[1], a->right_axes, a->result_rank, true);
    }
}

static bool strengthen(Cloner *c, Builder *b, const Op *op)
{
    const Flow *masked = c->state;
    if (op->kind == OP_CALL && flow_reaches_any(masked->linear, op->operands)) {
        Values arguments = clone_values(c, op->operands);
        clone_bind_all(c, op->results, ir_call(b, strengthened_callee(masked, op), arguments));
        return true;
    }
    bool is_product =
        op->kind == OP_MUL || op->kind == OP_DIV || op->kind == OP_FMA || op->kind == OP_CONTRACT;
    if (!is_product || !dtype_is_float(op->results.at[0]->dtype) ||
        !has_masked_factor(masked, values_slice(op->operands, 0, 2)))
        return false;
    clone_bind(c, op->results.at[0], strong_product(c, b, op));
    return true;
}

/* Whether the program made this vector by selecting, as it does a column of the identity. */
static bool comes_from_selection(const Value *vector)
{
    const Op *op = vector->op;
    switch (op ? (int)op->kind : -1) {
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_RESHAPE:
    case OP_CAST_SHAPE:
    case OP_SLICE:
    case OP_CONVERT: return comes_from_selection(op->operands.at[0]);
    case OP_CONST: return !ir_is_splat(vector, NULL) || linear_is_zero(vector);
    case OP_SELECT:
    case OP_UPDATE:
    case OP_SCATTER: return true;
    default: return vector->dtype == DT_BOOL;
    }
}

Values linear_inline(Transformer *t, Builder *b, const Region *lambda, Values vectors)
{
    Values seeds = {0};
    FOR_EACH (param, lambda->params)
        if (comes_from_selection(vectors.at[param->index]))
            vec_push(t->cx, &seeds, param);
    const Flow *linear = flow_from(t, FLOW_DEPENDENT, lambda, lambda->params);
    Cloner c = {.cx = t->cx,
                .rewrite = strengthen,
                .state = (void *)flow_masked_from(linear, lambda, seeds)};
    return clone_inline(&c, b, lambda, vectors);
}
