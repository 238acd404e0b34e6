#include "stage/text.h"

#include "ir/scalar.h"
#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/builtins.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/list.h"
#include "stage/number.h"

#include <stdlib.h>
#include <string.h>

Format string_as_format(Stager *st, Object *string)
{
    Format format = {.text = string->text};
    FOR_EACH (field, string->fields)
        vec_push(st->cx, &format.arguments, value_here(st, field->value));
    if (string->fields.count)
        return format;
    Text escaped = {0};
    for (const char *at = string->text; *at; at++)
        for (int copies = *at == '{' || *at == '}' ? 2 : 1; copies > 0; copies--)
            text_append(st->cx, &escaped, at, 1);
    format.text = text_string(&escaped);
    return format;
}

static const char *value_preview(Stager *st, Value *value)
{
    Scalar constant;
    if (ir_is_splat(value, &constant))
        return number_string(st, number_from_scalar(st, value->dtype, constant));
    if (value->dtype == DT_I64 && value->shape.rank == 0)
        return size_text(ir_size_of(st->cx, value));
    return "?";
}

const char *format_preview(Stager *st, const char *format, Values arguments)
{
    Text text = {0};
    int next = 0;
    for (const char *at = format; *at; at++) {
        if (at[0] == '{' && at[1] != '{' && next < arguments.count) {
            text_printf(st->cx, &text, "%s", value_preview(st, arguments.at[next++]));
            at = strchr(at, '}');
        } else {
            text_append(st->cx, &text, at, 1);
            at += (at[0] == '{' || at[0] == '}') && at[1] == at[0];
        }
    }
    return text_string(&text);
}

Object *string_join(Stager *st, Object *separator, Objects strings)
{
    Objects pieces = {0}, fields = {0};
    FOR_EACH (string, strings) {
        if (string->kind != OBJ_STRING)
            expect_string(st, string, "an item that is joined");
        if (pieces.count)
            vec_push(st->cx, &pieces, separator);
        vec_push(st->cx, &pieces, string);
    }
    FOR_EACH (piece, pieces)
        FOR_EACH (field, piece->fields)
            vec_push(st->cx, &fields, field);
    Text text = {0};
    FOR_EACH (piece, pieces) {
        const char *part = fields.count ? string_as_format(st, piece).text : piece->text;
        spend(st, (int64_t)strlen(part) / 16);
        text_append(st->cx, &text, part, strlen(part));
    }
    Object *joined = object_string(st, text_string(&text));
    joined->fields = fields;
    return joined;
}

Object *string_concat(Stager *st, Object *a, Object *b)
{
    return string_join(st, object_string(st, ""), OBJECTS(a, b));
}

Objects string_characters(Stager *st, Object *string)
{
    Objects characters = {0};
    for (const char *at = expect_string(st, string, "a string that is taken apart"); *at;) {
        size_t length = 1;
        while ((at[length] & 0xC0) == 0x80)
            length++;
        spend(st, 1);
        vec_push(st->cx, &characters, object_string(st, string_copy(st->cx, at, length)));
        at += length;
    }
    return characters;
}

/* ---- Showing objects ---- */

static Object *field_string(Stager *st, Object *number, const char *spec)
{
    Object *string = object_string(st, string_printf(st->cx, "{%s%s}", spec[0] ? ":" : "", spec));
    vec_push(st->cx, &string->fields, storage_content(st, value_of(st, number)));
    return string;
}

static Object *enclosed(Stager *st, const char *open, Objects strings, const char *close)
{
    Object *inside = string_join(st, object_string(st, ", "), strings);
    return string_join(st, object_string(st, ""),
                       OBJECTS(object_string(st, open), inside, object_string(st, close)));
}

static Object *items_string(Stager *st, const char *open, Objects items, const char *close)
{
    Objects strings = {0};
    FOR_EACH (item, items)
        vec_push(st->cx, &strings, string_of(st, item, true));
    return enclosed(st, open, strings, close);
}

