/* Makes it a fault for an op to give NaN where none of its inputs is NaN. */
#pragma once

#include "ir/ir.h"

/* The function has no calls, and no dead code that could fail in place of live code. */
Function *trap_nans(Context *cx, const Function *function);
