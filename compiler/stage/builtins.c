#include "stage/builtins.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/eval.h"
#include "stage/iterate.h"
#include "stage/list.h"
#include "stage/module.h"
#include "stage/number.h"
#include "stage/text.h"

#include <math.h>
#include <stdlib.h>

/* ---- Element types ---- */

bool names_dtype(const Object *object, DType *dtype)
{
    const char *name = object->kind == OBJ_CLASS ? object->class->constructor.name : "";
    *dtype = object->kind == OBJ_DTYPE     ? object->dtype
             : string_equal(name, "int")   ? DT_I64
             : string_equal(name, "float") ? DT_F64
                                           : DT_BOOL;
    return object->kind == OBJ_DTYPE || *dtype != DT_BOOL || string_equal(name, "bool");
}

char dtype_letter(DType dtype)
{
    return "biuf"[dtype_kind(dtype)];
}

const char *dtype_numpy_name(Stager *st, DType dtype)
{
    static const char *const stems[] = {
        [KIND_SIGNED] = "int", [KIND_UNSIGNED] = "uint", [KIND_FLOAT] = "float"};
    return dtype == DT_BOOL
               ? "bool"
               : string_printf(st->cx, "%s%d", stems[dtype_kind(dtype)], 8 * dtype_bytes(dtype));
}

static Object *construct_dtype(Stager *st, Object *const arg[])
{
    DType dtype = expect_dtype(st, arg[0]);
    if (arg[1] && arg[1]->kind == OBJ_ARRAY && array_dtype(st, arg[1]) == dtype)
        return array_or_scalar(st, arg[1]);
    Object *value = arg[1] ? arg[1] : object_int(st, 0);
    return array_computed(st, value_as(st, value, dtype), OBJECTS(value));
}

const Native dtype_constructor = {"an element type", "type, value=0", construct_dtype};

/* ---- Constructors ---- */

static Object *converted_number(Stager *st, Object *object, DType dtype)
{
    const char *name = dtype == DT_I64 ? "int" : "float";
    if (!is_numeric(object) || shape_const_elements(&value_of(st, object)->shape) != 1)
        refuse(st, "type",
               object->kind == OBJ_ARRAY
                   ? string_printf(st->cx, "for an array, write .astype(%s)", name)
                   : NULL,
               "%s() needs one number, not %s", name, object_description(st, object));
    return python_number(st, object, dtype);
}

static Object *parsed_number(Stager *st, Object *string, bool is_integer)
{
    const char *text = expect_string(st, string, "a string that is converted");
    char *end;
    Object *number =
        is_integer ? object_int(st, strtoll(text, &end, 10)) : object_float(st, strtod(text, &end));
    if (end == text || *end || (is_integer && end - text > 18))
        refuse(st, "value-error", NULL, "cannot read \"%s\" as %s", text,
               is_integer ? "an int" : "a float");
    return number;
}

static Object *construct_int(Stager *st, Object *const arg[])
{
    if (!arg[0] || arg[0]->kind == OBJ_STRING)
        return arg[0] ? parsed_number(st, arg[0], true) : object_int(st, 0);
    Object *constant = constant_of(st, arg[0]);
    if (constant && (constant->kind != OBJ_FLOAT || isfinite(constant->real)))
        return number_truncate(st, constant);
    return converted_number(st, arg[0], DT_I64);
}

static Object *construct_float(Stager *st, Object *const arg[])
{
    if (!arg[0] || arg[0]->kind == OBJ_STRING)
        return arg[0] ? parsed_number(st, arg[0], false) : object_float(st, 0);
    return is_constant_number(arg[0]) ? object_float(st, number_as_float(st, arg[0]))
                                      : converted_number(st, arg[0], DT_F64);
}

static Object *construct_bool(Stager *st, Object *const arg[])
{
    return arg[0] ? object_number(st, truth_of(st, arg[0])) : object_bool(st, false);
}

static Object *construct_str(Stager *st, Object *const arg[])
{
    return arg[0] ? string_of(st, arg[0], false) : object_string(st, "");
}

static Object *construct_tuple(Stager *st, Object *const arg[])
{
    return object_tuple(st, arg[0] ? expect_items(st, arg[0], "a tuple") : (Objects){0});
}

static Object *construct_list(Stager *st, Object *const arg[])
{
    return arg[0] ? list_from(st, arg[0]) : object_list(st, (Objects){0});
}

