/* A GPU whose arrays pass to and from other libraries in the process.
 *
 * All of a module's work goes through one context, a turn at a time. Each turn names its stream,
 * and the device runs it after the turn before. So any turn may use, or reuse, the memory of any
 * earlier one, and a stream that has had a turn sees every result so far. */
#pragma once

#include "core/module.h"
#include "cuda/abi.h"

#include <stdatomic.h>

/* A CUstream, or one of these, which are numbered as DLPack and CUDA's array interface have it. */
typedef intptr_t dsl_stream;
enum { DSL_ANY_STREAM = -1, DSL_NO_STREAM, DSL_DEFAULT_STREAM, DSL_THREAD_STREAM };

typedef int dsl_gpu_work(dsl_worker *worker, void *state);

/* Waits for a turn, and does the work in it. A fault is recorded as `caller`'s. */
int dsl_gpu_take_turn(dsl_worker *caller, const dsl_gpu_module *module, dsl_stream stream,
                      dsl_gpu_work *work, void *state);

/* Device memory that lasts beyond its turn, until its last user lets go. It then rejoins the
 * workspace. */
typedef struct dsl_gpu_block {
    void *data;
    int64_t capacity;
    int ordinal; /* of its device */
    atomic_long users;
    dsl_stream lent_to; /* where another library may have queued work on it */
    struct dsl_gpu_block *next;
} dsl_gpu_block;

/* These may be called on any thread and at any time, and never wait. */
void dsl_gpu_retain(dsl_gpu_block *block);
void dsl_gpu_release(dsl_gpu_block *block);

/* ---- During a turn ---- */

/* Takes a block from dsl_gpu_alloc or dsl_gpu_alloc_result, for one user. NULL after a fault. */
dsl_gpu_block *dsl_gpu_keep(dsl_worker *worker, void *data);
/* Notes that another library will use the block on a stream, or on DSL_ANY_STREAM. */
void dsl_gpu_lend(dsl_gpu_block *block, dsl_stream stream);

/* Makes the rest of the turn follow what is queued on a stream, and the reverse. They do nothing
 * for DSL_NO_STREAM and DSL_ANY_STREAM. */
int dsl_gpu_follow(dsl_worker *worker, dsl_stream stream);
int dsl_gpu_precede(dsl_worker *worker, dsl_stream stream);

/* Fails unless the address is on this device. `name` is that of the argument. */
int dsl_gpu_check_address(dsl_worker *worker, const void *address, const char *name);

/* Work that gives the driver all the memory that is not in use. */
dsl_gpu_work dsl_gpu_trim;
