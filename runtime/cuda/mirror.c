#include "cuda/mirror.h"

#include <stddef.h>

static const char LOCATION[] = "an argument or result";

static int64_t value_count(const dsl_variant *variant)
{
    return variant->parameter_count + variant->result_count;
}

static bool is_allocated_by_call(const dsl_variant *variant, int64_t i)
{
    return i >= variant->parameter_count &&
           !variant->results[i - variant->parameter_count].is_sized;
}

static bool is_updated(const dsl_variant *variant, int64_t i)
{
    return i < variant->parameter_count && variant->parameters[i].is_updated;
}

int dsl_gpu_mirror(dsl_worker *worker, const dsl_variant *variant, const dsl_array *host,
                   dsl_array *device, dsl_gpu_allocator *allocate)
{
    int status = DSL_OK;
    for (int64_t i = 0; !status && i < value_count(variant); i++) {
        bool is_parameter = i < variant->parameter_count;
        device[i] = host[i];
        if (is_allocated_by_call(variant, i) || (is_parameter && host[i].rank == 0))
            continue;
        int64_t bytes = dsl_array_bytes(&host[i]);
        device[i].data = allocate(worker, bytes, LOCATION);
        status = device[i].data
                     ? dsl_gpu_copy(worker, device[i].data, host[i].data, is_parameter ? bytes : 0)
                     : DSL_MEMORY_ERROR;
    }
    return status;
}

int dsl_gpu_restore(dsl_worker *worker, const dsl_variant *variant, const dsl_array *host,
                    const dsl_array *device)
{
    int status = DSL_OK;
    for (int64_t i = 0; !status && i < value_count(variant); i++) {
        if (is_updated(variant, i))
            status = dsl_gpu_copy(worker, device[i].data, host[i].data, dsl_array_bytes(&host[i]));
        else if (is_allocated_by_call(variant, i))
            dsl_gpu_free_result(worker, device[i].data);
    }
    return status ? status : dsl_gpu_fetch(worker, NULL, NULL, 0);
}

int dsl_gpu_collect(dsl_worker *worker, const dsl_variant *variant, const dsl_array *device,
                    dsl_array *host)
{
    int status = DSL_OK;
    for (int64_t i = 0; !status && i < value_count(variant); i++) {
        int64_t bytes = dsl_array_bytes(&device[i]);
        if (is_allocated_by_call(variant, i) &&
            !(host[i].data = dsl_alloc_result(worker, bytes, LOCATION)))
            return DSL_MEMORY_ERROR;
        if (i >= variant->parameter_count || is_updated(variant, i))
            status = dsl_gpu_fetch(worker, host[i].data, device[i].data, bytes);
        if (is_allocated_by_call(variant, i))
            dsl_gpu_free_result(worker, device[i].data);
    }
    return status;
}

/* The same values with their types and shapes, which point into `dimensions`. */
static void describe(const dsl_variant *variant, const dsl_array *values, int64_t *dimensions,
                     dsl_array *described)
{
    for (int64_t i = 0; i < value_count(variant); i++) {
        const dsl_parameter *parameter =
            i < variant->parameter_count ? &variant->parameters[i] : NULL;
        const dsl_result *result =
            parameter ? NULL : &variant->results[i - variant->parameter_count];
        described[i] = (dsl_array){values[i].data, dimensions,
                                   (int32_t)(parameter ? parameter->rank : result->rank),
                                   (int32_t)(parameter ? parameter->dtype : result->dtype)};
        dimensions += described[i].rank;
    }
}

int dsl_gpu_call_mirrored(dsl_worker *worker, void *host_call)
{
    const dsl_host_call *call = host_call;
    const dsl_variant *variant = call->variant;
    int64_t dimensions[dsl_dimension_count(variant) + 1];
    dsl_array host[value_count(variant) + 1], device[value_count(variant) + 1];
    variant->shapes(call->sizes, call->values, dimensions, variant->user);
    describe(variant, call->values, dimensions, host);
    int status = dsl_gpu_mirror(worker, variant, host, device, dsl_gpu_alloc);
    status = status ? status : variant->call(worker, call->sizes, device, variant->user);
    return status ? status : dsl_gpu_collect(worker, variant, device, host);
}
