/* The rewrites that the builder applies to each op as it is made. None changes a result: NaN,
 * infinities, the sign of zero and rounding are all respected. */
#pragma once

#include "ir/builder.h"

/* `op` is typed, with its results made, but is not yet in a region. Returns true to leave it out,
 * with `replacements` built through `b` and of the results' element types and ranks. */
bool ir_simplify(Builder *b, const Op *op, Values *replacements);
