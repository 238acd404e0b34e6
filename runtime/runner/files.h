/* The files that a program reads and writes. */
#pragma once

#include "runner/arrays.h"

typedef struct {
    char *data;
    size_t size;
} Bytes;

typedef enum { FORMAT_UNKNOWN, FORMAT_NPY, FORMAT_NPZ, FORMAT_CSV, FORMAT_TSV, FORMAT_TXT } Format;

/* By the extension, in either case. */
Format runner_format_of(const char *path);

/* A file's contents, mapped where possible. Writing to them does not change the file. */
Bytes runner_read_file(Session *session, const char *path);

/* Fails now if runner_replace_file could not even start, so that no work is wasted. */
void runner_check_writable(Session *session, const char *path);
/* Writes a new file beside `path` and renames it when it is whole. A failure or an interrupt
 * leaves things as they were. `write` returns false, with errno set, if it fails. */
void runner_replace_file(Session *session, const char *path,
                         bool (*write)(Session *, FILE *, const void *), const void *contents);

/* The array may point into `file`. */
dsl_array runner_parse_npy(Session *session, Bytes file);
/* What comes before the elements in a .npy file. */
Bytes runner_npy_header(Session *session, const dsl_array *array);

typedef struct {
    const char *name;
    dsl_array array;
} NamedArray;

typedef struct {
    NamedArray *items;
    int count;
} NamedArrays;

typedef struct Npz Npz;

Npz *runner_open_npz(Session *session, const char *path);
bool runner_npz_has(Session *session, Npz *npz, const char *name);
dsl_array runner_read_npz(Session *session, Npz *npz, const char *name);
/* "x, y", or "nothing"; `only` becomes the name if there is just one, else NULL. */
const char *runner_npz_names(Session *session, Npz *npz, const char **only);
bool runner_write_npz(Session *session, FILE *file, const NamedArrays *arrays);

/* An array of rank 2. `columns` is NULL for all of them, or picks some: "x,y". */
dsl_array runner_parse_table(Session *session, Bytes file, const char *columns, dsl_dtype dtype);
