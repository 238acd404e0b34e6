/* A report stays short whatever the program is: long lines are shown around the span, and the
 * middle of a long chain of calls is left out of the text form. */
#include "support/report.h"

#include "support/listing.h"

#include <string.h>
#include <utf8proc.h>

enum { BYTES_BEFORE_SPAN = 100, BYTES_FROM_SPAN = 120, CALLS_AT_EACH_END = 4, TAB_COLUMNS = 4 };

typedef VEC(DiagnosticNote) Notes;

typedef struct {
    Context *cx;
    Text text;
    bool coloured;
} Report;

/* Appends [begin, end) so that a terminal shows it as it is. Returns its width in columns. */
static int append_visible(Context *cx, Text *text, const char *begin, const char *end)
{
    int columns = 0;
    while (begin < end) {
        utf8proc_int32_t code = 0;
        utf8proc_ssize_t bytes = utf8proc_iterate((const uint8_t *)begin, end - begin, &code);
        if (code == '\t') {
            text_printf(cx, text, "%*s", TAB_COLUMNS, "");
            columns += TAB_COLUMNS;
        } else if (bytes < 0 || (code != '\n' && utf8proc_category(code) == UTF8PROC_CATEGORY_CC)) {
            text_printf(cx, text, "\uFFFD");
            columns++;
        } else {
            text_append(cx, text, begin, (size_t)bytes);
            columns += utf8proc_charwidth(code);
        }
        begin += bytes < 0 ? 1 : bytes;
    }
    return columns;
}

static const char *visible(Context *cx, const char *string)
{
    Text text = {0};
    append_visible(cx, &text, string, string + strlen(string));
    return text_string(&text);
}

/* The user's calls that led to the fault, innermost first. */
static Notes calls_of(Context *cx, const Diagnostic *diagnostic)
{
    Notes calls = {0};
    const Origin *callee = diagnostic->origin ? origin_user(diagnostic->origin) : NULL;
    while (callee && callee->caller) {
        const Origin *call = origin_user(callee->caller);
        const char *message = callee->function
                                  ? string_printf(cx, "in %s, called from here", callee->function)
                                  : "reached from here";
        if (!call->span.source->is_library)
            vec_push(cx, &calls, (DiagnosticNote){call->span, message});
        callee = call;
    }
    return calls;
}

/* A place in the library means nothing to the user, so a note there keeps only its words. */
static Notes notes_of(Context *cx, const Diagnostic *diagnostic)
{
    Notes notes = {0};
    FOR_EACH (note, diagnostic->notes) {
        if (note.span.source && note.span.source->is_library)
            note.span.source = NULL;
        vec_push(cx, &notes, note);
    }
    return notes;
}

static Span span_of(const Diagnostic *diagnostic)
{
    return diagnostic->origin ? origin_user(diagnostic->origin)->span : (Span){0};
}

static void add_painted(Report *r, const char *colour, const char *words)
{
    if (r->coloured)
        text_printf(r->cx, &r->text, "\033[%sm%s\033[0m", colour, words);
    else
        text_printf(r->cx, &r->text, "%s", words);
}

static int clamped(int value, int low, int high)
{
    return value < low ? low : value > high ? high : value;
}

/* The nearest start of a character at or after `offset`, within the line. */
static int boundary(Span line, int offset)
{
    offset = clamped(offset, line.begin, line.end);
    while (offset < line.end && (line.source->text[offset] & 0xc0) == 0x80)
        offset++;
    return offset;
}

static void add_excerpt(Report *r, Span span, const char *colour)
{
    Context *cx = r->cx;
    const char *text = span.source->text;
    int number = source_position(span.source, span.begin).line;
    Span line = source_line(span.source, number);
    int first = boundary(line, span.begin - BYTES_BEFORE_SPAN);
    int last = boundary(line, span.begin + BYTES_FROM_SPAN);
    int begin = clamped(span.begin, first, last), end = clamped(span.end, begin, last);

    const char *gutter = string_printf(cx, "%5d", number), *cut = first > line.begin ? "..." : "";
    text_printf(cx, &r->text, "%s | %s", gutter, cut);
    int indent = (int)strlen(cut) + append_visible(cx, &r->text, text + first, text + begin);
    int width = append_visible(cx, &r->text, text + begin, text + end);
    append_visible(cx, &r->text, text + end, text + last);
    text_printf(cx, &r->text, "%s\n%*s | %*s", last < line.end ? "..." : "", (int)strlen(gutter),
                "", indent, "");

    char *marks = context_alloc(cx, (size_t)width + 2);
    memset(marks, '~', (size_t)width);
    marks[0] = '^';
    add_painted(r, colour, marks);
    text_printf(cx, &r->text, "\n");
}

