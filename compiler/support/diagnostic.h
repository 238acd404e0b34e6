/* Errors in the user's program. The first one ends the compilation by unwinding to diag_try. */
#pragma once

#include "support/source.h"

typedef struct {
    Span span;
    const char *message;
} DiagnosticNote;

typedef struct Diagnostic {
    const char *kind;     /* stable, for tools: "unknown-name" */
    const Origin *origin; /* NULL when there is no place to show */
    const char *message;
    VEC(DiagnosticNote) notes;
    const char *hint; /* NULL when no remedy is known */
} Diagnostic;

Diagnostic *diag_new(Context *cx, const char *kind, const Origin *origin, const char *format, ...)
    PRINTF_LIKE(4, 5);
void diag_note(Context *cx, Diagnostic *d, Span span, const char *format, ...) PRINTF_LIKE(4, 5);
void diag_hint(Context *cx, Diagnostic *d, const char *format, ...) PRINTF_LIKE(3, 4);
_Noreturn void diag_raise(Context *cx, Diagnostic *d);

/* Makes and raises a diagnostic in one step. `hint` may be NULL. */
_Noreturn void diag_fail(Context *cx, const char *kind, const Origin *origin, const char *hint,
                         const char *format, ...) PRINTF_LIKE(5, 6);

/* Runs `body` and returns what it raised, or NULL. Calls nest. */
Diagnostic *diag_try(Context *cx, void (*body)(void *argument), void *argument);
