/* The page is explorer.html with one JSON document in it, whose form that file describes. */
#include "dump/dump.h"
#include "dump/places.h"

#include <string.h>

__asm__(".pushsection .rodata\n"
        "explorer_template: .incbin \"compiler/dump/explorer.html\"\n"
        ".byte 0\n"
        ".popsection");
extern const char explorer_template[] __attribute__((visibility("hidden")));

static const char DATA_MARK[] = "{{data}}";

static void write_stage(PlaceTable *table, Text *json, const DumpStage *stage)
{
    Context *cx = table->cx;
    text_printf(cx, json, "{\"name\":%s,\"lines\":[", string_quoted(cx, stage->name));
    for (int i = 0; i < stage->listing.count; i++) {
        const ListingLine *line = &stage->listing.at[i];
        text_printf(cx, json, "%s\n[%s,%d", i ? "," : "", string_quoted(cx, line->text),
                    line->kernel);
        if (line->origin) {
            Place place = place_of(table, line->origin);
            text_printf(cx, json, ",%d,%d,%d,%d,%d", place.source, place.line, place.column,
                        place.end_column, place.name);
        }
        text_printf(cx, json, "]");
    }
    text_printf(cx, json, "]}");
}

Text dump_explorer(Context *cx, const Program *program, DumpStages stages)
{
    PlaceTable table = place_table(cx, program);
    Text json = {0}, page = {0};
    text_printf(cx, &json, "{\"stages\":[");
    for (int i = 0; i < stages.count; i++) {
        text_printf(cx, &json, "%s", i ? "," : "");
        write_stage(&table, &json, &stages.at[i]);
    }
    text_printf(cx, &json, "],");
    place_table_write(&table, &json);
    text_printf(cx, &json, "}");

    /* Without a "<", nothing can end the script element that holds the data. */
    const char *mark = strstr(explorer_template, DATA_MARK), *rest = json.chars;
    text_append(cx, &page, explorer_template, (size_t)(mark - explorer_template));
    for (const char *angle; (angle = strchr(rest, '<')); rest = angle + 1)
        text_printf(cx, &page, "%.*s\\u003c", (int)(angle - rest), rest);
    text_printf(cx, &page, "%s%s", rest, mark + strlen(DATA_MARK));
    return page;
}
