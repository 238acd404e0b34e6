/* What the library is built from. compiler/library/README.md describes each. */
#include "stage/intrinsics.h"

#include "stage/annotation.h"
#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/builtins.h"
#include "stage/convert.h"
#include "stage/extent.h"
#include "stage/index.h"
#include "stage/list.h"
#include "stage/loop.h"
#include "stage/region.h"
#include "stage/text.h"

/* ---- Arguments ---- */

static Axes expect_axes(Stager *st, Object *object, int bound)
{
    Axes axes = {0};
    FOR_EACH (item, expect_items(st, object, "the axes")) {
        int64_t axis = expect_constant_int(st, item, "an axis");
        if (axis < 0 || axis >= bound || axes_find(&axes, (int)axis) >= 0 || axes.count == MAX_RANK)
            refuse(st, "value-error", NULL, "axis %lld is repeated or out of range",
                   (long long)axis);
        axes_push(&axes, (int)axis);
    }
    return axes;
}

static int expect_axis(Stager *st, Object *object, int rank)
{
    return expect_axes(st, object_tuple(st, OBJECTS(object)), rank).at[0];
}

static OpKind expect_op(Stager *st, Object *object)
{
    const char *name = expect_string(st, object, "the name of an op");
    for (OpKind kind = 0; op_is_elementwise(kind); kind++)
        if (string_equal(op_info(kind)->name, name) && kind <= OP_SELECT)
            return kind;
    refuse(st, "value-error", NULL, "there is no elementwise op `%s`", name);
}

static void check_accepts(Stager *st, OpKind kind, DType dtype)
{
    if (!(op_info(kind)->accepts & 1 << dtype_kind(dtype)))
        refuse(st, "type", NULL, "`%s` does not apply to %s", op_info(kind)->name,
               dtype_name(dtype));
}

static Values promoted_values(Stager *st, Objects objects)
{
    DType dtype = promote_all(st, objects).dtype;
    Values values = {0};
    FOR_EACH (object, objects)
        vec_push(st->cx, &values, value_as(st, object, dtype));
    return values;
}

/* ---- Types and constants ---- */

static Object *intrinsic_asarray(Stager *st, Object *const arg[])
{
    DType dtype = is_none(arg[1]) ? dtype_of(st, arg[0]) : expect_dtype(st, arg[1]);
    if (arg[0]->kind == OBJ_ARRAY && array_dtype(st, arg[0]) == dtype)
        return arg[0];
    return array_computed(st, value_as(st, arg[0], dtype), OBJECTS(arg[0]));
}

static Object *intrinsic_copy(Stager *st, Object *const arg[])
{
    Value *value = value_of(st, arg[0]);
    if (!value->shape.rank && arg[1] && expect_constant_bool(st, arg[1], "a flag"))
        return array_new(st, value);
    if (!is_none(arg[2]) && string_equal(expect_string(st, arg[2], "an order"), "C"))
        return object_tensor(st, value);
    return array_computed(st, value, OBJECTS(arg[0]));
}

static Object *intrinsic_shared(Stager *st, Object *const arg[])
{
    static const Frozen frozen = {.message = "this array is a view of another, and is read-only",
                                  .hint =
                                      "update a .copy() of it, or the array that it comes from"};
    Object *view = object_tensor(st, value_of(st, arg[0]));
    if (view->kind == OBJ_ARRAY && arg[1]->kind == OBJ_ARRAY) {
        view->cell->frozen = &frozen;
        cell_share(st, view->cell, arg[1]->cell);
    }
    return view;
}

static Object *intrinsic_as_dtype(Stager *st, Object *const arg[])
{
    return object_dtype(st, expect_dtype(st, arg[0]));
}

static Object *intrinsic_result_type(Stager *st, Object *const arg[])
{
    return object_dtype(st, promote_all(st, arg[0]->items).dtype);
}

static Object *intrinsic_is_array(Stager *st, Object *const arg[])
{
    return object_bool(st, is_numeric(arg[0]) && !is_weak(arg[0]));
}

static Object *intrinsic_is_weak(Stager *st, Object *const arg[])
{
    return object_bool(st, is_weak(arg[0]));
}

