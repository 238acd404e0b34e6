/* The calculus: the tangent of each op that has no region and calls nothing. */
#pragma once

#include "ir/builder.h"

/* `op` describes the primal op: its operands and attributes are those of the new program, and
 * `z` is its value there. `tangents` has one for each operand, NULL for zero, and at least one
 * is not. The result is linear in them, with each as the first factor of its products. */
Value *slope_tangent(Builder *b, const Op *op, Value *z, Values tangents);
