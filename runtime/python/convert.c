/* Arguments convert as on the command line: when nothing is lost beyond float rounding. One that is
 * already of the right type and layout is not copied. */
#include "python/python.h"

#include "core/element.h"

_Static_assert(sizeof(npy_intp) == sizeof(int64_t), "NumPy's shapes serve as the runtime's");

int python_type_number(int64_t dtype)
{
    static const int numbers[] = {
        [DSL_BOOL] = NPY_BOOL,   [DSL_I8] = NPY_INT8,     [DSL_I16] = NPY_INT16,
        [DSL_I32] = NPY_INT32,   [DSL_I64] = NPY_INT64,   [DSL_U8] = NPY_UINT8,
        [DSL_U16] = NPY_UINT16,  [DSL_U32] = NPY_UINT32,  [DSL_U64] = NPY_UINT64,
        [DSL_F32] = NPY_FLOAT32, [DSL_F64] = NPY_FLOAT64,
    };
    return numbers[dtype];
}

int python_dtype_of(PyArray_Descr *type)
{
    npy_intp bytes = PyDataType_ELSIZE(type);
    int doublings = (bytes > 1) + (bytes > 2) + (bytes > 4);
    switch (type->kind) {
    case 'b': return DSL_BOOL;
    case 'i': return DSL_I8 + doublings;
    case 'u': return DSL_U8 + doublings;
    default: return bytes <= 4 ? DSL_F32 : DSL_F64;
    }
}

static int dtype_of(PyArrayObject *array)
{
    return python_dtype_of(PyArray_DESCR(array));
}

static dsl_array described(PyArrayObject *array, int64_t dtype)
{
    return (dsl_array){PyArray_DATA(array), (const int64_t *)PyArray_DIMS(array),
                       PyArray_NDIM(array), (int32_t)dtype};
}

static bool is_python_number(PyObject *object)
{
    return PyFloat_CheckExact(object) || PyLong_Check(object);
}

static bool make_array(Argument *argument, const dsl_parameter *parameter)
{
    if (PyArray_Check(argument->given)) {
        Py_INCREF(argument->given);
        argument->array = (PyArrayObject *)argument->given;
    } else if (!(argument->array = (PyArrayObject *)PyArray_FROM_O(argument->given))) {
        return false;
    }
    if (strchr("biuf", PyArray_DESCR(argument->array)->kind))
        return true;
    PyErr_Format(
        PyExc_TypeError, "argument '%s' must hold real numbers of up to 64 bits, not %S (from %s)",
        parameter->name, PyArray_DESCR(argument->array), Py_TYPE(argument->given)->tp_name);
    return false;
}

bool python_inspect(Argument *argument, const dsl_parameter *parameter, dsl_array *value)
{
    PyObject *given = argument->given;
    value->dtype = DSL_UNTYPED;
    if (is_python_number(given))
        return true;
    if (!argument->array && !make_array(argument, parameter))
        return false;
    if (!PyList_Check(given) && !PyTuple_Check(given))
        value->dtype = dtype_of(argument->array);
    return true;
}

/* Replaces the array by one with this element type and `flags`, which may be itself. */
static bool require(Argument *argument, int64_t dtype, int flags)
{
    PyArrayObject *array = argument->array;
    if (argument->is_on_device)
        return true;
    if (PyArray_TYPE(array) == python_type_number(dtype) && PyArray_ISNOTSWAPPED(array) &&
        PyArray_CHKFLAGS(array, flags & ~NPY_ARRAY_WRITEBACKIFCOPY))
        return true;
    argument->array = (PyArrayObject *)PyArray_FromArray(
        array, PyArray_DescrFromType(python_type_number(dtype)), flags | NPY_ARRAY_FORCECAST);
    Py_DECREF(array);
    return argument->array;
}

