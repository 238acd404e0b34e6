/* Calls of code that runs on the processor. No Python code runs between python_call_begin and
 * python_call_end, since it could call the module again in the same context. */
#include "python/python.h"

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
    if (status == DSL_OK) {
        PyThreadState *thread = PyEval_SaveThread();
        status = python_run(worker, variant, sizes, call->values);
        PyEval_RestoreThread(thread);
    }
    return python_call_end(status) && adopt_blocks(call);
}

int python_run(dsl_worker *worker, const dsl_variant *variant, const int64_t *sizes,
               dsl_array *values)
{
    return variant->call(worker, sizes, values, variant->user);
}

bool python_extend_module(PyObject *module)
{
    (void)module;
    return true;
}

void python_extend_ufunc(PyUFuncObject *ufunc)
{
    (void)ufunc;
}
