/* Element types, and arrays described at run time. */
#include "core/element.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>

_Static_assert(LDBL_MANT_DIG >= 64, "a dsl_number holds any 64-bit integer");

static const struct {
    char name[5];
    int8_t bytes;
} DTYPES[] = {
    [DSL_BOOL] = {"bool", 1}, [DSL_I8] = {"i8", 1},   [DSL_I16] = {"i16", 2},
    [DSL_I32] = {"i32", 4},   [DSL_I64] = {"i64", 8}, [DSL_U8] = {"u8", 1},
    [DSL_U16] = {"u16", 2},   [DSL_U32] = {"u32", 4}, [DSL_U64] = {"u64", 8},
    [DSL_F32] = {"f32", 4},   [DSL_F64] = {"f64", 8},
};

const char *dsl_dtype_name(dsl_dtype dtype)
{
    return DTYPES[dtype].name;
}

int dsl_dtype_bytes(dsl_dtype dtype)
{
    return DTYPES[dtype].bytes;
}

bool dsl_casts_safely(dsl_dtype from, dsl_dtype to)
{
    if (from == to || from == DSL_BOOL || to == DSL_F64)
        return true;
    bool is_wider = dsl_dtype_bytes(to) > dsl_dtype_bytes(from);
    return is_wider && (to == DSL_F32 || (!dsl_is_float(from) && dsl_is_signed(to)) ||
                        (!dsl_is_float(from) && !dsl_is_signed(from)));
}

dsl_number dsl_element(const dsl_array *array, int64_t index)
{
    const void *data = array->data;
    switch ((dsl_dtype)array->dtype) {
    case DSL_BOOL: return ((const uint8_t *)data)[index] != 0;
    case DSL_I8: return ((const int8_t *)data)[index];
    case DSL_I16: return ((const int16_t *)data)[index];
    case DSL_I32: return ((const int32_t *)data)[index];
    case DSL_I64: return ((const int64_t *)data)[index];
    case DSL_U8: return ((const uint8_t *)data)[index];
    case DSL_U16: return ((const uint16_t *)data)[index];
    case DSL_U32: return ((const uint32_t *)data)[index];
    case DSL_U64: return ((const uint64_t *)data)[index];
    case DSL_F32: return ((const float *)data)[index];
    case DSL_F64: return ((const double *)data)[index];
    }
    __builtin_unreachable();
}

void dsl_integer_range(dsl_dtype dtype, int64_t *least, uint64_t *greatest)
{
    int bits = dtype == DSL_BOOL ? 1 : 8 * dsl_dtype_bytes(dtype) - dsl_is_signed(dtype);
    *greatest = UINT64_MAX >> (64 - bits);
    *least = dsl_is_signed(dtype) ? -(int64_t)*greatest - 1 : 0;
}

bool dsl_store_number(dsl_number number, dsl_dtype dtype, void *element)
{
    if (dtype == DSL_F64)
        return isfinite(*(double *)element = (double)number) || !isfinite(number);
    if (dtype == DSL_F32)
        return isfinite(*(float *)element = (float)number) || !isfinite(number);
    int64_t least;
    uint64_t greatest;
    dsl_integer_range(dtype, &least, &greatest);
    if (!(number >= least && number <= greatest))
        return false;
    uint64_t bits = number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
    switch (dsl_dtype_bytes(dtype)) {
    case 1: *(uint8_t *)element = (uint8_t)bits; break;
    case 2: *(uint16_t *)element = (uint16_t)bits; break;
    case 4: *(uint32_t *)element = (uint32_t)bits; break;
    default: *(uint64_t *)element = bits; break;
    }
    return number < 0 ? (int64_t)bits == number : bits == number;
}

int64_t dsl_element_count(const dsl_array *array)
{
    return dsl_array_bytes(array) / dsl_dtype_bytes(array->dtype);
}

int64_t dsl_array_bytes(const dsl_array *array)
{
    /* As in NumPy, the other dimensions of an empty array must not overflow either. */
    int64_t bytes = dsl_dtype_bytes(array->dtype);
    bool is_empty = false;
    for (int axis = 0; axis < array->rank; axis++) {
        int64_t length = array->shape[axis];
        is_empty |= length == 0;
        if (length < 0 || (length && __builtin_mul_overflow(bytes, length, &bytes)))
            return -1;
    }
    return is_empty ? 0 : bytes;
}

const char *dsl_shape_text(const int64_t *shape, int64_t rank, char text[DSL_SHAPE_TEXT])
{
    enum { LONGEST_ITEM = sizeof ", -9223372036854775808, ...]" };
    int length = sprintf(text, "["), axis = 0;
    for (; axis < rank && length < DSL_SHAPE_TEXT - LONGEST_ITEM; axis++)
        length += sprintf(text + length, "%s%" PRId64, axis ? ", " : "", shape[axis]);
    sprintf(text + length, axis < rank ? ", ...]" : "]");
    return text;
}
