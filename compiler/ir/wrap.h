/* The algebra of sizes is exact, and i64 arithmetic wraps. Sums and products agree all the same,
 * modulo 2^64, but bounds and cancelled divisions may not. This is where the two are reconciled. */
#pragma once

#include "ir/ir.h"

/* Whether it is a count of elements or trips, or has small constant bounds. */
bool wrap_is_bounded(const Atom *symbol);
/* Whether the bounds of its symbols keep it and its parts within an i64. */
bool wrap_is_impossible(const Size *size);
/* How far `formula`, which the algebra made of the operands' sizes, gives the result of an op. */
Fidelity wrap_fidelity(Context *cx, const Op *op, const Size *formula);
