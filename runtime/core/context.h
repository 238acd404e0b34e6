/* The inside of a context, shared by the files of the core. */
#pragma once

#include "core/module.h"
#include "core/workspace.h"

#include <stdatomic.h>

struct dsl_worker {
    _Alignas(DSL_CACHE_LINE) dsl_workspace space;
    dsl_context *context;
    bool is_in_task;
};

/* What the core needs of a GPU, so that a program without kernels links none of the rest. */
typedef struct dsl_device {
    int (*end_call)(struct dsl_device *device, int status); /* may turn success into a fault */
    void (*close)(struct dsl_device *device);
} dsl_device;

struct dsl_context {
    dsl_worker caller;
    bool pool_is_used; /* by this call */
    /* The first fault of the call. The thread that sets it owns `error` until the call ends. */
    _Alignas(DSL_CACHE_LINE) atomic_int status;
    char *error; /* NULL if there is no fault, or no memory to describe it */
    dsl_options options;
    const char *checked_features; /* the latest list that the processor was found to have */
    struct dsl_pool *pool;        /* NULL until a loop needs threads */
    dsl_device *device;           /* NULL until a call needs one */
};

/* Resets the workspaces of the pool's threads. */
void dsl_pool_reset(struct dsl_pool *pool, bool hand_over_results);
void dsl_pool_free(struct dsl_pool *pool);

/* DSL_THREADS, or what the affinity mask and the quotas of the process's control groups allow. */
int dsl_default_threads(void);
/* Returns 0 if the processor has all of "avx2,fma"; otherwise records a fault. */
int dsl_check_features(dsl_worker *worker, const char *features);
