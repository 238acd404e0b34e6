/* One run of a built program: who owns its memory, and how it fails.
 *
 * A failure unwinds to runner_guard, so code that reads input has no error paths. What it holds
 * belongs to the session and is released when the session ends. */
#pragma once

#include "core/element.h"

#include <setjmp.h>
#include <stdio.h>

enum { STATUS_FAULT = 1, STATUS_USAGE = 2 };

typedef struct {
    const char *program; /* its name in messages */
    const char *subject; /* what a failure would be about: "argument 'x' (x.npy)"; or NULL */
    FILE *errors;
    jmp_buf escape;
    int status;
    struct Cleanup *cleanups;
    dsl_context *storage; /* its workspace holds the large arrays */
    dsl_worker *storage_worker;
} Session;

/* Runs `body`, releases what the session holds, and returns the exit status. */
int runner_guard(const char *program, FILE *errors, void (*body)(Session *, void *), void *state);

/* Reports "PROGRAM: error: SUBJECT: TEXT" and unwinds. */
_Noreturn void runner_fail(Session *session, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* The same with the context's message, which has its own location. */
_Noreturn void runner_fail_call(Session *session, const dsl_context *context);

/* Calls `release` when the session ends, latest first. */
void runner_defer(Session *session, void (*release)(void *), void *resource);

/* Zeroed memory for bookkeeping. */
void *runner_alloc(Session *session, size_t count, size_t size);
#define RUNNER_NEW(session, type, count) ((type *)runner_alloc(session, count, sizeof(type)))
/* Memory for data, aligned and paged like a call's temporaries. */
void *runner_buffer(Session *session, int64_t bytes);
/* A list that grows. `bytes` of `data` are in use. */
typedef struct {
    char *data;
    size_t bytes;
} Buffer;
/* Adds room at the end and returns it. Earlier contents may move. */
void *runner_extend(Session *session, Buffer *buffer, size_t bytes);

char *runner_string(Session *session, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Users' text made fit for a message: in quotes, cut short, and free of control characters. */
const char *runner_quote(Session *session, const char *text, size_t length);
/* Appends to a list such as "x, y", which may be NULL. */
const char *runner_list(Session *session, const char *list, const char *item);
