/* A ufunc for a GPU is still a numpy.ufunc, but its calls come here first. One with a device array
 * is broadcast and run here; any other goes on to NumPy, whose loop copies to the device and back.
 */
#include "python/device.h"

#include "core/element.h"

/* ---- Types ---- */

static PyObject *type_for_resolution(const Argument *argument)
{
    PyObject *given = argument->given;
    if (PyBool_Check(given))
        return (PyObject *)PyArray_DescrFromType(NPY_BOOL);
    PyObject *type = argument->array       ? (PyObject *)PyArray_DESCR(argument->array)
                     : PyLong_Check(given) ? (PyObject *)&PyLong_Type
                                           : (PyObject *)&PyFloat_Type;
    Py_INCREF(type);
    return type;
}

static bool has_types(const dsl_variant *variant, PyObject *types)
{
    for (int64_t i = 0; i < variant->parameter_count; i++)
        if (variant->parameters[i].dtype !=
            python_dtype_of((PyArray_Descr *)PyTuple_GET_ITEM(types, i)))
            return false;
    return true;
}

/* NumPy chooses, so that the results have the same types as they would on the host. */
static bool resolve_variant(Call *call, PyUFuncObject *ufunc)
{
    PyObject *given = PyTuple_New(ufunc->nargs);
    if (!given)
        return false;
    for (int i = 0; i < ufunc->nargs; i++)
        PyTuple_SET_ITEM(given, i,
                         i < ufunc->nin ? type_for_resolution(&call->arguments[i])
                                        : Py_BuildValue(""));
    PyObject *chosen = PyObject_CallMethod((PyObject *)ufunc, "resolve_dtypes", "(N)", given);
    if (!chosen)
        return false;
    while (!has_types(call->variant, chosen))
        call->variant++;
    Py_DECREF(chosen);
    return true;
}

static bool convert_operands(Call *call, PyUFuncObject *ufunc)
{
    for (int i = 0; i < ufunc->nin; i++)
        if (!python_inspect(&call->arguments[i], &call->variant->parameters[i], &call->values[i]))
            return false;
    if (!resolve_variant(call, ufunc))
        return false;
    for (int i = 0; i < ufunc->nin; i++)
        if (!python_convert(&call->arguments[i], &call->variant->parameters[i], &call->values[i]))
            return false;
    return true;
}

/* ---- Shapes ---- */

static int core_rank_of(const dsl_variant *variant, int64_t index)
{
    int64_t result = index - variant->parameter_count;
    return (int)(result < 0 ? variant->parameters[index].rank : variant->results[result].rank) - 1;
}

/* Widens the call's outer shape to take in that of an operand. */
static bool include_operand(DeviceCall *device, const dsl_view *view, int core)
{
    int rank = view->rank - core, added = Py_MAX(rank - device->outer_rank, 0);
    int64_t *shape = device->outer_shape;
    memmove(shape + added, shape, sizeof *shape * (size_t)device->outer_rank);
    memcpy(shape, view->shape, sizeof *shape * (size_t)added);
    device->outer_rank += added;
    bool fits = rank >= 0;
    for (int axis = 0; axis < rank; axis++) {
        int64_t *length = &shape[device->outer_rank - rank + axis];
        *length = *length == 1 ? view->shape[axis] : *length;
        fits &= view->shape[axis] == 1 || view->shape[axis] == *length;
    }
    if (fits)
        return true;
    char own[DSL_SHAPE_TEXT], others[DSL_SHAPE_TEXT];
    PyErr_Format(
        PyExc_ValueError, "argument '%s' has shape %s, which cannot be broadcast with %s for %s",
        view->name, dsl_shape_text(view->shape, view->rank, own),
        dsl_shape_text(shape, device->outer_rank, others), device->call->entry->ufunc_signature);
    return false;
}

static bool stretch(const DeviceCall *device, dsl_view *view, int core)
{
    int rank = device->outer_rank + core, added = rank - view->rank;
    if (rank > DSL_MOST_VIEW_AXES) {
        PyErr_Format(PyExc_ValueError, "argument '%s' would have %d axes", view->name, rank);
        return false;
    }
    for (int axis = rank; axis-- > 0;) {
        bool repeats = axis < added || view->shape[axis - added] == 1;
        view->strides[axis] = repeats ? 0 : view->strides[axis - added];
        view->shape[axis] =
            axis < device->outer_rank ? device->outer_shape[axis] : view->shape[axis - added];
    }
    view->rank = rank;
    return true;
}

