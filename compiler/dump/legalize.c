#include "dump/legalize.h"

#include "ir/loop.h"
#include "ir/verify.h"
#include "optimize/optimize.h"

#include <math.h>

const char *stablehlo_function(const Function *applied)
{
    static const char *const known[][2] = {
        {"exp_kernel", "exponential"}, {"expm1_kernel", "exponential_minus_one"},
        {"log_kernel", "log"},         {"log1p_kernel", "log_plus_one"},
        {"expit_kernel", "logistic"},  {"tanh_kernel", "tanh"},
        {"sin_kernel", "sine"},        {"cos_kernel", "cosine"},
        {"tan_kernel", "tan"},         {"arctan2_kernel", "atan2"},
        {"power_kernel", "power"},     {"cbrt_kernel", "cbrt"},
        {"fmod_kernel", "remainder"},
    };
    for (int i = 0; i < COUNT_OF(known); i++)
        if (string_equal(applied->name, known[i][0]))
            return known[i][1];
    return NULL;
}

static bool legalize_op(Cloner *c, Builder *b, const Op *op);

/* ---- Arithmetic ---- */

static Value *equals(Builder *b, Value *x, double number)
{
    return ir_binary(b, OP_EQ, x, ir_full_like(b, x, number));
}

static Value *zero_where(Builder *b, Value *condition, Value *x)
{
    return ir_select(b, condition, ir_full_like(b, x, 0), x);
}

static Value *is_finite(Builder *b, Value *x)
{
    return ir_binary(b, OP_LT, ir_unary(b, OP_ABS, x), ir_full_like(b, x, INFINITY));
}

static Value *with_sign_of(Builder *b, Value *x, Value *y)
{
    Value *bits = ir_bitcast(b, y, y->dtype == DT_F32 ? DT_I32 : DT_I64);
    Value *magnitude = ir_unary(b, OP_ABS, x);
    return ir_select(b, ir_binary(b, OP_LT, bits, ir_full_like(b, bits, 0)),
                     ir_unary(b, OP_NEG, magnitude), magnitude);
}

static Value *legal_arithmetic(Builder *b, OpKind kind, Value *const *x)
{
    switch (kind) {
    case OP_TRUNC:
        return ir_select(b, ir_binary(b, OP_LT, x[0], ir_full_like(b, x[0], 0)),
                         ir_unary(b, OP_CEIL, x[0]), ir_unary(b, OP_FLOOR, x[0]));
    case OP_ABS: return dtype_kind(x[0]->dtype) == KIND_UNSIGNED ? x[0] : NULL;
    case OP_COPYSIGN: return with_sign_of(b, x[0], x[1]);
    case OP_FMA: return ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, x[0], x[1]), x[2]);
    case OP_STRONG_MUL:
    case OP_STRONG_DIV: {
        Value *left = equals(b, x[0], 0);
        Value *right = kind == OP_STRONG_MUL ? equals(b, x[1], 0)
                                             : equals(b, ir_unary(b, OP_ABS, x[1]), INFINITY);
        Value *plain = ir_binary(b, kind == OP_STRONG_MUL ? OP_MUL : OP_DIV, x[0], x[1]);
        return zero_where(b, ir_binary(b, OP_OR, left, right), plain);
    }
    default: return NULL;
    }
}

static Value *plain_contract(Builder *b, const Attributes *a, Value *left, Value *right)
{
    return ir_contract(b, left, a->axes, right, a->right_axes, a->result_rank, false);
}

/* A sum that came out NaN is redone without its infinities and NaNs, if each met only zeros. */
static Value *strong_contract(Builder *b, const Attributes *a, Value *const *x)
{
    Value *plain = plain_contract(b, a, x[0], x[1]), *finite[2], *wild[2], *nonzero[2];
    Value *any_nan =
        ir_reduce(b, OP_OR, ir_binary(b, OP_NE, plain, plain), axes_range(0, plain->shape.rank));
    Builder redo = ir_begin(b), keep = ir_begin(b);
    for (int side = 0; side < 2; side++) {
        Value *is_wild = ir_unary(&redo, OP_NOT, is_finite(&redo, x[side]));
        finite[side] = zero_where(&redo, is_wild, x[side]);
        wild[side] = ir_convert(&redo, is_wild, plain->dtype);
        nonzero[side] =
            zero_where(&redo, equals(&redo, x[side], 0), ir_full_like(&redo, x[side], 1));
    }
    Value *meetings = plain_contract(&redo, a, wild[0], nonzero[1]);
    meetings = ir_binary(&redo, OP_ADD, meetings, plain_contract(&redo, a, nonzero[0], wild[1]));
    Value *tame = plain_contract(&redo, a, finite[0], finite[1]);
    Value *redone = ir_select(&redo, equals(&redo, meetings, 0), tame, plain);
    return ir_if(b, any_nan, ir_end(&redo, VALUES(redone)), ir_end(&keep, VALUES(plain))).at[0];
}

