/* The arguments and results of a call, wherever it runs. */
#include "python/python.h"

int64_t python_most_results(const dsl_entry *entry)
{
    int64_t count = 0;
    for (int64_t i = 0; i < entry->variant_count; i++)
        count = Py_MAX(count, entry->variants[i].result_count);
    return count;
}

PyObject **python_gpu_keyword(Call *call, PyObject *name)
{
    return !dsl_main_module.gpu                                    ? NULL
           : PyUnicode_CompareWithASCIIString(name, "out") == 0    ? &call->out
           : PyUnicode_CompareWithASCIIString(name, "stream") == 0 ? &call->stream
                                                                   : NULL;
}

PyObject *python_with_call(const dsl_entry *entry, PyObject *(*make)(Call *call, void *state),
                           void *state)
{
    int64_t parameter_count = entry->variants->parameter_count;
    int64_t result_count = python_most_results(entry);
    Argument arguments[parameter_count + 1];
    Result results[result_count + 1];
    dsl_array values[parameter_count + result_count + 1];
    memset(arguments, 0, sizeof arguments);
    memset(results, 0, sizeof results);

    Call call = {entry, entry->variants, arguments, values, .results = results};
    PyObject *answer = make(&call, state);
    for (int64_t i = 0; i < parameter_count; i++)
        python_release(&arguments[i]);
    for (int64_t i = 0; i < result_count; i++)
        Py_XDECREF(results[i].array);
    return answer;
}

/* ---- Arguments ---- */

static dsl_extent array_extent(PyArrayObject *array)
{
    return dsl_extent_of(PyArray_BYTES(array), PyArray_NDIM(array), PyArray_DIMS(array),
                         PyArray_STRIDES(array), PyArray_ITEMSIZE(array));
}

/* Returns -1 after raising. */
static int share_memory(PyArrayObject *a, PyArrayObject *b)
{
    if (!a || !b || !dsl_extents_overlap(array_extent(a), array_extent(b)))
        return false;
    PyObject *numpy = PyImport_ImportModule("numpy");
    PyObject *answer = numpy ? PyObject_CallMethod(numpy, "shares_memory", "OO", a, b) : NULL;
    int shared = answer ? PyObject_IsTrue(answer) : -1;
    Py_XDECREF(answer);
    Py_XDECREF(numpy);
    return shared;
}

/* The entry was compiled on the understanding that an update shows through no other argument. */
static bool check_unshared(const Call *call, int64_t updated)
{
    const dsl_parameter *parameters = call->variant->parameters;
    for (int64_t i = 0; i < call->variant->parameter_count; i++) {
        int shared = i == updated
                         ? 0
                         : share_memory(call->arguments[updated].array, call->arguments[i].array);
        if (shared > 0)
            PyErr_Format(
                PyExc_ValueError,
                "argument '%s' is updated in place, but shares memory with '%s'; pass a copy",
                parameters[updated].name, parameters[i].name);
        if (shared)
            return false;
    }
    return true;
}

bool python_convert_arguments(Call *call)
{
    int64_t count = call->variant->parameter_count;
    for (int64_t i = 0; i < count; i++)
        if (!python_inspect(&call->arguments[i], &call->variant->parameters[i], &call->values[i]))
            return false;
    call->variant = dsl_choose_variant(call->entry, call->values);
    for (int64_t i = 0; i < count; i++)
        if (call->variant->parameters[i].is_updated && !check_unshared(call, i))
            return false;
    for (int64_t i = 0; i < count; i++)
        if (!python_convert(&call->arguments[i], &call->variant->parameters[i], &call->values[i]))
            return false;
    return true;
}

/* ---- Results ---- */

bool python_allocate_result(Call *call, int64_t index, int rank, const int64_t *shape)
{
    dsl_array *value = &call->values[call->variant->parameter_count + index];
    Result *result = &call->results[index];
    if (rank > 0 && !(result->array = PyArray_SimpleNew(rank, (npy_intp *)shape,
                                                        python_type_number(value->dtype))))
        return false;
    value->data = rank > 0 ? PyArray_DATA((PyArrayObject *)result->array) : &result->scalar;
    return true;
}

static PyObject *leaf_object(const Call *call, int64_t index)
{
    Result *result = &call->results[index];
    if (result->array) {
        Py_INCREF(result->array);
        return result->array;
    }
    const dsl_result *declared = &call->variant->results[index];
    PyArray_Descr *type = PyArray_DescrFromType(python_type_number(declared->dtype));
    PyObject *scalar = PyArray_Scalar(&result->scalar, type, NULL);
    Py_DECREF(type);
    if (scalar && declared->is_python_number)
        Py_SETREF(scalar, declared->dtype == DSL_BOOL  ? PyBool_FromLong(PyObject_IsTrue(scalar))
                          : declared->dtype >= DSL_F32 ? PyNumber_Float(scalar)
                                                       : PyNumber_Long(scalar));
    return scalar;
}

static PyObject *tree_object(const Call *call, const dsl_tree *tree, int64_t *next_leaf)
{
    if (tree->kind == DSL_TREE_NONE)
        Py_RETURN_NONE;
    if (tree->kind == DSL_TREE_LEAF)
        return leaf_object(call, (*next_leaf)++);
    PyObject *container = tree->kind == DSL_TREE_DICT   ? PyDict_New()
                          : tree->kind == DSL_TREE_LIST ? PyList_New(tree->child_count)
                                                        : PyTuple_New(tree->child_count);
    for (int64_t i = 0; container && i < tree->child_count; i++) {
        PyObject *item = tree_object(call, &tree->children[i], next_leaf);
        if (!item) {
            Py_CLEAR(container);
        } else if (tree->kind == DSL_TREE_DICT) {
            if (PyDict_SetItemString(container, tree->children[i].key, item) < 0)
                Py_CLEAR(container);
            Py_DECREF(item);
        } else {
            PySequence_Fast_ITEMS(container)[i] = item;
        }
    }
    return container;
}

PyObject *python_results(const Call *call)
{
    return tree_object(call, call->variant->result_tree, &(int64_t){0});
}
