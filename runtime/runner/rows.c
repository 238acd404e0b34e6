/* Splits a table into rows and cells. libcsv does the splitting and the quotes. It is fed a line
 * at a time, so that comments never reach it and each row knows its line. */
#include "runner/rows.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char *const PLACEHOLDERS[] = {
    "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!",
    "NA",   "N/A",     "<NA>",    "null",  "None",  "-",      "?",
};

/* The length of the placeholder that `text` starts with, or 0. */
static size_t placeholder_length(const char *text, size_t length)
{
    for (size_t i = 0; i < sizeof PLACEHOLDERS / sizeof *PLACEHOLDERS; i++) {
        size_t own = strlen(PLACEHOLDERS[i]);
        if (own <= length && strncasecmp(text, PLACEHOLDERS[i], own) == 0)
            return own;
    }
    return 0;
}

bool runner_is_placeholder(const char *cell)
{
    return *cell && placeholder_length(cell, strlen(cell)) == strlen(cell);
}

static void free_parser(void *parser)
{
    csv_free(parser);
}

Rows *runner_open_rows(Session *session, Bytes file, char separator)
{
    Rows *rows = RUNNER_NEW(session, Rows, 1);
    *rows = (Rows){.session = session,
                   .separator = separator,
                   .next = file.data,
                   .end = file.data + file.size,
                   .next_line = 1};
    csv_init(&rows->parser, CSV_REPALL_NL);
    csv_set_delim(&rows->parser, (unsigned char)separator);
    csv_set_blk_size(&rows->parser, BUFSIZ);
    runner_defer(session, free_parser, &rows->parser);
    return rows;
}

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static void add_cell(void *contents, size_t length, void *state)
{
    Rows *rows = state;
    const char *text = contents;
    if (length == 0 && rows->separator == ' ')
        return;
    for (; length && is_blank(*text); length--)
        text++;
    while (length && is_blank(text[length - 1]))
        length--;
    *(size_t *)runner_extend(rows->session, &rows->starts, sizeof(size_t)) = rows->text.bytes;
    char *cell = runner_extend(rows->session, &rows->text, length + 1);
    cell[length] = '\0';
    rows->count++;
    if (length) {
        memcpy(cell, text, length);
        rows->filled = rows->count;
    }
}

static void end_row(int terminator, void *rows)
{
    (void)terminator;
    ((Rows *)rows)->has_ended = true;
}

/* Lines end in LF, CR LF or CR. */
static Bytes take_line(Rows *rows)
{
    enum { STRIDE = 4096 };
    const char *start = rows->next, *end = NULL;
    for (const char *from = start; !end; from += STRIDE) {
        size_t left = (size_t)(rows->end - from), span = left < STRIDE ? left : STRIDE;
        const char *feed = memchr(from, '\n', span);
        end = memchr(from, '\r', feed ? (size_t)(feed - from) : span);
        end = end ? end : feed ? feed : left == span ? rows->end : NULL;
    }
    rows->next = end + (end < rows->end);
    rows->next += rows->next < rows->end && *end == '\r' && *rows->next == '\n';
    rows->next_line++;
    return (Bytes){(char *)start, (size_t)(end - start)};
}

/* Keeps the text of a comment that is the whole line, and drops one that follows a number. */
static Bytes handle_comment(Rows *rows, Bytes line)
{
    char *mark = memchr(line.data, '#', line.size), *before = mark;
    if (!mark || placeholder_length(mark, (size_t)(line.data + line.size - mark)))
        return line;
    while (before > line.data && is_blank(before[-1]))
        before--;
    size_t kept = (size_t)(before - line.data);
    rows->is_comment = kept == 0;
    if (rows->is_comment)
        return (Bytes){mark + 1, (size_t)(line.data + line.size - mark - 1)};
    if (isdigit((unsigned char)before[-1]) && !memchr(line.data, '"', kept))
        line.size = kept;
    return line;
}

static Bytes tabs_to_spaces(Rows *rows, Bytes line)
{
    rows->scratch.bytes = 0;
    char *copy = runner_extend(rows->session, &rows->scratch, line.size);
    for (size_t i = 0; i < line.size; i++)
        copy[i] = (char)(line.data[i] == '\t' ? ' ' : line.data[i]);
    return (Bytes){copy, line.size};
}

static void feed(Rows *rows, Bytes line)
{
    if (rows->separator == ' ' && memchr(line.data, '\t', line.size))
        line = tabs_to_spaces(rows, line);
    if (csv_parse(&rows->parser, line.data, line.size, add_cell, end_row, rows) != line.size ||
        csv_parse(&rows->parser, "\n", 1, add_cell, end_row, rows) != 1)
        runner_fail(rows->session, STATUS_FAULT, "%s", csv_strerror(csv_error(&rows->parser)));
}

bool runner_next_row(Rows *rows)
{
    for (rows->filled = 0; !rows->filled && rows->next < rows->end;) {
        rows->line = rows->next_line;
        rows->count = 0;
        rows->text.bytes = rows->starts.bytes = 0;
        rows->is_comment = rows->has_ended = false;
        Bytes line = take_line(rows);
        feed(rows, handle_comment(rows, line));
        /* This is how a table of one column tells an empty cell from an empty row. */
        if (line.size == 2 && memcmp(line.data, "\"\"", 2) == 0)
            rows->filled = rows->count;
        while (!rows->has_ended && !rows->is_comment && rows->next < rows->end)
            feed(rows, take_line(rows));
        rows->has_open_quote = !rows->has_ended;
        if (rows->has_open_quote)
            csv_fini(&rows->parser, add_cell, end_row, rows);
    }
    return rows->filled > 0;
}
