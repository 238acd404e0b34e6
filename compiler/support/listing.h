/* Generated text that remembers where each line came from. A zeroed listing is empty and ready. */
#pragma once

#include "support/source.h"

typedef struct {
    const char *text;     /* without its ending */
    const Origin *origin; /* or NULL */
    int kernel;           /* the kernel that the line belongs to, counted from 1; or 0 */
} ListingLine;

typedef VEC(ListingLine) Listing;

void listing_printf(Context *cx, Listing *listing, const Origin *origin, const char *format, ...)
    PRINTF_LIKE(4, 5);
Text listing_text(Context *cx, const Listing *listing);

/* Between double quotes, with quotes, backslashes and control characters escaped as in JSON. */
const char *string_quoted(Context *cx, const char *string);
