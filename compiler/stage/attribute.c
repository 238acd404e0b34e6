/* Attributes and methods. Those of arrays come from library/ndarray.dsl, and most of those of
 * lists, dicts, strings and numbers from library/methods.dsl, where `list.pop` is `list_pop`. */
#include "stage/array.h"
#include "stage/builtins.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/eval.h"
#include "stage/list.h"
#include "stage/module.h"
#include "stage/text.h"

#include <string.h>

/* ---- Methods in C ---- */

static Object *list_append_method(Stager *st, Object *const arg[])
{
    list_append(st, arg[0], arg[1]);
    return st->none;
}

static Object *list_extend_method(Stager *st, Object *const arg[])
{
    list_extend(st, arg[0], arg[1]);
    return st->none;
}

static Object *dict_clear_method(Stager *st, Object *const arg[])
{
    cell_update(st, arg[0]->cell, dict_content(st, (Entries){0}));
    return st->none;
}

static Object *str_join_method(Stager *st, Object *const arg[])
{
    return string_join(st, arg[0], expect_items(st, arg[1], "what is joined"));
}

static const struct {
    ObjectKind kind;
    Native native;
} native_methods[] = {
    {OBJ_LIST, {"append", "self, item", list_append_method}},
    {OBJ_LIST, {"extend", "self, iterable", list_extend_method}},
    {OBJ_DICT, {"clear", "self", dict_clear_method}},
    {OBJ_STRING, {"join", "self, strings", str_join_method}},
};

static const char *method_prefix(Stager *st, const Object *object)
{
    return string_printf(st->cx, "%s_", object_type_name(object));
}

static Object *find_method(Stager *st, Object *object, const char *name)
{
    Object *method = NULL;
    for (int i = 0; i < COUNT_OF(native_methods); i++)
        if (native_methods[i].kind == object->kind &&
            string_equal(native_methods[i].native.name, name))
            method = object_native(st, &native_methods[i].native);
    if (!method)
        method = module_member(st, library_module(st, "methods"),
                               string_printf(st->cx, "%s%s", method_prefix(st, object), name));
    return method ? object_partial(st, method, OBJECTS(object)) : NULL;
}

/* ---- Attributes ---- */

static Object *array_attribute(Stager *st, Object *object, const char *name)
{
    static const char *const properties[] = {"T",      "mT",   "size", "itemsize",
                                             "nbytes", "real", "imag", "flat"};
    if (string_equal(name, "dtype"))
        return object_dtype(st, dtype_of(st, object));
    Shape shape = object->kind == OBJ_ARRAY ? array_shape(st, object) : SCALAR_SHAPE;
    if (string_equal(name, "shape"))
        return object_shape(st, &shape);
    if (string_equal(name, "ndim"))
        return object_int(st, shape.rank);
    Module *methods = library_module(st, "ndarray");
    Object *member = methods && name[0] != '_' ? module_member(st, methods, name) : NULL;
    for (int i = 0; member && i < COUNT_OF(properties); i++)
        if (string_equal(name, properties[i]))
            return call_positional(st, member, OBJECTS(object));
    return member ? object_partial(st, member, OBJECTS(object)) : NULL;
}

static Object *dtype_attribute(Stager *st, Object *type, const char *name)
{
    DType dtype = expect_dtype(st, type);
    if (string_equal(name, "kind"))
        return object_string(st, string_printf(st->cx, "%c", dtype_letter(dtype)));
    if (string_equal(name, "itemsize"))
        return object_int(st, dtype_bytes(dtype));
    if (string_equal(name, "name") || string_equal(name, "__name__"))
        return object_string(st, dtype_numpy_name(st, dtype));
    return string_equal(name, "type") ? type : NULL;
}

static Object *callable_attribute(Stager *st, Object *callable, const char *name)
{
    Object *given = callable->kind == OBJ_PARTIAL ? entries_get(callable->attributes, name) : NULL;
    if (given || string_equal(name, "__name__"))
        return given ? given : object_string(st, callable_name(callable));
    if (!string_equal(name, "__doc__"))
        return NULL;
    const Closure *closure = callable_closure(callable);
    return closure && closure->syntax->docstring ? object_string(st, closure->syntax->docstring)
                                                 : st->none;
}

/* Of a slice, range or named tuple. */
static Object *field(const Object *object, const char *name)
{
    static const char *bounds[] = {"start", "stop", "step"};
    const char **names = object->kind == OBJ_TUPLE ? object->field_names : bounds;
    return names ? entries_get(&(Entries){{names, object->items.count, 0}, object->items}, name)
                 : NULL;
}

Object *find_attribute(Stager *st, Object *object, const char *name)
{
    if (object->kind == OBJ_MODULE)
        return module_member(st, object->module, name);
    if (object->kind == OBJ_DTYPE || object->kind == OBJ_TYPE_VARIABLE)
        return dtype_attribute(st, object, name);
    if (is_callable(object))
        return callable_attribute(st, object, name);
    if ((object->kind == OBJ_TUPLE || object->kind == OBJ_SLICE || object->kind == OBJ_RANGE) &&
        field(object, name))
        return field(object, name);
    /* Python numbers answer as arrays too, since a transform may have made one of the other. */
    Object *found = is_numeric(object) ? array_attribute(st, object, name) : NULL;
    return found ? found : find_method(st, object, name);
}

static const char *attribute_hint(Stager *st, Object *object, const char *name)
{
    Strings names = {0};
    const char *prefix = method_prefix(st, object);
    FOR_EACH (method, module_names(st, library_module(st, "methods")))
        if (strncmp(method, prefix, strlen(prefix)) == 0)
            vec_push(st->cx, &names, method + strlen(prefix));
    for (int i = 0; i < COUNT_OF(native_methods); i++)
        if (native_methods[i].kind == object->kind)
            vec_push(st->cx, &names, native_methods[i].native.name);
    if (is_numeric(object)) {
        static const char *const own[] = {"shape", "ndim", "dtype"};
        for (int i = 0; i < COUNT_OF(own); i++)
            vec_push(st->cx, &names, own[i]);
        FOR_EACH (method, module_names(st, library_module(st, "ndarray")))
            vec_push(st->cx, &names, method);
        if (string_equal(name, "at"))
            return "update it in place: x[i] = v";
        if (name[0] != '_' && module_member(st, library_module(st, "numpy"), name))
            return string_printf(st->cx, "write np.%s(...)", name);
    }
    if (is_sequence(object) && array_attribute(st, object_int(st, 0), name))
        return "convert it with np.array first";
    if (object->kind == OBJ_DICT)
        return string_printf(st->cx, "for an entry, write [\"%s\"]", name);
    return near_miss_hint(st->cx, name, names);
}

Object *get_attribute(Stager *st, Object *object, const char *name)
{
    if (object->kind == OBJ_MODULE)
        return module_attribute(st, object->module, name);
    Object *found = find_attribute(st, object, name);
    if (!found)
        refuse(st, "unknown-attribute", attribute_hint(st, object, name),
               "%s has no attribute `%s`", object_description(st, object), name);
    return found;
}
