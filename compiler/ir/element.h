/* The elements of an i64 array that is computed from iotas, as sizes. */
#pragma once

#include "ir/ir.h"

/* A symbol for the index along each axis. These stand for no value, so they must not reach an op.
 */
typedef struct {
    const Size *along[MAX_RANK];
    bool allows_unknowns; /* such symbols may also stand for elements that merely have bounds */
} Positions;

Positions ir_positions(Context *cx, const Shape *shape);
/* The element at those positions, or NULL if it is not a short polynomial in them. */
const Size *ir_element_size(Context *cx, Value *value, const Positions *positions);
/* The same, but also NULL if computing it may have wrapped, which a `size` op is trusted not to.
 * A scalar needs no positions. */
const Size *ir_exact_size(Context *cx, Value *value, const Positions *positions);