static Object *construct_dict(Stager *st, Object *const arg[])
{
    Object *dict = object_dict(st, (Entries){0});
    FOR_EACH (source, arg[0]->items) {
        if (source->kind == OBJ_DICT) {
            dict_update(st, dict, dict_entries(st, source));
            continue;
        }
        FOR_EACH (item, expect_items(st, source, "the argument of dict")) {
            Objects pair = expect_items(st, item, "an item of a dict");
            if (pair.count != 2)
                refuse(st, "value-error", NULL, "dict needs pairs, not %s",
                       object_description(st, item));
            dict_set(st, dict, expect_string(st, pair.at[0], "a key of a dict"), pair.at[1]);
        }
    }
    dict_update(st, dict, dict_entries(st, arg[1]));
    return dict;
}

/* From (stop) or (start, stop[, step]). */
static Object *with_bounds(Stager *st, ObjectKind kind, Object *const arg[], Object *start,
                           Object *step)
{
    Object *object = object_tuple(
        st, OBJECTS(arg[1] ? arg[0] : start, arg[1] ? arg[1] : arg[0], arg[2] ? arg[2] : step));
    object->kind = kind;
    return object;
}

static Object *construct_slice(Stager *st, Object *const arg[])
{
    return with_bounds(st, OBJ_SLICE, arg, st->none, st->none);
}

static Object *construct_range(Stager *st, Object *const arg[])
{
    Object *range = with_bounds(st, OBJ_RANGE, arg, object_int(st, 0), object_int(st, 1));
    const Size *part = NULL;
    for (int i = 0; i < 3; i++) {
        part = expect_size(st, range->items.at[i], "an argument of range");
        range->items.at[i] = object_size(st, part);
    }
    if (!size_proves_different(part, size_const(st->cx, 0)) && !st->at.unchecked)
        require(st, ir_unary(&st->at.b, OP_NOT, sizes_equal(st, part, size_const(st->cx, 0))),
                FAULT_VALUE, "the step of a range cannot be zero", NO_VALUES);
    return range;
}

static Object *construct_exception(Stager *st, Object *const arg[])
{
    Object *exception = object_new(st, OBJ_EXCEPTION);
    exception->class = arg[0]->class;
    exception->arguments = arg[1]->items;
    return exception;
}

FaultKind exception_fault(Stager *st, Object *exception)
{
    if ((exception->kind != OBJ_CLASS && exception->kind != OBJ_EXCEPTION) ||
        !exception->class->fault)
        refuse(st, "type", "write raise ValueError(\"...\")", "%s is not an exception",
               object_description(st, exception));
    return exception->class->fault;
}

static Object *construct_nothing(Stager *st, Object *const arg[])
{
    (void)arg;
    refuse(st, "unsupported", "make an array with np.array, np.zeros or np.empty",
           "this type cannot be called");
}

static Object *construct_type(Stager *st, Object *const arg[]);

#define EXCEPTION(name, fault) {{name, "class, *arguments", construct_exception}, fault}

static const Class classes[] = {
    {{"int", "x=0", construct_int}, 0},
    {{"float", "x=0", construct_float}, 0},
    {{"bool", "x=False", construct_bool}, 0},
    {{"str", "object=''", construct_str}, 0},
    {{"tuple", "iterable=()", construct_tuple}, 0},
    {{"list", "iterable=()", construct_list}, 0},
    {{"dict", "*sources, **entries", construct_dict}, 0},
    {{"slice", "start, stop=None, step=None", construct_slice}, 0},
    {{"range", "start, stop=None, step=1", construct_range}, 0},
    {{"type", "object", construct_type}, 0},
    /* These have no name in a program, but `type` gives them. */
    {{"ndarray", "*arguments", construct_nothing}, 0},
    {{"NoneType", "*arguments", construct_nothing}, 0},
    {{"function", "*arguments", construct_nothing}, 0},
    {{"object", "*arguments", construct_nothing}, 0},
    EXCEPTION("ArithmeticError", FAULT_RUNTIME),
    EXCEPTION("AssertionError", FAULT_ASSERTION),
    EXCEPTION("AttributeError", FAULT_TYPE),
    EXCEPTION("Exception", FAULT_RUNTIME),
    EXCEPTION("FloatingPointError", FAULT_RUNTIME),
    EXCEPTION("IndexError", FAULT_INDEX),
    EXCEPTION("KeyError", FAULT_INDEX),
    EXCEPTION("LookupError", FAULT_INDEX),
    EXCEPTION("MemoryError", FAULT_MEMORY),
    EXCEPTION("NameError", FAULT_RUNTIME),
    EXCEPTION("NotImplementedError", FAULT_RUNTIME),
    EXCEPTION("OverflowError", FAULT_OVERFLOW),
    EXCEPTION("RecursionError", FAULT_RUNTIME),
    EXCEPTION("RuntimeError", FAULT_RUNTIME),
    EXCEPTION("StopIteration", FAULT_RUNTIME),
    EXCEPTION("TimeoutError", FAULT_RUNTIME),
    EXCEPTION("TypeError", FAULT_TYPE),
    EXCEPTION("ValueError", FAULT_VALUE),
    EXCEPTION("ZeroDivisionError", FAULT_ZERO_DIVISION),
};

