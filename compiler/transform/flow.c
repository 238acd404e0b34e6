#include "transform/flow.h"

#include "ir/loop.h"
#include "transform/lambda.h"

bool flow_reaches(const Flow *flow, const Value *value)
{
    return map_get(&flow->reached, value) || (flow->linear && !flow_reaches(flow->linear, value));
}

bool flow_reaches_any(const Flow *flow, Values values)
{
    FOR_EACH (value, values)
        if (flow_reaches(flow, value))
            return true;
    return false;
}

Values flow_select(const Flow *flow, Values values, bool reached)
{
    Values chosen = {0};
    FOR_EACH (value, values)
        if (flow_reaches(flow, value) == reached)
            vec_push(flow->transformer->cx, &chosen, value);
    return chosen;
}

static void reach(Flow *flow, const Value *value)
{
    if (flow->kind != FLOW_ACTIVE || dtype_is_float(value->dtype))
        map_put(flow->transformer->cx, &flow->reached, value, value);
}

/* Passes on whether `from` is reached. Returns whether that is news. */
static bool pass(Flow *flow, const Value *from, const Value *to)
{
    if (!flow_reaches(flow, from) || flow_reaches(flow, to))
        return false;
    reach(flow, to);
    return flow_reaches(flow, to);
}

/* ---- Ops without regions ---- */

static bool has_slope(const Flow *flow, const Op *op)
{
    switch ((int)op->kind) {
    case OP_FLOOR:
    case OP_CEIL:
    case OP_TRUNC:
    case OP_RINT:
    case OP_STOP_GRADIENT:
    case OP_BITCAST: return false;
    case OP_COPYSIGN: return flow_reaches(flow, op->operands.at[0]);
    default: return flow_reaches_any(flow, op->operands);
    }
}

static bool is_masked(const Flow *flow, const Op *op)
{
    Values operands = op->operands;
    switch ((int)op->kind) {
    case OP_STRONG_MUL:
    case OP_STRONG_DIV: return true;
    case OP_SELECT: return flow_reaches_any(flow, values_slice(operands, 1, 3));
    case OP_CONCAT: return flow_reaches_any(flow, operands);
    case OP_UPDATE:
    case OP_SCATTER:
        return flow_reaches_any(flow, values_slice(operands, 0, op->attributes.accumulate ? 1 : 2));
    default: return flow_select(flow, operands, false).count == 0;
    }
}

static bool reaches_results(const Flow *flow, const Op *op)
{
    switch (flow->kind) {
    case FLOW_ACTIVE: return has_slope(flow, op);
    case FLOW_DEPENDENT: return flow_reaches_any(flow, op->operands);
    case FLOW_MASKED: return is_masked(flow, op);
    }
    return false;
}

/* ---- Control ---- */

static void propagate(Flow *flow, const Region *region);

static void propagate_loop(Flow *flow, const Op *op)
{
    const Region *body = op->regions[0];
    Values carried = loop_carried(op);
    for (int i = 0; i < carried.count; i++)
        pass(flow, op->operands.at[i], carried.at[i]);
    for (bool grew = true; grew;) {
        propagate(flow, body);
        grew = false;
        for (int i = 0; i < carried.count; i++)
            grew |= pass(flow, body->yields.at[i], carried.at[i]);
    }
    for (int i = 0; i < op->results.count; i++)
        pass(flow, i < carried.count ? carried.at[i] : body->yields.at[i], op->results.at[i]);
}

static void propagate_call(Flow *flow, const Op *op)
{
    const Function *callee = op->attributes.callee;
    if (!flow_reaches_any(flow->linear ? flow->linear : flow, op->operands))
        return;
    if (callee->rule && (flow->kind == FLOW_ACTIVE || callee->rule->kind == RULE_TRANSPOSE)) {
        FOR_EACH (result, op->results)
            reach(flow, result);
        return;
    }
    const Flow *inside = flow_in_callee(flow, op);
    FOR_EACH (result, op->results)
        if (flow_reaches(inside, callee->body->yields.at[result->index]))
            reach(flow, result);
}

