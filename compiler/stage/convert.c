#include "stage/convert.h"

#include "ir/clone.h"
#include "stage/annotation.h"
#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/builtins.h"
#include "stage/extent.h"
#include "stage/iterate.h"
#include "stage/list.h"
#include "stage/number.h"

#include <string.h>

static Value *copied_here(Cloner *c, Builder *b, Value *value)
{
    if (clone_value(c, value) == value) {
        FOR_EACH (used, ir_uses(c->cx, value->op))
            copied_here(c, b, used);
        clone_op(c, b, value->op);
    }
    return clone_value(c, value);
}

Value *value_here(Stager *st, Value *value)
{
    if (value->region != st->library.region || st->at.b.region == st->library.region)
        return value;
    return copied_here(&(Cloner){.cx = st->cx}, &st->at.b, value);
}

Object *present(Stager *st, Object *object)
{
    if (object->kind != OBJ_OPTIONAL)
        return object;
    if (!st->at.unchecked)
        require(st, object->is_present, FAULT_TYPE, "this is None, where a value is needed",
                NO_VALUES);
    return object->present;
}

/* ---- Values ---- */

static _Noreturn void refuse_object(Stager *st, Object *object, const char *what,
                                    const char *wanted)
{
    refuse(st, "type", NULL, "%s must be %s, not %s", what, wanted, object_description(st, object));
}

Value *stack_values(Stager *st, Values rows)
{
    Builder *b = &st->at.b;
    Shape row = rows.at[0]->shape, shape = {1, {size_const(st->cx, rows.count)}};
    Scalar *data = NEW_ARRAY(st->cx, Scalar, row.rank ? 0 : rows.count);
    bool is_constant = row.rank == 0;
    for (int i = 0; is_constant && i < rows.count; i++)
        is_constant = ir_is_splat(rows.at[i], &data[i]);
    if (is_constant)
        return ir_constant(b, rows.at[0]->dtype, &shape, data);

    shape.dims[0] = size_const(st->cx, 1);
    for (int axis = 0; axis < row.rank; axis++)
        shape_push(st, &shape, row.dims[axis]);
    Values parts = {0};
    FOR_EACH (value, rows)
        vec_push(st->cx, &parts, ir_broadcast(b, value, &shape, axes_range(1, shape.rank)));
    return ir_concat(b, parts, 0);
}

/* The promotion of every number in a nest, in which Python numbers are not weak. */
static void promote_nest(Stager *st, Object *object, NumberType *type)
{
    spend(st, 1);
    if (!is_sequence(object)) {
        *type = promote(*type, (NumberType){.dtype = dtype_of(st, object)});
        return;
    }
    Object *content = object->kind == OBJ_LIST ? cell_read(st, object->cell) : object;
    if (content->rows)
        FOR_EACH (column, content->rows->columns)
            *type = promote(*type, (NumberType){.dtype = column->dtype});
    FOR_EACH (item, content->items)
        promote_nest(st, item, type);
}

DType dtype_of(Stager *st, Object *object)
{
    switch ((int)object->kind) {
    case OBJ_BOOL: return DT_BOOL;
    case OBJ_INT:
        return number_fits(object, DT_I64) || !number_fits(object, DT_U64) ? DT_I64 : DT_U64;
    case OBJ_FLOAT: return DT_F64;
    case OBJ_SCALAR: return object->value->dtype;
    case OBJ_ARRAY: return array_dtype(st, object);
    case OBJ_RANGE: return DT_I64;
    case OBJ_OPTIONAL: return dtype_of(st, object->present);
    case OBJ_TUPLE:
    case OBJ_LIST: {
        NumberType type = {DT_BOOL, true};
        promote_nest(st, object, &type);
        return type.weak ? DT_F64 : type.dtype;
    }
    }
    refuse(st, "type", object->kind == OBJ_ITERATOR ? "make a list of it first" : NULL,
           "expected a number or an array, not %s", object_description(st, object));
}

