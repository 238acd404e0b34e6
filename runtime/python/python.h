/* The Python face of a compiled module. dslc compiles these files along with each extension module,
 * against the headers of the interpreter that it is for and of that interpreter's NumPy. */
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

#include "core/module.h"
#include "cuda/mirror.h"

extern const dsl_module dsl_main_module;

/* ---- module.c ---- */

/* Begins a call in the calling thread's own context, with or without the GIL. Returns NULL after
 * raising an exception. */
dsl_worker *python_call_begin(void);
/* Runs a variant on arrays that are on the host, wherever its code runs. */
int python_run(dsl_worker *worker, const dsl_variant *variant, const int64_t *sizes,
               dsl_array *values);
/* Ends it. For a status other than 0 it raises the call's fault and returns false. */
bool python_call_end(int status);

/* The value of a default or an identity. */
PyObject *python_literal(const char *text);
/* The entry's signature as written, and its docstring. */
PyObject *python_description(const dsl_entry *entry);

/* ---- convert.c ---- */

int python_type_number(int64_t dtype);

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
} Argument;

/* Sets `array`, if it is needed, and `value->dtype`. These return false after raising. */
bool python_inspect(Argument *argument, const dsl_parameter *parameter, dsl_array *value);
/* Gives it the parameter's element type and a row-major layout, and describes it in `value`. */
bool python_convert(Argument *argument, const dsl_parameter *parameter, dsl_array *value);

/* The addresses [low, high) that strided elements lie among. */
typedef struct {
    const char *low, *high;
} Extent;

Extent python_extent(const char *data, int rank, const npy_intp *shape, const npy_intp *strides,
                     npy_intp element_bytes);
bool python_extents_overlap(Extent a, Extent b);

/* ---- function.c, ufunc.c ---- */

PyObject *python_function_new(const dsl_entry *entry, PyObject *module_name);
PyObject *python_ufunc_new(const dsl_entry *entry, PyObject *module_name);
