/* The Python face of a compiled module. dslc compiles these files along with each extension module,
 * as one unit that starts with module.c, and against the headers of the interpreter that it is for
 * and of that interpreter's NumPy. */
#pragma once

#define PY_SSIZE_T_CLEAN
#include <Python.h>

/* NumPy 2.1 lets a gufunc compute the sizes of its results. */
#include <numpy/_numpyconfig.h>
#define HAS_COMPUTED_CORE_SIZES (NPY_API_VERSION >= 0x13)
#if HAS_COMPUTED_CORE_SIZES
#define NPY_TARGET_VERSION NPY_2_1_API_VERSION
#endif
#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL python_array_api
#define PY_UFUNC_UNIQUE_SYMBOL python_ufunc_api
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#define NO_IMPORT_UFUNC
#endif
#include <numpy/arrayobject.h>
#include <numpy/ufuncobject.h>

#ifndef NPY_2_0_API_VERSION
#define PyDataType_ELSIZE(type) ((type)->elsize)
#endif

#include "core/extent.h"
#include "core/module.h"

/* For a PyMethodDef. */
#define WITH_KEYWORDS(function) ((PyCFunction)(void (*)(void))(function))

extern const dsl_module dsl_main_module;

/* ---- module.c ---- */

/* Begins a call in the calling thread's own context, with or without the GIL. Returns NULL after
 * raising an exception. */
dsl_worker *python_call_begin(void);
/* Ends it. For a status other than 0 it raises the call's fault and returns false. */
bool python_call_end(int status);

/* The value of a default or an identity. */
PyObject *python_literal(const char *text);
/* The entry's signature as written, and its docstring. */
PyObject *python_description(const dsl_entry *entry);

/* ---- convert.c. What returns false has raised an exception. ---- */

int python_type_number(int64_t dtype);
/* The element type nearest to a type of real numbers. */
int python_dtype_of(PyArray_Descr *type);

/* Room for an element of any type. */
typedef union {
    double f64;
    int64_t i64;
} Element;

/* An argument on its way to a call. */
typedef struct {
    PyObject *given;      /* borrowed */
    PyArrayObject *array; /* owned; NULL for a Python number that `scalar` can hold */
    Element scalar;
    bool is_on_device; /* `array` then only describes it: its elements must not be touched */
} Argument;

/* Sets `array`, if it is needed, and `value->dtype`. */
bool python_inspect(Argument *argument, const dsl_parameter *parameter, dsl_array *value);
/* Describes it in `value`. On the host, it first gets the parameter's element type and a row-major
 * layout. */
bool python_convert(Argument *argument, const dsl_parameter *parameter, dsl_array *value);
void python_release(const Argument *argument);

/* ---- call.c ---- */

/* An array, or else the place of a scalar. */
typedef struct {
    PyObject *array;
    Element scalar;
} Result;

typedef struct {
    const dsl_entry *entry;
    const dsl_variant *variant;
    Argument *arguments;
    dsl_array *values; /* the parameters, then the results */
    Result *results;
    PyObject *out, *stream; /* borrowed, or NULL; only a module for a GPU takes them */
} Call;

/* Over the variants of the entry. */
int64_t python_most_results(const dsl_entry *entry);
/* Where the call keeps `out` or `stream`, if the name is one of those and it takes them; or NULL.
 */
PyObject **python_gpu_keyword(Call *call, PyObject *name);
/* Gives `make` a call with room for its values, and then releases them. */
PyObject *python_with_call(const dsl_entry *entry, PyObject *(*make)(Call *call, void *state),
                           void *state);
/* Chooses the variant, and converts the arguments for it. */
bool python_convert_arguments(Call *call);
/* Makes room on the host for a result that is sized, and sets the `data` of its value. */
bool python_allocate_result(Call *call, int64_t index, int rank, const int64_t *shape);
/* The results, nested as the entry returns them. */
PyObject *python_results(const Call *call);

/* ---- function.c, ufunc.c ---- */

PyObject *python_function_new(const dsl_entry *entry, PyObject *module_name);
PyObject *python_ufunc_new(const dsl_entry *entry, PyObject *module_name);
const dsl_entry *python_ufunc_entry(const PyUFuncObject *ufunc);
/* NumPy's own way to call a ufunc. */
extern vectorcallfunc python_call_numpy;

/* ---- What depends on the target: host.c, or else the files named device ---- */

/* Fills in the results of a call whose arguments are given. */
bool python_call(Call *call);
/* Runs a variant on arrays that are on the host, with or without the GIL. */
int python_run(dsl_worker *worker, const dsl_variant *variant, const int64_t *sizes,
               dsl_array *values);
bool python_extend_module(PyObject *module);
/* Takes each call of a ufunc, ahead of NumPy. */
PyObject *python_call_ufunc(PyObject *self, PyObject *const *given, size_t flags,
                            PyObject *keywords);
