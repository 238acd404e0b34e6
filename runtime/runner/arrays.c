/* Making and rearranging arrays. */
#include "runner/arrays.h"

#include <string.h>

dsl_array runner_new_array(Session *session, dsl_dtype dtype, int rank, const int64_t *shape)
{
    int64_t *own_shape = RUNNER_NEW(session, int64_t, rank);
    for (int axis = 0; axis < rank; axis++)
        own_shape[axis] = shape[axis];
    dsl_array array = {NULL, own_shape, rank, dtype};
    array.data = runner_buffer(session, dsl_array_bytes(&array));
    return array;
}

dsl_array runner_copy_array(Session *session, const dsl_array *array)
{
    dsl_array copy = runner_new_array(session, array->dtype, array->rank, array->shape);
    memcpy(copy.data, array->data, (size_t)dsl_array_bytes(array));
    return copy;
}

/* Returns the end of what it wrote. */
static char *gather_axis(const dsl_array *array, const int64_t *strides, int axis, const char *from,
                         char *to)
{
    if (axis == array->rank)
        return mempcpy(to, from, (size_t)dsl_dtype_bytes(array->dtype));
    for (int64_t i = 0; i < array->shape[axis]; i++)
        to = gather_axis(array, strides, axis + 1, from + i * strides[axis], to);
    return to;
}

dsl_array runner_gather(Session *session, const dsl_array *array, const int64_t *strides)
{
    dsl_array copy = runner_new_array(session, array->dtype, array->rank, array->shape);
    if (dsl_array_bytes(array) > 0)
        gather_axis(array, strides, 0, array->data, copy.data);
    return copy;
}
