/* Where a strided array lies in memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The addresses [low, high) that its elements are among. */
typedef struct {
    char *low, *high;
} dsl_extent;

/* The strides are in bytes. */
static inline dsl_extent dsl_extent_of(char *data, int rank, const int64_t *shape,
                                       const int64_t *strides, int64_t element_bytes)
{
    dsl_extent extent = {data, data + element_bytes};
    for (int axis = 0; axis < rank; axis++) {
        if (shape[axis] == 0)
            return (dsl_extent){NULL, NULL};
        *(strides[axis] < 0 ? &extent.low : &extent.high) += (shape[axis] - 1) * strides[axis];
    }
    return extent;
}

static inline bool dsl_extents_overlap(dsl_extent a, dsl_extent b)
{
    return a.low < b.high && b.low < a.high;
}