static Object *dict_string(Stager *st, Entries entries)
{
    Objects strings = {0};
    for (int i = 0; i < entries.keys.count; i++) {
        Object *key = object_string(st, string_printf(st->cx, "'%s': ", entries.keys.at[i]));
        vec_push(st->cx, &strings,
                 string_concat(st, key, string_of(st, entries.values.at[i], true)));
    }
    return enclosed(st, "{", strings, "}");
}

Object *string_of(Stager *st, Object *object, bool is_repr)
{
    spend(st, 1);
    object = present(st, object);
    if (is_constant_number(object))
        return object_string(st, number_string(st, object));
    switch ((int)object->kind) {
    case OBJ_NONE: return object_string(st, "None");
    case OBJ_SCALAR:
        if (!dtype_is_float(object->value->dtype) && constant_of(st, object))
            return string_of(st, constant_of(st, object), is_repr);
        return field_string(st, object, "");
    case OBJ_ARRAY: return field_string(st, object, "");
    case OBJ_STRING: return is_repr ? enclosed(st, "'", OBJECTS(object), "'") : object;
    case OBJ_TUPLE:
        return items_string(st, "(", object->items, object->items.count == 1 ? ",)" : ")");
    case OBJ_LIST:
        return list_grows(st, object) ? field_string(st, object, "")
                                      : items_string(st, "[", list_items(st, object), "]");
    case OBJ_DICT: return dict_string(st, dict_entries(st, object));
    case OBJ_SLICE: return items_string(st, "slice(", object->items, ")");
    case OBJ_RANGE: return items_string(st, "range(", object->items, ")");
    case OBJ_DTYPE: return object_string(st, dtype_numpy_name(st, object->dtype));
    case OBJ_CLASS:
        return object_string(st, string_printf(st->cx, "<class '%s'>", callable_name(object)));
    default: return object_string(st, string_printf(st->cx, "<%s>", object_type_name(object)));
    }
}

/* [[fill]align][width], which is all that is supported for a string. */
static Object *padded(Stager *st, Object *string, const char *spec)
{
    const char *rest = spec;
    char fill = ' ', align = '<', *end;
    if (rest[0] && rest[1] && strchr("<>^", rest[1]))
        fill = *rest++;
    if (rest[0] && strchr("<>^", rest[0]))
        align = *rest++;
    long spare = strtol(rest, &end, 10) - string_characters(st, string).count;
    if (*end && !string_equal(end, "s"))
        refuse(st, "unsupported", NULL, "the format `%s` is not supported for a string", spec);
    spare = spare > 0 ? spare : 0;
    spend(st, spare);
    char *padding = memset(context_alloc(st->cx, (size_t)spare + 1), fill, (size_t)spare);
    long left = align == '<' ? 0 : align == '>' ? spare : spare / 2;
    return object_string(
        st, string_printf(st->cx, "%.*s%s%s", (int)left, padding, string->text, padding + left));
}

Object *string_format(Stager *st, Object *object, const char *spec)
{
    /* NumPy formats a scalar as the Python number that it converts to. */
    if (object->kind == OBJ_SCALAR && object->value->dtype == DT_F32)
        object = object_number(st, value_as(st, object, DT_F64));
    if (!spec[0])
        return string_of(st, object, false);
    if (object->kind == OBJ_STRING)
        return padded(st, object, spec);
    if (!is_numeric(object) || value_of(st, object)->shape.rank)
        refuse(st, "type", "leave the format out, or format each element",
               "the format `%s` does not apply to %s", spec, object_description(st, object));
    char type = spec[strlen(spec) - 1];
    bool is_float = dtype_is_float(dtype_of(st, object));
    if (strpbrk(spec, "{}") || type == 's' || (is_float && strchr("bcdoxX", type)))
        refuse(st, "value-error", NULL, "the format `%s` does not apply to %s", spec,
               object_description(st, object));
    return field_string(st, object, spec);
}
