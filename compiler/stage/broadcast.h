/* NumPy 2's promotion, and broadcasting on symbolic sizes. */
#pragma once

#include "stage/stager.h"

typedef struct {
    DType dtype;
    bool weak; /* a Python number, which yields to any element type of its kind */
} NumberType;

NumberType promote(NumberType a, NumberType b);
/* Of numbers, arrays, sequences of them, and types. */
NumberType promote_all(Stager *st, Objects objects);
/* NumPy's "same_kind" rule, which operators in place obey. */
bool casts_within_kind(DType from, DType to);

/* `a == b` and `a <= b` as bool scalars, which are constants where the algebra can tell. */
Value *sizes_equal(Stager *st, const Size *a, const Size *b);
Value *sizes_ordered(Stager *st, const Size *a, const Size *b);
/* Whether combining two sizes is a compile error: they differ, or are two names in a signature. */
bool sizes_clash(const Size *a, const Size *b);
/* Refuses or checks that they are equal, and returns the first. `what` says whose they are. */
const Size *same_size(Stager *st, const Size *a, const Size *b, const char *what);
const char *size_text(const Size *size);
/* "[n, 3]". */
const char *shape_text(Stager *st, const Shape *shape);

/* The shape that both broadcast to. Each must then go through broadcast_source. */
Shape broadcast_shapes(Stager *st, const Shape *a, const Shape *b);
/* Refuses or checks that `from` broadcasts to `to`. Returns `from` with each dimension as either
 * the constant 1 or that of `to`. */
Shape broadcast_source(Stager *st, const Shape *from, const Shape *to);
Value *broadcast_value(Stager *st, Value *value, const Shape *to);
/* Brings the values to one shape, in place. */
void broadcast_together(Stager *st, Values values);
