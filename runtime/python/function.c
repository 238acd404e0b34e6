/* An entry as a built-in function. No Python code runs between python_call_begin and
 * python_call_end, since it could call the module again in the same context. */
#include "python/python.h"

/* The state of a nameless module that is the function's `self`. With a module there, Python takes
 * the function for an ordinary global one: it is documented, and pickled, by its name. */
typedef struct {
    const dsl_entry *entry;
    PyMethodDef method;
    PyObject *names, *defaults; /* tuples with an item for each parameter; None for no default */
    PyObject *doc;
} Function;

/* An array, or else the place of a scalar. */
typedef struct {
    PyObject *array;
    Element scalar;
} Result;

typedef struct {
    const Function *function;
    const dsl_variant *variant;
    Argument *arguments;
    dsl_array *values; /* the parameters, then the results */
    Result *results;
} Call;

/* ---- Arguments ---- */

static Py_ssize_t find_parameter(const Function *function, PyObject *name)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(function->names); i++) {
        PyObject *candidate = PyTuple_GET_ITEM(function->names, i);
        if (candidate == name || PyUnicode_Compare(candidate, name) == 0)
            return i;
    }
    return -1;
}

static bool refuse_name(const Function *function, const char *complaint, PyObject *name)
{
    PyErr_Format(PyExc_TypeError, "%s() %s '%U'", function->entry->name, complaint, name);
    return false;
}

static bool match_arguments(Call *call, PyObject *const *given, Py_ssize_t positional,
                            PyObject *keywords)
{
    const Function *function = call->function;
    Py_ssize_t count = PyTuple_GET_SIZE(function->names);
    if (positional > count) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %zd argument%s (%zd given)",
                     function->entry->name, count, count == 1 ? "" : "s", positional);
        return false;
    }
    for (Py_ssize_t i = 0; i < positional; i++)
        call->arguments[i].given = given[i];
    for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); k++) {
        PyObject *name = PyTuple_GET_ITEM(keywords, k);
        Py_ssize_t i = find_parameter(function, name);
        if (i < 0)
            return refuse_name(function, "got an unexpected keyword argument", name);
        if (call->arguments[i].given)
            return refuse_name(function, "got multiple values for argument", name);
        call->arguments[i].given = given[positional + k];
    }
    for (Py_ssize_t i = positional; i < count; i++) {
        if (call->arguments[i].given)
            continue;
        call->arguments[i].given = PyTuple_GET_ITEM(function->defaults, i);
        if (call->arguments[i].given == Py_None)
            return refuse_name(function, "is missing the argument",
                               PyTuple_GET_ITEM(function->names, i));
    }
    return true;
}

static Extent extent_of(PyArrayObject *array)
{
    return python_extent(PyArray_BYTES(array), PyArray_NDIM(array), PyArray_DIMS(array),
                         PyArray_STRIDES(array), PyArray_ITEMSIZE(array));
}

