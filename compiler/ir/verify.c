#include "ir/verify.h"

#include "ir/print.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    Context *cx;
    Map in_scope, verified;
    const Function *function;
    const Op *op;
    const Region *region;
    Map captures; /* of `region` */
    const char *flaw;
    jmp_buf stop;
} Verifier;

static void expect(Verifier *v, bool condition, const char *rule)
{
    if (condition)
        return;
    const Origin *origin = v->op ? v->op->origin : v->function->origin;
    v->flaw = string_printf(v->cx, "in %s, %s at %s: %s", v->function->name,
                            v->op ? op_info(v->op->kind)->name : "the body",
                            origin ? origin_location(v->cx, origin) : "an unknown place", rule);
    longjmp(v->stop, 1);
}

/* ---- Scopes ---- */

static void verify_use(void *verifier, Value *value)
{
    Verifier *v = verifier;
    expect(v, value && map_get(&v->in_scope, value), "a value or size is out of scope");
    expect(v, value->region == v->region || map_get(&v->captures, value),
           "an outer value is missing from the captures");
}

static void define(Verifier *v, Values values, const Op *op)
{
    for (int i = 0; i < values.count; i++) {
        const Value *value = values.at[i];
        expect(v, value->op == op && value->region == v->region && value->index == i,
               "a value does not know its definition");
        map_put(v->cx, &v->in_scope, value, value);
    }
    FOR_EACH (value, values)
        for (int k = 0; k < value->shape.rank; k++)
            FOR_EACH (symbol, value->shape.dims[k]->symbols)
                expect(v, symbol->value && map_get(&v->in_scope, symbol->value),
                       "a size in a shape is out of scope");
}

static void undefine(Verifier *v, Values values)
{
    FOR_EACH (value, values)
        map_put(v->cx, &v->in_scope, value, NULL);
}

/* ---- Types ---- */

static bool is_scalar(const Value *value, DType dtype)
{
    return value->dtype == dtype && value->shape.rank == 0;
}

static bool axes_are_distinct(const Axes *axes, int limit)
{
    for (int k = 0; k < axes->count; k++)
        if (axes->at[k] < 0 || axes->at[k] >= limit || axes_find(axes, axes->at[k]) != k)
            return false;
    return true;
}

static bool axes_rise(const Axes *axes, int limit)
{
    for (int k = 1; k < axes->count; k++)
        if (axes->at[k] < axes->at[k - 1])
            return false;
    return axes_are_distinct(axes, limit);
}

static void expect_type(Verifier *v, const Value *value, DType dtype, const Shape *shape)
{
    if (value->dtype != dtype || !shape_equal(&value->shape, shape))
        expect(v, false,
               string_printf(v->cx, "found %s in place of %s",
                             type_string(v->cx, value->dtype, &value->shape),
                             type_string(v->cx, dtype, shape)));
}

/* Across a region's edge sizes change their symbols, so only the rest is compared. The interpreter
 * compares the sizes. */
static void expect_alike(Verifier *v, Values found, Values wanted, int extra_axes)
{
    expect(v, found.count == wanted.count, "lists of values differ in length");
    for (int i = 0; i < found.count; i++)
        expect(v,
               found.at[i]->dtype == wanted.at[i]->dtype &&
                   found.at[i]->shape.rank == wanted.at[i]->shape.rank + extra_axes,
               "values that stand for each other differ in element type or rank");
}

static void verify_elementwise(Verifier *v, const Op *op)
{
    const Value *result = op->results.at[0];
    const Region *callee = op->kind == OP_APPLY ? op->attributes.callee->body : NULL;
    if (callee) {
        expect(v, callee->params.count == op->operands.count && callee->yields.count == 1,
               "the function does not fit the operands");
        expect(v, !callee->effects, "the function has effects");
        expect(v, is_scalar(callee->yields.at[0], result->dtype), "the function's result differs");
        for (int i = 0; i < op->operands.count; i++) {
            expect(v, callee->params.at[i]->shape.rank == 0, "the function takes an array");
            expect_type(v, op->operands.at[i], callee->params.at[i]->dtype, &result->shape);
        }
        return;
    }
    DType from = vec_last(op->operands)->dtype, to = from;
    for (int i = 0; i < op->operands.count; i++)
        expect_type(v, op->operands.at[i], op->kind == OP_SELECT && i == 0 ? DT_BOOL : from,
                    &result->shape);
    if (op->kind == OP_CONVERT || op->kind == OP_BITCAST)
        to = op->attributes.dtype;
    if (op_info(op->kind)->class == CLASS_COMPARISON)
        to = DT_BOOL;
    expect(v, result->dtype == to, "the result has the wrong element type");
    expect(v, op->kind != OP_BITCAST || dtype_bytes(from) == dtype_bytes(to), "the widths differ");
}

