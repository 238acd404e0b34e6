/* Tables of numbers, as people and spreadsheets save them.
 *
 * The first rows decide the separator and the width. Titles and a header are then skipped, and from
 * the first row of data on, every row must be whole. Whatever might be data is taken for data, so
 * that a damaged row is reported and never dropped. */
#include "runner/rows.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { SAMPLE_ROWS = 64 };

/* What the cells say about the point or the comma, either of which may mark decimals. */
typedef struct {
    bool is_proved;            /* some cell has it where it cannot group thousands */
    const char *doubtful_cell; /* the first that has it where it can, as in 1,234, and its place */
} Mark;

typedef struct {
    Session *session;
    Rows *rows;
    dsl_dtype dtype;
    Buffer elements;
    int64_t height;
    int64_t width, width_line; /* the cells that each row has, and the row that set that */
    int64_t total_line;        /* of the latest row, if its label says that it sums the others */
    int64_t pick_count;
    int64_t *picks;     /* the columns to read; NULL for all */
    const char **names; /* and their names */
    Mark point, comma;
    Buffer spelling;
} Table;

/* A cell as runner_parse_number wants it: with a point, and with ASCII for a typeset minus. */
static const char *respell(Table *t, const char *cell)
{
    static const char MINUS[] = "\u2212";
    t->spelling.bytes = 0;
    char *text = runner_extend(t->session, &t->spelling, strlen(cell) + 1), *end = text;
    if (strncmp(cell, MINUS, strlen(MINUS)) == 0) {
        *end++ = '-';
        cell += strlen(MINUS);
    }
    for (; *cell; cell++)
        *end++ = (char)(*cell == ',' ? '.' : *cell);
    *end = '\0';
    return text;
}

/* What the cells of a row are. One that is neither is empty, a placeholder or a spoilt number. */
typedef struct {
    int64_t numbers, words;
    bool starts_with_number;
} Census;

/* Whether an ASCII or full-width digit comes first, but for signs of any kind. */
static bool starts_like_number(const char *cell)
{
    static const char *const CURRENCIES[] = {"\u20ac", "\u00a3", "\u00a5"};
    cell += strspn(cell, "+-.($<>~'");
    for (size_t i = 0; i < sizeof CURRENCIES / sizeof *CURRENCIES; i++)
        if (strncmp(cell, CURRENCIES[i], strlen(CURRENCIES[i])) == 0)
            cell += strlen(CURRENCIES[i]);
    return isdigit((unsigned char)*cell) ||
           (strcmp(cell, "\uff10") >= 0 && strcmp(cell, "\uff1a") < 0);
}

static bool is_word(const char *cell)
{
    return *cell && !starts_like_number(cell) && !runner_is_placeholder(cell);
}

static Census take_census(Table *t, const Rows *rows)
{
    Census census = {0};
    for (int64_t column = 0; column < rows->filled; column++) {
        const char *cell = runner_cell(rows, column);
        bool is_number = runner_is_number(respell(t, cell));
        census.numbers += is_number;
        census.words += !is_number && (is_word(cell) || strchr(cell, ' '));
        census.starts_with_number |= is_number && column == 0;
    }
    return census;
}

/* How the first rows look with one separator. */
typedef struct {
    int64_t numbers;     /* in rows that it splits */
    int64_t last_filled; /* the width of the last row, which is surely not a title */
    int64_t most_filled; /* among rows that hold numbers */
} Sample;

static Sample take_sample(Table *t, Bytes file, char separator)
{
    Rows *rows = runner_open_rows(t->session, file, separator);
    Sample sample = {0};
    for (int seen = 0; seen < SAMPLE_ROWS && runner_next_row(rows); seen += !rows->is_comment) {
        if (rows->is_comment)
            continue;
        int64_t numbers = take_census(t, rows).numbers;
        sample.numbers += rows->count > 1 ? numbers : 0;
        sample.last_filled = rows->filled;
        if (numbers && rows->filled > sample.most_filled)
            sample.most_filled = rows->filled;
    }
    return sample;
}

