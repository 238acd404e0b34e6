/* Foresees when a loop would make Python's unbounded ints wrap by turning them into i64s. */
#pragma once

#include "ir/ir.h"

/* Whether, within `trips` trips, the body of a `for` or `while` overflows in i64 arithmetic that
 * depends only on constants, its counter, and carried values that start as constants. */
bool loop_overflows(Context *cx, const Region *body, Values initial, int64_t trips);