/* A tuple or list of Python numbers, without making an op for each. NULL if it is anything else. */
static Value *constant_vector(Stager *st, Objects items, DType dtype)
{
    FOR_EACH (item, items)
        if (!is_constant_number(item))
            return NULL;
    Scalar *data = NEW_ARRAY(st->cx, Scalar, items.count);
    for (int i = 0; i < items.count; i++)
        data[i] = number_as_scalar(st, items.at[i], dtype);
    return ir_constant(&st->at.b, dtype, &(Shape){1, {size_const(st->cx, items.count)}}, data);
}

static Value *nest_value(Stager *st, Objects items, DType dtype)
{
    spend(st, items.count);
    Value *constant = constant_vector(st, items, dtype);
    if (constant)
        return constant;
    Values rows = {0};
    FOR_EACH (item, items) {
        Value *row = value_as(st, item, dtype);
        const Shape *first = rows.count ? &rows.at[0]->shape : &row->shape;
        if (row->shape.rank != first->rank)
            refuse(st, "shape-mismatch", "np.concatenate or np.hstack joins parts of unlike shapes",
                   "the items of an array must have one shape, but these have %s and %s",
                   shape_text(st, first), shape_text(st, &row->shape));
        for (int axis = 0; axis < first->rank; axis++)
            same_size(st, first->dims[axis], row->shape.dims[axis], "the sizes of the items");
        vec_push(st->cx, &rows, ir_cast_shape(&st->at.b, row, first));
    }
    return stack_values(st, rows);
}

static Value *range_value(Stager *st, Object *range)
{
    Builder *b = &st->at.b;
    Value *index = ir_iota(b, DT_I64, &(Shape){1, {sequence_length(st, range)}}, 0);
    Value *offset = ir_binary(b, OP_MUL, index, value_of(st, range->items.at[2]));
    return ir_binary(b, OP_ADD, offset, value_of(st, range->items.at[0]));
}

static void check_fits(Stager *st, Value *number, DType dtype)
{
    const Size *size = ir_size_of(st->cx, number);
    Value *fits = sizes_ordered(st, size_const(st->cx, op_identity(OP_MAX, dtype).i), size);
    if (dtype != DT_U64)
        fits = ir_binary(&st->at.b, OP_AND, fits,
                         sizes_ordered(st, size, size_const(st->cx, op_identity(OP_MIN, dtype).i)));
    require(st, fits, FAULT_OVERFLOW,
            string_printf(st->cx, "Python integer {} is out of bounds for %s", dtype_name(dtype)),
            VALUES(number));
}

Value *value_as(Stager *st, Object *object, DType dtype)
{
    Builder *b = &st->at.b;
    object = present(st, object);
    if (is_constant_number(object))
        return ir_scalar(b, dtype, number_as_scalar(st, object, dtype));
    switch ((int)object->kind) {
    case OBJ_SCALAR:
        if (object->weak && object->value->dtype == DT_I64 && dtype_is_integer(dtype) &&
            dtype != DT_I64 && !st->at.unchecked)
            check_fits(st, object->value, dtype);
        return ir_convert(b, value_here(st, object->value), dtype);
    case OBJ_ARRAY: return ir_convert(b, array_read(st, object), dtype);
    case OBJ_RANGE: return ir_convert(b, range_value(st, object), dtype);
    case OBJ_TUPLE: return nest_value(st, object->items, dtype);
    case OBJ_LIST:
        if (cell_read(st, object->cell)->rows)
            return rows_as_array(st, list_rows(st, object), dtype);
        return nest_value(st, list_items(st, object), dtype);
    }
    refuse_object(st, object, "this", "a number or an array");
}

Value *value_of(Stager *st, Object *object)
{
    return value_as(st, object, dtype_of(st, object));
}

Object *python_number(Stager *st, Object *object, DType dtype)
{
    Builder *b = &st->at.b;
    Value *value = ir_reshape(b, value_of(st, object), &SCALAR_SHAPE);
    if (value->dtype == DT_U64 && dtype == DT_I64 && !st->at.unchecked)
        require(st, ir_binary(b, OP_LE, value, ir_scalar(b, DT_U64, (Scalar){.u = INT64_MAX})),
                FAULT_OVERFLOW,
                "an int that is known only at run time is an i64, and {} does not fit one",
                VALUES(value));
    return object_number(st, ir_convert(b, value, dtype));
}

