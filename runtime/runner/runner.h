/* The command line of a built program. */
#pragma once

#include "core/module.h"

/* Reads the arguments, calls an entry and writes its results. `argv[0]` names the program in
 * messages. Returns the exit status. */
int dsl_run(const dsl_module *module, int argc, char **argv);