static Shape checked_window_shape(Verifier *v, const Op *op)
{
    const Window *window = op->attributes.window;
    expect(v, window && window->rank == op->operands.at[0]->shape.rank,
           "the window's rank differs");
    for (int k = 0; k < window->rank; k++)
        expect(v, !window->axes[k].step || !size_is(window->axes[k].step, 0), "a step is 0");
    return window_shape(window);
}

static Shape gathered_shape(Verifier *v, const Value *x, Values indexes)
{
    expect(v, indexes.count > 0 && indexes.count <= x->shape.rank, "wrong number of indexes");
    Shape shape = indexes.at[0]->shape;
    FOR_EACH (index, indexes)
        expect_type(v, index, DT_I64, &shape);
    for (int k = indexes.count; k < x->shape.rank; k++)
        shape = shape_insert(&shape, shape.rank, x->shape.dims[k]);
    return shape;
}

static Shape concatenated_shape(Verifier *v, const Op *op)
{
    int axis = op->attributes.axis;
    Shape shape = op->operands.at[0]->shape;
    expect(v, axis >= 0 && axis < shape.rank, "the axis does not exist");
    FOR_EACH (part, op->operands) {
        shape.dims[axis] = part->shape.dims[axis];
        expect_type(v, part, op->results.at[0]->dtype, &shape);
    }
    shape.dims[axis] = op->results.at[0]->shape.dims[axis];
    return shape;
}

static Shape contracted_shape(Verifier *v, const Op *op)
{
    const Axes *labels[2] = {&op->attributes.axes, &op->attributes.right_axes};
    const Size *dims[2 * MAX_RANK] = {0};
    Shape shape = {.rank = op->attributes.result_rank};
    for (int side = 0; side < 2; side++) {
        const Value *x = op->operands.at[side];
        expect(v, x->dtype == op->results.at[0]->dtype, "the element types differ");
        expect(v, labels[side]->count == x->shape.rank, "an axis has no label");
        expect(v, axes_are_distinct(labels[side], 2 * MAX_RANK), "a label is repeated");
        for (int k = 0; k < x->shape.rank; k++) {
            int label = labels[side]->at[k];
            expect(v, !dims[label] || dims[label] == x->shape.dims[k], "a label has two sizes");
            expect(v, label < shape.rank || axes_find(labels[!side], label) >= 0,
                   "a summed label is in one operand only");
            dims[label] = x->shape.dims[k];
        }
    }
    for (int k = 0; k < shape.rank; k++) {
        expect(v, dims[k], "an axis of the result is in neither operand");
        shape.dims[k] = dims[k];
    }
    return shape;
}

