/* Calls of code that runs on a GPU. The results stay there if any array of the call is there. */
#include "python/device.h"

#include "core/element.h"
#include "cuda/mirror.h"

/* ---- Turns ---- */

static int take_turn(dsl_worker *worker, dsl_stream stream, dsl_gpu_work *work, void *state)
{
    PyThreadState *thread = PyGILState_Check() ? PyEval_SaveThread() : NULL;
    int status = dsl_gpu_take_turn(worker, dsl_main_module.gpu, stream, work, state);
    if (thread)
        PyEval_RestoreThread(thread);
    return status;
}

bool python_take_turn(dsl_stream stream, dsl_gpu_work *work, void *state)
{
    dsl_worker *worker = python_call_begin();
    return worker && python_call_end(take_turn(worker, stream, work, state));
}

int python_run(dsl_worker *worker, const dsl_variant *variant, const int64_t *sizes,
               dsl_array *values)
{
    return take_turn(worker, DSL_DEFAULT_STREAM, dsl_gpu_call_mirrored,
                     &(dsl_host_call){variant, sizes, values});
}

/* ---- Views ---- */

void python_set_view(dsl_view *view, const dsl_array *array, const int64_t *strides)
{
    view->data = array->data;
    view->rank = array->rank;
    view->dtype = array->dtype;
    uint64_t stride = (uint64_t)dsl_dtype_bytes(array->dtype);
    for (int axis = array->rank; axis-- > 0; stride *= (uint64_t)array->shape[axis]) {
        view->shape[axis] = array->shape[axis];
        view->strides[axis] = strides ? strides[axis] : (int64_t)stride;
    }
}

PyObject *python_download(const dsl_view *view, dsl_stream stream)
{
    PyObject *array = PyArray_SimpleNew(view->rank, view->shape, python_type_number(view->dtype));
    if (array && !python_take_turn(stream, dsl_gpu_download,
                                   &(dsl_download){view, PyArray_DATA((PyArrayObject *)array)}))
        Py_CLEAR(array);
    return array;
}

static dsl_view *output_view(const DeviceCall *device, int64_t index)
{
    return &device->views[device->call->variant->parameter_count + index];
}

/* `value` describes a converted argument, but on the device only its own array is to be believed.
 */
static void view_argument(dsl_view *view, const Argument *argument, dsl_array value)
{
    view->is_on_device = argument->is_on_device;
    if (argument->is_on_device)
        value.dtype = python_dtype_of(PyArray_DESCR(argument->array));
    python_set_view(view, &value, argument->is_on_device ? PyArray_STRIDES(argument->array) : NULL);
}

static bool view_output(DeviceCall *device, int64_t index)
{
    const dsl_result *result = &device->call->variant->results[index];
    if (!result->is_sized) {
        PyErr_Format(PyExc_ValueError,
                     "the shape of result %zd depends on values, so its 'out' must be None", index);
        return false;
    }
    Argument *output = &device->outputs[index];
    dsl_parameter parameter = {"out", .dtype = result->dtype, .is_updated = true};
    dsl_array value;
    if (!python_inspect(output, &parameter, &value) ||
        !python_convert(output, &parameter, &value) ||
        (output->is_on_device && !python_check_writable(output, "out")))
        return false;
    view_argument(output_view(device, index), output, value);
    return true;
}

bool python_view_operands(DeviceCall *device)
{
    const Call *call = device->call;
    for (int64_t i = 0; i < call->variant->parameter_count; i++) {
        const dsl_parameter *parameter = &call->variant->parameters[i];
        const Argument *argument = &call->arguments[i];
        if (argument->is_on_device && parameter->is_updated &&
            !python_check_writable(argument, parameter->name))
            return false;
        view_argument(&device->views[i], argument, call->values[i]);
    }
    for (int64_t i = 0; i < call->variant->result_count; i++)
        if (device->outputs[i].given && !view_output(device, i))
            return false;
    return true;
}

/* ---- Results ---- */

/* Gives the view of a result the shape that the caller is to see. Its `data` stays NULL if the
 * result is to have a block. */
static bool prepare_result(DeviceCall *device, int64_t index)
{
    Call *call = device->call;
    const dsl_result *declared = &call->variant->results[index];
    dsl_array *value = &call->values[call->variant->parameter_count + index];
    if (!declared->is_sized)
        return true;
    int flattened = call->entry->ufunc_signature != NULL, core = value->rank - flattened;
    int64_t shape[device->outer_rank + core + 1];
    memcpy(shape, device->outer_shape, sizeof *shape * (size_t)device->outer_rank);
    memcpy(shape + device->outer_rank, value->shape + flattened, sizeof *shape * (size_t)core);
    int rank = device->outer_rank + core;
    if (rank > DSL_MOST_VIEW_AXES) {
        PyErr_Format(PyExc_ValueError, "a result would have %d axes", rank);
        return false;
    }

    dsl_view *view = output_view(device, index);
    if (device->outputs[index].given) {
        if (view->rank == rank && PyArray_CompareLists(view->shape, shape, rank))
            return true;
        char has[DSL_SHAPE_TEXT], wanted[DSL_SHAPE_TEXT];
        PyErr_Format(PyExc_ValueError, "argument 'out' has shape %s, but the result has shape %s",
                     dsl_shape_text(view->shape, view->rank, has),
                     dsl_shape_text(shape, rank, wanted));
        return false;
    }
    bool stays = device->has_device_arrays && !(declared->is_python_number && declared->rank == 0);
    if (!stays && !python_allocate_result(call, index, rank, shape))
        return false;
    python_set_view(view, &(dsl_array){value->data, shape, rank, value->dtype}, NULL);
    return true;
}

