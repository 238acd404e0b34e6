/* Temporary files and child processes, none of which outlives dslc.
 *
 * One thread makes them. Another may call scratch_abandon at any moment. */
#pragma once

#include "support/containers.h"

/* The path of a file in a private temporary folder, which is made on first use. */
const char *scratch_path(Context *cx, const char *name);
/* The same, after writing the file. */
const char *scratch_file(Context *cx, const char *name, Text contents);

/* Runs a command, with no shell, and gives what it wrote to standard output. If it cannot be
 * started or fails, the diagnostic has its standard error and `hint`. */
Text scratch_run(Context *cx, Strings command, const char *hint);

/* Creates a hidden file in `folder` that scratch_clear removes unless it has been renamed.
 * Returns its descriptor, or -1 with errno set. */
int scratch_create_in(Context *cx, const char *folder, const char **path);

/* Removes every temporary file. */
void scratch_clear(void);
/* Also stops the child process, and keeps the other thread from making anything more. */
void scratch_abandon(void);
