/* Calls code that was built for a GPU with arrays that are on the host. All of these come after
 * dsl_gpu_begin, and take the parameters and then the results of a variant, with their shapes. */
#pragma once

#include "core/module.h"
#include "cuda/abi.h"

typedef void *dsl_gpu_allocator(dsl_worker *worker, int64_t bytes, const char *location);

/* Describes the same values on the device, with room for the sized results. */
int dsl_gpu_mirror(dsl_worker *worker, const dsl_variant *variant, const dsl_array *host,
                   dsl_array *device, dsl_gpu_allocator *allocate);
/* Undoes a call: uploads the updated parameters again, and frees the results that it allocated. */
int dsl_gpu_restore(dsl_worker *worker, const dsl_variant *variant, const dsl_array *host,
                    const dsl_array *device);
/* Leaves the host's values as a call on the host would have. */
int dsl_gpu_collect(dsl_worker *worker, const dsl_variant *variant, const dsl_array *device,
                    dsl_array *host);

/* A whole call, whose results are all sized. Like the variant's own, it reads only the `data` of
 * the values. */
typedef struct {
    const dsl_variant *variant;
    const int64_t *sizes;
    const dsl_array *values;
} dsl_host_call;

int dsl_gpu_call_mirrored(dsl_worker *worker, void *host_call);