static Object *class_object(Stager *st, const Class *class)
{
    Object *object = object_new(st, OBJ_CLASS);
    object->class = class;
    return object;
}

static Object *class_named(Stager *st, const char *name)
{
    for (int i = 0; i < COUNT_OF(classes); i++)
        if (string_equal(classes[i].constructor.name, name))
            return class_object(st, &classes[i]);
    return class_named(st, "object");
}

static Object *construct_type(Stager *st, Object *const arg[])
{
    if (arg[0]->kind == OBJ_SCALAR && !arg[0]->weak)
        return object_dtype(st, arg[0]->value->dtype);
    return class_named(st, object_type_name(arg[0]));
}

static bool is_named_in_programs(const Class *class)
{
    return class->constructor.function != construct_nothing;
}

void add_builtin_types(Stager *st, Map *names)
{
    for (int i = 0; i < COUNT_OF(classes); i++)
        if (is_named_in_programs(&classes[i]))
            map_put_string(st->cx, names, classes[i].constructor.name,
                           class_object(st, &classes[i]));
    for (DType dtype = DT_I8; dtype <= DT_F64; dtype++)
        map_put_string(st->cx, names, dtype_name(dtype), object_dtype(st, dtype));
    map_put_string(st->cx, names, "Ellipsis", object_new(st, OBJ_ELLIPSIS));
}

Strings builtin_names(Context *cx)
{
    Strings names = {0};
    for (const Native *native = builtin_functions; native->name; native++)
        vec_push(cx, &names, native->name);
    for (int i = 0; i < COUNT_OF(classes); i++)
        if (is_named_in_programs(&classes[i]))
            vec_push(cx, &names, classes[i].constructor.name);
    return names;
}

/* ---- Functions ---- */

static bool is_instance(Stager *st, Object *object, Object *type)
{
    if (type->kind == OBJ_TUPLE || type->kind == OBJ_TYPE_VARIABLE) {
        FOR_EACH (member, type->items)
            if (is_instance(st, object, member))
                return true;
        return false;
    }
    bool is_numpy_scalar = object->kind == OBJ_SCALAR && !object->weak;
    if (type->kind == OBJ_NONE || type->kind == OBJ_DTYPE)
        return is_none(type) ? is_none(object)
                             : is_numpy_scalar && object->value->dtype == type->dtype;
    if (type->kind != OBJ_CLASS)
        refuse(st, "type", NULL, "isinstance needs a type, not %s", object_description(st, type));
    const char *wanted = type->class->constructor.name, *actual = object_type_name(object);
    if (is_numpy_scalar)
        return object->value->dtype == DT_F64 && string_equal(wanted, "float");
    return string_equal(wanted, actual) ||
           (string_equal(wanted, "int") && string_equal(actual, "bool"));
}

static Object *builtin_isinstance(Stager *st, Object *const arg[])
{
    return object_bool(st, is_instance(st, arg[0], arg[1]));
}

static Object *builtin_callable(Stager *st, Object *const arg[])
{
    return object_bool(st, is_callable(arg[0]));
}

static Object *builtin_len(Stager *st, Object *const arg[])
{
    if (arg[0]->kind == OBJ_ITERATOR || !is_iterable(st, arg[0]))
        refuse(st, "type", arg[0]->kind == OBJ_ITERATOR ? "make a list of it first" : NULL,
               "%s has no length", object_description(st, arg[0]));
    return object_size(st, sequence_length(st, sequence_open(st, arg[0])));
}

