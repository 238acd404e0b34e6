/* Each line that has an origin gets one segment, which starts at its first column. */
#include "dump/dump.h"
#include "dump/places.h"

#include <stdlib.h>

/* Base64 VLQ: the sign in the lowest bit, then five bits to a digit, least significant first. */
static void write_number(Context *cx, Text *text, int number)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = (unsigned)abs(number) << 1 | (number < 0);
    do {
        text_append(cx, text, &digits[(bits & 31) | (bits > 31 ? 32 : 0)], 1);
        bits >>= 5;
    } while (bits);
}

Text dump_source_map(Context *cx, const Program *program, const Listing *listing, const char *file)
{
    PlaceTable table = place_table(cx, program);
    Text json = {0};
    text_printf(cx, &json, "{\"version\":3,\"file\":%s,\"mappings\":\"", string_quoted(cx, file));
    Place last = {0};
    for (int i = 0; i < listing->count; i++) {
        if (i > 0)
            text_append(cx, &json, ";", 1);
        if (!listing->at[i].origin)
            continue;
        Place place = place_of(&table, listing->at[i].origin);
        int fields[] = {0, place.source - last.source, place.line - last.line,
                        place.column - last.column, place.name - last.name};
        for (int k = 0; k < COUNT_OF(fields); k++)
            write_number(cx, &json, fields[k]);
        last = place;
    }
    text_printf(cx, &json, "\",");
    place_table_write(&table, &json);
    text_printf(cx, &json, "}\n");
    return json;
}
