/* Calls. A function of the program is staged inline at each call. */
#pragma once

#include "stage/stager.h"
#include "syntax/ast.h"

typedef struct Closure {
    const AstFunction *syntax;
    Span header;
    Frame *frame;     /* that it was defined in */
    Objects defaults; /* for each parameter; NULL if it has none */
    Entries
        entry_sizes; /* of an entry: for those, such as d in d * (d - 1), that a call cannot find */
    Map annotations; /* their syntax to their meaning, once read */
} Closure;

typedef struct {
    Objects positional;
    Entries keywords;
} Arguments;

Object *call_object(Stager *st, Object *callee, Arguments arguments);
Object *call_positional(Stager *st, Object *callee, Objects positional);
/* call_library(st, "numpy", "matmul", OBJECTS(a, b)) */
Object *call_library(Stager *st, const char *module, const char *name, Objects positional);
/* "loss", "<lambda>". */
const char *callable_name(Object *callable);
/* The `def` or lambda that a callable is, or wraps under the name __wrapped__; or NULL. */
Closure *callable_closure(Object *callable);
/* Whether it is a function that closes over nothing but its module. */
bool is_module_level(Object *callable);
