/* Calls code that was built for a GPU with arrays as other libraries have them: on the host or on
 * the device, and there with any strides and element type. */
#pragma once

#include "cuda/exchange.h"

enum { DSL_MOST_VIEW_AXES = 64 };

/* The elements of a parameter or a result, in row-major order of its own shape, which may differ
 * from the variant's. A view on the host has no gaps, and has the declared element type; so does
 * any view that is written. */
typedef struct {
    const char *name;
    char *data; /* NULL for a result that is to be given a `block` */
    int rank, dtype;
    int64_t shape[DSL_MOST_VIEW_AXES], strides[DSL_MOST_VIEW_AXES]; /* in bytes */
    bool is_on_device;
    dsl_stream stream;    /* of its owner, which is kept in order with the call */
    dsl_gpu_block *block; /* for the caller to release, even after a fault */
} dsl_view;

typedef struct {
    const dsl_module *module; /* with the entries of runtime/python/layouts.dsl */
    const dsl_variant *variant;
    const int64_t *sizes;
    dsl_array *values; /* as dsl_bind left them */
    dsl_view *views;
    bool waits; /* for the device to finish */
} dsl_view_call;

/* Work whose state is a dsl_view_call. */
dsl_gpu_work dsl_gpu_call_views;

typedef struct {
    const dsl_view *from; /* row-major, on the device */
    void *to;
} dsl_download;

/* Work whose state is a dsl_download. */
dsl_gpu_work dsl_gpu_download;
