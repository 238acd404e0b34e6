/* Lists of strings. */
#pragma once

#include "support/containers.h"

/* Borrows a list that lasts until the end of the enclosing block. */
#define STRINGS(...) \
    ((Strings){(const char *[]){__VA_ARGS__}, COUNT_OF(((const char *[]){__VA_ARGS__})), 0})

void strings_append(Context *cx, Strings *strings, Strings more);
/* Pushes a string unless an equal one is there. Returns its position. */
int strings_add_distinct(Context *cx, Strings *strings, const char *string);
const char *strings_join(Context *cx, Strings strings, const char *separator);
/* Each of the characters in `separators` ends a piece. */
Strings string_split(Context *cx, const char *text, const char *separators);
