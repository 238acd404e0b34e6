/* What generated code calls. Nothing here exits, aborts or prints unasked.
 *
 * A function that can fail records a message in the context, if it is the call's first fault, and
 * returns NULL or a status other than 0. Generated code then returns that status at once and frees
 * nothing: ending the call takes back all memory. */
#pragma once

#include <stdint.h>

typedef enum {
    DSL_BOOL,
    DSL_I8,
    DSL_I16,
    DSL_I32,
    DSL_I64,
    DSL_U8,
    DSL_U16,
    DSL_U32,
    DSL_U64,
    DSL_F32,
    DSL_F64,
} dsl_dtype;

/* A row-major array; a bool is a byte that is 0 or 1. */
typedef struct {
    void *data;
    const int64_t *shape;
    int32_t rank;
    int32_t dtype;
} dsl_array;

/* One thread's part of a context. */
typedef struct dsl_worker dsl_worker;

/* A block aligned to 64 bytes, with unspecified contents, from a workspace that is reused by later
 * calls. A negative count means that the size overflowed. On failure the status is
 * DSL_MEMORY_ERROR, and the message starts with `location` ("prog.dsl:7:12"). */
void *dsl_alloc(dsl_worker *worker, int64_t bytes, const char *location);
/* Only by the worker that allocated the block, which may be NULL. */
void dsl_free(dsl_worker *worker, void *block);
/* Makes a block at least `bytes` long and keeps its first `kept` bytes, in amortised time. */
void *dsl_grow(dsl_worker *worker, void *block, int64_t kept, int64_t bytes, const char *location);
/* Memory for a result whose size depends on values. Once the call succeeds the caller owns it. */
void *dsl_alloc_result(dsl_worker *worker, int64_t bytes, const char *location);

typedef int dsl_task(dsl_worker *worker, void *captures, int64_t chunk);
/* Runs the task for each chunk in [0, chunks), on any threads and in any order, and returns the
 * status of the recorded fault. Inside a task that shares the threads with others, it runs them
 * on the same thread. */
int dsl_parallel(dsl_worker *worker, dsl_task *task, void *captures, int64_t chunks);
/* The most threads that dsl_parallel would use here. No result may depend on it. */
int dsl_thread_count(dsl_worker *worker);

/* Records "LOCATION: error: TEXT" and returns `status`. `format` is as for Python's str.format,
 * with no field names, and takes one array for each field. */
int dsl_fault(dsl_worker *worker, int status, const char *location, const char *format,
              const dsl_array *arguments);
/* Writes to standard error, showing values as Python and NumPy do. It adds no newline. */
void dsl_print(dsl_worker *worker, const char *format, const dsl_array *arguments);

/* Element (b, i, j) is at data[b * batch_stride + i * row_stride + j * column_stride]. Strides
 * may be zero or negative in an input. */
typedef struct {
    void *data;
    int64_t batch_stride, row_stride, column_stride;
} dsl_matrix;

enum {
    DSL_PRODUCT_ACCUMULATE = 1, /* add to c instead of replacing it */
    DSL_PRODUCT_STRONG = 2,     /* a term with a zero factor is zero, whatever the other is */
};

/* c[m, n] = a[m, k] @ b[k, n] for each of `batch` matrices. Any size may be 0. */
typedef struct {
    dsl_matrix a, b, c;
    int64_t batch, m, n, k;
    int64_t flags;
} dsl_product;

/* The bits of the result depend on the sizes and the processor, never on the number of threads. */
int dsl_product_f32(dsl_worker *worker, const dsl_product *product, const char *location);
int dsl_product_f64(dsl_worker *worker, const dsl_product *product, const char *location);
