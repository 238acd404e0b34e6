/* Removes what neither the yields nor an effect needs: ops, carried values, rows and the results of
 * branches, at any depth. A carried value that never changes goes too. */
#pragma once

#include "ir/builder.h"

/* A copy of an ended region, inside that of `outer` and with the same parameters and yields. */
Region *ir_prune(const Builder *outer, const Region *region);
/* The function itself if nothing in it is dead. */
const Function *ir_prune_function(Context *cx, const Function *function);
