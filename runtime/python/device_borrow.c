/* Other libraries' device arrays and streams. DLPack is preferred to CUDA's array interface, whose
 * older versions say nothing of streams, and DLPack's table of C functions to its methods. */
#include "python/device.h"
#include "python/dlpack.h"

/* NULL, with no exception, if there is none. */
static PyObject *optional_attribute(PyObject *object, const char *name)
{
    PyObject *value = PyObject_GetAttrString(object, name);
    if (!value && PyErr_ExceptionMatches(PyExc_AttributeError))
        PyErr_Clear();
    return value;
}

static bool read_handle(PyObject *handle, dsl_stream *stream)
{
    *stream = PyLong_Check(handle) ? PyLong_AsSsize_t(handle) : -1;
    if (*stream < 0 && !PyErr_Occurred())
        PyErr_Format(PyExc_TypeError,
                     "a stream must be a handle or have a method __cuda_stream__, unlike %R",
                     handle);
    *stream = *stream ? *stream : DSL_DEFAULT_STREAM;
    return *stream > 0;
}

bool python_read_stream(PyObject *object, dsl_stream *stream)
{
    *stream = DSL_DEFAULT_STREAM;
    if (!object || object == Py_None)
        return true;
    if (PyLong_Check(object) || !PyObject_HasAttrString(object, "__cuda_stream__"))
        return read_handle(object, stream);
    PyObject *answer = PyObject_CallMethod(object, "__cuda_stream__", NULL), *version, *handle;
    bool is_read =
        answer && PyArg_Parse(answer, "(OO)", &version, &handle) && read_handle(handle, stream);
    Py_XDECREF(answer);
    return is_read;
}

/* ---- Descriptions ---- */

/* Takes over the description, which may be NULL after an exception. */
static bool accept(Argument *argument, const char *name, PyObject *description)
{
    PyArrayObject *array = argument->array = (PyArrayObject *)description;
    if (!array)
        return false;
    argument->is_on_device = true;
    PyArray_Descr *type = PyArray_DESCR(array);
    if (!strchr("biuf", type->kind) || !PyArray_ISNOTSWAPPED(array) ||
        dsl_dtype_bytes(python_dtype_of(type)) != PyArray_ITEMSIZE(array))
        PyErr_Format(PyExc_TypeError,
                     "argument '%s' is a device array of %S; convert it to bool, integers, float32 "
                     "or float64",
                     name, type);
    else if (!PyArray_ISALIGNED(array))
        PyErr_Format(PyExc_ValueError, "argument '%s' has misaligned elements; pass a copy", name);
    return !PyErr_Occurred();
}

static PyObject *describe_elements(const DLTensor *tensor, int dtype, bool is_writable)
{
    npy_intp strides[DSL_MOST_VIEW_AXES];
    for (int axis = 0; tensor->strides && axis < Py_MIN(tensor->ndim, DSL_MOST_VIEW_AXES); axis++)
        strides[axis] = tensor->strides[axis] * dsl_dtype_bytes(dtype);
    /* An empty tensor may have no address, for which NumPy would allocate memory. */
    static int64_t nowhere;
    char *data = tensor->data ? (char *)tensor->data + tensor->byte_offset : (char *)&nowhere;
    return PyArray_New(&PyArray_Type, tensor->ndim, tensor->shape, python_type_number(dtype),
                       tensor->strides ? strides : NULL, data, 0,
                       is_writable ? NPY_ARRAY_WRITEABLE : 0, NULL);
}

static PyObject *describe_tensor(const DLTensor *tensor, const char *name, bool is_writable)
{
    for (int dtype = DSL_BOOL; dtype <= DSL_F64; dtype++)
        if (memcmp(&tensor->dtype, (DLDataType[]){dlpack_type(dtype)}, sizeof tensor->dtype) == 0)
            return describe_elements(tensor, dtype, is_writable);
    return PyErr_Format(
        PyExc_TypeError,
        "argument '%s' is a device array of %d-bit elements with DLPack's type code %d; "
        "convert it to bool, integers, float32 or float64",
        name, tensor->dtype.bits, tensor->dtype.code);
}