/* ---- Windows and loops ---- */

static bool has_strides(const Window *window)
{
    for (int k = 0; k < window->rank; k++)
        if (window->axes[k].step && !size_is(window->axes[k].step, 1))
            return true;
    return false;
}

static Values window_indexes(Builder *b, const Window *window)
{
    Shape shape = window_shape(window);
    Values indexes = {0};
    for (int k = 0, axis = 0; k < window->rank; k++) {
        Value *index = ir_splat(b, ir_size(b, window->axes[k].start), &shape);
        if (window->axes[k].step) {
            Value *counts = ir_iota(b, DT_I64, &shape, axis++);
            Value *offsets = ir_binary(b, OP_MUL, counts, ir_size(b, window->axes[k].step));
            index = ir_binary(b, OP_ADD, index, offsets);
        }
        vec_push(b->cx, &indexes, index);
    }
    return indexes;
}

static Value *legal_window(Cloner *c, Builder *b, const Op *op, Value *const *x)
{
    Window window = clone_window(c, op->attributes.window);
    if (!has_strides(&window))
        return NULL;
    Values indexes = window_indexes(b, &window);
    return op->kind == OP_SLICE ? ir_gather(b, x[0], indexes)
                                : ir_scatter(b, x[0], indexes, x[1], op->attributes.accumulate);
}

static Value *with_row(Builder *b, Value *rows, Value *index, Value *row)
{
    Window window = window_at(b->cx, &rows->shape, 0, ir_size_of(b->cx, index));
    return ir_update(b, rows, &window, row, false);
}

/* Whether an array in `region` has a size that is defined in `body`. */
static bool has_varying_shape(const Region *body, const Region *region)
{
    FOR_EACH (op, region->ops) {
        FOR_EACH (result, op->results)
            if (axes_sized_in(body, result))
                return true;
        for (int k = 0; k < 2 && op->regions[k]; k++)
            if (has_varying_shape(body, op->regions[k]))
                return true;
    }
    return false;
}

/* One trip of a for or map. The state has a value for each result: sums and stacks too. */
static Values next_state(Cloner *c, Builder *b, const Op *op, Value *counter, Values state)
{
    Values carried = values_slice(state, 0, op->operands.count);
    Values next =
        clone_inline(c, b, op->regions[0], values_concat(c->cx, VALUES(counter), carried));
    for (int i = carried.count; i < next.count; i++)
        next.at[i] = i < op->attributes.summed ? ir_binary(b, OP_ADD, state.at[i], next.at[i])
                                               : with_row(b, state.at[i], counter, next.at[i]);
    return next;
}

/* XLA needs one shape for every trip, so a short loop whose shapes vary is written out. */
static Values legal_loop(Cloner *c, Builder *b, const Op *op)
{
    enum { MOST_TRIPS = 64, MOST_BYTES = 1 << 28 };
    const Region *region = op->regions[0];
    const Size *count = clone_size(c, op->attributes.size);
    Values state = clone_values(c, op->operands);
    FOR_EACH (result, values_slice(op->results, op->operands.count, op->results.count)) {
        Shape shape = clone_shape(c, &result->shape);
        vec_push(c->cx, &state, ir_full(b, result->dtype, &shape, 0));
    }
    if (size_is_const(count, NULL) && count->constant <= MOST_TRIPS &&
        c->cx->allocated < MOST_BYTES && has_varying_shape(region, region)) {
        for (int64_t trip = 0; trip < count->constant; trip++)
            state = next_state(c, b, op, ir_int(b, trip), state);
        return state;
    }
    Builder body = clone_begin_loop(c, b, op);
    FOR_EACH (param, loop_carried(op))
        clone_param(c, &body, param);
    FOR_EACH (initial, values_slice(state, op->operands.count, state.count))
        ir_param(&body, initial->dtype, &initial->shape);
    Values params = body.region->params;
    Values next = next_state(c, &body, op, params.at[0], values_slice(params, 1, params.count));
    return ir_for(b, count, state, ir_end(&body, next));
}

