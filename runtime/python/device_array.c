/* The results that stay on the device. Other libraries take them, in place, by DLPack or by CUDA's
 * array interface, and the memory lasts until the last of them has let go. */
#include "python/device.h"
#include "python/dlpack.h"

static dsl_array elements_of(PyObject *self)
{
    DeviceArray *array = (DeviceArray *)self;
    return (dsl_array){array->block->data, array->shape, (int32_t)Py_SIZE(self), array->dtype};
}

PyObject *python_device_array_new(dsl_gpu_block *block, int dtype, int rank, const int64_t *shape)
{
    DeviceArray *array = PyObject_NewVar(DeviceArray, &python_device_array_type, rank);
    if (!array)
        return NULL;
    dsl_gpu_retain(array->block = block);
    array->dtype = dtype;
    memcpy(array->shape, shape, sizeof *shape * (size_t)rank);
    return (PyObject *)array;
}

static void free_device_array(PyObject *self)
{
    dsl_gpu_release(((DeviceArray *)self)->block);
    PyObject_Free(self);
}

/* ---- Attributes ---- */

static PyObject *get_shape(PyObject *self, void *Py_UNUSED(closure))
{
    return PyArray_IntTupleFromIntp((int)Py_SIZE(self), ((DeviceArray *)self)->shape);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure))
{
    return (PyObject *)PyArray_DescrFromType(python_type_number(((DeviceArray *)self)->dtype));
}

static PyObject *get_rank(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromSsize_t(Py_SIZE(self));
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure))
{
    dsl_array elements = elements_of(self);
    return PyLong_FromLongLong(dsl_element_count(&elements));
}

static PyObject *show_device_array(PyObject *self)
{
    dsl_array elements = elements_of(self);
    char shape[DSL_SHAPE_TEXT];
    return PyUnicode_FromFormat("<DeviceArray %s%s on GPU %d>", dsl_dtype_name(elements.dtype),
                                dsl_shape_text(elements.shape, elements.rank, shape),
                                ((DeviceArray *)self)->block->ordinal);
}

/* ---- To the host ---- */

PyObject *python_device_array_to_host(PyObject *self)
{
    dsl_array elements = elements_of(self);
    dsl_view view = {"self", .is_on_device = true};
    python_set_view(&view, &elements, NULL);
    return python_download(&view, DSL_DEFAULT_STREAM);
}

static PyObject *copy_to_host(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    return python_device_array_to_host(self);
}

/* NumPy converts what this returns to the `dtype` that it asked for. */
static PyObject *as_numpy_array(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"dtype", "copy", NULL};
    PyObject *dtype, *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|OO:__array__", names, &dtype, &copy))
        return NULL;
    if (copy == Py_False)
        return PyErr_Format(PyExc_ValueError, "a device array reaches the host only as a copy");
    return python_device_array_to_host(self);
}

static PyObject *convert_on_host(PyObject *self, PyObject *(*convert)(PyObject *array))
{
    PyObject *array = python_device_array_to_host(self);
    PyObject *number = array ? convert(array) : NULL;
    Py_XDECREF(array);
    return number;
}

static PyObject *as_float(PyObject *self)
{
    return convert_on_host(self, PyNumber_Float);
}

static PyObject *as_int(PyObject *self)
{
    return convert_on_host(self, PyNumber_Long);
}

static int as_bool(PyObject *self)
{
    PyObject *array = python_device_array_to_host(self);
    int truth = array ? PyObject_IsTrue(array) : -1;
    Py_XDECREF(array);
    return truth;
}

/* ---- To other libraries ---- */

typedef struct {
    dsl_gpu_block *block;
    dsl_stream stream;
} Loan;

/* Taking a turn on a stream is what puts it behind the work that makes the array. */
static int note_loan(dsl_worker *Py_UNUSED(worker), void *state)
{
    const Loan *loan = state;
    dsl_gpu_lend(loan->block, loan->stream);
    return DSL_OK;
}

/* A borrower on DSL_ANY_STREAM is to follow the default one. */
static bool lend(PyObject *self, dsl_stream stream)
{
    return python_take_turn(stream == DSL_ANY_STREAM ? DSL_DEFAULT_STREAM : stream, note_loan,
                            &(Loan){((DeviceArray *)self)->block, stream});
}

static PyObject *get_cuda_interface(PyObject *self, void *Py_UNUSED(closure))
{
    dsl_array elements = elements_of(self);
    PyObject *dtype = lend(self, DSL_ANY_STREAM) ? get_dtype(self, NULL) : NULL;
    if (!dtype)
        return NULL;
    PyObject *interface =
        Py_BuildValue("{sN sN s(NO) sO si si}", "shape", get_shape(self, NULL), "typestr",
                      PyObject_GetAttrString(dtype, "str"), "data",
                      PyLong_FromVoidPtr(dsl_element_count(&elements) ? elements.data : NULL),
                      Py_False, "strides", Py_None, "stream", DSL_DEFAULT_STREAM, "version", 3);
    Py_DECREF(dtype);
    return interface;
}

/* It holds no Python object, so its deleter needs no GIL, and may outlive the interpreter. */
typedef struct {
    DLManagedTensor plain;
    DLManagedTensorVersioned versioned;
    dsl_gpu_block *block;
    int64_t shape_and_strides[];
} Export;

static void free_export(Export *export)
{
    dsl_gpu_release(export->block);
    free(export);
}

static void delete_plain(DLManagedTensor *tensor)
{
    free_export(tensor->manager_ctx);
}

static void delete_versioned(DLManagedTensorVersioned *tensor)
{
    free_export(tensor->manager_ctx);
}

