/* Strings. One that shows run-time values holds them as fields, and is good only for printing and
 * for messages. */
#pragma once

#include "stage/stager.h"

/* As ir_print and ir_check take them. */
typedef struct {
    const char *text;
    Values arguments;
} Format;

Format string_as_format(Stager *st, Object *string);
/* A format as far as it is known at compile time, with sizes by their names. */
const char *format_preview(Stager *st, const char *format, Values arguments);

/* str(object), or repr(object). */
Object *string_of(Stager *st, Object *object, bool is_repr);
/* format(object, spec). */
Object *string_format(Stager *st, Object *object, const char *spec);
Object *string_join(Stager *st, Object *separator, Objects strings);
Object *string_concat(Stager *st, Object *a, Object *b);
/* A string for each code point. */
Objects string_characters(Stager *st, Object *string);