static bool finish_result(DeviceCall *device, int64_t index)
{
    Call *call = device->call;
    PyObject **array = &call->results[index].array, *out = device->outputs[index].given;
    dsl_view *view = output_view(device, index);
    if (!view->block) {
        Py_XINCREF(out);
        *array = out ? out : *array;
        return true;
    }
    if (!call->variant->results[index].is_sized)
        python_set_view(view, &call->values[call->variant->parameter_count + index], NULL);
    *array = python_device_array_new(view->block, view->dtype, view->rank, view->shape);
    if (*array && !device->has_device_arrays)
        Py_SETREF(*array, python_device_array_to_host(*array));
    return *array;
}

/* ---- The call ---- */

bool python_run_on_device(DeviceCall *device)
{
    Call *call = device->call;
    const dsl_variant *variant = call->variant;
    int64_t sizes[DSL_MAX_SIZES], dimensions[dsl_dimension_count(variant) + 1];
    dsl_worker *worker = python_call_begin();
    if (!worker ||
        !python_call_end(dsl_bind(worker, variant, call->values, sizes, dimensions, NULL)))
        return false;
    for (int64_t i = 0; i < variant->result_count; i++)
        if (!prepare_result(device, i))
            return false;
    /* A stranger could be read, or freed, before the work on it is done. */
    bool waits = device->has_strangers && (!call->stream || call->stream == Py_None);
    dsl_view_call work = {&dsl_main_module, variant, sizes, call->values, device->views, waits};
    if (!python_take_turn(device->stream, dsl_gpu_call_views, &work))
        return false;
    for (int64_t i = 0; i < variant->result_count; i++)
        if (!finish_result(device, i))
            return false;
    return true;
}

static bool match_outputs(DeviceCall *device)
{
    PyObject *out = device->call->out;
    if (!out || out == Py_None)
        return true;
    PyObject **items = PyTuple_Check(out) ? PySequence_Fast_ITEMS(out) : &out;
    Py_ssize_t count = PyTuple_Check(out) ? PyTuple_GET_SIZE(out) : 1;
    if (count != device->output_count) {
        PyErr_Format(PyExc_ValueError,
                     "'out' must have an array or None for each result of %s(), which has %zd",
                     device->call->entry->name, device->output_count);
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        device->outputs[i].given = items[i] == Py_None ? NULL : items[i];
    return true;
}

static bool borrow_operands(DeviceCall *device)
{
    const Call *call = device->call;
    int64_t count = call->variant->parameter_count;
    for (int64_t i = 0; i < count + device->output_count; i++) {
        Argument *operand = i < count ? &call->arguments[i] : &device->outputs[i - count];
        dsl_view *view = &device->views[i];
        view->name = i < count ? call->variant->parameters[i].name : "out";
        if (operand->given && !python_borrow(operand, view->name, device->stream, &view->stream))
            return false;
        device->has_device_arrays |= operand->is_on_device;
        device->has_strangers |= operand->is_on_device
                                     ? view->stream == DSL_ANY_STREAM
                                     : operand->given && !PyArray_IsAnyScalar(operand->given);
    }
    return true;
}

bool python_with_device_call(Call *call, bool (*make)(DeviceCall *device, void *state), void *state)
{
    int64_t output_count = python_most_results(call->entry);
    Argument outputs[output_count + 1];
    dsl_view views[call->variant->parameter_count + output_count + 1];
    memset(outputs, 0, sizeof outputs);
    memset(views, 0, sizeof views);
    DeviceCall device = {call, .output_count = output_count, outputs, views};
    bool is_made = python_read_stream(call->stream, &device.stream) && match_outputs(&device) &&
                   borrow_operands(&device) && make(&device, state);
    for (int64_t i = 0; i < output_count; i++) {
        python_release(&outputs[i]);
        if (output_view(&device, i)->block)
            dsl_gpu_release(output_view(&device, i)->block);
    }
    return is_made;
}

/* ---- Functions ---- */

/* Compiled code takes its scalar parameters from the host. */
static bool fetch_scalar(DeviceCall *device, int64_t index)
{
    Argument *argument = &device->call->arguments[index];
    if (!argument->is_on_device || PyArray_NDIM(argument->array) > 0)
        return true;
    dsl_view *view = &device->views[index];
    view_argument(view, argument, (dsl_array){.data = PyArray_DATA(argument->array)});
    PyObject *scalar = python_download(view, device->stream);
    if (!scalar)
        return false;
    Py_SETREF(argument->array, (PyArrayObject *)scalar);
    argument->is_on_device = false;
    view->stream = DSL_NO_STREAM;
    return true;
}

static bool call_function_on_device(DeviceCall *device, void *Py_UNUSED(state))
{
    for (int64_t i = 0; i < device->call->variant->parameter_count; i++)
        if (!fetch_scalar(device, i))
            return false;
    return python_convert_arguments(device->call) && python_view_operands(device) &&
           python_run_on_device(device);
}

bool python_call(Call *call)
{
    return python_with_device_call(call, call_function_on_device, NULL);
}