/* The separator is the one that sets most numbers apart. */
static Sample open_rows(Table *t, Bytes file)
{
    char separator = ',';
    Sample best = {0};
    for (const char *candidate = "\t;, "; *candidate; candidate++) {
        Sample sample = take_sample(t, file, *candidate);
        if (sample.numbers > best.numbers || (*candidate == ',' && !best.numbers)) {
            best = sample;
            separator = *candidate;
        }
    }
    t->rows = runner_open_rows(t->session, file, separator);
    return best;
}

static const char *quote(Table *t, const char *text)
{
    return runner_quote(t->session, text, strlen(text));
}

/* "row 4, column 2 ('price')" */
static const char *place(Table *t, int64_t column)
{
    const char *text =
        runner_string(t->session, "row %" PRId64 ", column %" PRId64, t->rows->line, column + 1);
    for (int64_t i = 0; t->picks && i < t->pick_count; i++)
        if (t->picks[i] == column)
            return runner_string(t->session, "%s (%s)", text, quote(t, t->names[i]));
    return text;
}

static bool could_group(const char *cell, const char *mark)
{
    if (strlen(mark) != 4 || strspn(mark + 1, "0123456789") != 3)
        return false;
    const char *start = cell + strcspn(cell, "0123456789");
    return start < mark && mark - start <= 3 && *start != '0';
}

static void note_mark(Table *t, int64_t column, const char *cell)
{
    const char *at = cell;
    while (*at && *at != '.' && *at != ',')
        at++;
    Mark *mark = *at == '.' ? &t->point : &t->comma;
    if (!*at || (mark->is_proved && mark->doubtful_cell))
        return;
    if (!could_group(cell, at))
        mark->is_proved = true;
    else if (!mark->doubtful_cell)
        mark->doubtful_cell = runner_string(t->session, "%s: %s", place(t, column), quote(t, cell));
}

/* A mark is trusted if the separator or some cell speaks for it, and no cell for the other. */
static void check_mark(Table *t, const Mark *mark, const Mark *other)
{
    bool wants_comma = t->rows->separator == ';', is_usual = wants_comma == (mark == &t->comma);
    if (mark->doubtful_cell && (other->is_proved || !(is_usual || mark->is_proved)))
        runner_fail(t->session, STATUS_FAULT,
                    "%s is ambiguous: it may have three decimals, or a thousands separator\n"
                    "hint: write all decimals with a %s, and no thousands separators",
                    mark->doubtful_cell, wants_comma ? "comma" : "point");
}

static void read_cell(Table *t, int64_t column, void *element)
{
    const char *cell = runner_cell(t->rows, column);
    NumberStatus status = runner_parse_number(cell, t->dtype, element);
    if (status == NUMBER_MALFORMED)
        status = runner_parse_number(respell(t, cell), t->dtype, element);
    if (!*cell)
        runner_fail(t->session, STATUS_FAULT,
                    "%s: the cell is empty\nhint: write nan for a missing value", place(t, column));
    if (status == NUMBER_MALFORMED) {
        const char *hint = "";
        if (runner_is_placeholder(cell))
            hint = "\nhint: write nan for a missing value";
        else if (!t->picks && t->height == 0 && t->width > 1)
            hint = "\nhint: pick the columns to read by their headers, as in data.csv:x,y";
        runner_fail(t->session, STATUS_FAULT, "%s: %s is not a number%s", place(t, column),
                    quote(t, cell), hint);
    }
    if (status == NUMBER_DOES_NOT_FIT)
        runner_fail(t->session, STATUS_FAULT, "%s: the value %s %s", place(t, column),
                    quote(t, cell), runner_misfit(t->session, t->dtype));
    note_mark(t, column, cell);
}

static void read_row(Table *t)
{
    const Rows *rows = t->rows;
    if (rows->has_open_quote)
        runner_fail(t->session, STATUS_FAULT, "%s: a quote opens here and never closes",
                    place(t, rows->count - 1));
    if (rows->count < t->width || rows->filled > t->width) {
        int64_t count = rows->count < t->width ? rows->count : rows->filled;
        runner_fail(t->session, STATUS_FAULT,
                    "%s: the row has %" PRId64 " cell%s, but row %" PRId64 " has %" PRId64,
                    place(t, count < t->width ? count : t->width), count, count == 1 ? "" : "s",
                    t->width_line, t->width);
    }
    int64_t bytes = dsl_dtype_bytes(t->dtype);
    char *elements = runner_extend(t->session, &t->elements, (size_t)(t->pick_count * bytes));
    for (int64_t i = 0; i < t->pick_count; i++)
        read_cell(t, t->picks ? t->picks[i] : i, elements + i * bytes);
    t->height++;
    const char *label = runner_cell(rows, 0);
    t->total_line =
        t->picks && (strcasecmp(label, "total") == 0 || strcasecmp(label, "grand total") == 0)
            ? rows->line
            : 0;
}

