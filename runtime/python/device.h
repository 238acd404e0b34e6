/* The part of the binding that only a module for a GPU has. What returns false or NULL has raised
 * an exception. */
#pragma once

#include "python/python.h"

#include "cuda/views.h"

/* ---- device_array.c ---- */

/* A row-major array that shares the ownership of a block. */
typedef struct {
    PyVarObject head; /* whose size is the rank */
    dsl_gpu_block *block;
    int dtype;
    int64_t shape[];
} DeviceArray;

extern PyTypeObject python_device_array_type;

PyObject *python_device_array_new(dsl_gpu_block *block, int dtype, int rank, const int64_t *shape);
/* A NumPy array with its elements. */
PyObject *python_device_array_to_host(PyObject *self);

/* ---- device_borrow.c ---- */

/* The stream that `stream=` names: the default one for NULL or None. */
bool python_read_stream(PyObject *object, dsl_stream *stream);

/* If the argument is on a GPU, sets `array` and `is_on_device`, for use on `stream`. `owner` is set
 * to the stream that must be kept in order with that one, to DSL_NO_STREAM if there is none, and to
 * DSL_ANY_STREAM if the owner has done its part but does not say where it works. */
bool python_borrow(Argument *argument, const char *name, dsl_stream stream, dsl_stream *owner);
/* For a borrowed argument that is to be written, and is not known to be read-only. */
bool python_check_writable(const Argument *argument, const char *name);

/* ---- device_call.c ---- */

/* Takes a turn on the GPU, without the GIL. */
bool python_take_turn(dsl_stream stream, dsl_gpu_work *work, void *state);
/* `strides` may be NULL for row-major ones. */
void python_set_view(dsl_view *view, const dsl_array *array, const int64_t *strides);
PyObject *python_download(const dsl_view *view, dsl_stream stream);

typedef struct {
    Call *call;
    dsl_stream stream;
    int64_t output_count;
    Argument *outputs; /* from `out=`, with NULL for `given` where there is none */
    dsl_view *views;   /* of the parameters, then of the results */
    bool has_device_arrays;
    bool has_strangers; /* arrays whose owners' streams are unknown, as for those on the host */
    /* For a ufunc, the shape that the first axis of each value stands for. */
    int outer_rank;
    int64_t outer_shape[DSL_MOST_VIEW_AXES];
} DeviceCall;

/* Borrows the device arrays of a call, and gives it to `make`. */
bool python_with_device_call(Call *call, bool (*make)(DeviceCall *device, void *state),
                             void *state);
/* The steps that come after the call's variant is chosen and its arguments are converted. Between
 * them, a ufunc broadcasts the views of the parameters and flattens their values. */
bool python_view_operands(DeviceCall *device);
bool python_run_on_device(DeviceCall *device);
