#include "support/listing.h"

void listing_printf(Context *cx, Listing *listing, const Origin *origin, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = string_vprintf(cx, format, arguments);
    va_end(arguments);
    vec_push(cx, listing, (ListingLine){.text = text, .origin = origin});
}

Text listing_text(Context *cx, const Listing *listing)
{
    Text text = {0};
    FOR_EACH (line, *listing)
        text_printf(cx, &text, "%s\n", line.text);
    return text;
}

const char *string_quoted(Context *cx, const char *string)
{
    Text text = {0};
    text_append(cx, &text, "\"", 1);
    for (const char *c = string; *c; c++) {
        if (*c == '"' || *c == '\\')
            text_printf(cx, &text, "\\%c", *c);
        else if (*c == '\n')
            text_append(cx, &text, "\\n", 2);
        else if ((unsigned char)*c < ' ')
            text_printf(cx, &text, "\\u%04x", *c);
        else
            text_append(cx, &text, c, 1);
    }
    text_append(cx, &text, "\"", 1);
    return text_string(&text);
}
