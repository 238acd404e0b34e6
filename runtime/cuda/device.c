/* Opening a device, the two ends of a call on it, and its faults.
 *
 * A context adopts the CUDA context that is current at its first call, or else the primary context
 * of the first device. That is current during its calls, and only then. */
#include "cuda/device.h"

#include <stdlib.h>

int dsl_gpu_check(Device *device, int error, const char *what)
{
    if (!error)
        return DSL_OK;
    const char *text = NULL;
    if (error == CUDA_ERROR_NO_DEVICE)
        text = "no NVIDIA GPU was found";
    else if (error == DSL_CUBLAS_FAILED)
        text = "cuBLAS failed";
    else if (error == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        text = "the NVIDIA driver is too old for them";
    else if (error == CUDA_ERROR_NO_BINARY_FOR_GPU || error == CUDA_ERROR_INVALID_PTX)
        text = "they do not suit this GPU; rebuild with --gpu set to its architecture";
    else
        device->driver.cuGetErrorString(error, &text);
    return dsl_fail(device->worker,
                    error == CUDA_ERROR_OUT_OF_MEMORY ? DSL_MEMORY_ERROR : DSL_RUNTIME_ERROR,
                    "error: cannot %s: %s", what, text ? text : "unknown driver error");
}

/* ---- Copies and faults ---- */

int dsl_gpu_copy(dsl_worker *worker, void *to, const void *from, int64_t bytes)
{
    Device *d = device_of(worker);
    int failure = dsl_gpu_flush(d);
    if (failure || bytes == 0)
        return failure;
    return dsl_gpu_check(d, d->driver.cuMemcpyAsync(to, from, (size_t)bytes, d->stream),
                         "copy to or from the GPU");
}

static int clear_status(Device *d)
{
    static const dsl_gpu_status clear;
    return dsl_gpu_copy(d->worker, d->status, &clear, sizeof clear.site);
}

static int report_fault(Device *d, dsl_gpu_status *status)
{
    const dsl_gpu_site *site = &d->current->module->sites[status->site - 1];
    dsl_array arguments[DSL_GPU_MOST_FAULT_ARGUMENTS];
    for (int64_t i = 0; i < site->argument_count; i++)
        arguments[i] = (dsl_array){&status->arguments[i], .dtype = (int32_t)site->dtypes[i]};
    dsl_fault(d->worker, (int)site->status, site->location, site->format, arguments);
    clear_status(d);
    return (int)site->status;
}

int dsl_gpu_fetch(dsl_worker *worker, void *to, const void *from, int64_t bytes)
{
    Device *d = device_of(worker);
    dsl_gpu_status status = {0};
    int failure = dsl_gpu_copy(worker, &status, d->status, d->may_have_faulted * sizeof status);
    d->may_have_faulted = false;
    failure = failure ? failure : dsl_gpu_copy(worker, to, from, status.site ? 0 : bytes);
    failure = failure
                  ? failure
                  : dsl_gpu_check(d, d->driver.cuStreamSynchronize(d->stream), "run on the GPU");
    return failure || !status.site ? failure : report_fault(d, &status);
}

void dsl_gpu_drain(dsl_context *context)
{
    Device *d = device_of(&context->caller);
    dsl_gpu_flush(d);
    d->driver.cuStreamSynchronize(d->stream);
}

/* ---- The ends of a call ---- */

static int end_call(dsl_device *base, int status)
{
    Device *d = (Device *)base;
    if (!d->current)
        return status;
    int copied = dsl_gpu_copy_back(d->worker);
    status = status ? status : copied;
    int late = d->may_have_faulted ? dsl_gpu_fetch(d->worker, NULL, NULL, 0) : dsl_gpu_flush(d);
    status = status ? status : late;
    dsl_gpu_reset_blocks(d, status == DSL_OK);
    d->current = NULL;
    d->driver.cuCtxPopCurrent(&(void *){0});
    return status;
}

static void close_device(dsl_device *base)
{
    Device *d = (Device *)base;
    if (d->cuda_context && d->driver.cuCtxPushCurrent(d->cuda_context) == 0) {
        d->driver.cuStreamSynchronize(d->stream);
        dsl_gpu_close_queue(d);
        dsl_gpu_close_blas(d);
        dsl_gpu_release_blocks(d);
        d->driver.cuMemFree(d->status);
        for (const LoadedModule *loaded = d->modules; loaded; loaded = loaded->next)
            d->driver.cuModuleUnload(loaded->handle);
        d->driver.cuCtxPopCurrent(&(void *){0});
    }
    if (d->holds_primary_context)
        d->driver.cuDevicePrimaryCtxRelease(0);
    while (d->modules) {
        LoadedModule *loaded = d->modules;
        d->modules = loaded->next;
        free(loaded);
    }
    free(d->blocks);
    free(d);
}

static int attach(Device *d)
{
    const dsl_gpu_driver *driver = &d->driver;
    int error = driver->cuInit(0), ordinal = 0;
    error = error ? error : driver->cuCtxGetCurrent(&d->cuda_context);
    if (!error && !d->cuda_context) {
        error = driver->cuDevicePrimaryCtxRetain(&d->cuda_context, 0);
        d->holds_primary_context = !error;
    }
    error = error ? error : driver->cuCtxPushCurrent(d->cuda_context);
    if (error)
        return dsl_gpu_check(d, error, "open the GPU");
    error = driver->cuCtxGetDevice(&ordinal);
    error = error ? error
                  : driver->cuDeviceGetAttribute(
                        &d->most_shared_bytes,
                        CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, ordinal);
    error = error ? error : driver->cuMemAlloc((void **)&d->status, sizeof *d->status);
    int failure = error ? dsl_gpu_check(d, error, "open the GPU") : clear_status(d);
    driver->cuCtxPopCurrent(&(void *){0});
    return failure;
}

static int open_device(dsl_worker *worker, const dsl_gpu_module *module)
{
    Device *d = malloc(sizeof *d);
    if (!d)
        return dsl_fail(worker, DSL_MEMORY_ERROR, "error: out of memory");
    *d = (Device){
        {end_call, close_device}, .worker = worker, .stream = worker->context->options.stream};
    const char *problem = module->open(&d->driver);
    int failure = problem ? dsl_fail(worker, DSL_RUNTIME_ERROR, "error: %s", problem) : DSL_OK;
    worker->context->device = &d->base;
    failure = failure ? failure : attach(d);
    if (failure) {
        close_device(&d->base);
        worker->context->device = NULL;
    }
    return failure;
}

static int load_module(Device *d, const dsl_gpu_module *module)
{
    LoadedModule *loaded =
        calloc(1, sizeof *loaded + sizeof(void *) * (size_t)module->kernel_count);
    if (!loaded)
        return dsl_fail(d->worker, DSL_MEMORY_ERROR, "error: out of memory");
    const void *image = d->driver.is_simulated ? (const void *)module : module->ptx;
    int error = d->driver.cuModuleLoadData(&loaded->handle, image);
    if (error) {
        free(loaded);
        return dsl_gpu_check(d, error, "load the GPU kernels");
    }
    loaded->module = module;
    loaded->next = d->modules;
    d->current = d->modules = loaded;
    return DSL_OK;
}

int dsl_gpu_begin(dsl_worker *worker, const dsl_gpu_module *module)
{
    int failure = device_of(worker) ? DSL_OK : open_device(worker, module);
    Device *d = device_of(worker);
    if (failure || d->current)
        return failure;
    failure = dsl_gpu_check(d, d->driver.cuCtxPushCurrent(d->cuda_context), "open the GPU");
    if (failure)
        return failure;
    for (d->current = d->modules; d->current; d->current = d->current->next)
        if (d->current->module == module)
            return DSL_OK;
    failure = load_module(d, module);
    if (failure)
        d->driver.cuCtxPopCurrent(&(void *){0});
    return failure;
}
