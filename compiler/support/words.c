#include "support/words.h"

#include <string.h>

void strings_append(Context *cx, Strings *strings, Strings more)
{
    FOR_EACH (string, more)
        vec_push(cx, strings, string);
}

int strings_add_distinct(Context *cx, Strings *strings, const char *string)
{
    for (int i = 0; i < strings->count; i++)
        if (string_equal(strings->at[i], string))
            return i;
    vec_push(cx, strings, string);
    return strings->count - 1;
}

const char *strings_join(Context *cx, Strings strings, const char *separator)
{
    Text text = {0};
    for (int i = 0; i < strings.count; i++)
        text_printf(cx, &text, "%s%s", i ? separator : "", strings.at[i]);
    return text_string(&text);
}

Strings string_split(Context *cx, const char *text, const char *separators)
{
    Strings words = {0};
    while (*text) {
        size_t length = strcspn(text, separators);
        vec_push(cx, &words, string_copy(cx, text, length));
        text += length + (text[length] != '\0');
    }
    return words;
}
