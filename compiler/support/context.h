/* The state of one compilation. Everything allocated from a context dies with it, so passes share
 * nodes freely and never free them. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef struct Context {
    struct ArenaBlock *blocks;
    char *free_begin, *free_end;
    size_t allocated;          /* bytes so far, for limits on program growth */
    jmp_buf *handler;          /* where diag_raise lands */
    struct Diagnostic *raised; /* what it carried there */
    struct SizeAlgebra *sizes; /* made on first use by ir/size.c */
    int next_id;               /* numbers nodes in order of creation, so output is reproducible */
} Context;

Context *context_new(void);
void context_free(Context *cx);

/* Zeroed memory, aligned for any scalar. Never NULL. */
__attribute__((returns_nonnull)) void *context_alloc(Context *cx, size_t bytes);
__attribute__((returns_nonnull)) void *context_copy(Context *cx, const void *data, size_t bytes);

#define NEW(cx, T) ((T *)context_alloc(cx, sizeof(T)))
#define NEW_ARRAY(cx, T, count) ((T *)context_alloc(cx, sizeof(T) * (size_t)(count)))
/* MAKE(cx, Point, .x = 1) allocates and initialises. */
#define MAKE(cx, T, ...) ((T *)context_copy(cx, &(T){__VA_ARGS__}, sizeof(T)))

/* Reports a fault in dslc itself and exits with status 70. Never for bad input. */
_Noreturn void report_bug(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);
#define BUG(...) report_bug(__FILE__, __LINE__, __VA_ARGS__)
#define ASSERT(condition) ((condition) ? (void)0 : BUG("%s does not hold", #condition))
