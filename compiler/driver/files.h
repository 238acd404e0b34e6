/* Reading inputs and replacing outputs. Every failure raises a diagnostic that names the file. */
#pragma once

#include "ir/program.h"

typedef struct {
    const char *path; /* NULL for standard output */
    Text contents;
    bool is_executable;
} Output;

typedef VEC(Output) Outputs;

/* Replaces each file whole. None is replaced unless all were written, nor if one is a source of
 * `program`. A device or a pipe is written to, not replaced, and a symbolic link is followed. */
void files_replace(Context *cx, Outputs outputs, const Program *program);

/* Whether the path leads to a device or a pipe, beside which no other file belongs. */
bool file_is_stream(const char *path);

/* With any missing folders above it. */
void file_make_folder(Context *cx, const char *path);

Text file_read(Context *cx, const char *path);
void file_write_and_close(Context *cx, int file, Text contents, const char *path);
/* "cannot VERB PATH: " and what errno says. */
_Noreturn void file_fail(Context *cx, const char *verb, const char *path);

/* The path of one of the files that dslc links into programs, which lie beside dslc itself. */
const char *file_of_runtime(Context *cx, const char *name);
