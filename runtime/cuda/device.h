/* A context's part of a GPU, shared by the files of this folder. */
#pragma once

#include "core/context.h"
#include "cuda/driver.h"

enum { DSL_CUBLAS_FAILED = -1 }; /* beside the errors of the driver */

typedef enum { BLOCK_FREE, BLOCK_TAKEN, BLOCK_RESULT } BlockState;

typedef struct {
    void *data;
    size_t bytes;
    BlockState state;
    void *original; /* if not NULL, it is an aligned copy, and `copied` bytes are due back */
    int64_t copied;
} DeviceBlock;

typedef struct LoadedModule {
    const dsl_gpu_module *module;
    void *handle;
    struct LoadedModule *next;
    void *functions[]; /* NULL until a kernel is first launched */
} LoadedModule;

typedef struct {
    dsl_device base;
    dsl_gpu_driver driver;
    dsl_worker *worker;
    void *cuda_context, *stream;
    bool holds_primary_context;
    int most_shared_bytes;
    LoadedModule *modules;
    struct Blas *blas; /* NULL until a product is large enough to need it */

    struct Queue *queue; /* NULL until the first launch */

    DeviceBlock *blocks;
    size_t block_count, block_capacity;
    dsl_gpu_status *status;

    /* The call in progress. */
    LoadedModule *current;
    bool may_have_faulted; /* since the latest wait */
} Device;

static inline Device *device_of(dsl_worker *worker)
{
    return (Device *)worker->context->device;
}

/* Returns 0 if the driver's `error` is; otherwise records that it could not do `what`. */
int dsl_gpu_check(Device *device, int error, const char *what);

/* Takes back every block. Results are freed unless they are handed over. */
void dsl_gpu_reset_blocks(Device *device, bool hand_over_results);
/* Gives the driver the blocks that are not in use. */
void dsl_gpu_release_blocks(Device *device);
/* Gives a block a new owner, and returns its size; and takes it back, as free. */
int64_t dsl_gpu_remove_block(Device *device, const void *data);
void dsl_gpu_add_block(Device *device, void *data, int64_t bytes);

typedef struct {
    void *function; /* NULL for a matrix product */
    uint32_t blocks, threads, shared_bytes, argument_count;
} Launch;

/* Holds a launch back until the next flush, which any other work on the stream must begin with. */
int dsl_gpu_enqueue(Device *device, Launch launch, const uint64_t *arguments);
int dsl_gpu_flush(Device *device);
void dsl_gpu_close_queue(Device *device);

/* Starts a product from the arguments that it was queued with. Fails as the driver's functions do.
 */
int dsl_gpu_multiply(const Device *device, const uint64_t *words, void *stream);
void dsl_gpu_close_blas(Device *device);
