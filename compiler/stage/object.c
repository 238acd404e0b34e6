/* Makes objects, and tells what they are. */
#include "stage/array.h"
#include "stage/builtins.h"
#include "stage/call.h"
#include "stage/list.h"
#include "stage/number.h"

#include <string.h>

Object *object_new(Stager *st, ObjectKind kind)
{
    Object *object = NEW(st->cx, Object);
    object->kind = kind;
    object->birth = st->clock;
    return object;
}

Object *object_bool(Stager *st, bool truth)
{
    return st->truths[truth];
}

static Object *int_from_limbs(Stager *st, const mp_limb_t *limbs, size_t count, bool negative)
{
    Object *object = object_new(st, OBJ_INT);
    const mp_limb_t *kept = context_copy(st->cx, limbs, sizeof(mp_limb_t) * count);
    mpz_roinit_n(object->integer, kept, negative ? -(mp_size_t)count : (mp_size_t)count);
    return object;
}

Object *object_int(Stager *st, int64_t integer)
{
    mp_limb_t magnitude = integer < 0 ? -(mp_limb_t)integer : (mp_limb_t)integer;
    return int_from_limbs(st, &magnitude, 1, integer < 0);
}

Object *object_big_int(Stager *st, const mpz_t integer)
{
    if (mpz_sgn(integer) == 0)
        return object_int(st, 0);
    return int_from_limbs(st, mpz_limbs_read(integer), mpz_size(integer), mpz_sgn(integer) < 0);
}

Object *object_float(Stager *st, double real)
{
    Object *object = object_new(st, OBJ_FLOAT);
    object->real = real;
    return object;
}

Object *object_string(Stager *st, const char *text)
{
    Object *object = object_new(st, OBJ_STRING);
    object->text = text;
    return object;
}

Object *object_dtype(Stager *st, DType dtype)
{
    Object *object = object_new(st, OBJ_DTYPE);
    object->dtype = dtype;
    return object;
}

Object *object_handle(Stager *st, void *handle)
{
    Object *object = object_new(st, OBJ_HANDLE);
    object->handle = handle;
    return object;
}

Object *object_tuple(Stager *st, Objects items)
{
    Object *object = object_new(st, OBJ_TUPLE);
    object->items = objects_concat(st->cx, items, (Objects){0});
    return object;
}

Object *object_list(Stager *st, Objects items)
{
    Object *object = object_new(st, OBJ_LIST);
    object->cell = cell_new(st, list_content(st, NULL, items));
    return object;
}

Object *object_dict(Stager *st, Entries entries)
{
    Object *object = object_new(st, OBJ_DICT);
    object->cell = cell_new(st, dict_content(st, entries));
    return object;
}

Object *object_tensor(Stager *st, Value *value)
{
    if (value->shape.rank)
        return array_new(st, value);
    Object *object = object_new(st, OBJ_SCALAR);
    object->value = value;
    return object;
}

Object *object_number(Stager *st, Value *value)
{
    Scalar constant;
    if (ir_is_splat(value, &constant))
        return number_from_scalar(st, value->dtype, constant);
    Object *object = object_tensor(st, value);
    object->weak = true;
    return object;
}

Object *object_size(Stager *st, const Size *size)
{
    if (size_is_const(size, NULL))
        return object_int(st, size->constant);
    return object_number(st, ir_size(&st->at.b, size));
}