static Object *intrinsic_weak(Stager *st, Object *const arg[])
{
    Object *constant = constant_of(st, arg[0]);
    if (constant)
        return constant;
    Value *value = value_of(st, arg[0]);
    if (value->shape.rank)
        refuse(st, "type", NULL, "expected one number, not %s", object_description(st, arg[0]));
    DType dtype = dtype_is_float(value->dtype) ? DT_F64
                  : value->dtype == DT_BOOL    ? DT_BOOL
                                               : DT_I64;
    return python_number(st, arg[0], dtype);
}

static Object *intrinsic_is_constant(Stager *st, Object *const arg[])
{
    return object_bool(st, constant_of(st, arg[0]));
}

static Object *intrinsic_on_gpu(Stager *st, Object *const arg[])
{
    (void)arg;
    return object_bool(st, st->options->on_gpu);
}

static Object *intrinsic_constant(Stager *st, Object *const arg[])
{
    return expect_constant(st, arg[0],
                           arg[1] ? expect_string(st, arg[1], "a description") : "this argument");
}

static Object *intrinsic_known(Stager *st, Object *const arg[])
{
    bool truth;
    return object_bool(st, is_known(truth_of(st, arg[0]), &truth) && truth);
}

static Object *intrinsic_prefer_constant(Stager *st, Object *const arg[])
{
    prefer_constant(st, arg[0]);
    return arg[0];
}

static Object *intrinsic_present(Stager *st, Object *const arg[])
{
    return present(st, arg[0]);
}

static Object *intrinsic_stretching(Stager *st, Object *const arg[])
{
    if (arg[0]->kind != OBJ_INT && arg[0]->kind != OBJ_FLOAT)
        return arg[0];
    Object *copy = context_copy(st->cx, arg[0], sizeof *copy);
    copy->stretches = true;
    return copy;
}

/* ---- Elementwise ---- */

static Object *intrinsic_elementwise(Stager *st, Object *const arg[])
{
    OpKind kind = expect_op(st, arg[0]);
    Objects operands = arg[1]->items;
    if (operands.count != op_info(kind)->arity)
        refuse(st, "bad-arguments", NULL, "`%s` takes %s", op_info(kind)->name,
               counted(st->cx, op_info(kind)->arity, "operand"));
    Values values = kind == OP_SELECT ? VALUES(value_as(st, operands.at[0], DT_BOOL)) : NO_VALUES;
    values = values_concat(
        st->cx, values, promoted_values(st, objects_slice(operands, values.count, operands.count)));
    check_accepts(st, kind, vec_last(values)->dtype);
    broadcast_together(st, values);
    return array_computed(st, ir_elementwise(&st->at.b, kind, values), operands);
}

static Object *intrinsic_bitcast(Stager *st, Object *const arg[])
{
    Value *value = value_of(st, arg[0]);
    DType dtype = expect_dtype(st, arg[1]);
    if (dtype_bytes(dtype) != dtype_bytes(value->dtype) || dtype == DT_BOOL ||
        value->dtype == DT_BOOL)
        refuse(st, "type", NULL, "cannot read the bits of %s as %s", dtype_name(value->dtype),
               dtype_name(dtype));
    return array_computed(st, ir_bitcast(&st->at.b, value, dtype), OBJECTS(arg[0]));
}

typedef struct Applied {
    Function *function;
    const struct Applied *next;
} Applied;

static bool takes_types_of(const Function *function, Values operands)
{
    Values params = function->body->params;
    bool same = params.count == operands.count;
    for (int i = 0; same && i < params.count; i++)
        same = params.at[i]->dtype == operands.at[i]->dtype;
    return same;
}

static Function *scalar_function(Stager *st, Object *callable, Values operands)
{
    const Applied *known = map_get(&st->applied, callable);
    for (const Applied *applied = known; applied; applied = applied->next)
        if (takes_types_of(applied->function, operands))
            return applied->function;
    if (!is_module_level(callable))
        refuse(st, "type", NULL, "`apply` needs a function of a module");

    Place outer = st->at;
    Builder b = ir_begin_function(st->cx, outer.b.origin);
    Objects arguments = {0};
    FOR_EACH (operand, operands)
        vec_push(st->cx, &arguments,
                 object_tensor(st, ir_param(&b, operand->dtype, &SCALAR_SHAPE)));
    st->at.unchecked = true;
    st->at.derivative_order = 0;
    Tree result = stage_call_in(st, &b, callable, arguments);
    st->at = outer;
    if (result.structure != st->dead || result.leaves.at[0]->shape.rank || b.region->effects)
        refuse(st, "type", NULL, "`%s` must return one scalar, with no checks",
               callable_name(callable));
    Function *function = ir_end_function(&b, callable_name(callable), result.leaves);
    map_put(st->cx, &st->applied, callable, MAKE(st->cx, Applied, function, known));
    return function;
}