static void propagate(Flow *flow, const Region *region)
{
    FOR_EACH (op, region->ops) {
        if (op->kind == OP_IF) {
            for (int r = 0; r < 2; r++) {
                propagate(flow, op->regions[r]);
                FOR_EACH (result, op->results)
                    pass(flow, op->regions[r]->yields.at[result->index], result);
            }
        } else if (op->regions[0]) {
            propagate_loop(flow, op);
        } else if (op->kind == OP_CALL) {
            propagate_call(flow, op);
        } else if (op->results.count && reaches_results(flow, op)) {
            reach(flow, op->results.at[0]);
        }
    }
}

static const Flow *solve(Flow problem, const Region *region, Values seeds)
{
    Flow *flow = context_copy(problem.transformer->cx, &problem, sizeof problem);
    FOR_EACH (seed, seeds)
        reach(flow, seed);
    propagate(flow, region);
    return flow;
}

const Flow *flow_from(Transformer *t, FlowKind kind, const Region *region, Values seeds)
{
    return solve((Flow){.transformer = t, .kind = kind}, region, seeds);
}

const Flow *flow_masked_from(const Flow *linear, const Region *region, Values seeds)
{
    Flow problem = {.transformer = linear->transformer, .kind = FLOW_MASKED, .linear = linear};
    return solve(problem, region, seeds);
}

const char *flow_call_key(const Flow *flow, const Op *call, const char *purpose)
{
    Context *cx = flow->transformer->cx;
    Text key = {0};
    text_printf(cx, &key, "%s %d ",
                flow->linear ? flow_call_key(flow->linear, call, purpose) : purpose, flow->kind);
    FOR_EACH (operand, call->operands)
        text_append(cx, &key, flow_reaches(flow, operand) ? "1" : "0", 1);
    return text_string(&key);
}

const Flow *flow_in_callee(const Flow *flow, const Op *call)
{
    Transformer *t = flow->transformer;
    const Function *callee = call->attributes.callee;
    const char *key = flow_call_key(flow, call, "flow");
    const Flow *inside = derived_find(t, callee, key);
    if (inside)
        return inside;
    Values seeds = {0};
    FOR_EACH (param, callee->body->params)
        if (flow_reaches(flow, call->operands.at[param->index]))
            vec_push(t->cx, &seeds, param);
    inside = flow->linear
                 ? flow_masked_from(flow_in_callee(flow->linear, call), callee->body, seeds)
                 : flow_from(t, flow->kind, callee->body, seeds);
    derived_keep(t, callee, key, inside);
    return inside;
}

/* ---- Linearity ---- */

/* For an op that has a linear operand. A value that is added to a linear one stands for zero. */
static bool is_linear(const Flow *linear, const Op *op)
{
    Value *const *x = op->operands.at;
    switch ((int)op->kind) {
    case OP_NEG:
    case OP_ADD:
    case OP_SUB:
    case OP_STOP_GRADIENT:
    case OP_BARRIER:
    case OP_SELECT:
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_RESHAPE:
    case OP_CAST_SHAPE:
    case OP_SLICE:
    case OP_UPDATE:
    case OP_CONCAT:
    case OP_GATHER:
    case OP_SCATTER:
    case OP_FOR:
    case OP_WHILE:
    case OP_PRINT: return true;
    case OP_MUL:
    case OP_STRONG_MUL:
    case OP_FMA:
    case OP_CONTRACT: return !flow_reaches(linear, x[0]) || !flow_reaches(linear, x[1]);
    case OP_DIV:
    case OP_STRONG_DIV: return !flow_reaches(linear, x[1]);
    case OP_CONVERT: return dtype_is_float(op->attributes.dtype);
    case OP_REDUCE: return op->attributes.combiner == OP_ADD;
    case OP_CALL:
        return !flow_first_nonlinear(flow_in_callee(linear, op), op->attributes.callee->body);
    default: return false;
    }
}

const Op *flow_first_nonlinear(const Flow *linear, const Region *region)
{
    FOR_EACH (op, region->ops) {
        if (flow_reaches_any(linear, op->operands) && !is_linear(linear, op))
            return op;
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++) {
            const Op *inner = flow_first_nonlinear(linear, op->regions[r]);
            if (inner)
                return inner;
        }
    }
    return NULL;
}