Object *object_shape(Stager *st, const Shape *shape)
{
    Object *dims[MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        dims[axis] = object_size(st, shape->dims[axis]);
    return object_tuple(st, (Objects){dims, shape->rank, 0});
}

Object *object_native(Stager *st, const Native *native)
{
    Object *object = object_new(st, OBJ_NATIVE);
    object->native = native;
    return object;
}

Object *object_partial(Stager *st, Object *callee, Objects leading)
{
    Object *object = object_new(st, OBJ_PARTIAL);
    object->callee = callee;
    object->leading = objects_concat(st->cx, leading, (Objects){0});
    return object;
}

Objects objects_concat(Context *cx, Objects first, Objects second)
{
    Objects all = {NEW_ARRAY(cx, Object *, first.count + second.count), 0, 0};
    FOR_EACH (object, first)
        all.at[all.count++] = object;
    FOR_EACH (object, second)
        all.at[all.count++] = object;
    return all;
}

Objects objects_slice(Objects objects, int begin, int end)
{
    return begin < end ? (Objects){objects.at + begin, end - begin, 0} : (Objects){0};
}

bool is_numeric(const Object *object)
{
    return is_constant_number(object) || object->kind == OBJ_SCALAR || object->kind == OBJ_ARRAY;
}

bool is_weak(const Object *object)
{
    return is_constant_number(object) || (object->kind == OBJ_SCALAR && object->weak);
}

bool is_constant_number(const Object *object)
{
    return object->kind == OBJ_BOOL || object->kind == OBJ_INT || object->kind == OBJ_FLOAT;
}

bool is_none(const Object *object)
{
    return !object || object->kind == OBJ_NONE;
}

bool is_sequence(const Object *object)
{
    return object->kind == OBJ_TUPLE || object->kind == OBJ_LIST;
}

bool has_cell(const Object *object)
{
    return object->kind == OBJ_ARRAY || object->kind == OBJ_LIST || object->kind == OBJ_DICT;
}

bool is_callable(const Object *object)
{
    ObjectKind kind = object->kind;
    return kind == OBJ_FUNCTION || kind == OBJ_NATIVE || kind == OBJ_PARTIAL || kind == OBJ_CLASS ||
           kind == OBJ_DTYPE || kind == OBJ_TYPE_VARIABLE;
}

int entries_find(const Entries *entries, const char *key)
{
    for (int i = 0; i < entries->keys.count; i++)
        if (string_equal(entries->keys.at[i], key))
            return i;
    return -1;
}

Object *entries_get(const Entries *entries, const char *key)
{
    int position = entries ? entries_find(entries, key) : -1;
    return position < 0 ? NULL : entries->values.at[position];
}

void entries_push(Context *cx, Entries *entries, const char *key, Object *value)
{
    vec_push(cx, &entries->keys, key);
    vec_push(cx, &entries->values, value);
}

static const char *scalar_type_name(const Object *scalar)
{
    DType dtype = scalar->value->dtype;
    if (!scalar->weak || dtype == DT_BOOL)
        return dtype_name(dtype);
    return dtype_is_float(dtype) ? "float" : "int";
}

const char *object_type_name(const Object *object)
{
    static const char *const names[] = {
        [OBJ_NONE] = "NoneType",      [OBJ_ELLIPSIS] = "ellipsis",
        [OBJ_BOOL] = "bool",          [OBJ_INT] = "int",
        [OBJ_FLOAT] = "float",        [OBJ_ARRAY] = "ndarray",
        [OBJ_STRING] = "str",         [OBJ_TUPLE] = "tuple",
        [OBJ_LIST] = "list",          [OBJ_DICT] = "dict",
        [OBJ_SLICE] = "slice",        [OBJ_RANGE] = "range",
        [OBJ_ITERATOR] = "iterator",  [OBJ_FUNCTION] = "function",
        [OBJ_NATIVE] = "function",    [OBJ_PARTIAL] = "function",
        [OBJ_CLASS] = "type",         [OBJ_DTYPE] = "type",
        [OBJ_TYPE_VARIABLE] = "type", [OBJ_ARRAY_TYPE] = "type",
        [OBJ_MODULE] = "module",      [OBJ_DEAD] = NULL,
    };
    if (object->kind == OBJ_SCALAR)
        return scalar_type_name(object);
    if (object->kind == OBJ_EXCEPTION)
        return object->class->constructor.name;
    return names[object->kind] ? names[object->kind] : "object";
}

const char *object_description(Stager *st, Object *object)
{
    Context *cx = st->cx;
    const char *type = object_type_name(object);
    switch ((int)object->kind) {
    case OBJ_NONE: return "None";
    case OBJ_STRING: return "a string";
    case OBJ_OPTIONAL: return "a value that may be None";
    case OBJ_DTYPE: return string_printf(cx, "the type %s", dtype_name(object->dtype));
    case OBJ_FUNCTION: return string_printf(cx, "the function `%s`", callable_name(object));
    case OBJ_ARRAY: {
        Shape shape = array_shape(st, object);
        return string_printf(cx, "an array %s", type_string(cx, array_dtype(st, object), &shape));
    }
    case OBJ_TUPLE:
        return string_printf(cx, "a tuple of %s", counted(cx, object->items.count, "item"));
    case OBJ_LIST:
        if (list_grows(st, object))
            return "a list that grows at run time";
        return string_printf(cx, "a list of %s",
                             counted(cx, list_length(st, object)->constant, "item"));
    }
    bool is_float_type = type[0] == 'f' && (type[1] == '3' || type[1] == '6');
    return string_printf(cx, "%s %s", strchr("aeioAEIO", type[0]) || is_float_type ? "an" : "a",
                         type);
}
