#include "ir/infer.h"

#include "ir/clone.h"
#include "support/diagnostic.h"

Value *ir_new_value(Context *cx, Region *region, DType dtype, const Shape *shape)
{
    return MAKE(cx, Value, .id = cx->next_id++, .dtype = dtype, .shape = *shape, .region = region);
}

const Size *ir_declare_size(Context *cx, Value *value, const char *name, const Size *high)
{
    if (!value->size)
        value->size = size_symbol(
            cx, (Atom){.name = name, .low = size_const(cx, 0), .high = high, .value = value});
    return value->size;
}

static Value *add_result(Builder *b, Op *op, DType dtype, const Shape *shape)
{
    Value *result = ir_new_value(b->cx, b->region, dtype, shape);
    result->op = op;
    result->index = op->results.count;
    vec_push(b->cx, &op->results, result);
    return result;
}

static Shape with_axis(Builder *b, const Shape *shape, int axis, const Size *dim)
{
    if (shape->rank == MAX_RANK)
        diag_fail(b->cx, "too-many-axes", b->origin, "merge some axes with reshape",
                  "an array here would have more than %d axes", MAX_RANK);
    return shape_insert(shape, axis, dim);
}

/* Of two forms for one dimension, the more informative. */
static const Size *better_form(const Size *a, const Size *b)
{
    return !a || (size_is_const(b, NULL) && !size_is_const(a, NULL)) ? b : a;
}

/* Brings operands to one shape; scalars are broadcast to it. */
static Shape conform(Builder *b, Values operands)
{
    Shape shape = {0};
    FOR_EACH (operand, operands) {
        ASSERT(!shape.rank || !operand->shape.rank || operand->shape.rank == shape.rank);
        shape.rank = shape.rank ? shape.rank : operand->shape.rank;
        for (int axis = 0; axis < operand->shape.rank; axis++)
            shape.dims[axis] = better_form(shape.dims[axis], operand->shape.dims[axis]);
    }
    for (int i = 0; i < operands.count; i++)
        operands.at[i] = operands.at[i]->shape.rank ? ir_cast_shape(b, operands.at[i], &shape)
                                                    : ir_splat(b, operands.at[i], &shape);
    return shape;
}

static DType elementwise_dtype(const Op *op)
{
    if (op->kind == OP_APPLY)
        return op->attributes.callee->body->yields.at[0]->dtype;
    if (op->kind == OP_CONVERT || op->kind == OP_BITCAST)
        return op->attributes.dtype;
    return op_info(op->kind)->class == CLASS_COMPARISON ? DT_BOOL : vec_last(op->operands)->dtype;
}

/* ---- Array ops ---- */

static Shape broadcast_shape(Builder *b, Op *op)
{
    const Attributes *a = &op->attributes;
    Shape from = op->operands.at[0]->shape;
    for (int axis = 0; axis < from.rank; axis++)
        if (!size_is(from.dims[axis], 1))
            from.dims[axis] = a->shape.dims[a->axes.at[axis]];
    op->operands.at[0] = ir_cast_shape(b, op->operands.at[0], &from);
    return a->shape;
}

static Shape concat_shape(Builder *b, Op *op)
{
    int axis = op->attributes.axis;
    Shape shape = op->operands.at[0]->shape, part_shape = shape;
    shape.dims[axis] = size_const(b->cx, 0);
    for (int i = 0; i < op->operands.count; i++) {
        part_shape.dims[axis] = op->operands.at[i]->shape.dims[axis];
        op->operands.at[i] = ir_cast_shape(b, op->operands.at[i], &part_shape);
        shape.dims[axis] = size_add(shape.dims[axis], part_shape.dims[axis]);
    }
    return shape;
}

static Shape gathered_shape(Builder *b, const Value *x, Values indexes)
{
    Shape shape = conform(b, indexes);
    for (int axis = indexes.count; axis < x->shape.rank; axis++)
        shape = with_axis(b, &shape, shape.rank, x->shape.dims[axis]);
    return shape;
}

