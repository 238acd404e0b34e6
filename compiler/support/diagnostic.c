#include "support/diagnostic.h"

#define FORMATTED(cx, format)                                          \
    ({                                                                 \
        va_list arguments;                                             \
        va_start(arguments, format);                                   \
        const char *formatted = string_vprintf(cx, format, arguments); \
        va_end(arguments);                                             \
        formatted;                                                     \
    })

Diagnostic *diag_new(Context *cx, const char *kind, const Origin *origin, const char *format, ...)
{
    return MAKE(cx, Diagnostic, .kind = kind, .origin = origin, .message = FORMATTED(cx, format));
}

void diag_note(Context *cx, Diagnostic *d, Span span, const char *format, ...)
{
    vec_push(cx, &d->notes, (DiagnosticNote){span, FORMATTED(cx, format)});
}

void diag_hint(Context *cx, Diagnostic *d, const char *format, ...)
{
    d->hint = FORMATTED(cx, format);
}

void diag_raise(Context *cx, Diagnostic *d)
{
    if (!cx->handler)
        BUG("nothing handles the error: %s", d->message);
    cx->raised = d;
    longjmp(*cx->handler, 1);
}

void diag_fail(Context *cx, const char *kind, const Origin *origin, const char *hint,
               const char *format, ...)
{
    diag_raise(cx, MAKE(cx, Diagnostic, .kind = kind, .origin = origin, .hint = hint,
                        .message = FORMATTED(cx, format)));
}

Diagnostic *diag_try(Context *cx, void (*body)(void *argument), void *argument)
{
    jmp_buf here, *outer = cx->handler;
    cx->handler = &here;
    if (setjmp(here) == 0) {
        body(argument);
        cx->raised = NULL;
    }
    cx->handler = outer;
    return cx->raised;
}
