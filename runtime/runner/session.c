#include "runner/session.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

typedef struct Cleanup {
    void (*release)(void *);
    void *resource;
    struct Cleanup *next;
} Cleanup;

/* Apart from runner_guard, so that the session is no local variable of setjmp's caller. */
static void run_body(Session *session, void (*body)(Session *, void *), void *state)
{
    if (!setjmp(session->escape))
        body(session, state);
}

int runner_guard(const char *program, FILE *errors, void (*body)(Session *, void *), void *state)
{
    Session session = {.program = program, .errors = errors};
    run_body(&session, body, state);
    while (session.cleanups) {
        Cleanup *cleanup = session.cleanups;
        session.cleanups = cleanup->next;
        cleanup->release(cleanup->resource);
        free(cleanup);
    }
    dsl_context_free(session.storage);
    return session.status;
}

static _Noreturn void unwind(Session *session, int status)
{
    session->status = status;
    longjmp(session->escape, 1);
}

void runner_fail(Session *session, int status, const char *format, ...)
{
    fprintf(session->errors, "%s: error: ", session->program);
    if (session->subject)
        fprintf(session->errors, "%s: ", session->subject);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(session->errors, format, arguments);
    va_end(arguments);
    fputc('\n', session->errors);
    unwind(session, status);
}

void runner_fail_call(Session *session, const dsl_context *context)
{
    const char *message = dsl_error(context);
    if (strncmp(message, "error: ", strlen("error: ")) == 0)
        fprintf(session->errors, "%s: ", session->program);
    fprintf(session->errors, "%s\n", message);
    unwind(session, STATUS_FAULT);
}

static void *require_memory(Session *session, void *memory)
{
    if (!memory)
        runner_fail(session, STATUS_FAULT, "out of memory");
    return memory;
}

void runner_defer(Session *session, void (*release)(void *), void *resource)
{
    Cleanup *cleanup = malloc(sizeof *cleanup);
    if (!cleanup)
        release(resource);
    require_memory(session, cleanup);
    *cleanup = (Cleanup){release, resource, session->cleanups};
    session->cleanups = cleanup;
}

static void *adopt(Session *session, void *memory)
{
    runner_defer(session, free, require_memory(session, memory));
    return memory;
}

void *runner_alloc(Session *session, size_t count, size_t size)
{
    return adopt(session, calloc(count ? count : 1, size));
}

static dsl_worker *storage(Session *session)
{
    if (!session->storage) {
        session->storage = require_memory(session, dsl_context_new(NULL));
        session->storage_worker = dsl_call_begin(session->storage, NULL);
    }
    return session->storage_worker;
}

void *runner_buffer(Session *session, int64_t bytes)
{
    if (bytes < 0)
        runner_fail(session, STATUS_FAULT, "the array is too big: its size overflows");
    void *buffer = dsl_alloc(storage(session), bytes, "");
    if (!buffer)
        runner_fail(session, STATUS_FAULT, "out of memory: cannot allocate %" PRId64 " bytes",
                    bytes);
    return buffer;
}

void *runner_extend(Session *session, Buffer *buffer, size_t bytes)
{
    size_t kept = buffer->bytes;
    buffer->bytes += bytes;
    buffer->data = require_memory(session, dsl_grow(storage(session), buffer->data, (int64_t)kept,
                                                    (int64_t)buffer->bytes, ""));
    return buffer->data + kept;
}

char *runner_string(Session *session, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return adopt(session, length < 0 ? NULL : text);
}

const char *runner_quote(Session *session, const char *text, size_t length)
{
    enum { LONGEST = 40 };
    size_t shown = length < LONGEST ? length : LONGEST;
    while (shown > 0 && shown < length && (text[shown] & 0xc0) == 0x80)
        shown--;
    char *quoted =
        runner_string(session, "'%.*s%s'", (int)shown, text, shown < length ? "..." : "");
    for (char *c = quoted; *c; c++)
        if (iscntrl((unsigned char)*c))
            *c = '?';
    return quoted;
}

const char *runner_list(Session *session, const char *list, const char *item)
{
    enum { LONGEST = 400 };
    if (!list)
        return item;
    if (strlen(list) < LONGEST)
        return runner_string(session, "%s, %s", list, item);
    return list[strlen(list) - 1] == '.' ? list : runner_string(session, "%s, ...", list);
}