static bool check_values_fit(Argument *argument, const dsl_parameter *parameter)
{
    int from = dtype_of(argument->array);
    if (dsl_is_float(parameter->dtype) || dsl_casts_safely(from, parameter->dtype))
        return true;
    if (argument->is_on_device) {
        PyErr_Format(PyExc_TypeError,
                     "argument '%s' is declared %s, which may not hold the values of a device "
                     "array of %s; convert it first",
                     parameter->name, dsl_dtype_name(parameter->dtype), dsl_dtype_name(from));
        return false;
    }
    if (!require(argument, from, NPY_ARRAY_CARRAY_RO))
        return false;
    dsl_array source = described(argument->array, from);
    for (int64_t i = 0, count = dsl_element_count(&source); i < count; i++) {
        if (dsl_store_number(dsl_element(&source, i), parameter->dtype, &argument->scalar))
            continue;
        PyObject *item =
            PyArray_GETITEM(argument->array, (char *)source.data + i * dsl_dtype_bytes(from));
        if (item)
            PyErr_Format(dsl_is_float(from) ? PyExc_TypeError : PyExc_ValueError,
                         "argument '%s' is declared %s, which cannot hold %R", parameter->name,
                         dsl_dtype_name(parameter->dtype), item);
        Py_XDECREF(item);
        return false;
    }
    return true;
}

static bool check_updatable(Argument *argument, const dsl_parameter *parameter)
{
    bool is_array = argument->is_on_device || PyArray_Check(argument->given);
    if (!is_array || dtype_of(argument->array) != parameter->dtype) {
        PyErr_Format(PyExc_TypeError,
                     "argument '%s' is updated in place, so it must be a %s array of %s",
                     parameter->name, argument->is_on_device ? "device" : "NumPy",
                     dsl_dtype_name(parameter->dtype));
        return false;
    }
    if (!PyArray_ISWRITEABLE(argument->array)) {
        PyErr_Format(PyExc_ValueError, "argument '%s' is updated in place, but is read-only",
                     parameter->name);
        return false;
    }
    return true;
}

/* A Python number that fits needs no array. One that does not is left for the general path. */
static bool convert_number(Argument *argument, int64_t dtype)
{
    if (PyFloat_CheckExact(argument->given))
        return dsl_store_number(PyFloat_AS_DOUBLE(argument->given), dtype, &argument->scalar);
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(argument->given, &overflow);
    if (!overflow || !dsl_is_float(dtype))
        return !overflow && dsl_store_number(number, dtype, &argument->scalar);
    double rounded = PyLong_AsDouble(argument->given);
    return !PyErr_Occurred() && dsl_store_number(rounded, dtype, &argument->scalar);
}

bool python_convert(Argument *argument, const dsl_parameter *parameter, dsl_array *value)
{
    if (!argument->array && !parameter->is_updated && convert_number(argument, parameter->dtype)) {
        *value = (dsl_array){&argument->scalar, NULL, 0, (int32_t)parameter->dtype};
        return true;
    }
    if (!argument->array && (PyErr_Occurred() || !make_array(argument, parameter)))
        return false;
    if (!(parameter->is_updated ? check_updatable : check_values_fit)(argument, parameter) ||
        !require(argument, parameter->dtype,
                 parameter->is_updated ? NPY_ARRAY_INOUT_ARRAY2 : NPY_ARRAY_CARRAY_RO))
        return false;
    *value = described(argument->array, parameter->dtype);
    return true;
}

/* As in Python, what was updated before a fault stays updated. */
void python_release(const Argument *argument)
{
    if (argument->array && (PyObject *)argument->array != argument->given &&
        PyArray_CHKFLAGS(argument->array, NPY_ARRAY_WRITEBACKIFCOPY)) {
        PyObject *type, *value, *traceback;
        PyErr_Fetch(&type, &value, &traceback);
        PyArray_ResolveWritebackIfCopy(argument->array);
        PyErr_Restore(type, value, traceback);
    }
    Py_XDECREF(argument->array);
}