/* Returns -1 after raising. */
static int share_memory(PyArrayObject *a, PyArrayObject *b)
{
    if (!a || !b || !python_extents_overlap(extent_of(a), extent_of(b)))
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

static bool convert_arguments(Call *call)
{
    int64_t count = call->variant->parameter_count;
    for (int64_t i = 0; i < count; i++)
        if (!python_inspect(&call->arguments[i], &call->variant->parameters[i], &call->values[i]))
            return false;
    call->variant = dsl_choose_variant(call->function->entry, call->values);
    for (int64_t i = 0; i < count; i++)
        if (call->variant->parameters[i].is_updated && !check_unshared(call, i))
            return false;
    for (int64_t i = 0; i < count; i++)
        if (!python_convert(&call->arguments[i], &call->variant->parameters[i], &call->values[i]))
            return false;
    return true;
}

/* As in Python, what was updated before a fault stays updated. */
static void release_argument(const Argument *argument)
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

/* ---- Results ---- */

static dsl_array *result_value(const Call *call, int64_t index)
{
    return &call->values[call->variant->parameter_count + index];
}

static bool allocate_results(Call *call)
{
    for (int64_t i = 0; i < call->variant->result_count; i++) {
        dsl_array *value = result_value(call, i);
        Result *result = &call->results[i];
        if (value->rank == 0) {
            value->data = &result->scalar;
        } else if (call->variant->results[i].is_sized) {
            result->array = PyArray_SimpleNew(value->rank, (npy_intp *)value->shape,
                                              python_type_number(value->dtype));
            if (!result->array)
                return false;
            value->data = PyArray_DATA((PyArrayObject *)result->array);
        }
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

/* ---- The call ---- */

static PyObject *run(Call *call)
{
    const dsl_variant *variant = call->variant;
    int64_t sizes[DSL_MAX_SIZES], dimensions[dsl_dimension_count(variant) + 1];
    dsl_worker *worker = python_call_begin();
    if (!worker)
        return NULL;
    int status = dsl_bind(worker, variant, call->values, sizes, dimensions, NULL);
    if (status == DSL_OK && !allocate_results(call))
        status = DSL_MEMORY_ERROR;
    if (status == DSL_OK) {
        PyThreadState *thread = PyEval_SaveThread();
        status = python_run(worker, variant, sizes, call->values);
        PyEval_RestoreThread(thread);
    }
    if (!python_call_end(status) || !adopt_blocks(call))
        return NULL;
    return tree_object(call, variant->result_tree, &(int64_t){0});
}

static PyObject *call_function(PyObject *self, PyObject *const *given, Py_ssize_t positional,
                               PyObject *keywords)
{
    const Function *function = PyModule_GetState(self);
    const dsl_entry *entry = function->entry;
    int64_t parameter_count = entry->variants->parameter_count, result_count = 0;
    for (int64_t i = 0; i < entry->variant_count; i++)
        result_count = Py_MAX(result_count, entry->variants[i].result_count);
    Argument arguments[parameter_count + 1];
    Result results[result_count + 1];
    dsl_array values[parameter_count + result_count + 1];
    memset(arguments, 0, sizeof arguments);
    memset(results, 0, sizeof results);

    Call call = {function, entry->variants, arguments, values, results};
    bool is_ready = match_arguments(&call, given, positional, keywords) && convert_arguments(&call);
    PyObject *answer = is_ready ? run(&call) : NULL;
    for (int64_t i = 0; i < parameter_count; i++)
        release_argument(&arguments[i]);
    for (int64_t i = 0; i < result_count; i++)
        Py_XDECREF(results[i].array);
    return answer;
}

/* ---- The function ---- */

/* Also appends the parameter to `doc`, as `inspect` reads it. */
static bool describe_parameter(Function *function, Py_ssize_t index)
{
    const dsl_parameter *parameter = &function->entry->variants->parameters[index];
    PyObject *name = PyUnicode_InternFromString(parameter->name);
    PyTuple_SET_ITEM(function->names, index, name);
    PyObject *fallback =
        name ? python_literal(parameter->default_text ? parameter->default_text : "None") : NULL;
    PyTuple_SET_ITEM(function->defaults, index, fallback);
    if (!fallback)
        return false;
    PyUnicode_AppendAndDel(&function->doc,
                           PyUnicode_FromFormat(fallback == Py_None ? "%s%U" : "%s%U=%R",
                                                index ? ", " : "", name, fallback));
    return function->doc;
}

static bool describe_function(Function *function, const dsl_entry *entry)
{
    Py_ssize_t count = entry->variants->parameter_count;
    *function = (Function){entry, .names = PyTuple_New(count), .defaults = PyTuple_New(count),
                           .doc = PyUnicode_FromFormat("%s(", entry->name)};
    if (!function->names || !function->defaults || !function->doc)
        return false;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!describe_parameter(function, i))
            return false;
    PyUnicode_AppendAndDel(&function->doc, PyUnicode_FromString(")\n--\n\n"));
    PyUnicode_AppendAndDel(&function->doc, python_description(entry));
    function->method = (PyMethodDef){entry->name, (PyCFunction)(void (*)(void))call_function,
                                     METH_FASTCALL | METH_KEYWORDS,
                                     function->doc ? PyUnicode_AsUTF8(function->doc) : NULL};
    return function->method.ml_doc;
}

static void free_function(void *self)
{
    Function *function = PyModule_GetState(self);
    Py_XDECREF(function->names);
    Py_XDECREF(function->defaults);
    Py_XDECREF(function->doc);
}

PyObject *python_function_new(const dsl_entry *entry, PyObject *module_name)
{
    static PyModuleDef holder = {PyModuleDef_HEAD_INIT, "<entry>", .m_size = sizeof(Function),
                                 .m_free = free_function};
    PyObject *self = PyModule_Create(&holder);
    if (!self)
        return NULL;
    Function *function = PyModule_GetState(self);
    PyObject *callable = describe_function(function, entry)
                             ? PyCFunction_NewEx(&function->method, self, module_name)
                             : NULL;
    Py_DECREF(self);
    return callable;
}
