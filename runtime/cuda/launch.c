/* Launches a kernel, after finding it the memory that it asks for. */
#include "cuda/device.h"

#include <string.h>

enum {
    MOST_SHARED_BYTES = 100 << 10, /* with more, too few blocks would run at once */
    HEAP_FRACTION = 8,             /* of the device's memory, */
    MOST_HEAP_SHIFT = 32,          /* up to 4 GiB */
};

static int shared_limit(const Device *d)
{
    int room = d->most_shared_bytes - DSL_GPU_EXCHANGE_WORDS * (int)sizeof(uint64_t);
    return room < MOST_SHARED_BYTES ? room : MOST_SHARED_BYTES;
}

static int find_function(Device *d, const dsl_gpu_kernel *kernel, void **function)
{
    int error = d->driver.cuModuleGetFunction(function, d->current->handle, kernel->name);
    if (!error && kernel->flags & DSL_GPU_TAKES_SCRATCH)
        error = d->driver.cuFuncSetAttribute(
            *function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, shared_limit(d));
    return dsl_gpu_check(d, error, "load the GPU kernels");
}

static void *open_heap(Device *d, const char *location)
{
    size_t available, total = 0, most = (size_t)1 << MOST_HEAP_SHIFT;
    d->driver.cuMemGetInfo(&available, &total);
    size_t bytes = total / HEAP_FRACTION < most ? total / HEAP_FRACTION : most;
    char *heap = dsl_gpu_alloc(d->worker, (int64_t)bytes, location);
    if (!heap)
        return NULL;
    char *ends[] = {heap, heap + bytes};
    return dsl_gpu_copy(d->worker, &d->status->heap_next, ends, sizeof ends) ? NULL : heap;
}

int dsl_gpu_launch(dsl_worker *worker, const dsl_gpu_job *job)
{
    Device *d = device_of(worker);
    const dsl_gpu_kernel *kernel = &d->current->module->kernels[job->kernel];
    void **function = &d->current->functions[job->kernel], *scratch = NULL, *heap = NULL;
    if (job->blocks <= 0)
        return DSL_OK;
    int failure = *function ? DSL_OK : find_function(d, kernel, function);
    if (failure)
        return failure;

    int64_t bytes = job->scratch_bytes;
    if (bytes < 0 || bytes > shared_limit(d)) {
        if (__builtin_mul_overflow(bytes, job->blocks, &bytes))
            bytes = -1;
        if (!(scratch = dsl_gpu_alloc(worker, bytes, kernel->location)))
            return DSL_MEMORY_ERROR;
    }
    if (kernel->flags & DSL_GPU_USES_HEAP && !(heap = open_heap(d, kernel->location)))
        return DSL_MEMORY_ERROR;

    int64_t count = kernel->argument_count;
    uint64_t arguments[count + 2];
    memcpy(arguments, job->arguments, sizeof *arguments * (size_t)count);
    if (kernel->flags & DSL_GPU_TAKES_SCRATCH)
        arguments[count++] = (uintptr_t)scratch;
    if (kernel->flags & DSL_GPU_TAKES_STATUS)
        arguments[count++] = (uintptr_t)d->status;
    d->may_have_faulted |= (kernel->flags & DSL_GPU_MAY_FAULT) != 0;
    Launch launch = {*function, (uint32_t)job->blocks, (uint32_t)job->threads,
                     scratch ? 0 : (uint32_t)bytes, (uint32_t)count};
    dsl_gpu_free(worker, scratch);
    dsl_gpu_free(worker, heap);
    return dsl_gpu_enqueue(d, launch, arguments);
}
