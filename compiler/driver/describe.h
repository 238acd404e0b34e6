/* A program as its callers see it. The interpreter runs behind this description, the back end
 * copies it into the object, and headers and type stubs are written from it. */
#pragma once

#include "core/module.h"
#include "ir/program.h"

/* The `user` of each variant is its Entry. Its functions, and the module's features, are unset. */
dsl_module *describe_program(Context *cx, const Program *program);
