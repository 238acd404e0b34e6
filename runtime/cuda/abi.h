/* What code built for a GPU calls, and how it describes its kernels. Failures are as in core/abi.h.
 *
 * Work is queued on the context's stream, and the host waits only to fetch a value or to learn of a
 * fault. Every field of a descriptor is one 64-bit word. */
#pragma once

#include "core/abi.h"
#include "dsl.h"

#include <stdbool.h>

/* Of static shared memory, through which the warps of a block exchange totals. */
enum { DSL_GPU_EXCHANGE_WORDS = 128 };

/* A block's scratch is in shared memory on any GPU, if it has no more bytes than this. */
enum { DSL_GPU_SURELY_SHARED = 32 << 10 };

/* A check in a kernel. */
typedef struct {
    int64_t status;
    const char *location, *format;
    int64_t argument_count;
    const int64_t *dtypes;
} dsl_gpu_site;

enum { DSL_GPU_MOST_FAULT_ARGUMENTS = 61 };

/* In device memory. The first thread to fail fills it in, and later kernels then return at once. */
typedef struct {
    uint64_t site; /* counted from 1; 0 while all is well */
    uint64_t heap_next, heap_end;
    uint64_t arguments[DSL_GPU_MOST_FAULT_ARGUMENTS];
} dsl_gpu_status;

/* A thread of the simulator, which its code reads in place of the special registers. */
typedef struct {
    int64_t thread, block, blocks;
    void *exchange, *shared;
} dsl_simulated_thread;

typedef void dsl_simulated_kernel(dsl_simulated_thread *thread, const uint64_t *arguments);

void dsl_simulated_barrier(dsl_simulated_thread *thread, int64_t width);
uint64_t dsl_simulated_shuffle(dsl_simulated_thread *thread, uint64_t value, int64_t distance,
                               int64_t width);
/* Comes before each access to memory, for the trace. `site` numbers the kernel's instructions. */
void dsl_simulated_access(dsl_simulated_thread *thread, const char *address, int64_t bytes,
                          int64_t is_store, int64_t site);

enum {
    /* After the kernel's own arguments the runtime adds these two, in this order. */
    DSL_GPU_TAKES_SCRATCH = 1, /* in global memory, or NULL for dynamic shared memory */
    DSL_GPU_TAKES_STATUS = 2,
    DSL_GPU_MAY_FAULT = 4,
    DSL_GPU_USES_HEAP = 8,
    DSL_GPU_SYNCHRONIZES = 16, /* its threads wait for each other */
};

typedef struct {
    const char *name, *location;
    int64_t argument_count; /* its own */
    int64_t flags;
    dsl_simulated_kernel *simulated; /* or NULL */
} dsl_gpu_kernel;

/* Each fills in a table of functions, and returns NULL or what went wrong. */
struct dsl_gpu_driver;
typedef const char *dsl_gpu_opener(struct dsl_gpu_driver *driver);
dsl_gpu_opener dsl_open_cuda, dsl_open_simulator;

typedef struct dsl_gpu_module {
    dsl_gpu_opener *open;
    const char *ptx;
    int64_t kernel_count;
    const dsl_gpu_kernel *kernels;
    const dsl_gpu_site *sites;
} dsl_gpu_module;

/* Comes first in a call. It opens the device and loads the module, if the context has not yet. */
int dsl_gpu_begin(dsl_worker *worker, const dsl_gpu_module *module);

/* As their namesakes in core/abi.h. A result's block is the caller's to release with cuMemFree. */
void *dsl_gpu_alloc(dsl_worker *worker, int64_t bytes, const char *location);
void dsl_gpu_free(dsl_worker *worker, void *block);
void *dsl_gpu_grow(dsl_worker *worker, void *block, int64_t kept, int64_t bytes,
                   const char *location);
void *dsl_gpu_alloc_result(dsl_worker *worker, int64_t bytes, const char *location);

/* If an array is not aligned to 16 bytes, points `data` at a copy that is. Those that are written
 * are copied back by the second function, or else when the call ends. */
int dsl_gpu_realign(dsl_worker *worker, void **data, int64_t bytes, int64_t is_written,
                    const char *location);
int dsl_gpu_copy_back(dsl_worker *worker);

typedef struct {
    int64_t kernel, blocks, threads;
    int64_t scratch_bytes; /* for each block */
    uint64_t arguments[];  /* each in the low bytes of its word */
} dsl_gpu_job;

/* Does nothing if there are no blocks. */
int dsl_gpu_launch(dsl_worker *worker, const dsl_gpu_job *job);
/* Waits for all earlier work, reports its fault if it had one, and copies to the host. */
int dsl_gpu_fetch(dsl_worker *worker, void *to, const void *from, int64_t bytes);
/* Does the product with cuBLAS, without regard to DSL_PRODUCT_STRONG, if that is installed and the
 * product is large and suits it. Sets `done` to say whether it did. */
int dsl_gpu_product(dsl_worker *worker, const dsl_product *product, int64_t dtype, bool *done);

/* ---- For callers whose arrays are on the host ---- */

/* In either direction. Ordinary host memory is done with by the time that this returns. */
int dsl_gpu_copy(dsl_worker *worker, void *to, const void *from, int64_t bytes);
/* Waits for all earlier work, and leaves its fault to be found later. */
void dsl_gpu_drain(dsl_context *context);
/* Of a block from dsl_gpu_alloc_result, in the same call or a later one. */
void dsl_gpu_free_result(dsl_worker *worker, void *block);
