/* The layouts and numbers of DLPack 1, under the names that its own header gives them. */
#pragma once

#include "core/element.h"

enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAManaged = 13 };
enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBool = 6 };
enum { DLPACK_MAJOR_VERSION = 1, DLPACK_FLAG_BITMASK_READ_ONLY = 1 };

/* The names of capsules that no consumer has taken yet. */
#define DLPACK_CAPSULE "dltensor"
#define DLPACK_VERSIONED_CAPSULE "dltensor_versioned"
#define DLPACK_TABLE_CAPSULE "dlpack_exchange_api"

typedef struct {
    uint32_t major, minor;
} DLPackVersion;

typedef struct {
    uint8_t code, bits;
    uint16_t lanes;
} DLDataType;

static inline DLDataType dlpack_type(dsl_dtype dtype)
{
    uint8_t code = dtype == DSL_BOOL      ? kDLBool
                   : dsl_is_float(dtype)  ? kDLFloat
                   : dsl_is_signed(dtype) ? kDLInt
                                          : kDLUInt;
    return (DLDataType){code, (uint8_t)(8 * dsl_dtype_bytes(dtype)), .lanes = 1};
}

typedef struct {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    DLDataType dtype;
    int64_t *shape, *strides; /* in elements; NULL strides are row-major */
    uint64_t byte_offset;
} DLTensor;

typedef struct DLManagedTensor {
    DLTensor dl_tensor;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensor *self);
} DLManagedTensor;

typedef struct DLManagedTensorVersioned {
    DLPackVersion version;
    void *manager_ctx;
    void (*deleter)(struct DLManagedTensorVersioned *self);
    uint64_t flags;
    DLTensor dl_tensor;
} DLManagedTensorVersioned;

/* What a type's `__dlpack_c_exchange_api__` holds. The functions return 0, or else have raised. */
typedef struct {
    DLPackVersion version;
    void *prev_api;
    void *unused_here[3];
    int (*dltensor_from_py_object_no_sync)(void *object, DLTensor *tensor); /* or NULL */
    int (*current_work_stream)(int32_t device_type, int32_t device_id, void **stream);
} DLPackExchangeAPI;