static bool is_cuda(int device_type)
{
    return device_type == kDLCUDA || device_type == kDLCUDAManaged;
}

/* ---- The protocols. Each does nothing if it does not apply. ---- */

typedef struct {
    Argument *argument;
    const char *name;
    dsl_stream stream, owner;
} Borrowing;

static bool borrow_own(Borrowing *b)
{
    DeviceArray *array = (DeviceArray *)b->argument->given;
    if (Py_TYPE(array) != &python_device_array_type)
        return true;
    DLTensor tensor = {array->block->data, .ndim = (int32_t)Py_SIZE(array), .shape = array->shape};
    return accept(b->argument, b->name, describe_elements(&tensor, array->dtype, true));
}

/* The table would take a tensor that PyTorch is differentiating, which `__dlpack__` refuses. */
static bool borrow_by_table(Borrowing *b)
{
    PyObject *given = b->argument->given;
    PyObject *capsule = optional_attribute((PyObject *)Py_TYPE(given), "__dlpack_c_exchange_api__");
    PyObject *is_tracked = capsule ? optional_attribute(given, "requires_grad") : NULL;
    const DLPackExchangeAPI *api =
        is_tracked != Py_True && PyCapsule_IsValid(capsule, DLPACK_TABLE_CAPSULE)
            ? PyCapsule_GetPointer(capsule, DLPACK_TABLE_CAPSULE)
            : NULL;
    Py_XDECREF(is_tracked);
    Py_XDECREF(capsule);
    if (!api || api->version.major != DLPACK_MAJOR_VERSION || !api->dltensor_from_py_object_no_sync)
        return !PyErr_Occurred();
    DLTensor tensor;
    void *stream;
    if (api->dltensor_from_py_object_no_sync(given, &tensor) != 0)
        return false;
    if (!is_cuda(tensor.device_type))
        return true;
    if (api->current_work_stream(tensor.device_type, tensor.device_id, &stream) != 0)
        return false;
    b->owner = stream ? (dsl_stream)stream : DSL_DEFAULT_STREAM;
    return accept(b->argument, b->name, describe_tensor(&tensor, b->name, true));
}

/* A producer from before version 1 does not know `max_version`. */
static PyObject *ask_for_capsule(PyObject *given, dsl_stream stream)
{
    PyObject *method = PyObject_GetAttrString(given, "__dlpack__");
    PyObject *keywords = method ? Py_BuildValue("{sn s(ii)}", "stream", stream, "max_version",
                                                DLPACK_MAJOR_VERSION, 0)
                                : NULL;
    PyObject *capsule = keywords ? PyObject_VectorcallDict(method, NULL, 0, keywords) : NULL;
    if (keywords && !capsule && PyErr_ExceptionMatches(PyExc_TypeError)) {
        PyErr_Clear();
        PyDict_DelItemString(keywords, "max_version");
        capsule = PyObject_VectorcallDict(method, NULL, 0, keywords);
    }
    Py_XDECREF(keywords);
    Py_XDECREF(method);
    return capsule;
}

static PyObject *describe_capsule(PyObject *capsule, const char *name)
{
    if (!PyCapsule_IsValid(capsule, DLPACK_VERSIONED_CAPSULE)) {
        const DLManagedTensor *plain = PyCapsule_GetPointer(capsule, DLPACK_CAPSULE);
        return plain ? describe_tensor(&plain->dl_tensor, name, true) : NULL;
    }
    const DLManagedTensorVersioned *tensor =
        PyCapsule_GetPointer(capsule, DLPACK_VERSIONED_CAPSULE);
    if (tensor->version.major != DLPACK_MAJOR_VERSION)
        return PyErr_Format(PyExc_BufferError, "argument '%s' comes in DLPack %u, not 1", name,
                            tensor->version.major);
    return describe_tensor(&tensor->dl_tensor, name,
                           !(tensor->flags & DLPACK_FLAG_BITMASK_READ_ONLY));
}