static Object *builtin_abs(Stager *st, Object *const arg[])
{
    if (arg[0]->kind == OBJ_FLOAT)
        return object_float(st, fabs(arg[0]->real));
    if (is_constant_number(arg[0]))
        return number_unary(st, mpz_sgn(arg[0]->integer) < 0 ? AST_OP_NEGATE : AST_OP_POSITIVE,
                            arg[0]);
    if (!is_numeric(arg[0]))
        refuse(st, "type", "write np.abs", "abs does not apply to %s",
               object_description(st, arg[0]));
    Value *value = value_of(st, arg[0]);
    if (value->dtype != DT_BOOL)
        value = ir_unary(&st->at.b, OP_ABS, value);
    else if (is_weak(arg[0]))
        value = ir_convert(&st->at.b, value, DT_I64);
    return is_weak(arg[0]) ? object_number(st, value) : array_computed(st, value, OBJECTS(arg[0]));
}

static Object *builtin_zip(Stager *st, Object *const arg[])
{
    Objects sources = {0};
    FOR_EACH (iterable, arg[0]->items)
        vec_push(st->cx, &sources, sequence_open(st, iterable));
    if (arg[1] && expect_constant_bool(st, arg[1], "`strict`"))
        FOR_EACH (source, sources)
            same_size(st, sequence_length(st, sources.at[0]), sequence_length(st, source),
                      "the lengths of the arguments of zip");
    return iterator_new(st, (Iterator){.kind = ITERATOR_ZIP, .sources = sources});
}

static Object *builtin_enumerate(Stager *st, Object *const arg[])
{
    Object *start =
        object_size(st, arg[1] ? expect_size(st, arg[1], "the start") : size_const(st->cx, 0));
    return iterator_new(st, (Iterator){.kind = ITERATOR_ENUMERATE,
                                       .sources = OBJECTS(sequence_open(st, arg[0]), start)});
}

static Object *builtin_reversed(Stager *st, Object *const arg[])
{
    if (arg[0]->kind == OBJ_ITERATOR)
        refuse(st, "type", "make a list of it first", "an iterator cannot be reversed");
    return iterator_new(
        st, (Iterator){.kind = ITERATOR_REVERSED, .sources = OBJECTS(sequence_open(st, arg[0]))});
}

static Object *builtin_getattr(Stager *st, Object *const arg[])
{
    const char *name = expect_string(st, arg[1], "the name of an attribute");
    if (!arg[2])
        return get_attribute(st, arg[0], name);
    Object *found = is_weak(arg[0]) ? NULL : find_attribute(st, arg[0], name);
    return found ? found : arg[2];
}

static Object *builtin_hasattr(Stager *st, Object *const arg[])
{
    const char *name = expect_string(st, arg[1], "the name of an attribute");
    return object_bool(st, !is_weak(arg[0]) && find_attribute(st, arg[0], name));
}

static Object *builtin_print(Stager *st, Object *const arg[])
{
    Objects strings = {0};
    FOR_EACH (object, arg[0]->items)
        vec_push(st->cx, &strings, string_of(st, object, false));
    Object *separator = is_none(arg[1]) ? object_string(st, " ") : string_of(st, arg[1], false);
    Object *end = is_none(arg[2]) ? object_string(st, "\n") : string_of(st, arg[2], false);
    Format format =
        string_as_format(st, string_concat(st, string_join(st, separator, strings), end));
    ir_print(&st->at.b, format.text, format.arguments);
    return st->none;
}

static Object *builtin_repr(Stager *st, Object *const arg[])
{
    return string_of(st, arg[0], true);
}

static Object *builtin_format(Stager *st, Object *const arg[])
{
    return string_format(st, arg[0], arg[1] ? expect_string(st, arg[1], "a format") : "");
}

static Object *builtin_export(Stager *st, Object *const arg[])
{
    if (st->at.frame->parent)
        refuse(st, "bad-entry", "move it to the top level of the file",
               "only a function of a module can be exported");
    if (string_equal(st->at.frame->module->syntax->source->path, st->options->path))
        vec_push(st->cx, &st->exports, arg[0]);
    return arg[0];
}

const Native builtin_functions[] = {
    {"abs", "x", builtin_abs},
    {"callable", "object", builtin_callable},
    {"enumerate", "iterable, start=0", builtin_enumerate},
    {"export", "function", builtin_export},
    {"format", "value, spec=''", builtin_format},
    {"getattr", "object, name, default=None", builtin_getattr},
    {"hasattr", "object, name", builtin_hasattr},
    {"isinstance", "object, type", builtin_isinstance},
    {"len", "object", builtin_len},
    {"print", "*objects, sep=None, end=None, flush=False", builtin_print},
    {"repr", "object", builtin_repr},
    {"reversed", "sequence", builtin_reversed},
    {"zip", "*iterables, strict=False", builtin_zip},
    {0},
};
