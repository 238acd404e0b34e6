/* Python's builtins and methods that are written in C. The rest are in library/builtins.dsl. */
#pragma once

#include "stage/stager.h"

typedef struct Class {
    Native constructor; /* an exception's gets the class first */
    FaultKind fault;    /* of an exception; 0 for any other class */
} Class;

extern const Native builtin_functions[];
/* What calling an element type does. It gets the type first. */
extern const Native dtype_constructor;

/* Adds the classes and the element types, by name. */
void add_builtin_types(Stager *st, Map *names);
Strings builtin_names(Context *cx);

/* The fault for an exception or its class. */
FaultKind exception_fault(Stager *st, Object *exception);

/* Whether it is an element type, or `int`, `float` or `bool`, and which. */
bool names_dtype(const Object *object, DType *dtype);
/* "float32". */
const char *dtype_numpy_name(Stager *st, DType dtype);
/* NumPy's `kind`. */
char dtype_letter(DType dtype);
