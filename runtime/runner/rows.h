/* The rows of a table, as cells of text. */
#pragma once

#include "runner/files.h"

#include <csv.h>

typedef struct {
    /* The current row. */
    int64_t line;        /* where it starts, from 1 */
    int64_t count;       /* of cells */
    int64_t filled;      /* the cells up to the last that is not empty; never 0 */
    bool is_comment;     /* its cells are what follows the # */
    bool has_open_quote; /* its last cell runs to the end of the comment or the file */

    Session *session;
    char separator; /* a space stands for any run of spaces and tabs */
    const char *next, *end;
    int64_t next_line;
    struct csv_parser parser;
    bool has_ended; /* the parser has reported the end of the row */
    Buffer text, starts, scratch;
} Rows;

Rows *runner_open_rows(Session *session, Bytes file, char separator);
/* Moves to the next row that is not empty, if there is one. */
bool runner_next_row(Rows *rows);

/* Without its quotes and the spaces around it. */
static inline char *runner_cell(const Rows *rows, int64_t column)
{
    return rows->text.data + ((const size_t *)rows->starts.data)[column];
}

/* Whether a cell is what people and spreadsheets put for a value that they lack: "NA", "#REF!". */
bool runner_is_placeholder(const char *cell);