/* A consumer renames the capsule, and then calls the deleter itself. */
static void delete_if_unused(PyObject *capsule)
{
    if (PyCapsule_IsValid(capsule, DLPACK_CAPSULE))
        delete_plain(PyCapsule_GetPointer(capsule, DLPACK_CAPSULE));
    else if (PyCapsule_IsValid(capsule, DLPACK_VERSIONED_CAPSULE))
        delete_versioned(PyCapsule_GetPointer(capsule, DLPACK_VERSIONED_CAPSULE));
}

static PyObject *make_capsule(const DeviceArray *array, bool is_versioned)
{
    int rank = (int)Py_SIZE(array);
    Export *export = malloc(sizeof *export + 2 * sizeof(int64_t) * (size_t)rank);
    if (!export)
        return PyErr_NoMemory();
    int64_t *shape = export->shape_and_strides, *strides = shape + rank;
    for (int64_t axis = rank, stride = 1; axis-- > 0; stride *= shape[axis]) {
        shape[axis] = array->shape[axis];
        strides[axis] = stride;
    }
    const dsl_gpu_block *block = array->block;
    DLTensor tensor = {block->data, kDLCUDA, block->ordinal, rank, dlpack_type(array->dtype), shape,
                       strides,     0};
    export->plain = (DLManagedTensor){tensor, export, delete_plain};
    export->versioned = (DLManagedTensorVersioned){
        {DLPACK_MAJOR_VERSION, 0}, export, delete_versioned, .dl_tensor = tensor};
    dsl_gpu_retain(export->block = array->block);
    PyObject *capsule =
        is_versioned ? PyCapsule_New(&export->versioned, DLPACK_VERSIONED_CAPSULE, delete_if_unused)
                     : PyCapsule_New(&export->plain, DLPACK_CAPSULE, delete_if_unused);
    if (!capsule)
        free_export(export);
    return capsule;
}

static PyObject *export_host_copy(PyObject *self, PyObject *keywords)
{
    PyObject *array = python_device_array_to_host(self);
    PyObject *method = array ? PyObject_GetAttrString(array, "__dlpack__") : NULL;
    PyObject *capsule = method ? PyObject_VectorcallDict(method, NULL, 0, keywords) : NULL;
    Py_XDECREF(method);
    Py_XDECREF(array);
    return capsule;
}

/* A pair of ints, which is left alone for None. */
static int read_pair(PyObject *object, int pair[2])
{
    return object == Py_None || PyArg_Parse(object, "(ii)", &pair[0], &pair[1]);
}

static PyObject *export_dlpack(PyObject *self, PyObject *arguments, PyObject *keywords)
{
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    int ordinal = ((DeviceArray *)self)->block->ordinal;
    int version[2] = {0}, device[2] = {kDLCUDA, ordinal};
    PyObject *named_stream = Py_None, *copy = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OO&O&O:__dlpack__", names,
                                     &named_stream, read_pair, version, read_pair, device, &copy))
        return NULL;
    if (device[0] == kDLCPU && copy != Py_False)
        return export_host_copy(self, keywords);
    if (device[0] != kDLCUDA || device[1] != ordinal || copy == Py_True)
        return PyErr_Format(
            PyExc_BufferError,
            "a device array is exported in place on GPU %d, or as a copy on the host", ordinal);
    dsl_stream stream =
        named_stream == Py_None ? DSL_DEFAULT_STREAM : PyLong_AsSsize_t(named_stream);
    if (PyErr_Occurred())
        return NULL;
    if (stream < DSL_ANY_STREAM || stream == DSL_NO_STREAM)
        return PyErr_Format(PyExc_ValueError, "DLPack has no stream %zd; the default one is 1",
                            stream);
    return lend(self, stream) ? make_capsule((DeviceArray *)self, version[0] >= 1) : NULL;
}

static PyObject *name_device(PyObject *self, PyObject *Py_UNUSED(arguments))
{
    return Py_BuildValue("ii", kDLCUDA, ((DeviceArray *)self)->block->ordinal);
}

/* ---- The type ---- */

static PyObject *release_memory(PyObject *Py_UNUSED(self), PyObject *Py_UNUSED(arguments))
{
    if (!python_take_turn(DSL_DEFAULT_STREAM, dsl_gpu_trim, NULL))
        return NULL;
    Py_RETURN_NONE;
}

static PyGetSetDef device_array_attributes[] = {
    {"shape", .get = get_shape},
    {"dtype", .get = get_dtype},
    {"ndim", .get = get_rank},
    {"size", .get = get_size},
    {"__cuda_array_interface__", .get = get_cuda_interface},
    {0},
};

static PyMethodDef device_array_methods[] = {
    {"copy_to_host", copy_to_host, METH_NOARGS, "A NumPy array with the same elements."},
    {"release_memory", release_memory, METH_NOARGS | METH_STATIC,
     "Gives the driver the device memory that this module keeps for later calls."},
    {"__array__", WITH_KEYWORDS(as_numpy_array), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__dlpack__", WITH_KEYWORDS(export_dlpack), METH_VARARGS | METH_KEYWORDS, NULL},
    {"__dlpack_device__", name_device, METH_NOARGS, NULL},
    {0},
};

PyTypeObject python_device_array_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "dslc.DeviceArray",
    .tp_doc = "A result on the GPU, for this module's functions or another library's from_dlpack.",
    .tp_basicsize = sizeof(DeviceArray),
    .tp_itemsize = sizeof(int64_t),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = free_device_array,
    .tp_repr = show_device_array,
    .tp_as_number = &(PyNumberMethods){.nb_float = as_float, .nb_int = as_int, .nb_bool = as_bool},
    .tp_getset = device_array_attributes,
    .tp_methods = device_array_methods,
};

bool python_extend_module(PyObject *module)
{
    return PyModule_AddType(module, &python_device_array_type) == 0;
}
