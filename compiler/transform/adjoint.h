/* A cotangent while its terms are still being collected.
 *
 * A term for part of an array stays apart as a patch until the total is wanted. Patches that tile
 * the array are then concatenated, those that cover most of it are read through padding (so the
 * adjoint of a stencil is one stencil), and the rest are added last, in place. */
#pragma once

#include "ir/loop.h"

typedef struct {
    const Window *window; /* or NULL, and then as for a scatter: */
    Values indexes;
    Value *part;
} Patch;

/* Zeroed, it is zero. */
typedef struct {
    Value *dense;
    VEC(Patch) patches;
} Adjoint;

bool adjoint_is_zero(const Adjoint *adjoint);
/* A term may be NULL. */
void adjoint_add(Builder *b, Adjoint *adjoint, Value *term);
/* The window is copied. */
void adjoint_add_window(Builder *b, Adjoint *adjoint, const Window *window, Value *part);
void adjoint_add_patch(Builder *b, Adjoint *adjoint, Patch patch);
/* Adds everything up, and keeps that as the one term. */
Value *adjoint_total(Builder *b, Adjoint *adjoint, DType dtype, const Shape *shape);

/* count - 1, for when count is positive. */
const Size *last_index(const Size *count);
bool window_takes_whole_axis(const Window *window, const Shape *shape, int axis);
/* Bit k is set if the window depends on something in the region along axis k. */
unsigned window_axes_varying_in(const Region *region, const Window *window);
/* If a patch made in a loop differs between trips only by one index, which moves in step with the
 * counter, returns that axis and sets `*along` to what the trips take of it. Otherwise -1. */
int patch_moving_axis(const Patch *patch, const Loop *loop, WindowAxis *along);
