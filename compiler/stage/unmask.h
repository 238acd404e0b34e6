/* Turns `y[mask] = f(x[mask])` into a choice between f(x) and y, which needs no list of positions,
 * has a shape that is known, and fuses with its neighbours. */
#pragma once

#include "ir/builder.h"

/* An array of `shape` whose elements at a mask's `positions` are `picked`. NULL unless that is a
 * cheap elementwise function of scalars and of other arrays' elements at those positions. */
Value *unmask(Builder *b, Value *picked, Values positions, const Shape *shape);