/* The description holds the capsule. As that is never marked as used, it deletes its own tensor. */
static bool borrow_by_capsule(Borrowing *b)
{
    PyObject *given = b->argument->given;
    if (!PyObject_HasAttrString(given, "__dlpack_device__"))
        return true;
    PyObject *device = PyObject_CallMethod(given, "__dlpack_device__", NULL), *ordinal;
    int device_type = kDLCPU;
    bool is_known = device && PyArg_Parse(device, "(iO)", &device_type, &ordinal);
    Py_XDECREF(device);
    if (!is_cuda(device_type))
        return is_known;
    PyObject *capsule = ask_for_capsule(given, b->stream);
    if (!capsule || !accept(b->argument, b->name, describe_capsule(capsule, b->name))) {
        Py_XDECREF(capsule);
        return false;
    }
    b->owner = DSL_ANY_STREAM;
    return PyArray_SetBaseObject(b->argument->array, capsule) == 0;
}

/* NumPy's own interface has the same keys, so NumPy can read it. */
static PyObject *describe_interface(PyObject *interface)
{
    PyObject *holder = PyModule_New("holder");
    bool is_held = holder && PyObject_SetAttrString(holder, "__array_interface__", interface) == 0;
    PyObject *description = is_held ? PyArray_FromInterface(holder) : NULL;
    Py_XDECREF(holder);
    return description;
}

static bool read_interface(Borrowing *b, PyObject *interface)
{
    PyObject *data = PyDict_Check(interface) ? PyDict_GetItemString(interface, "data") : NULL;
    PyObject *mask = data ? PyDict_GetItemString(interface, "mask") : NULL;
    if (!data || !PyTuple_Check(data) || (mask && mask != Py_None)) {
        PyErr_Format(PyExc_TypeError,
                     "the __cuda_array_interface__ of argument '%s' must be a dict with a pair for "
                     "'data' and no 'mask'",
                     b->name);
        return false;
    }
    PyObject *stream = PyDict_GetItemString(interface, "stream");
    b->owner = DSL_ANY_STREAM;
    return (!stream || stream == Py_None || read_handle(stream, &b->owner)) &&
           accept(b->argument, b->name, describe_interface(interface));
}

static bool borrow_by_interface(Borrowing *b)
{
    PyObject *interface = optional_attribute(b->argument->given, "__cuda_array_interface__");
    bool is_read = interface ? read_interface(b, interface) : !PyErr_Occurred();
    Py_XDECREF(interface);
    return is_read;
}

bool python_borrow(Argument *argument, const char *name, dsl_stream stream, dsl_stream *owner)
{
    static bool (*const protocols[])(Borrowing *) = {borrow_own, borrow_by_table, borrow_by_capsule,
                                                     borrow_by_interface};
    PyObject *given = argument->given;
    bool is_on_host =
        PyArray_CheckAnyScalar(given) || PyArray_CheckExact(given) || PyList_Check(given);
    Borrowing borrowing = {argument, name, stream, DSL_NO_STREAM};
    for (size_t i = 0; !is_on_host && !argument->array && i < Py_ARRAY_LENGTH(protocols); i++)
        if (!protocols[i](&borrowing))
            return false;
    *owner = borrowing.owner;
    return true;
}

/* JAX's capsules do not say that its arrays are read-only, but its interface does. */
static bool interface_allows_writing(const Argument *argument, const char *name, bool *allows)
{
    Argument again = {.given = argument->given};
    bool is_read = borrow_by_interface(&(Borrowing){&again, .name = name});
    *allows = !again.array || PyArray_ISWRITEABLE(again.array);
    python_release(&again);
    return is_read;
}

bool python_check_writable(const Argument *argument, const char *name)
{
    PyArrayObject *array = argument->array;
    bool allows = true, repeats = false;
    if (PyArray_BASE(array) && PyCapsule_CheckExact(PyArray_BASE(array)) &&
        !interface_allows_writing(argument, name, &allows))
        return false;
    for (int axis = 0; axis < PyArray_NDIM(array); axis++)
        repeats |= PyArray_STRIDE(array, axis) == 0 && PyArray_DIM(array, axis) > 1;
    if (allows && !(repeats && PyArray_SIZE(array) > 0))
        return true;
    PyErr_Format(PyExc_ValueError, "argument '%s' is updated in place, but is %s", name,
                 allows ? "broadcast" : "read-only");
    return false;
}