static Value *array_truth(Stager *st, Object *array)
{
    Value *value = array_read(st, array);
    if (shape_const_elements(&value->shape) != 1)
        refuse(st, "ambiguous-truth",
               "use np.any or np.all; for each element, use np.where, or `&` and `|`",
               "the truth of %s is ambiguous", object_description(st, array));
    return ir_convert(&st->at.b, ir_reshape(&st->at.b, value, &SCALAR_SHAPE), DT_BOOL);
}

Value *truth_of(Stager *st, Object *object)
{
    Builder *b = &st->at.b;
    if (is_constant_number(object))
        return ir_bool(b, number_truth(object));
    switch ((int)object->kind) {
    case OBJ_NONE: return ir_bool(b, false);
    case OBJ_SCALAR: return value_as(st, object, DT_BOOL);
    case OBJ_ARRAY: return array_truth(st, object);
    case OBJ_STRING: return ir_bool(b, object->text[0]);
    case OBJ_DICT: return ir_bool(b, dict_entries(st, object).keys.count);
    case OBJ_OPTIONAL:
        return ir_binary(b, OP_AND, object->is_present, truth_of(st, object->present));
    case OBJ_TUPLE:
    case OBJ_LIST:
    case OBJ_RANGE: return sizes_ordered(st, size_const(st->cx, 1), sequence_length(st, object));
    default: return ir_bool(b, true);
    }
}

bool is_known(const Value *condition, bool *truth)
{
    Scalar constant = {0};
    bool known = ir_is_splat(condition, &constant);
    *truth = constant.i != 0;
    return known;
}

/* ---- Compile-time values ---- */

static bool is_scalar(Stager *st, const Object *object)
{
    return is_numeric(object) && (object->kind != OBJ_ARRAY || array_shape(st, object).rank == 0);
}

Object *constant_of(Stager *st, Object *object)
{
    if (is_constant_number(object))
        return object;
    if (!is_scalar(st, object))
        return NULL;
    Value *value = value_of(st, object);
    Scalar constant;
    if (ir_is_splat(value, &constant))
        return number_from_scalar(st, value->dtype, constant);
    if (value->dtype == DT_I64 && size_is_const(ir_size_of(st->cx, value), &constant.i))
        return object_int(st, constant.i);
    return NULL;
}

Object *expect_constant(Stager *st, Object *object, const char *what)
{
    Object *constant = constant_of(st, object);
    if (!constant)
        refuse(st, "not-constant",
               "write a constant here, or fix an `int` parameter or a size with --size",
               "%s must be known at compile time, and this depends on run-time values", what);
    return constant;
}

bool is_integer_scalar(Stager *st, Object *object)
{
    if (!is_scalar(st, object))
        return false;
    DType dtype = dtype_of(st, object);
    return dtype_is_integer(dtype) || (dtype == DT_BOOL && is_weak(object));
}

static Object *expect_integer(Stager *st, Object *object, const char *what)
{
    object = present(st, object);
    if (is_integer_scalar(st, object))
        return object;
    if (is_scalar(st, object))
        refuse(st, "type", "convert it with int(), or divide with //",
               "%s must be an integer, not %s", what, object_description(st, object));
    refuse_object(st, object, what, "an integer");
}

int64_t expect_constant_int(Stager *st, Object *object, const char *what)
{
    Object *constant = expect_constant(st, expect_integer(st, object, what), what);
    return number_as_scalar(st, constant, DT_I64).i;
}

bool expect_constant_bool(Stager *st, Object *object, const char *what)
{
    return number_truth(expect_constant(st, object_number(st, truth_of(st, object)), what));
}

const char *expect_string(Stager *st, Object *object, const char *what)
{
    if (object->kind != OBJ_STRING)
        refuse_object(st, object, what, "a string");
    if (object->fields.count)
        refuse(st, "not-constant", NULL,
               "%s must be known at compile time, and this string holds run-time values", what);
    return object->text;
}

