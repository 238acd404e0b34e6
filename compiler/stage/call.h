/* Calls. A function of the program is staged inline at each call. */
#pragma once

#include "stage/stager.h"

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
