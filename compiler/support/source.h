/* Source text, places in it, and the origin that every op and diagnostic carries. */
#pragma once

#include "support/containers.h"

typedef struct Source {
    const char *path; /* as the user spelt it */
    const char *text; /* UTF-8 without a byte-order mark, terminated */
    int length;
    bool is_library;
    VEC(int) line_starts;
} Source;

/* The bytes [begin, end) of a source. */
typedef struct {
    const Source *source;
    int begin, end;
} Span;

/* Both count from 1; a column counts code points. */
typedef struct {
    int line, column;
} Position;

/* Copies the text. Lines end at LF, CRLF or CR. */
Source *source_new(Context *cx, const char *path, const char *text, size_t length, bool is_library);
Position source_position(const Source *source, int offset);
/* A line without its ending. */
Span source_line(const Source *source, int line);
const char *span_text(Context *cx, Span span);

/* A place and the calls that led to it. Origins are immutable and shared. */
typedef struct Origin {
    Span span;
    const char *function;        /* that the span is in: "loss", or "transpose(jvp(loss))" */
    const struct Origin *caller; /* the call of that function; NULL in an entry or a module */
} Origin;

const Origin *origin_new(Context *cx, Span span, const char *function, const Origin *caller);
/* The innermost place in the user's own code, or the outermost place if there is none. */
const Origin *origin_user(const Origin *origin);
/* The line of origin_user. */
int origin_line(const Origin *origin);
/* "prog.dsl:7:12", of origin_user. */
const char *origin_location(Context *cx, const Origin *origin);
/* "main/transpose(jvp(loss))". Library functions appear only where they name a transform. */
const char *origin_name_stack(Context *cx, const Origin *origin);

/* The origin as seen when its outermost function is called from `call`. */
const Origin *origin_inlined(Context *cx, const Origin *origin, const Origin *call);
/* The origin of code that `transform` ("jvp") derives from code at `origin`. It renames the first
 * function of the user's that was called, directly or not, from `root`, else the first of any. */
const Origin *origin_transformed(Context *cx, const Origin *origin, const Origin *root,
                                 const char *transform);