static bool broadcast_and_run(DeviceCall *device)
{
    Call *call = device->call;
    const dsl_variant *variant = call->variant;
    for (int64_t i = 0; i < variant->parameter_count + variant->result_count; i++)
        if (device->views[i].data &&
            !include_operand(device, &device->views[i], core_rank_of(variant, i)))
            return false;
    int64_t items = PyArray_OverflowMultiplyList(device->outer_shape, device->outer_rank);
    if (items < 0) {
        PyErr_NoMemory();
        return false;
    }
    int64_t dimensions[dsl_dimension_count(variant)], *shape = dimensions;
    for (int64_t i = 0; i < variant->parameter_count; shape += call->values[i++].rank) {
        int core = core_rank_of(variant, i);
        if (!stretch(device, &device->views[i], core))
            return false;
        shape[0] = items;
        memcpy(shape + 1, device->views[i].shape + device->outer_rank,
               sizeof *shape * (size_t)core);
        call->values[i].shape = shape;
        call->values[i].rank = 1 + core;
    }
    return python_run_on_device(device);
}

/* ---- Calls ---- */

typedef struct {
    PyUFuncObject *ufunc;
    PyObject *const *given;
    Py_ssize_t positional;
    PyObject *keywords;
    PyObject *other_keyword; /* than `out` and `stream` */
    bool is_for_numpy;
} UfuncRequest;

static bool run_ufunc_on_device(DeviceCall *device, void *state)
{
    UfuncRequest *request = state;
    request->is_for_numpy = !device->has_device_arrays;
    if (request->is_for_numpy)
        return true;
    if (request->other_keyword) {
        PyErr_Format(PyExc_TypeError,
                     "with device arrays, %s() takes the keywords 'out' and 'stream', not %R",
                     request->ufunc->name, request->other_keyword);
        return false;
    }
    return convert_operands(device->call, request->ufunc) && python_view_operands(device) &&
           broadcast_and_run(device);
}

static PyObject *pass_to_numpy(const UfuncRequest *request, bool has_stream)
{
    PyObject *ufunc = (PyObject *)request->ufunc;
    if (!has_stream)
        return python_call_numpy(ufunc, request->given, (size_t)request->positional,
                                 request->keywords);
    Py_ssize_t count = PyTuple_GET_SIZE(request->keywords), kept = 0;
    PyObject *names = PyTuple_New(count - 1), *given[request->positional + count];
    if (!names)
        return NULL;
    memcpy(given, request->given, sizeof given);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *name = PyTuple_GET_ITEM(request->keywords, i);
        if (PyUnicode_CompareWithASCIIString(name, "stream") == 0)
            continue;
        Py_INCREF(name);
        PyTuple_SET_ITEM(names, kept, name);
        given[request->positional + kept++] = request->given[request->positional + i];
    }
    PyObject *answer =
        python_call_numpy(ufunc, given, (size_t)request->positional, kept ? names : NULL);
    Py_DECREF(names);
    return answer;
}

static void match_keywords(Call *call, UfuncRequest *request)
{
    for (Py_ssize_t i = 0; request->keywords && i < PyTuple_GET_SIZE(request->keywords); i++) {
        PyObject *name = PyTuple_GET_ITEM(request->keywords, i),
                 **place = python_gpu_keyword(call, name);
        if (place)
            *place = request->given[request->positional + i];
        else
            request->other_keyword = name;
    }
}

/* Outputs may also come after the inputs. NumPy explains what is wrong with any other count. */
static PyObject *make_ufunc_call(Call *call, void *state)
{
    UfuncRequest *request = state;
    int inputs = request->ufunc->nin, outputs = request->ufunc->nout;
    match_keywords(call, request);
    Py_ssize_t extra = request->positional - inputs;
    if (extra < 0 || extra > (call->out ? 0 : outputs))
        return pass_to_numpy(request, call->stream);
    for (int i = 0; i < inputs; i++)
        call->arguments[i].given = request->given[i];
    PyObject *listed = extra ? PyTuple_New(outputs) : NULL;
    if (extra && !(call->out = listed))
        return NULL;
    for (int i = 0; listed && i < outputs; i++)
        PyTuple_SET_ITEM(listed, i,
                         Py_BuildValue("O", i < extra ? request->given[inputs + i] : Py_None));
    bool is_made = python_with_device_call(call, run_ufunc_on_device, request);
    Py_XDECREF(listed);
    if (!is_made)
        return NULL;
    if (request->is_for_numpy)
        return pass_to_numpy(request, call->stream);
    PyObject *results = PyTuple_New(outputs);
    for (int i = 0; results && i < outputs; i++)
        PyTuple_SET_ITEM(results, i, Py_BuildValue("O", call->results[i].array));
    if (results && outputs == 1)
        Py_SETREF(results, Py_BuildValue("O", call->results[0].array));
    return results;
}

PyObject *python_call_ufunc(PyObject *self, PyObject *const *given, size_t flags,
                            PyObject *keywords)
{
    UfuncRequest request = {(PyUFuncObject *)self, given, PyVectorcall_NARGS(flags),
                            .keywords = keywords};
    return python_with_call(python_ufunc_entry(request.ufunc), make_ufunc_call, &request);
}
