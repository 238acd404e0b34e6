/* Builds a for, while or map one result at a time, for passes that add or drop some. */
#pragma once

#include "ir/clone.h"

typedef struct {
    OpKind kind;
    Builder *outer;
    Builder body;
    const Size *count;    /* for, map */
    Value *start, *again; /* while: whether to start, and whether to go on */
    Values initial, next, sums, rows;
    Values results; /* once ended */
} Loop;

/* `count` is NULL for a while, whose `start` and `again` the caller sets. */
Loop loop_begin(Builder *b, OpKind kind, const Size *count);
Value *loop_counter(const Loop *loop);

/* Each returns the parameter for a new carried value. Bit k of `resized_axes` lets the value change
 * size along axis k. */
Value *loop_carry(Loop *loop, Value *initial, unsigned resized_axes);
Value *loop_carry_shaped(Loop *loop, Value *initial, const Shape *shape);
/* Gives a carried value, and so its sizes, for the next trip. Otherwise it stays as it is. */
void loop_next(Loop *loop, Value *param, Value *next);
void loop_stack(Loop *loop, Value *row);
/* For a map. */
void loop_sum(Loop *loop, Value *term);

void loop_end(Loop *loop);
/* The results, each found by the value in the body that it comes from. */
Value *loop_final(const Loop *loop, const Value *param);
Value *loop_stacked(const Loop *loop, const Value *row);
Value *loop_summed(const Loop *loop, const Value *term);
Value *loop_trips(const Loop *loop);

/* ---- Reading and copying a loop op ---- */

/* The parameters after the counter. */
Values loop_carried(const Op *op);
/* Bit k is set if the size of `value` along axis k is defined in `region`. */
unsigned axes_sized_in(const Region *region, const Value *value);

/* Chooses among the carried parameters and the other results of a loop. NULL keeps all. */
typedef struct {
    bool (*keeps)(const void *state, const Value *value);
    const void *state;
} LoopFilter;

/* Begins a copy of `op` with the chosen carried values, and binds its parameters. The caller copies
 * the body's ops and may add results. loop_end_copy then binds the chosen results. */
Loop loop_begin_copy(Cloner *c, Builder *b, const Op *op, const LoopFilter *filter);
void loop_end_copy(Loop *loop, Cloner *c, const Op *op, const LoopFilter *filter);