const Size *expect_size(Stager *st, Object *object, const char *what)
{
    object = expect_integer(st, object, what);
    if (is_constant_number(object))
        return size_const(st->cx, number_as_scalar(st, object, DT_I64).i);
    Value *value = value_of(st, object);
    if (value->dtype == DT_U64)
        value = ir_binary(&st->at.b, OP_MIN, value,
                          ir_scalar(&st->at.b, DT_U64, (Scalar){.u = INT64_MAX}));
    return checked_size(st, ir_convert(&st->at.b, value, DT_I64));
}

Shape expect_shape(Stager *st, Object *object)
{
    Shape shape = {0};
    bool is_computed = false;
    Objects dims = is_scalar(st, object) ? objects_concat(st->cx, OBJECTS(object), (Objects){0})
                                         : expect_items(st, object, "a shape");
    FOR_EACH (dim, dims) {
        const Size *size = expect_size(st, dim, "a size");
        if (!size_proves_nonnegative(size) && !st->at.unchecked)
            require(st, sizes_ordered(st, size_const(st->cx, 0), size), FAULT_VALUE,
                    "a size cannot be negative, and this is {}", VALUES(ir_size(&st->at.b, size)));
        shape_push(st, &shape, size_positive_part(size));
        is_computed |= is_constant_number(dim) ? !size_is(size, 1)
                                               : !ir_defined_by(value_of(st, dim), OP_SIZE);
    }
    if (is_computed)
        require_modest_shape(st, &shape);
    return shape;
}

static DType dtype_named(Stager *st, const char *name)
{
    for (DType dtype = DT_BOOL; dtype <= DT_F64; dtype++) {
        const char *code = string_printf(st->cx, "%c%d", dtype_letter(dtype), dtype_bytes(dtype));
        if (string_equal(name, dtype_numpy_name(st, dtype)) || string_equal(name, code))
            return dtype;
    }
    if (string_equal(name, "int") || string_equal(name, "float") || string_equal(name, "double"))
        return name[0] == 'i' ? DT_I64 : DT_F64;
    if (strstr(name, "complex"))
        refuse(st, "unsupported", NULL, "complex numbers are not supported");
    if (strstr(name, "float16") || string_equal(name, "half") || string_equal(name, "f2"))
        refuse(st, "unsupported", "use f32", "half precision is not supported");
    refuse(st, "type", "write the type itself, such as f32", "\"%s\" is not an element type", name);
}

DType expect_dtype(Stager *st, Object *object)
{
    DType dtype;
    if (object->kind == OBJ_STRING)
        return dtype_named(st, expect_string(st, object, "a type"));
    if (object->kind == OBJ_TYPE_VARIABLE)
        return type_variable_member(st, object);
    if (is_integer_scalar(st, object))
        refuse(st, "type", "to give several sizes, write a tuple: (n, m)",
               "expected an element type here, not an integer");
    if (!names_dtype(object, &dtype))
        refuse_object(st, object, "an element type", "a type such as f32");
    return dtype;
}

Objects expect_items(Stager *st, Object *object, const char *what)
{
    object = present(st, object);
    if (!is_iterable(st, object))
        refuse_object(st, object, what, "a sequence");
    object = sequence_open(st, object);
    if (object->kind == OBJ_TUPLE)
        return object->items;
    if (object->kind == OBJ_LIST && !list_grows(st, object))
        return list_items(st, object);
    const Size *length = sequence_length(st, object);
    if (!size_is_const(length, NULL))
        refuse(st, "not-constant", "index it, or loop over it",
               "the length of %s must be known at compile time, and %s has %s items", what,
               object_description(st, object), size_text(length));
    spend(st, length->constant);
    Objects items = {0};
    for (int64_t i = 0; i < length->constant; i++)
        vec_push(st->cx, &items, sequence_at(st, object, size_const(st->cx, i)));
    return items;
}

Entries expect_entries(Stager *st, Object *object, const char *what)
{
    if (object->kind != OBJ_DICT)
        refuse_object(st, object, what, "a dict");
    return dict_entries(st, object);
}