static bool is_title(const Rows *rows, const Census *census, const Sample *sample)
{
    return rows->filled != sample->last_filled && census->words >= census->numbers &&
           census->words > 0 && (!census->starts_with_number || rows->separator == ' ');
}

/* The latest row above the data that is not a comment. */
typedef struct {
    int64_t count, filled, line;
    bool starts_empty, has_space;
    const char *suspect; /* its place, if it may be spoilt data that follows the header */
} Heading;

static void start_data(Table *t, const Sample *sample, const Heading *above, const Census *census)
{
    const Rows *rows = t->rows;
    bool has_header = above->count == rows->count;
    if (above->suspect)
        runner_fail(t->session, STATUS_FAULT,
                    "%s: the row is neither a header nor a whole row of numbers\n"
                    "hint: start a remark or a title with #",
                    above->suspect);
    if (has_header && above->starts_empty && census->starts_with_number)
        runner_fail(t->session, STATUS_FAULT,
                    "column 1 has no header, so it may be an index rather than data\n"
                    "hint: pick the columns to read, as in data.csv:x,y");
    /* Columns at the right that are empty throughout are not part of the table. */
    int64_t used = sample->most_filled > rows->filled ? sample->most_filled : rows->filled;
    used = has_header && above->filled > used ? above->filled : used;
    t->width = t->pick_count = rows->count < used ? rows->count : used;
    t->width_line = rows->line;
}

/* With one column, a title and a header look like a header and a spoilt first value. They are taken
 * for the former if an empty row parts them, or if a phrase is followed by a name with no digit. */
static bool may_be_first_value(const Rows *rows, const Heading *above)
{
    const char *cell = runner_cell(rows, 0);
    bool is_parted = rows->line > above->line + 1 || above->starts_empty;
    return !*cell || (!is_parted && (!above->has_space || strpbrk(cell, "0123456789")));
}

/* Moves to the first row of data, if there is one, for a table that is read whole. */
static bool find_data(Table *t, const Sample *sample)
{
    Rows *rows = t->rows;
    Heading above = {0};
    while (runner_next_row(rows)) {
        if (rows->is_comment)
            continue;
        Census census = take_census(t, rows);
        bool follows_header = above.filled == sample->last_filled;
        bool is_second_header = follows_header && rows->filled == above.filled && rows->filled > 1;
        bool is_gap = follows_header && above.filled == 1 && !*runner_cell(rows, 0);
        bool is_heading = census.words && !census.numbers
                              ? !is_second_header
                              : is_gap || is_title(rows, &census, sample);
        if (!is_heading || rows->has_open_quote) {
            start_data(t, sample, &above, &census);
            return true;
        }
        bool is_suspect =
            follows_header &&
            (census.numbers || (above.filled == 1 && may_be_first_value(rows, &above)));
        above = (Heading){rows->count,
                          rows->filled,
                          rows->line,
                          !*runner_cell(rows, 0),
                          strchr(runner_cell(rows, 0), ' '),
                          is_suspect ? place(t, 0) : NULL};
    }
    return false;
}

static void split_names(Table *t, const char *columns)
{
    t->names = RUNNER_NEW(t->session, const char *, strlen(columns) + 1);
    for (char *rest = runner_string(t->session, "%s", columns); rest;) {
        rest += strspn(rest, " ");
        t->names[t->pick_count++] = strsep(&rest, ",");
    }
    t->picks = RUNNER_NEW(t->session, int64_t, t->pick_count);
}

enum { NO_COLUMN = -1, SEVERAL_COLUMNS = -2 };