static void add_message(Report *r, Span span, const char *label, const char *colour,
                        const char *message)
{
    if (span.source) {
        Position at = source_position(span.source, span.begin);
        const char *path = visible(r->cx, span.source->path);
        add_painted(r, "1", string_printf(r->cx, "%s:%d:%d: ", path, at.line, at.column));
    }
    add_painted(r, colour, label);
    text_printf(r->cx, &r->text, " %s\n", visible(r->cx, message));
    if (span.source)
        add_excerpt(r, span, colour);
}

static void add_note(Report *r, DiagnosticNote note)
{
    add_message(r, note.span, "note:", "1;36", note.message);
}

static void add_text(Report *r, const Diagnostic *diagnostic)
{
    if (!diagnostic->origin)
        add_painted(r, "1", "dslc: ");
    add_message(r, span_of(diagnostic), "error:", "1;31", diagnostic->message);
    FOR_EACH (note, notes_of(r->cx, diagnostic))
        add_note(r, note);

    Notes calls = calls_of(r->cx, diagnostic);
    int omitted = calls.count - 2 * CALLS_AT_EACH_END;
    for (int i = 0; i < calls.count; i++) {
        if (i == CALLS_AT_EACH_END && omitted > 1) {
            add_note(r,
                     (DiagnosticNote){.message = string_printf(r->cx, "%d more calls", omitted)});
            i += omitted;
        }
        add_note(r, calls.at[i]);
    }
    if (diagnostic->hint)
        add_message(r, (Span){0}, "hint:", "1;32", diagnostic->hint);
}

static const char *json_string(Context *cx, const char *string)
{
    return string ? string_quoted(cx, visible(cx, string)) : "null";
}

/* The members that an error, a note and a call have in common. */
static void add_json_members(Report *r, Span span, const char *message)
{
    text_printf(r->cx, &r->text, "\"message\": %s", json_string(r->cx, message));
    if (!span.source)
        return;
    Position begin = source_position(span.source, span.begin);
    Position end = source_position(span.source, span.end);
    text_printf(
        r->cx, &r->text,
        ", \"file\": %s, \"line\": %d, \"column\": %d, \"end_line\": %d, \"end_column\": %d",
        json_string(r->cx, span.source->path), begin.line, begin.column, end.line, end.column);
}

static void add_json_notes(Report *r, const char *key, Notes notes)
{
    text_printf(r->cx, &r->text, ", \"%s\": [", key);
    for (int i = 0; i < notes.count; i++) {
        text_printf(r->cx, &r->text, "%s{", i ? ", " : "");
        add_json_members(r, notes.at[i].span, notes.at[i].message);
        text_printf(r->cx, &r->text, "}");
    }
    text_printf(r->cx, &r->text, "]");
}

static void add_json(Report *r, const Diagnostic *diagnostic)
{
    text_printf(r->cx, &r->text, "{\"severity\": \"error\", \"kind\": %s, ",
                json_string(r->cx, diagnostic->kind));
    add_json_members(r, span_of(diagnostic), diagnostic->message);
    add_json_notes(r, "notes", notes_of(r->cx, diagnostic));
    add_json_notes(r, "calls", calls_of(r->cx, diagnostic));
    text_printf(r->cx, &r->text, ", \"hint\": %s}\n", json_string(r->cx, diagnostic->hint));
}

const char *report_diagnostic(Context *cx, const Diagnostic *diagnostic, ReportStyle style)
{
    Report report = {cx, .coloured = style == REPORT_COLOURED};
    (style == REPORT_JSON ? add_json : add_text)(&report, diagnostic);
    return text_string(&report.text);
}
