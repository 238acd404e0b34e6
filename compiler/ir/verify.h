/* Checks the invariants of ir/ir.h and the type rules of ir/builder.h. */
#pragma once

#include "ir/ir.h"

/* Describes the first flaw in a function or in those it calls, or returns NULL. */
const char *ir_find_flaw(Context *cx, const Function *function);
/* Reports a flaw as a bug in dslc, made by the step named `after`. */
void ir_verify(Context *cx, const Function *function, const char *after);