/* ---- Applying a scalar function to arrays ---- */

static bool is_all_elementwise(const Region *region)
{
    FOR_EACH (op, region->ops) {
        bool fits = op->kind == OP_IF
                        ? is_all_elementwise(op->regions[0]) && is_all_elementwise(op->regions[1])
                        : op_is_elementwise(op->kind) || op->kind == OP_CONST;
        if (!fits)
            return false;
        FOR_EACH (result, op->results)
            if (result->shape.rank > 0)
                return false;
    }
    return true;
}

/* Takes both branches of each `if`. The builder broadcasts the scalars that remain. */
static bool legalize_for_arrays(Cloner *c, Builder *b, const Op *op)
{
    if (op->kind != OP_IF)
        return legalize_op(c, b, op);
    Values then = clone_ops(c, b, op->regions[0]), otherwise = clone_ops(c, b, op->regions[1]);
    Value *condition = clone_value(c, op->operands.at[0]);
    FOR_EACH (result, op->results)
        clone_bind(c, result,
                   ir_select(b, condition, then.at[result->index], otherwise.at[result->index]));
    return true;
}

static const Origin *at_application(Cloner *c, const Origin *origin)
{
    (void)origin;
    return c->state;
}

static Value *inline_applied(Builder *b, const Region *body, Values arguments)
{
    Cloner c = {.cx = b->cx, .relocate = at_application, .state = (void *)b->origin};
    c.rewrite = is_all_elementwise(body) ? legalize_for_arrays : legalize_op;
    clone_bind_all(&c, body->params, arguments);
    return clone_ops(&c, b, body).at[0];
}

static Value *legal_apply(Builder *b, const Function *function, Values operands)
{
    Shape shape = {0};
    FOR_EACH (operand, operands)
        shape = operand->shape.rank ? operand->shape : shape;
    if (shape.rank == 0 || is_all_elementwise(function->body)) {
        Value *result = inline_applied(b, function->body, operands);
        return result->shape.rank ? result : ir_splat(b, result, &shape);
    }
    Shape flat = {1, {shape_elements(b->cx, &shape)}};
    Loop loop = loop_begin(b, OP_FOR, flat.dims[0]);
    Value *results =
        loop_carry(&loop, ir_full(b, function->body->yields.at[0]->dtype, &flat, 0), 0);
    Window element = window_at(b->cx, &flat, 0, ir_size_of(b->cx, loop_counter(&loop)));
    Values arguments = {0};
    FOR_EACH (x, operands)
        vec_push(b->cx, &arguments,
                 x->shape.rank ? ir_slice(&loop.body, ir_reshape(b, x, &flat), &element) : x);
    Value *result = inline_applied(&loop.body, function->body, arguments);
    loop_next(&loop, results, with_row(&loop.body, results, loop_counter(&loop), result));
    loop_end(&loop);
    return ir_reshape(b, loop_final(&loop, results), &shape);
}

/* ---- The pass ---- */

/* NULL if the op is legal as it is. */
static Value *legal_value(Cloner *c, Builder *b, const Op *op)
{
    const Attributes *a = &op->attributes;
    Values x = clone_values(c, op->operands);
    if (a->window)
        return legal_window(c, b, op, x.at);
    if (a->strong && dtype_is_float(x.at[0]->dtype))
        return strong_contract(b, a, x.at);
    if (a->callee && !stablehlo_function(a->callee))
        return legal_apply(b, a->callee, x);
    return legal_arithmetic(b, op->kind, x.at);
}

static bool legalize_op(Cloner *c, Builder *b, const Op *op)
{
    if (op_info(op->kind)->class == CLASS_EFFECT)
        return true;
    if (op->kind == OP_FOR || op->kind == OP_MAP) {
        clone_bind_all(c, op->results, legal_loop(c, b, op));
        return true;
    }
    Value *legal = legal_value(c, b, op);
    if (legal)
        clone_bind(c, op->results.at[0], legal);
    return legal != NULL;
}

const Function *stablehlo_legalize(Context *cx, const Function *function)
{
    function = optimize_function(cx, function, OPTIMIZE_MINIMAL);
    function = clone_function(&(Cloner){.cx = cx, .rewrite = legalize_op}, function);
    ir_verify(cx, function, "legalizing for StableHLO");
    return optimize_function(cx, function, OPTIMIZE_MINIMAL);
}