static Object *intrinsic_apply(Stager *st, Object *const arg[])
{
    Values operands = {0};
    FOR_EACH (object, arg[1]->items)
        vec_push(st->cx, &operands, value_of(st, object));
    broadcast_together(st, operands);
    return array_computed(st, ir_apply(&st->at.b, scalar_function(st, arg[0], operands), operands),
                          arg[1]->items);
}

/* ---- Shapes ---- */

static Object *intrinsic_broadcast_shapes(Stager *st, Object *const arg[])
{
    VEC(Shape) shapes = {0};
    Shape common = SCALAR_SHAPE;
    FOR_EACH (object, arg[0]->items) {
        vec_push(st->cx, &shapes, expect_shape(st, object));
        common = broadcast_shapes(st, &common, &vec_last(shapes));
    }
    FOR_EACH (shape, shapes)
        broadcast_source(st, &shape, &common);
    return object_shape(st, &common);
}

static Object *intrinsic_broadcast_to(Stager *st, Object *const arg[])
{
    Object *array = as_array(st, arg[0]);
    Shape from = array_shape(st, array), to = expect_shape(st, arg[1]);
    Shape source = broadcast_source(st, &from, &to);
    return array_or_scalar(st, array_broadcast(st, array_cast_shape(st, array, &source), &to));
}

static Object *intrinsic_same_size(Stager *st, Object *const arg[])
{
    const Size *a = expect_size(st, arg[0], "a size"), *b = expect_size(st, arg[1], "a size");
    Format what = string_as_format(st, arg[2]);
    return object_size(st, same_size(st, a, b, format_preview(st, what.text, what.arguments)));
}

static Object *intrinsic_cast_shape(Stager *st, Object *const arg[])
{
    Object *array = as_array(st, arg[0]);
    Shape shape = {0};
    FOR_EACH (dim, expect_items(st, arg[1], "a shape"))
        shape_push(st, &shape, size_positive_part(expect_size(st, dim, "a size")));
    if (shape.rank != array_shape(st, array).rank)
        refuse(st, "shape-mismatch", NULL, "a cast cannot change the rank of an array");
    return array_or_scalar(st, array_cast_shape(st, array, &shape));
}

static Object *intrinsic_iota(Stager *st, Object *const arg[])
{
    Shape shape = expect_shape(st, arg[0]);
    int axis = expect_axis(st, arg[1], shape.rank);
    return array_new(st, ir_iota(&st->at.b, expect_dtype(st, arg[2]), &shape, axis));
}

static Object *intrinsic_transpose(Stager *st, Object *const arg[])
{
    Object *array = as_array(st, arg[0]);
    int rank = array_shape(st, array).rank;
    Axes permutation = expect_axes(st, arg[1], rank);
    if (permutation.count != rank)
        refuse(st, "value-error", NULL, "the axes must name each of the array's %d", rank);
    return array_or_scalar(st, array_transpose(st, array, permutation));
}

static Object *intrinsic_reshape(Stager *st, Object *const arg[])
{
    Object *array = as_array(st, arg[0]);
    Shape from = array_shape(st, array), to = expect_shape(st, arg[1]);
    const Size *before = shape_elements(st->cx, &from), *after = shape_elements(st->cx, &to);
    if (size_proves_different(before, after) && !st->at.unchecked)
        refuse(st, "shape-mismatch", NULL, "cannot reshape %s to %s: %s elements are not %s",
               object_description(st, array), shape_text(st, &to), size_text(before),
               size_text(after));
    if (before != after && !st->at.unchecked)
        require(st, sizes_equal(st, before, after), FAULT_VALUE,
                "cannot reshape an array of {} elements to a shape of {}",
                VALUES(ir_size(&st->at.b, before), ir_size(&st->at.b, after)));
    bool contiguous = arg[2] && expect_constant_bool(st, arg[2], "a flag");
    return array_or_scalar(st, array_reshape(st, array, &to, contiguous));
}

/* ---- Array ops ---- */

