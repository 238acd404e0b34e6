/* An entry as a built-in function. */
#include "python/python.h"

/* The state of a nameless module that is the function's `self`. With a module there, Python takes
 * the function for an ordinary global one: it is documented, and pickled, by its name. */
typedef struct {
    const dsl_entry *entry;
    PyMethodDef method;
    PyObject *names, *defaults; /* tuples with an item for each parameter; None for no default */
    PyObject *doc;
} Function;

/* ---- Calling ---- */

typedef struct {
    const Function *function;
    PyObject *const *given;
    Py_ssize_t positional;
    PyObject *keywords;
} Request;

/* Where the call keeps the argument with this name, or NULL. */
static PyObject **find_keyword(const Function *function, Call *call, PyObject *name)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(function->names); i++) {
        PyObject *candidate = PyTuple_GET_ITEM(function->names, i);
        if (candidate == name || PyUnicode_Compare(candidate, name) == 0)
            return &call->arguments[i].given;
    }
    return python_gpu_keyword(call, name);
}

static bool refuse_name(const Function *function, const char *complaint, PyObject *name)
{
    PyErr_Format(PyExc_TypeError, "%s() %s '%U'", function->entry->name, complaint, name);
    return false;
}

static bool match_arguments(Call *call, const Request *request)
{
    const Function *function = request->function;
    PyObject *const *given = request->given, *keywords = request->keywords;
    Py_ssize_t positional = request->positional, count = PyTuple_GET_SIZE(function->names);
    if (positional > count) {
        PyErr_Format(PyExc_TypeError, "%s() takes at most %zd argument%s (%zd given)",
                     function->entry->name, count, count == 1 ? "" : "s", positional);
        return false;
    }
    for (Py_ssize_t i = 0; i < positional; i++)
        call->arguments[i].given = given[i];
    for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); k++) {
        PyObject *name = PyTuple_GET_ITEM(keywords, k);
        PyObject **place = find_keyword(function, call, name);
        if (!place)
            return refuse_name(function, "got an unexpected keyword argument", name);
        if (*place)
            return refuse_name(function, "got multiple values for argument", name);
        *place = given[positional + k];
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

static PyObject *make_call(Call *call, void *state)
{
    return match_arguments(call, state) && python_call(call) ? python_results(call) : NULL;
}

static PyObject *call_function(PyObject *self, PyObject *const *given, Py_ssize_t positional,
                               PyObject *keywords)
{
    const Function *function = PyModule_GetState(self);
    return python_with_call(function->entry, make_call,
                            &(Request){function, given, positional, keywords});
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

/* A parameter with one of their names comes first. */
static void describe_gpu_keywords(Function *function)
{
    static const char *const keywords[] = {"out", "stream"};
    const char *joint = PyTuple_GET_SIZE(function->names) ? ", *, " : "*, ";
    for (size_t i = 0; i < Py_ARRAY_LENGTH(keywords); i++) {
        if (dsl_has_parameter(function->entry, keywords[i]))
            continue;
        PyUnicode_AppendAndDel(&function->doc,
                               PyUnicode_FromFormat("%s%s=None", joint, keywords[i]));
        joint = ", ";
    }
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
    if (dsl_main_module.gpu)
        describe_gpu_keywords(function);
    PyUnicode_AppendAndDel(&function->doc, PyUnicode_FromString(")\n--\n\n"));
    PyUnicode_AppendAndDel(&function->doc, python_description(entry));
    function->method =
        (PyMethodDef){entry->name, WITH_KEYWORDS(call_function), METH_FASTCALL | METH_KEYWORDS,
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
