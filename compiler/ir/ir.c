#include "ir/ir.h"

Op *ir_defined_by(const Value *value, OpKind kind)
{
    return value->op && value->op->kind == kind ? value->op : NULL;
}

bool ir_is_splat(const Value *value, Scalar *scalar)
{
    while (ir_defined_by(value, OP_BROADCAST) || ir_defined_by(value, OP_CAST_SHAPE))
        value = value->op->operands.at[0];
    if (!ir_defined_by(value, OP_CONST))
        return false;
    const Scalar *data = value->op->attributes.data;
    int64_t count = shape_const_elements(&value->shape);
    for (int64_t i = 1; i < count; i++)
        if (data[i].u != data[0].u)
            return false;
    if (scalar && count)
        *scalar = data[0];
    return count > 0;
}

Value *ir_repeated_scalar(const Value *value)
{
    const Op *broadcast = ir_defined_by(value, OP_BROADCAST);
    return broadcast && broadcast->attributes.axes.count == 0 ? broadcast->operands.at[0] : NULL;
}

bool ir_region_defines(const Region *region, const Value *value)
{
    const Region *home = value->region;
    while (home && home != region)
        home = home->parent;
    return home != NULL;
}

bool ir_is_in_scope(const Region *region, const Value *value)
{
    while (region && region != value->region)
        region = region->parent;
    return region != NULL;
}

bool ir_region_defines_size(const Region *region, const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        if (ir_region_defines(region, symbol->value))
            return true;
    return false;
}

bool ir_is_size_param(const Value *value)
{
    return !value->op && value->size && size_proves_nonnegative(value->size);
}

bool ir_follows_from_params(const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        if (symbol->value->op)
            return false;
    return true;
}

static bool is_always_inside(const Window *window, const Shape *shape)
{
    for (int k = 0; k < window->rank; k++)
        if (!window_axis_is_inside(&window->axes[k], shape->dims[k]))
            return false;
    return true;
}

bool ir_is_partial(const Op *op)
{
    if (op->kind == OP_SLICE || op->kind == OP_UPDATE)
        return !is_always_inside(op->attributes.window, &op->operands.at[0]->shape);
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
        FOR_EACH (inner, op->regions[r]->ops)
            if (ir_is_partial(inner))
                return true;
    return op->kind == OP_GATHER || op->kind == OP_SCATTER || op->kind == OP_RESHAPE ||
           op->kind == OP_CAST_SHAPE || op->kind == OP_WHILE || op->kind == OP_CALL;
}

typedef struct {
    const Op *op;
    void (*visit)(void *state, Value *used);
    void *state;
} UseVisitor;

static void visit_size(const UseVisitor *v, const Size *size)
{
    if (size)
        FOR_EACH (symbol, size->symbols)
            if (symbol->value->op != v->op)
                v->visit(v->state, symbol->value);
}

static void visit_shape(const UseVisitor *v, const Shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        visit_size(v, shape->dims[axis]);
}

void ir_visit_uses(const Op *op, void (*visit)(void *state, Value *used), void *state)
{
    UseVisitor v = {op, visit, state};
    FOR_EACH (operand, op->operands) {
        visit(state, operand);
        visit_shape(&v, &operand->shape);
    }
    FOR_EACH (result, op->results)
        visit_shape(&v, &result->shape);
    visit_size(&v, op->attributes.size);
    const Window *window = op->attributes.window;
    for (int axis = 0; window && axis < window->rank; axis++) {
        visit_size(&v, window->axes[axis].start);
        visit_size(&v, window->axes[axis].step);
        visit_size(&v, window->axes[axis].length);
    }
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
        FOR_EACH (captured, op->regions[r]->captures)
            visit(state, captured);
}

void value_set_add(void *set, Value *value)
{
    enum { SEARCHED_IN_ORDER = 8 };
    ValueSet *s = set;
    int listed = s->values.count < SEARCHED_IN_ORDER ? s->values.count : SEARCHED_IN_ORDER;
    if (values_find(values_slice(s->values, 0, listed), value) >= 0 || map_get(&s->later, value))
        return;
    if (listed == SEARCHED_IN_ORDER)
        map_put(s->cx, &s->later, value, value);
    vec_push(s->cx, &s->values, value);
}

Values ir_uses(Context *cx, const Op *op)
{
    ValueSet used = {.cx = cx};
    ir_visit_uses(op, value_set_add, &used);
    return used.values;
}

int values_find(Values values, const Value *value)
{
    for (int i = 0; i < values.count; i++)
        if (values.at[i] == value)
            return i;
    return -1;
}

Values values_slice(Values values, int begin, int end)
{
    return begin < end ? (Values){values.at + begin, end - begin, 0} : NO_VALUES;
}

Values values_concat(Context *cx, Values first, Values second)
{
    int count = first.count + second.count;
    Values all = {NEW_ARRAY(cx, Value *, count), count, 0};
    for (int i = 0; i < count; i++)
        all.at[i] = i < first.count ? first.at[i] : second.at[i - first.count];
    return all;
}
