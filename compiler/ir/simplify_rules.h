/* The parts of ir_simplify. A rule gives the op's replacement, or NULL to keep it.
 *
 * No rule reads an array later than the program did, if that could make an update of it copy more
 * than the program copied. */
#pragma once

#include "ir/simplify.h"

/* Whether converting keeps both the value and how it would convert further. */
bool only_widens(DType from, DType to);

Value *simplify_elementwise(Builder *b, const Op *op);
/* For an elementwise op on i64 operands, what the algebra of sizes decides. */
Value *simplify_by_sizes(Builder *b, const Op *op);
Value *simplify_array_op(Builder *b, const Op *op);

/* x without its dimensions that are the constant 1. */
Value *drop_unit_axes(Builder *b, Value *x);