static Shape contracted_shape(Builder *b, Op *op)
{
    const Axes *labels[] = {&op->attributes.axes, &op->attributes.right_axes};
    const Size *extents[2 * MAX_RANK] = {0};
    for (int side = 0; side < 2; side++)
        for (int axis = 0; axis < labels[side]->count; axis++) {
            const Size **extent = &extents[labels[side]->at[axis]];
            *extent = better_form(*extent, op->operands.at[side]->shape.dims[axis]);
        }
    for (int side = 0; side < 2; side++) {
        Shape shape = {.rank = labels[side]->count};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.dims[axis] = extents[labels[side]->at[axis]];
        op->operands.at[side] = ir_cast_shape(b, op->operands.at[side], &shape);
    }
    Shape shape = {0};
    for (int axis = 0; axis < op->attributes.result_rank; axis++)
        shape = with_axis(b, &shape, axis, extents[axis]);
    return shape;
}

/* The shape of an array op that has operands. */
static Shape array_shape(Builder *b, Op *op)
{
    const Attributes *a = &op->attributes;
    Values operands = op->operands;
    const Value *x = operands.at[0];
    Shape shape = {0};
    switch ((int)op->kind) {
    case OP_BROADCAST: return broadcast_shape(b, op);
    case OP_CONCAT: return concat_shape(b, op);
    case OP_CONTRACT: return contracted_shape(b, op);
    case OP_SLICE: return window_shape(a->window);
    case OP_GATHER: return gathered_shape(b, x, values_slice(operands, 1, operands.count));
    case OP_UPDATE:
    case OP_SCATTER:
        shape = op->kind == OP_UPDATE
                    ? window_shape(a->window)
                    : gathered_shape(b, x, values_slice(operands, 2, operands.count));
        operands.at[1] = operands.at[1]->shape.rank ? ir_cast_shape(b, operands.at[1], &shape)
                                                    : ir_splat(b, operands.at[1], &shape);
        return x->shape;
    case OP_TRANSPOSE:
        for (; shape.rank < x->shape.rank; shape.rank++)
            shape.dims[shape.rank] = x->shape.dims[a->axes.at[shape.rank]];
        return shape;
    case OP_REDUCE:
        for (int axis = 0; axis < x->shape.rank; axis++)
            if (axes_find(&a->axes, axis) < 0)
                shape.dims[shape.rank++] = x->shape.dims[axis];
        return shape;
    default: return a->shape;
    }
}

/* ---- Control ---- */

static bool yields_size(Context *cx, const Region *region, int index, const Size *size)
{
    Value *yield = region->yields.at[index];
    return yield->dtype == DT_I64 && yield->shape.rank == 0 && ir_size_of(cx, yield) == size;
}

/* The result of an `if` that is `sizes[0]` after one branch and `sizes[1]` after the other. */
static Value *joined_size(Builder *b, Op *op, const Size *sizes[2])
{
    for (int i = 0; i < op->results.count; i++)
        if (yields_size(b->cx, op->regions[0], i, sizes[0]) &&
            yields_size(b->cx, op->regions[1], i, sizes[1]))
            return op->results.at[i];
    for (int r = 0; r < 2; r++) {
        Builder inside = {b->cx, op->regions[r], b->origin};
        Value *size = ir_size(&inside, sizes[r]);
        ir_end(&inside, values_concat(b->cx, inside.region->yields, VALUES(size)));
    }
    return add_result(b, op, DT_I64, &SCALAR_SHAPE);
}

static void infer_if(Builder *b, Op *op)
{
    Region *then = op->regions[0], *otherwise = op->regions[1];
    ASSERT(then->yields.count == otherwise->yields.count);
    FOR_EACH (yield, then->yields)
        add_result(b, op, yield->dtype, &yield->shape);
    FOR_EACH (result, op->results) {
        for (int axis = 0; axis < result->shape.rank; axis++) {
            const Size *sizes[] = {result->shape.dims[axis],
                                   otherwise->yields.at[result->index]->shape.dims[axis]};
            if (sizes[0] != sizes[1])
                result->shape.dims[axis] =
                    ir_declare_size(b->cx, joined_size(b, op, sizes), NULL, NULL);
        }
    }
}