/* The shape that an array op with operands must have. */
static Shape array_op_shape(Verifier *v, const Op *op)
{
    const Attributes *a = &op->attributes;
    const Value *x = op->operands.at[0];
    Shape shape = x->shape, part;
    switch (op->kind) {
    case OP_BROADCAST:
        expect(v, a->axes.count == shape.rank && axes_rise(&a->axes, a->shape.rank), "bad axes");
        for (int k = 0; k < shape.rank; k++)
            expect(v, size_is(shape.dims[k], 1) || shape.dims[k] == a->shape.dims[a->axes.at[k]],
                   "a dimension is neither 1 nor the result's");
        return a->shape;
    case OP_TRANSPOSE:
        expect(v, a->axes.count == shape.rank && axes_are_distinct(&a->axes, shape.rank),
               "the axes are not a permutation");
        for (int k = 0; k < shape.rank; k++)
            shape.dims[k] = x->shape.dims[a->axes.at[k]];
        return shape;
    case OP_CAST_SHAPE: expect(v, a->shape.rank == shape.rank, "the rank changes"); return a->shape;
    case OP_RESHAPE: return a->shape;
    case OP_SLICE: return checked_window_shape(v, op);
    case OP_UPDATE:
        part = checked_window_shape(v, op);
        expect_type(v, op->operands.at[1], x->dtype, &part);
        return shape;
    case OP_CONCAT: return concatenated_shape(v, op);
    case OP_GATHER: return gathered_shape(v, x, values_slice(op->operands, 1, op->operands.count));
    case OP_SCATTER:
        expect(v, op->operands.count > 2, "there are no indexes");
        part = gathered_shape(v, x, values_slice(op->operands, 2, op->operands.count));
        expect_type(v, op->operands.at[1], x->dtype, &part);
        return shape;
    case OP_REDUCE:
        expect(v, axes_rise(&a->axes, shape.rank), "bad axes");
        expect(v, op_info(a->combiner)->accepts & 1 << dtype_kind(x->dtype),
               "the combiner does not accept the element type");
        for (int k = a->axes.count - 1; k >= 0; k--)
            shape = shape_remove(&shape, a->axes.at[k]);
        return shape;
    default: return contracted_shape(v, op);
    }
}

static void verify_array_op(Verifier *v, const Op *op)
{
    const Attributes *a = &op->attributes;
    const Value *result = op->results.at[0];
    if (op->kind == OP_SIZE) {
        expect_type(v, result, DT_I64, &SCALAR_SHAPE);
    } else if (op->kind == OP_CONST || op->kind == OP_IOTA) {
        expect_type(v, result, a->dtype, &a->shape);
        expect(v, op->kind != OP_CONST || shape_const_elements(&a->shape) >= 0, "unknown size");
        expect(v, op->kind != OP_IOTA || (a->axis >= 0 && a->axis < a->shape.rank), "bad axis");
    } else {
        expect(v, op->operands.count > 0, "there are no operands");
        Shape shape = array_op_shape(v, op);
        expect_type(v, result, op->operands.at[0]->dtype, &shape);
    }
}

static void verify_loop(Verifier *v, const Op *op)
{
    const Region *body = op->regions[0];
    int carried = op->operands.count - (op->kind == OP_WHILE), count = op->results.count;
    expect(v, carried >= 0 && carried <= count && body->yields.count == count,
           "the yields do not match the results");
    expect(v, body->params.count > 0 && is_scalar(body->params.at[0], DT_I64), "no counter");
    Values initial = values_slice(op->operands, 0, carried);
    expect_alike(v, values_slice(body->params, 1, body->params.count), initial, 0);
    expect_alike(v, values_slice(body->yields, 0, carried), initial, 0);
    expect_alike(v, values_slice(op->results, 0, carried), initial, 0);
    if (op->kind == OP_WHILE) {
        expect(v,
               count == carried + 1 && is_scalar(vec_last(op->operands), DT_BOOL) &&
                   is_scalar(vec_last(body->yields), DT_BOOL) &&
                   is_scalar(vec_last(op->results), DT_I64),
               "the conditions or the number of trips are missing");
        return;
    }
    for (int i = carried; i < count; i++) {
        const Value *row = body->yields.at[i];
        Shape shape = row->shape;
        if (i >= op->attributes.summed)
            shape = shape_insert(&shape, 0, op->attributes.size);
        expect_type(v, op->results.at[i], row->dtype, &shape);
    }
}

static void verify_control(Verifier *v, const Op *op)
{
    int regions = op->kind == OP_IF ? 2 : op->kind != OP_CALL;
    expect(v, !!op->regions[0] + !!op->regions[1] == regions, "wrong number of regions");
    if (op->kind == OP_CALL) {
        expect_alike(v, op->operands, op->attributes.callee->body->params, 0);
        expect_alike(v, op->results, op->attributes.callee->body->yields, 0);
    } else if (op->kind == OP_IF) {
        expect(v, is_scalar(op->operands.at[0], DT_BOOL), "the condition is not a bool");
        for (int k = 0; k < 2; k++) {
            expect(v, op->regions[k]->params.count == 0, "a branch has parameters");
            expect_alike(v, op->regions[k]->yields, op->results, 0);
        }
    } else {
        verify_loop(v, op);
    }
}

