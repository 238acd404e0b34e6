#include "dump/places.h"

#include "support/listing.h"

PlaceTable place_table(Context *cx, const Program *program)
{
    return (PlaceTable){cx, .sources = {program->sources.at, program->sources.count, 0}};
}

static int source_number(PlaceTable *table, const Source *source)
{
    for (int i = 0; i < table->sources.count; i++)
        if (table->sources.at[i] == source)
            return i;
    vec_push(table->cx, &table->sources, source);
    return table->sources.count - 1;
}

static int name_number(PlaceTable *table, const char *name)
{
    const int *number = map_get_string(&table->name_numbers, name);
    if (!number) {
        number = context_copy(table->cx, &table->names.count, sizeof(int));
        map_put_string(table->cx, &table->name_numbers, name, number);
        vec_push(table->cx, &table->names, name);
    }
    return *number;
}

/* Each UTF-8 sequence is one unit, or two if it has four bytes. */
static int utf16_length(const char *begin, const char *end)
{
    int units = 0;
    for (const char *c = begin; c < end; c++)
        units += ((*c & 0xc0) != 0x80) + ((unsigned char)*c >= 0xf0);
    return units;
}

Place place_of(PlaceTable *table, const Origin *origin)
{
    Place *place = map_get(&table->places, origin);
    if (place)
        return *place;
    Span span = origin_user(origin)->span;
    int line = source_position(span.source, span.begin).line;
    Span whole = source_line(span.source, line);
    const char *text = span.source->text;
    place = MAKE(table->cx, Place, .source = source_number(table, span.source), .line = line - 1,
                 .column = utf16_length(text + whole.begin, text + span.begin),
                 .end_column = utf16_length(text + whole.begin,
                                            text + (span.end < whole.end ? span.end : whole.end)),
                 .name = name_number(table, origin_name_stack(table->cx, origin)));
    map_put(table->cx, &table->places, origin, place);
    return *place;
}

static void write_strings(Context *cx, Text *json, const char *key, Strings strings)
{
    text_printf(cx, json, "\"%s\":[", key);
    for (int i = 0; i < strings.count; i++)
        text_printf(cx, json, "%s%s", i ? "," : "", string_quoted(cx, strings.at[i]));
    text_printf(cx, json, "]");
}

void place_table_write(const PlaceTable *table, Text *json)
{
    Context *cx = table->cx;
    Strings paths = {0}, contents = {0};
    FOR_EACH (source, table->sources) {
        vec_push(cx, &paths, source->path);
        vec_push(cx, &contents, source->text);
    }
    write_strings(cx, json, "sources", paths);
    text_printf(cx, json, ",");
    write_strings(cx, json, "sourcesContent", contents);
    text_printf(cx, json, ",");
    write_strings(cx, json, "names", table->names);
}
