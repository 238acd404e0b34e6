/* The sources in compiler/library, which the Makefile turns into build/generated/library.c. */
#pragma once

typedef struct {
    const char *path; /* from compiler/library: "numpy/linalg.dsl" */
    const char *text; /* terminated */
} EmbeddedFile;

/* Ends with a NULL path. */
extern const EmbeddedFile embedded_library[];
