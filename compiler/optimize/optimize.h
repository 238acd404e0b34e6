/* Improves array IR for the back end.
 *
 * At every level the result has the same parameters and yields, no `call`, no `stop_gradient` and
 * no dead code. No pass makes an array live past an update of it where it did not already. */
#pragma once

#include "ir/program.h"

/* The last also blocks loops for the caches. */
typedef enum { OPTIMIZE_MINIMAL, OPTIMIZE_FULL, OPTIMIZE_FOR_CPU } OptimizeLevel;

Function *optimize_function(Context *cx, const Function *function, OptimizeLevel level);
/* Replaces each entry's function. A function that several entries apply stays shared. */
void optimize_program(Context *cx, Program *program, OptimizeLevel level);
