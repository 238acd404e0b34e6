/* The runtime of code compiled by dslc: contexts, and the statuses that calls return.
 *
 * Nothing here exits, aborts or prints unasked. */
#ifndef DSL_RUNTIME_H
#define DSL_RUNTIME_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Each fault is named after the exception that Python would raise. */
typedef enum {
    DSL_OK,
    DSL_INDEX_ERROR,
    DSL_VALUE_ERROR,
    DSL_TYPE_ERROR,
    DSL_ZERO_DIVISION_ERROR,
    DSL_OVERFLOW_ERROR,
    DSL_ASSERTION_ERROR,
    DSL_RUNTIME_ERROR,
    DSL_MEMORY_ERROR
} dsl_status;

/* A field that is zero takes its default. */
typedef struct {
    /* The most threads that a call uses, the caller's included. The default is DSL_THREADS from
     * the environment, or else as many as the process's affinity and container quota allow. */
    int threads;
    /* For code built with --target cuda: the CUstream or cudaStream_t that calls run on. */
    void *stream;
} dsl_options;

/* Owns the workspace and the threads of calls. It serves any compiled module, one call at a time,
 * and may be used on both sides of a fork that happens between its calls. */
typedef struct dsl_context dsl_context;

/* `options` may be NULL. Returns NULL if memory has run out. */
dsl_context *dsl_context_new(const dsl_options *options);
/* `context` may be NULL. */
void dsl_context_free(dsl_context *context);

/* Why the latest call failed, or "" if it did not. Valid until the context's next call. */
const char *dsl_error(const dsl_context *context);

#ifdef __cplusplus
}
#endif

#endif