static void verify_effect(Verifier *v, const Op *op)
{
    expect(v, op->results.count == 0 && op->attributes.format, "an effect has only a format");
    if (op->kind != OP_CHECK)
        return;
    expect(v, op->operands.count > 0 && op->operands.at[0]->dtype == DT_BOOL, "no condition");
    const Shape *shape = &op->operands.at[0]->shape;
    FOR_EACH (argument, op->operands)
        if (shape->rank > 0 && argument->shape.rank > 0)
            expect_type(v, argument, argument->dtype, shape);
}

static void verify_types(Verifier *v, const Op *op)
{
    const OpInfo *info = op_info(op->kind);
    expect(v, info->arity == VARIADIC || info->arity == op->operands.count,
           "wrong number of operands");
    expect(v, !op->operands.count || info->accepts & 1 << dtype_kind(vec_last(op->operands)->dtype),
           "the op does not accept the element type");
    if (info->class == CLASS_CONTROL) {
        verify_control(v, op);
    } else if (info->class == CLASS_EFFECT) {
        verify_effect(v, op);
    } else {
        expect(v, op->results.count == 1, "wrong number of results");
        (info->class == CLASS_ARRAY ? verify_array_op : verify_elementwise)(v, op);
    }
}

/* ---- Structure ---- */

static void verify_region(Verifier *v, const Region *region);

static void verify_function(Verifier *v, const Function *function)
{
    if (map_get(&v->verified, function))
        return;
    map_put(v->cx, &v->verified, function, function);
    const Function *caller = v->function;
    const Op *call = v->op;
    v->function = function;
    v->op = NULL;
    expect(v, !function->body->parent && !function->body->captures.count, "it is not closed");
    verify_region(v, function->body);
    v->function = caller;
    v->op = call;
}

static void verify_op(Verifier *v, const Op *op)
{
    v->op = op;
    expect(v, op->parent == v->region, "the op does not know its region");
    ir_visit_uses(op, verify_use, v);
    int effects = op->kind == OP_CHECK ? EFFECT_CHECK : op->kind == OP_PRINT ? EFFECT_PRINT : 0;
    for (int k = 0; k < 2 && op->regions[k]; k++) {
        expect(v, op->regions[k]->parent == v->region, "a region was begun from another");
        verify_region(v, op->regions[k]);
        effects |= op->regions[k]->effects;
    }
    if (op->attributes.callee) {
        verify_function(v, op->attributes.callee);
        effects |= op->attributes.callee->body->effects;
    }
    expect(v, op->effects == effects && !(effects & ~v->region->effects), "effects are misstated");
    verify_types(v, op);
    define(v, op->results, op);
}

static void verify_region(Verifier *v, const Region *region)
{
    const Region *outer = v->region;
    const Op *owner = v->op;
    Map outer_captures = v->captures;
    v->region = region;
    v->captures = (Map){0};
    FOR_EACH (value, region->captures)
        map_put(v->cx, &v->captures, value, value);

    define(v, region->params, NULL);
    FOR_EACH (op, region->ops)
        verify_op(v, op);
    v->op = owner;
    FOR_EACH (value, region->yields)
        verify_use(v, value);

    undefine(v, region->params);
    FOR_EACH (op, region->ops)
        undefine(v, op->results);
    v->region = outer;
    v->captures = outer_captures;
}

const char *ir_find_flaw(Context *cx, const Function *function)
{
    Verifier *v = MAKE(cx, Verifier, .cx = cx);
    if (!setjmp(v->stop))
        verify_function(v, function);
    return v->flaw;
}

void ir_verify(Context *cx, const Function *function, const char *after)
{
    const char *flaw = ir_find_flaw(cx, function);
    if (!flaw)
        return;
    if (getenv("DSLC_SHOW_BAD_IR"))
        fputs(ir_function_string(cx, function), stderr);
    BUG("bad IR after %s: %s", after, flaw);
}
