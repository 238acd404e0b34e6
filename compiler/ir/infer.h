/* The type rule of each op, for the builder. */
#pragma once

#include "ir/builder.h"

/* Gives `op` its results. Operands and yields whose shapes have other forms than the op needs are
 * replaced by casts. */
void ir_infer(Builder *b, Op *op);

Value *ir_new_value(Context *cx, Region *region, DType dtype, const Shape *shape);
/* Makes an i64 scalar stand for a symbol that is never negative. */
const Size *ir_declare_size(Context *cx, Value *value, const char *name, const Size *high);
