/* The module object, and each thread's context. MODULE_INIT names the initialising function. */
#define IMPORTS_NUMPY
#include "python/python.h"

#include <pthread.h>

static pthread_key_t context_key;
static pthread_once_t context_key_once = PTHREAD_ONCE_INIT;

static void free_context(void *context)
{
    dsl_context_free(context);
}

static void make_context_key(void)
{
    if (pthread_key_create(&context_key, free_context) != 0)
        Py_FatalError("no thread-specific key is left");
}

static PyObject *exception_for(dsl_status status)
{
    switch (status) {
    case DSL_INDEX_ERROR: return PyExc_IndexError;
    case DSL_VALUE_ERROR: return PyExc_ValueError;
    case DSL_TYPE_ERROR: return PyExc_TypeError;
    case DSL_ZERO_DIVISION_ERROR: return PyExc_ZeroDivisionError;
    case DSL_OVERFLOW_ERROR: return PyExc_OverflowError;
    case DSL_ASSERTION_ERROR: return PyExc_AssertionError;
    case DSL_MEMORY_ERROR: return PyExc_MemoryError;
    case DSL_OK:
    case DSL_RUNTIME_ERROR: break;
    }
    return PyExc_RuntimeError;
}

/* NumPy goes on calling a loop that has failed, so the first exception is kept. */
static void raise_fault(dsl_status status, const char *message)
{
    static const char label[] = "error: ";
    if (strncmp(message, label, strlen(label)) == 0)
        message += strlen(label);
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!PyErr_Occurred())
        PyErr_Format(exception_for(status), "%s", message);
    PyGILState_Release(gil);
}

dsl_worker *python_call_begin(void)
{
    dsl_context *context = pthread_getspecific(context_key);
    if (!context) {
        context = dsl_context_new(NULL);
        if (!context || pthread_setspecific(context_key, context) != 0) {
            dsl_context_free(context);
            raise_fault(DSL_MEMORY_ERROR, "out of memory");
            return NULL;
        }
    }
    dsl_worker *worker = dsl_call_begin(context, dsl_main_module.features);
    if (!worker)
        raise_fault(DSL_RUNTIME_ERROR, dsl_error(context));
    return worker;
}

bool python_call_end(int status)
{
    dsl_context *context = pthread_getspecific(context_key);
    if (dsl_call_end(context, status) != DSL_OK)
        raise_fault((dsl_status)status, dsl_error(context));
    return status == DSL_OK;
}

PyObject *python_literal(const char *text)
{
    PyObject *names = Py_BuildValue("{sOsOsdsdsdsd}", "true", Py_True, "false", Py_False, "nan",
                                    NAN, "NaN", NAN, "inf", INFINITY, "Infinity", INFINITY);
    PyObject *value = names ? PyRun_String(text, Py_eval_input, names, names) : NULL;
    Py_XDECREF(names);
    return value;
}

PyObject *python_description(const dsl_entry *entry)
{
    return PyUnicode_FromFormat("%s%s%s", entry->signature, entry->doc ? "\n\n" : "",
                                entry->doc ? entry->doc : "");
}

static int add_entry(PyObject *module, PyObject *module_name, const dsl_entry *entry)
{
    PyObject *callable =
        (entry->ufunc_signature ? python_ufunc_new : python_function_new)(entry, module_name);
    int outcome = callable ? PyObject_SetAttrString(module, entry->name, callable) : -1;
    Py_XDECREF(callable);
    return outcome;
}

static int fill_module(PyObject *module)
{
    import_array1(-1);
    import_umath1(-1);
    pthread_once(&context_key_once, make_context_key);
    if (!python_call_begin() || !python_call_end(DSL_OK) || !python_extend_module(module))
        return -1;
    if (dsl_main_module.doc && PyModule_SetDocString(module, dsl_main_module.doc) < 0)
        return -1;
    PyObject *name = PyModule_GetNameObject(module);
    int outcome = name ? 0 : -1;
    for (int64_t i = 0; outcome == 0 && i < dsl_main_module.entry_count; i++)
        if (!strchr(dsl_main_module.entries[i].name,
                    '.')) /* as in "add.accumulate" and ".gather" */
            outcome = add_entry(module, name, &dsl_main_module.entries[i]);
    Py_XDECREF(name);
    return outcome;
}

PyMODINIT_FUNC MODULE_INIT(void);
PyMODINIT_FUNC MODULE_INIT(void)
{
    static PyModuleDef_Slot slots[] = {{Py_mod_exec, fill_module}, {0, NULL}};
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_slots = slots};
    definition.m_name = dsl_main_module.name;
    return PyModuleDef_Init(&definition);
}