static int64_t match_cells(const Rows *rows, const char *name,
                           int (*compare)(const char *, const char *))
{
    int64_t found = NO_COLUMN;
    for (int64_t column = 0; column < rows->filled; column++)
        if (compare(runner_cell(rows, column), name) == 0)
            found = found == NO_COLUMN ? column : SEVERAL_COLUMNS;
    return found;
}

/* Case matters only where it tells columns apart. */
static int64_t find_column(const Rows *rows, const char *name)
{
    int64_t exact = match_cells(rows, name, strcmp);
    return exact == NO_COLUMN ? match_cells(rows, name, strcasecmp) : exact;
}

static const char *first_missing_name(const Table *t, const Rows *rows)
{
    for (int64_t i = 0; i < t->pick_count; i++)
        if (find_column(rows, t->names[i]) == NO_COLUMN)
            return t->names[i];
    return NULL;
}

static void adopt_header(Table *t)
{
    const Rows *rows = t->rows;
    for (int64_t i = 0; i < t->pick_count; i++) {
        t->picks[i] = find_column(rows, t->names[i]);
        if (t->picks[i] == SEVERAL_COLUMNS)
            runner_fail(t->session, STATUS_FAULT, "row %" PRId64 ": two columns are named %s",
                        rows->line, quote(t, t->names[i]));
    }
    t->width = rows->filled;
    t->width_line = rows->line;
}

/* Moves to the row after the header that has all the names, which may be in a comment, as
 * numpy.savetxt writes it. */
static bool find_picked_data(Table *t, const Sample *sample)
{
    Rows *rows = t->rows;
    const char *missing = t->names[0], *header = NULL;
    while (runner_next_row(rows)) {
        const char *lacking = first_missing_name(t, rows);
        Census census = take_census(t, rows);
        bool is_data = !rows->is_comment && census.numbers && !is_title(rows, &census, sample);
        bool could_be_header = rows->is_comment || census.numbers < rows->filled;
        if (!lacking && could_be_header && (!t->width || !(is_data || rows->is_comment))) {
            adopt_header(t);
        } else if (t->width && !rows->is_comment) {
            return true;
        } else if (!t->width && is_data && (header || census.starts_with_number)) {
            break;
        } else if (!t->width && (!header || !rows->is_comment || rows->filled > 1)) {
            missing = lacking;
            header = NULL;
            for (int64_t column = 0; column < rows->filled; column++)
                header = runner_list(t->session, header, quote(t, runner_cell(rows, column)));
        }
    }
    if (!t->width)
        runner_fail(t->session, STATUS_FAULT, "there is no column named %s; %s%s",
                    quote(t, missing), header ? "the header has " : "the table has no header",
                    header ? header : "");
    return false;
}

dsl_array runner_parse_table(Session *session, Bytes file, const char *columns, dsl_dtype dtype)
{
    static const char BYTE_ORDER_MARK[3] = {'\xef', '\xbb', '\xbf'};
    size_t mark = sizeof BYTE_ORDER_MARK;
    if (file.size >= mark && memcmp(file.data, BYTE_ORDER_MARK, mark) == 0)
        file = (Bytes){file.data + mark, file.size - mark};
    if (memchr(file.data, '\0', file.size))
        runner_fail(session, STATUS_FAULT,
                    "the file is not UTF-8 text: it may be UTF-16, or a workbook\n"
                    "hint: save it as \"CSV UTF-8\"");

    Table t = {.session = session, .dtype = dtype};
    Sample sample = open_rows(&t, file);
    if (columns)
        split_names(&t, columns);
    if (!(columns ? find_picked_data(&t, &sample) : find_data(&t, &sample)))
        runner_fail(session, STATUS_FAULT, "the table has no rows of numbers");
    do {
        if (!t.rows->is_comment)
            read_row(&t);
    } while (runner_next_row(t.rows));
    if (t.total_line && t.height > 1)
        runner_fail(session, STATUS_FAULT,
                    "row %" PRId64 " is labelled as a total, so it may not be data\n"
                    "hint: delete the row, start it with #, or change its label",
                    t.total_line);
    check_mark(&t, &t.point, &t.comma);
    check_mark(&t, &t.comma, &t.point);

    int64_t *shape = RUNNER_NEW(session, int64_t, 2);
    shape[0] = t.height;
    shape[1] = t.pick_count;
    return (dsl_array){t.elements.data, shape, 2, dtype};
}
