/* The part of NVIDIA's driver API that the runtime uses, as a table that the simulator can fill in
 * too. The names and numbers are those of cuda.h. Handles and device addresses are pointers. */
#pragma once

#include "cuda/abi.h"

#include <stddef.h>

enum {
    CUDA_ERROR_OUT_OF_MEMORY = 2,
    CUDA_ERROR_NO_DEVICE = 100,
    CUDA_ERROR_NO_BINARY_FOR_GPU = 209,
    CUDA_ERROR_INVALID_PTX = 218,
    CUDA_ERROR_UNSUPPORTED_PTX_VERSION = 222,
    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_CAPTURE_MODE_RELAXED = 2,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
};

/* Each returns 0 or an error. The second column ends the name of the symbol. */
#define DSL_GPU_DRIVER_FUNCTIONS(X)                                                              \
    X(cuInit, "", unsigned flags)                                                                \
    X(cuGetErrorString, "", int error, const char **text)                                        \
    X(cuDeviceGetAttribute, "", int *value, int attribute, int device)                           \
    X(cuDevicePrimaryCtxRetain, "", void **context, int device)                                  \
    X(cuDevicePrimaryCtxRelease, "_v2", int device)                                              \
    X(cuCtxGetCurrent, "", void **context)                                                       \
    X(cuCtxGetDevice, "", int *device)                                                           \
    X(cuCtxPushCurrent, "_v2", void *context)                                                    \
    X(cuCtxPopCurrent, "_v2", void **context)                                                    \
    X(cuCtxSynchronize, "", void)                                                                \
    X(cuModuleLoadData, "", void **module, const void *image)                                    \
    X(cuModuleUnload, "", void *module)                                                          \
    X(cuModuleGetFunction, "", void **function, void *module, const char *name)                  \
    X(cuFuncSetAttribute, "", void *function, int attribute, int value)                          \
    X(cuMemAlloc, "_v2", void **block, size_t bytes)                                             \
    X(cuMemFree, "_v2", void *block)                                                             \
    X(cuMemGetInfo, "_v2", size_t *available, size_t *total)                                     \
    X(cuPointerGetAttribute, "", void *value, int attribute, const void *address)                \
    X(cuMemcpyAsync, "", void *to, const void *from, size_t bytes, void *stream)                 \
    X(cuLaunchKernel, "", void *function, unsigned blocks, unsigned blocks_y, unsigned blocks_z, \
      unsigned threads, unsigned threads_y, unsigned threads_z, unsigned shared_bytes,           \
      void *stream, void **arguments, void **extra)                                              \
    X(cuStreamCreate, "", void **stream, unsigned flags)                                         \
    X(cuStreamDestroy, "_v2", void *stream)                                                      \
    X(cuStreamBeginCapture, "_v2", void *stream, int mode)                                       \
    X(cuStreamEndCapture, "", void *stream, void **graph)                                        \
    X(cuGraphInstantiateWithFlags, "", void **executable, void *graph, unsigned long long flags) \
    X(cuGraphDestroy, "", void *graph)                                                           \
    X(cuGraphLaunch, "", void *executable, void *stream)                                         \
    X(cuGraphExecDestroy, "", void *executable)                                                  \
    X(cuEventCreate, "", void **event, unsigned flags)                                           \
    X(cuEventRecord, "", void *event, void *stream)                                              \
    X(cuStreamWaitEvent, "", void *stream, void *event, unsigned flags)                          \
    X(cuStreamIsCapturing, "", void *stream, int *status)                                        \
    X(cuStreamSynchronize, "", void *stream)

typedef struct dsl_gpu_driver {
#define X(name, ending, ...) int (*name)(__VA_ARGS__);
    DSL_GPU_DRIVER_FUNCTIONS(X)
#undef X
    /* Its module images are dsl_gpu_module descriptors, and it has no graphs and no cuBLAS. */
    bool is_simulated;
} dsl_gpu_driver;