/* Casts each value to the shape of its parameter, where the parameters stand for the values. */
static void conform_to_params(Builder *b, Values params, Values values)
{
    Cloner c = {.cx = b->cx};
    clone_bind_all(&c, params, values_slice(values, 0, params.count));
    for (int i = 0; i < params.count; i++) {
        Shape shape = clone_shape(&c, &params.at[i]->shape);
        values.at[i] = ir_cast_shape(b, values.at[i], &shape);
    }
}

static void infer_carried(Builder *b, Op *op)
{
    Region *body = op->regions[0];
    Values carried = values_slice(body->params, 1, body->params.count);
    conform_to_params(b, carried, op->operands);
    Builder inside = {b->cx, body, b->origin};
    Values yields = values_concat(b->cx, body->yields, NO_VALUES);
    conform_to_params(&inside, carried, yields);
    for (int i = 0; i < carried.count; i++)
        if (yields.at[i] != body->yields.at[i])
            ir_end(&inside, yields);

    Cloner c = {.cx = b->cx};
    FOR_EACH (param, carried) {
        Value *result = add_result(b, op, param->dtype, &SCALAR_SHAPE);
        if (ir_is_size_param(param))
            ir_declare_size(b->cx, result, NULL, NULL);
        clone_bind(&c, param, result);
    }
    for (int i = 0; i < carried.count; i++)
        op->results.at[i]->shape = clone_shape(&c, &carried.at[i]->shape);
}

static void infer_loop(Builder *b, Op *op)
{
    if (op->kind != OP_MAP)
        infer_carried(b, op);
    if (op->kind == OP_WHILE) {
        ir_declare_size(b->cx, add_result(b, op, DT_I64, &SCALAR_SHAPE), NULL, NULL);
        return;
    }
    Values yields = op->regions[0]->yields;
    for (int i = op->results.count; i < yields.count; i++) {
        Shape shape = yields.at[i]->shape;
        if (i >= op->attributes.summed)
            shape = with_axis(b, &shape, 0, op->attributes.size);
        add_result(b, op, yields.at[i]->dtype, &shape);
    }
}

static void infer_call(Builder *b, Op *op)
{
    const Region *body = op->attributes.callee->body;
    ASSERT(body->params.count == op->operands.count);
    conform_to_params(b, body->params, op->operands);
    Cloner c = {.cx = b->cx};
    clone_bind_all(&c, body->params, op->operands);
    FOR_EACH (yield, body->yields)
        add_result(b, op, yield->dtype, &yield->shape);
    FOR_EACH (result, op->results) {
        for (const Size **dim = result->shape.dims; dim < result->shape.dims + result->shape.rank;
             dim++) {
            if (ir_follows_from_params(*dim)) {
                *dim = clone_size(&c, *dim);
                continue;
            }
            int index = 0;
            while (!yields_size(b->cx, body, index, *dim))
                ASSERT(++index < body->yields.count);
            *dim = ir_declare_size(b->cx, op->results.at[index], NULL, NULL);
        }
    }
}

void ir_infer(Builder *b, Op *op)
{
    const Attributes *a = &op->attributes;
    if (op_is_elementwise(op->kind)) {
        Shape shape = conform(b, op->operands);
        add_result(b, op, elementwise_dtype(op), &shape);
    } else if (op->kind == OP_SIZE) {
        add_result(b, op, DT_I64, &SCALAR_SHAPE)->size = a->size;
    } else if (op->kind == OP_CONST || op->kind == OP_IOTA) {
        add_result(b, op, a->dtype, &a->shape);
    } else if (op_info(op->kind)->class == CLASS_ARRAY) {
        Shape shape = array_shape(b, op);
        add_result(b, op, op->operands.at[0]->dtype, &shape);
    } else if (op->kind == OP_IF) {
        infer_if(b, op);
    } else if (op->kind == OP_CALL) {
        infer_call(b, op);
    } else if (op_info(op->kind)->class == CLASS_CONTROL) {
        infer_loop(b, op);
    } else if (op->kind == OP_CHECK && op->operands.at[0]->shape.rank) {
        conform(b, op->operands);
    }
}
