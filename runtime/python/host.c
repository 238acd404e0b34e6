/* Calls of code that runs on the processor. No Python code runs between python_call_begin and
 * python_call_end, since it could call the module again in the same context. */
#include "python/python.h"

bool python_extend_module(PyObject *module)
{
    (void)module;
    return true;
}

int python_run(dsl_worker *worker, const dsl_variant *variant, const int64_t *sizes,
               dsl_array *values)
{
    return variant->call(worker, sizes, values, variant->user);
}

static int run_without_gil(dsl_worker *worker, const dsl_variant *variant, const int64_t *sizes,
                           dsl_array *values)
{
    PyThreadState *thread = PyEval_SaveThread();
    int status = python_run(worker, variant, sizes, values);
    PyEval_RestoreThread(thread);
    return status;
}

/* ---- Functions ---- */

static const dsl_array *result_value(const Call *call, int64_t index)
{
    return &call->values[call->variant->parameter_count + index];
}

static bool allocate_results(Call *call)
{
    for (int64_t i = 0; i < call->variant->result_count; i++) {
        const dsl_array *value = result_value(call, i);
        if (call->variant->results[i].is_sized &&
            !python_allocate_result(call, i, value->rank, value->shape))
            return false;
    }
    return true;
}

static void free_block(PyObject *capsule)
{
    free(PyCapsule_GetPointer(capsule, NULL));
}

/* An array that owns a block from dsl_alloc_result. On failure the block is freed. */
static PyObject *adopt_block(const dsl_array *value)
{
    PyObject *owner = PyCapsule_New(value->data, NULL, free_block);
    if (!owner) {
        free(value->data);
        return NULL;
    }
    PyObject *array = PyArray_SimpleNewFromData(value->rank, (npy_intp *)value->shape,
                                                python_type_number(value->dtype), value->data);
    if (!array)
        Py_DECREF(owner);
    else if (PyArray_SetBaseObject((PyArrayObject *)array, owner) < 0)
        Py_CLEAR(array);
    return array;
}

static bool adopt_blocks(Call *call)
{
    bool adopted = true;
    for (int64_t i = 0; i < call->variant->result_count; i++)
        if (!call->variant->results[i].is_sized)
            adopted &= (call->results[i].array = adopt_block(result_value(call, i))) != NULL;
    return adopted;
}

bool python_call(Call *call)
{
    if (!python_convert_arguments(call))
        return false;
    const dsl_variant *variant = call->variant;
    int64_t sizes[DSL_MAX_SIZES], dimensions[dsl_dimension_count(variant) + 1];
    dsl_worker *worker = python_call_begin();
    if (!worker)
        return false;
    int status = dsl_bind(worker, variant, call->values, sizes, dimensions, NULL);
    if (status == DSL_OK && !allocate_results(call))
        status = DSL_MEMORY_ERROR;
    if (status == DSL_OK)
        status = run_without_gil(worker, variant, sizes, call->values);
    return python_call_end(status) && adopt_blocks(call);
}

/* ---- Ufuncs ---- */

/* Whether the operands leave nothing to convert or broadcast, and no class of theirs has a say. */
static bool suits_exactly(const dsl_variant *variant, PyObject *const *given)
{
    for (int64_t i = 0; i < variant->parameter_count; i++) {
        PyArrayObject *array = (PyArrayObject *)given[i];
        if (!PyArray_CheckExact(array) || !PyArray_ISCARRAY_RO(array) || PyArray_NDIM(array) == 0 ||
            PyArray_TYPE(array) != python_type_number(variant->parameters[i].dtype) ||
            !PyArray_SAMESHAPE(array, (PyArrayObject *)given[0]))
            return false;
    }
    return true;
}

static PyObject *map_elements(const dsl_variant *variant, PyObject *const *given)
{
    PyArrayObject *first = (PyArrayObject *)given[0];
    PyObject *result = PyArray_SimpleNew(PyArray_NDIM(first), PyArray_DIMS(first),
                                         python_type_number(variant->results->dtype));
    if (!result)
        return NULL;
    int64_t inputs = variant->parameter_count, count = PyArray_SIZE(first);
    dsl_array values[inputs + 1];
    for (int64_t i = 0; i <= inputs; i++)
        values[i].data = PyArray_DATA((PyArrayObject *)(i < inputs ? given[i] : result));
    dsl_worker *worker = python_call_begin();
    if (!worker || !python_call_end(run_without_gil(worker, variant, &count, values)))
        Py_CLEAR(result);
    return result;
}

/* The commonest call is a function's call, and is spared the cost of NumPy's generality. */
PyObject *python_call_ufunc(PyObject *self, PyObject *const *given, size_t flags,
                            PyObject *keywords)
{
    const PyUFuncObject *ufunc = (PyUFuncObject *)self;
    const dsl_entry *entry = python_ufunc_entry(ufunc);
    if (!keywords && PyVectorcall_NARGS(flags) == ufunc->nin && ufunc->nout == 1 &&
        !ufunc->core_enabled)
        for (int64_t i = 0; i < entry->variant_count; i++)
            if (suits_exactly(&entry->variants[i], given))
                return map_elements(&entry->variants[i], given);
    return python_call_numpy(self, given, flags, keywords);
}
