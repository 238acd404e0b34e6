/* Keeps sizes within what their algebra takes for granted: they do not wrap, and they are short. */
#pragma once

#include "stage/stager.h"

/* Checks a shape that the program has computed, if it could be enormous. */
void require_modest_shape(Stager *st, const Shape *shape);
/* Gives an axis a new symbol if its size is an intricate sum. Otherwise each round of cutting an
 * array up and joining it would double the formula. */
Value *with_simple_length(Stager *st, Value *array, int axis);
/* An i64 scalar as a size, with a check where the algebra would lose an overflow. */
const Size *checked_size(Stager *st, Value *integer);
