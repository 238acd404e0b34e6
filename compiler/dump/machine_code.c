#include "dump/machine_code.h"

#include "support/words.h"

#include <stdlib.h>
#include <string.h>

static bool starts_with(const char *line, const char *start)
{
    return strncmp(line, start, strlen(start)) == 0;
}

/* The number that follows `key` in the line, or 0. */
static int number_after(const char *line, const char *key)
{
    const char *found = strstr(line, key);
    return found ? (int)strtol(found + strlen(key), NULL, 10) : 0;
}

/* NULL for 0. */
static const ListingLine *mark_at(const Listing *marks, int discriminator)
{
    return discriminator > 0 && discriminator <= marks->count ? &marks->at[discriminator - 1]
                                                              : NULL;
}

static void add_line(Context *cx, Listing *listing, const char *text, const ListingLine *mark)
{
    vec_push(cx, listing, mark ? *mark : (ListingLine){0});
    vec_last(*listing).text = text;
}

/* ---- LLVM IR ---- */

/* Where the line's attachment of a location or subprogram starts, or NULL. */
static const char *debug_attachment(const char *line)
{
    const char *found = starts_with(line, "  ") || starts_with(line, "define ") ? line : NULL;
    return found ? strstr(found, " !dbg !") : NULL;
}

static const char *without_attachment(Context *cx, const char *line, const char *attachment)
{
    const char *rest = attachment + strlen(" !dbg !");
    return string_printf(cx, "%.*s%s", (int)(attachment - line) - (attachment[-1] == ','), line,
                         rest + strspn(rest, "0123456789"));
}

Listing dump_llvm(Context *cx, const char *text, const Listing *marks, bool keep_debug_info)
{
    Strings lines = string_split(cx, text, "\n"), nodes = {0}; /* printed in order, from !0 */
    FOR_EACH (line, lines)
        if (line[0] == '!' && line[1] >= '0' && line[1] <= '9')
            vec_push(cx, &nodes, line);

    Listing listing = {0};
    FOR_EACH (line, lines) {
        const char *attachment = debug_attachment(line);
        int mark = 0;
        if (attachment && line[0] == ' ') {
            const char *location = nodes.at[number_after(attachment, " !dbg !")];
            mark = number_after(nodes.at[number_after(location, "scope: !")], "discriminator: ");
        }
        if (attachment && !keep_debug_info)
            line = without_attachment(cx, line, attachment);
        bool is_debug_node = starts_with(line, "!llvm.dbg.cu ") ||
                             (line[0] == '!' && starts_with(line + strcspn(line + 1, "!"), " !DI"));
        if (keep_debug_info || !is_debug_node)
            add_line(cx, &listing, line, mark_at(marks, mark));
    }
    return listing;
}

/* ---- Assembly ---- */

/* The number that a `.file` directive gives the source, or 0. */
static int file_number(Context *cx, Strings lines, const Source *source)
{
    Text quoted = {0};
    for (const unsigned char *c = (const unsigned char *)source->path; *c; c++)
        text_printf(cx, &quoted, *c == '"' || *c == '\\' ? "\\%c" : *c > '~' ? "\\%03o" : "%c", *c);
    const char *ending = string_printf(cx, " \"%s\"", text_string(&quoted));
    FOR_EACH (line, lines)
        if (starts_with(line, "\t.file\t") && strstr(line, ending))
            return number_after(line, "\t.file\t");
    return 0;
}

/* PTX has no discriminators, so there a directive gets the first mark at its line and column. */
static Map marks_by_directive(Context *cx, Strings lines, const Listing *marks)
{
    Map found = {0}, files = {0};
    FOR_EACH_REVERSED (mark, *marks) {
        if (!mark.origin)
            continue;
        Span span = origin_user(mark.origin)->span;
        if (!map_get(&files, span.source))
            map_put(cx, &files, span.source,
                    string_printf(cx, "\t.loc\t%d", file_number(cx, lines, span.source)));
        Position at = source_position(span.source, span.begin);
        const char *file = map_get(&files, span.source);
        map_put_string(cx, &found, string_printf(cx, "%s %d %d", file, at.line, at.column),
                       context_copy(cx, &mark, sizeof mark));
    }
    return found;
}

Listing dump_assembly(Context *cx, const char *text, const Listing *marks, bool keep_debug_info)
{
    Listing listing = {0};
    Strings lines = string_split(cx, text, "\n");
    Map by_directive = marks_by_directive(cx, lines, marks);
    const ListingLine *mark = NULL;
    bool in_debug_section = false;
    FOR_EACH (line, lines) {
        bool is_location = starts_with(line, "\t.loc\t");
        if (is_location || starts_with(line, ".Lfunc_end") || starts_with(line, "$L__func_end")) {
            mark = mark_at(marks, number_after(line, " discriminator "));
            mark = mark ? mark
                        : map_get_string(&by_directive, string_copy(cx, line, strcspn(line, ",")));
        }
        if (starts_with(line, "\t.section\t") || string_equal(line, "\t.text"))
            in_debug_section = starts_with(line, "\t.section\t.debug_");
        bool is_debug = is_location || in_debug_section || starts_with(line, "\t.file\t") ||
                        starts_with(line, ".Ltmp") || starts_with(line, "$L__tmp");
        bool is_instruction = line[0] == '\t' && line[1] != '.';
        if (keep_debug_info || !is_debug)
            add_line(cx, &listing, line, is_instruction ? mark : NULL);
    }
    return listing;
}