/* The items of a list that grows at run time, joined along one of their own axes. */
static Object *concatenate_rows(Stager *st, Value *rows, Object *axis_object)
{
    Shape shape = shape_remove(&rows->shape, 0);
    int axis = expect_axis(st, axis_object, shape.rank);
    require(st, sizes_ordered(st, size_const(st->cx, 1), rows->shape.dims[0]), FAULT_VALUE,
            "there must be at least one array to concatenate", NO_VALUES);
    shape.dims[axis] = size_mul(shape.dims[axis], rows->shape.dims[0]);
    return array_new(st, ir_reshape(&st->at.b, ir_move_axis(&st->at.b, rows, 0, axis), &shape));
}

static Object *intrinsic_concatenate(Stager *st, Object *const arg[])
{
    if ((arg[0]->kind == OBJ_LIST && list_grows(st, arg[0])) ||
        (arg[0]->kind == OBJ_ARRAY && array_shape(st, arg[0]).rank))
        return concatenate_rows(st, value_of(st, arg[0]), arg[1]);
    Objects arrays = expect_items(st, arg[0], "the arrays");
    if (!arrays.count)
        fault(st, FAULT_VALUE, "there must be at least one array to concatenate", NO_VALUES);
    Values parts = promoted_values(st, arrays);
    const Shape *first = &parts.at[0]->shape;
    int axis = expect_axis(st, arg[1], first->rank);
    FOR_EACH (part, parts) {
        if (part->shape.rank != first->rank)
            refuse(st, "shape-mismatch",
                   "add an axis with None, or use np.vstack or np.column_stack",
                   "cannot concatenate shapes %s and %s, which differ in rank",
                   shape_text(st, first), shape_text(st, &part->shape));
        for (int k = 0; k < first->rank; k++)
            if (k != axis && first->dims[k] != part->shape.dims[k])
                same_size(st, first->dims[k], part->shape.dims[k],
                          string_printf(
                              st->cx, "the sizes along axis %d of the arrays that are joined", k));
    }
    return array_computed(st, with_simple_length(st, ir_concat(&st->at.b, parts, axis), axis),
                          arrays);
}

static Object *intrinsic_reduce(Stager *st, Object *const arg[])
{
    OpKind combiner = expect_op(st, arg[0]);
    Value *value = value_of(st, arg[1]);
    Axes given = expect_axes(st, arg[2], value->shape.rank), axes = {0};
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (axes_find(&given, axis) >= 0)
            axes_push(&axes, axis);
    check_accepts(st, combiner, value->dtype);
    return array_computed(st, ir_reduce(&st->at.b, combiner, value, axes), OBJECTS(arg[1]));
}

static Object *intrinsic_contract(Stager *st, Object *const arg[])
{
    Values operands = promoted_values(st, OBJECTS(arg[0], arg[2]));
    const Shape *left = &operands.at[0]->shape, *right = &operands.at[1]->shape;
    Axes left_labels = expect_axes(st, arg[1], 2 * MAX_RANK),
         right_labels = expect_axes(st, arg[3], 2 * MAX_RANK);
    if (left_labels.count != left->rank || right_labels.count != right->rank)
        refuse(st, "value-error", NULL, "each axis of a product's operands needs one label");
    check_accepts(st, OP_CONTRACT, operands.at[0]->dtype);
    for (int axis = 0; axis < left->rank; axis++) {
        int other = axes_find(&right_labels, left_labels.at[axis]);
        if (other >= 0 && left->dims[axis] != right->dims[other])
            same_size(st, left->dims[axis], right->dims[other],
                      "the sizes that this product pairs");
    }
    int rank = (int)expect_constant_int(st, arg[4], "a rank");
    return object_tensor(st, ir_contract(&st->at.b, operands.at[0], left_labels, operands.at[1],
                                         right_labels, rank, false));
}

static Object *intrinsic_add_at(Stager *st, Object *const arg[])
{
    if (arg[0]->kind != OBJ_ARRAY)
        refuse(st, "type", NULL, "only an array can be updated in place, not %s",
               object_description(st, arg[0]));
    Selection selection = selection_new(st, arg[0], arg[1]);
    selection_add(st, &selection, arg[2]);
    return st->none;
}

/* ---- Checks and functions ---- */

