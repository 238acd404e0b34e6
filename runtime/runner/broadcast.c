/* Calls of exported ufuncs. A variant maps over one leading axis, so the arguments are broadcast
 * as NumPy would, and their outer axes flattened into that one. */
#include "runner/command.h"

static int core_rank(const Call *call, int64_t parameter)
{
    return (int)call->variant->parameters[parameter].rank - 1;
}

static _Noreturn void refuse_shapes(Session *session, const Call *call)
{
    const char *shapes = NULL;
    for (int64_t i = 0; i < call->variant->parameter_count; i++) {
        char text[DSL_SHAPE_TEXT];
        dsl_shape_text(call->values[i].shape, call->values[i].rank, text);
        shapes = runner_list(
            session, shapes,
            runner_string(session, "'%s' has shape %s", call->variant->parameters[i].name, text));
    }
    runner_fail(session, STATUS_FAULT, "the arguments cannot be broadcast together for %s: %s",
                call->entry->ufunc_signature, shapes);
}

static void find_outer_shape(Session *session, Call *call)
{
    int64_t count = call->variant->parameter_count;
    for (int64_t i = 0; i < count; i++) {
        int outer = call->values[i].rank - core_rank(call, i);
        if (outer < 0)
            refuse_shapes(session, call);
        while (call->outer_rank < outer)
            call->outer_shape[call->outer_rank++] = 1;
    }
    for (int64_t i = 0; i < count; i++) {
        int outer = call->values[i].rank - core_rank(call, i);
        int64_t *lengths = call->outer_shape + call->outer_rank - outer;
        for (int axis = 0; axis < outer; axis++) {
            int64_t length = call->values[i].shape[axis];
            if (lengths[axis] == 1)
                lengths[axis] = length;
            else if (length != 1 && length != lengths[axis])
                refuse_shapes(session, call);
        }
    }
}

/* The array with its axes before the last `core` replaced by the outer shape. */
static dsl_array with_outer_shape(Session *session, const Call *call, dsl_array array, int core)
{
    int rank = call->outer_rank + core;
    int64_t *shape = RUNNER_NEW(session, int64_t, rank);
    for (int axis = 0; axis < rank; axis++)
        shape[axis] = axis < call->outer_rank ? call->outer_shape[axis]
                                              : array.shape[axis + array.rank - rank];
    return (dsl_array){array.data, shape, rank, array.dtype};
}

static dsl_array flatten(Session *session, const Call *call, const dsl_array *array, int core)
{
    dsl_array full = with_outer_shape(session, call, *array, core);
    if (dsl_array_bytes(&full) != dsl_array_bytes(array)) {
        int64_t *strides = RUNNER_NEW(session, int64_t, full.rank);
        int64_t stride = dsl_dtype_bytes(array->dtype);
        for (int axis = array->rank; axis-- > 0; stride *= array->shape[axis])
            strides[axis + full.rank - array->rank] = array->shape[axis] == 1 ? 0 : stride;
        full = runner_gather(session, &full, strides);
    }
    int64_t *shape = RUNNER_NEW(session, int64_t, 1 + core);
    shape[0] = 1;
    for (int axis = 0; axis < call->outer_rank; axis++)
        shape[0] *= call->outer_shape[axis];
    for (int axis = 0; axis < core; axis++)
        shape[1 + axis] = full.shape[call->outer_rank + axis];
    return (dsl_array){full.data, shape, 1 + core, full.dtype};
}

void runner_broadcast(Session *session, Call *call)
{
    find_outer_shape(session, call);
    for (int64_t i = 0; i < call->variant->parameter_count; i++)
        call->values[i] = flatten(session, call, &call->values[i], core_rank(call, i));
}

void runner_unflatten(Session *session, Call *call)
{
    for (int64_t i = 0; i < call->variant->parameter_count + call->variant->result_count; i++)
        call->values[i] =
            with_outer_shape(session, call, call->values[i], call->values[i].rank - 1);
}
