/* One variant of an entry while it is staged: parameters from annotations, then the body by one
 * call, which program.c makes, and then results. */
#pragma once

#include "stage/annotation.h"

/* An entry's parameter on its way to the function. */
typedef struct {
    AstParameter syntax;
    Annotation annotation;
    Object *default_value; /* or NULL */
    Object *argument;      /* for the call */
    Value *value;          /* NULL if --size fixes it */
    Object *elements;      /* of an array, before the call */
} Parameter;

typedef struct {
    Stager *st;
    Object *callable;
    Closure *closure;
    Entry *entry;
    VEC(Parameter) parameters;
    Objects type_variables;
    const Size *batch;  /* of a ufunc */
    bool *is_size_used; /* for each binding of --size */
} Staging;

/* ---- In entry_parameters.c ---- */

void entry_read_annotations(Staging *s);
/* Makes the function's sizes and parameters, once the type variables are bound. Returns what to
 * call the entry with. */
Arguments entry_declare_parameters(Staging *s);
bool entry_takes_python_number(const Staging *s, const Parameter *parameter);

/* ---- In entry_results.c ---- */

/* Ends the function, and describes it for its callers. */
void entry_finish(Staging *s, Object *result);