static Object *intrinsic_check(Stager *st, Object *const arg[])
{
    Value *condition =
        arg[0]->kind == OBJ_ARRAY ? value_as(st, arg[0], DT_BOOL) : truth_of(st, arg[0]);
    Format format = string_as_format(st, string_of(st, arg[2], false));
    for (int i = 0; condition->shape.rank && i < format.arguments.count; i++)
        if (format.arguments.at[i]->shape.rank)
            format.arguments.at[i] = broadcast_value(st, format.arguments.at[i], &condition->shape);
    require(st, condition, exception_fault(st, arg[1]), format.text, format.arguments);
    return st->none;
}

static Object *call_unchecked(Stager *st, Object *const arg[])
{
    bool before = st->at.unchecked;
    st->at.unchecked = true;
    Object *result = call_object(st, arg[0]->items.at[0],
                                 (Arguments){objects_slice(arg[0]->items, 1, arg[0]->items.count),
                                             dict_entries(st, arg[1])});
    st->at.unchecked = before;
    return result;
}

static Object *intrinsic_unchecked(Stager *st, Object *const arg[])
{
    static const Native native = {"unchecked", "*arguments, **keywords", call_unchecked};
    Entries *attributes = NEW(st->cx, Entries);
    entries_push(st->cx, attributes, "__wrapped__", arg[0]);
    Object *function = object_partial(st, object_native(st, &native), OBJECTS(arg[0]));
    function->attributes = attributes;
    return function;
}

static Object *intrinsic_function_object(Stager *st, Object *const arg[])
{
    Entries attributes = dict_entries(st, arg[1]);
    Object *function = object_partial(st, arg[0], (Objects){0});
    function->attributes = context_copy(st->cx, &attributes, sizeof attributes);
    return function;
}

static Object *intrinsic_named_tuple(Stager *st, Object *const arg[])
{
    Entries fields = dict_entries(st, arg[0]);
    Object *tuple = object_tuple(st, fields.values);
    tuple->field_names = fields.keys.at;
    return tuple;
}

static Object *intrinsic_annotations(Stager *st, Object *const arg[])
{
    Closure *closure = callable_closure(arg[0]);
    if (!closure)
        return object_tuple(st, OBJECTS(object_list(st, (Objects){0}), st->none));
    return annotations_as_objects(st, closure);
}

const Native array_intrinsics[] = {
    {"asarray", "x, dtype=None", intrinsic_asarray},
    {"copy", "x, as_array=False, order='K'", intrinsic_copy},
    {"shared", "x, source", intrinsic_shared},
    {"as_dtype", "t", intrinsic_as_dtype},
    {"result_type", "*xs", intrinsic_result_type},
    {"is_array", "x", intrinsic_is_array},
    {"is_weak", "x", intrinsic_is_weak},
    {"weak", "x", intrinsic_weak},
    {"on_gpu", "", intrinsic_on_gpu},
    {"is_constant", "x", intrinsic_is_constant},
    {"constant", "x, what=None", intrinsic_constant},
    {"known", "condition", intrinsic_known},
    {"prefer_constant", "x", intrinsic_prefer_constant},
    {"present", "x", intrinsic_present},
    {"stretching", "x", intrinsic_stretching},
    {"elementwise", "name, *xs", intrinsic_elementwise},
    {"bitcast", "x, dtype", intrinsic_bitcast},
    {"apply", "f, *xs", intrinsic_apply},
    {"broadcast_shapes", "*shapes", intrinsic_broadcast_shapes},
    {"broadcast_to", "x, shape", intrinsic_broadcast_to},
    {"same_size", "a, b, what", intrinsic_same_size},
    {"cast_shape", "x, shape", intrinsic_cast_shape},
    {"iota", "shape, axis, dtype", intrinsic_iota},
    {"transpose", "x, permutation", intrinsic_transpose},
    {"reshape", "x, shape, contiguous=False", intrinsic_reshape},
    {"concatenate", "arrays, axis", intrinsic_concatenate},
    {"reduce", "name, x, axes", intrinsic_reduce},
    {"contract", "a, a_labels, b, b_labels, result_rank", intrinsic_contract},
    {"add_at", "x, index, values", intrinsic_add_at},
    {"check", "condition, exception, message", intrinsic_check},
    {"unchecked", "f", intrinsic_unchecked},
    {"function_object", "function, **attributes", intrinsic_function_object},
    {"named_tuple", "**fields", intrinsic_named_tuple},
    {"annotations", "f", intrinsic_annotations},
    {0},
};
