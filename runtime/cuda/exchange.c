#include "cuda/exchange.h"

#include "cuda/device.h"

#include <pthread.h>
#include <stdlib.h>

static struct {
    pthread_mutex_t lock; /* held for a turn */
    dsl_context *context;
    int ordinal;
    dsl_stream stream; /* of the latest turn */
    /* The end of a turn is recorded at once, since its stream may be destroyed. That of a turn on
     * the default stream is recorded only when another stream needs it. */
    void *turn_ended, *handover;
    _Atomic(dsl_gpu_block *) released;
} shared = {PTHREAD_MUTEX_INITIALIZER, .stream = DSL_DEFAULT_STREAM};

/* ---- Streams ---- */

static void *handle_of(dsl_stream stream)
{
    return stream == DSL_DEFAULT_STREAM ? NULL : (void *)stream; // NOLINT(*-no-int-to-ptr)
}

static int check_order(Device *d, int error)
{
    return dsl_gpu_check(d, error, "order the GPU's streams");
}

static int order(Device *d, dsl_stream earlier, dsl_stream later)
{
    if (earlier == later || earlier <= DSL_NO_STREAM || later <= DSL_NO_STREAM)
        return DSL_OK;
    int failure = dsl_gpu_flush(d);
    if (failure)
        return failure;
    int error = d->driver.cuEventRecord(shared.handover, handle_of(earlier));
    error = error ? error : d->driver.cuStreamWaitEvent(handle_of(later), shared.handover, 0);
    return check_order(d, error);
}

int dsl_gpu_follow(dsl_worker *worker, dsl_stream stream)
{
    return order(device_of(worker), stream, shared.stream);
}

int dsl_gpu_precede(dsl_worker *worker, dsl_stream stream)
{
    return order(device_of(worker), shared.stream, stream);
}

int dsl_gpu_check_address(dsl_worker *worker, const void *address, const char *name)
{
    int ordinal;
    if (device_of(worker)->driver.cuPointerGetAttribute(
            &ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, address))
        return dsl_fail(worker, DSL_VALUE_ERROR, "error: argument '%s' is not in a GPU's memory",
                        name);
    if (ordinal != shared.ordinal)
        return dsl_fail(worker, DSL_VALUE_ERROR,
                        "error: argument '%s' is on GPU %d, but this module runs on GPU %d, which "
                        "was current at its first call",
                        name, ordinal, shared.ordinal);
    return DSL_OK;
}

/* ---- Blocks ---- */

dsl_gpu_block *dsl_gpu_keep(dsl_worker *worker, void *data)
{
    dsl_gpu_block *block = malloc(sizeof *block);
    if (block)
        *block = (dsl_gpu_block){data, dsl_gpu_remove_block(device_of(worker), data),
                                 shared.ordinal, .users = 1};
    else
        dsl_fail(worker, DSL_MEMORY_ERROR, "error: out of memory");
    return block;
}

void dsl_gpu_lend(dsl_gpu_block *block, dsl_stream stream)
{
    bool is_only = block->lent_to == DSL_NO_STREAM || block->lent_to == stream;
    block->lent_to = is_only && stream != DSL_THREAD_STREAM ? stream : DSL_ANY_STREAM;
}

void dsl_gpu_retain(dsl_gpu_block *block)
{
    block->users++;
}

void dsl_gpu_release(dsl_gpu_block *block)
{
    if (--block->users > 0)
        return;
    block->next = shared.released;
    while (!atomic_compare_exchange_weak(&shared.released, &block->next, block))
        continue;
}

/* A library lets go of an array once it has queued its work on it. Unless that was on this turn's
 * stream, only waiting for the whole device makes the memory safe to use again. */
static int reclaim_blocks(Device *d)
{
    bool may_be_in_use = false;
    for (dsl_gpu_block *block = atomic_exchange(&shared.released, NULL), *next; block;
         block = next) {
        may_be_in_use |= block->lent_to != DSL_NO_STREAM && block->lent_to != shared.stream;
        dsl_gpu_add_block(d, block->data, block->capacity);
        next = block->next;
        free(block);
    }
    return may_be_in_use ? dsl_gpu_check(d, d->driver.cuCtxSynchronize(), "run on the GPU")
                         : DSL_OK;
}

int dsl_gpu_trim(dsl_worker *worker, void *state)
{
    (void)state;
    dsl_gpu_release_blocks(device_of(worker));
    return DSL_OK;
}

/* ---- Turns ---- */

static int prepare(Device *d)
{
    int error = d->driver.cuCtxGetDevice(&shared.ordinal);
    error = error ? error : d->driver.cuEventCreate(&shared.handover, CU_EVENT_DISABLE_TIMING);
    error = error ? error : d->driver.cuEventCreate(&shared.turn_ended, CU_EVENT_DISABLE_TIMING);
    return dsl_gpu_check(d, error, "open the GPU");
}

static int change_stream(Device *d, dsl_stream stream)
{
    int failure =
        shared.stream == DSL_DEFAULT_STREAM
            ? order(d, DSL_DEFAULT_STREAM, stream)
            : check_order(d, d->driver.cuStreamWaitEvent(handle_of(stream), shared.turn_ended, 0));
    if (!failure) {
        shared.stream = stream;
        d->stream = handle_of(stream);
    }
    return failure;
}

/* A turn that has failed may have queued work too. */
static int end_turn(Device *d, int status)
{
    int late = d->may_have_faulted ? dsl_gpu_fetch(d->worker, NULL, NULL, 0) : dsl_gpu_flush(d);
    int error = d->stream ? d->driver.cuEventRecord(shared.turn_ended, d->stream) : 0;
    return status ? status : late ? late : check_order(d, error);
}

static int run_turn(dsl_worker *worker, const dsl_gpu_module *module, dsl_stream stream,
                    dsl_gpu_work *work, void *state)
{
    int status = dsl_gpu_begin(worker, module);
    Device *d = device_of(worker);
    status = status || shared.turn_ended ? status : prepare(d);
    status = status ? status : change_stream(d, stream);
    if (status)
        return status;
    status = reclaim_blocks(d);
    return end_turn(d, status ? status : work(worker, state));
}

int dsl_gpu_take_turn(dsl_worker *caller, const dsl_gpu_module *module, dsl_stream stream,
                      dsl_gpu_work *work, void *state)
{
    pthread_mutex_lock(&shared.lock);
    int status = DSL_MEMORY_ERROR;
    if (shared.context || (shared.context = dsl_context_new(NULL))) {
        dsl_worker *worker = dsl_call_begin(shared.context, "");
        status = dsl_call_end(shared.context, run_turn(worker, module, stream, work, state));
    }
    if (status)
        dsl_fail(caller, status, "%s",
                 shared.context ? dsl_error(shared.context) : "error: out of memory");
    pthread_mutex_unlock(&shared.lock);
    return status;
}
