/* The passes, and what they share. A pass returns its argument if it found nothing to do, and may
 * leave dead code behind. Only inline_calls accepts a function with calls. */
#pragma once

#include "ir/loop.h"

/* Also drops stop_gradient, and replaces each function that is applied by what `prepare` gives. */
Function *inline_calls(Context *cx, const Function *function,
                       Function *(*prepare)(void *state, const Function *applied), void *state);
const Function *unroll_loops(Context *cx, const Function *function);
const Function *simplify_breaks(Context *cx, const Function *function);
const Function *solve_recurrences(Context *cx, const Function *function);
const Function *use_known_bounds(Context *cx, const Function *function);
const Function *version_loops(Context *cx, const Function *function);
const Function *hoist_invariants(Context *cx, const Function *function);
const Function *carry_elements(Context *cx, const Function *function);
const Function *find_matrix_products(Context *cx, const Function *function);
const Function *stack_rows(Context *cx, const Function *function);
const Function *batch_maps(Context *cx, const Function *function);
const Function *distribute_loops(Context *cx, const Function *function);
const Function *block_loops(Context *cx, const Function *function);
const Function *replace_idioms(Context *cx, const Function *function);
const Function *reuse_across_trips(Context *cx, const Function *function);
const Function *order_reads_first(Context *cx, const Function *function);

/* ---- Loops ---- */

bool is_loop(const Op *op);
int carried_count(const Op *loop);
Value *counter_of(const Op *loop);
/* Whether the loop makes at least one trip. */
Value *loop_runs(Builder *b, const Op *loop);

/* If one index of a window moves by a constant from trip to trip and the rest stays, finds the
 * window that the trips sweep together. Returns the place of the trips among its axes, or -1. */
int swept_window(Context *cx, const Op *loop, const Window *window, Window *swept);
bool has_loop(const Region *region);

/* `loop` has its operands, attributes and body, but is in no region and has no results. A rule
 * either returns false, or builds something else and gives a value for each yield of the body. */
typedef bool (*LoopRule)(Builder *b, const Op *loop, Values *results);
/* Offers each loop to the rule, inner ones first. */
const Function *rewrite_loops(Context *cx, const Function *function, LoopRule rule);
const Function *rewrite_loops_outside_maps(Context *cx, const Function *function, LoopRule rule);

/* Clones a loop and gives its results. Each carried value whose parameter is in `stacked`, which
 * may be NULL, is no longer carried: its yields are stacked instead. */
Values rebuild_loop(Cloner *c, Builder *b, const Op *loop, const Map *stacked);

/* ---- Uses ---- */

/* Whether it surely has so few elements that it belongs in registers. */
bool shape_is_tiny(const Shape *shape);
bool is_view(const Op *op);
/* The arrays whose memory the op would take over if they had no later use. */
Values overwritten_by(Context *cx, const Op *op);

/* A number for each value, which starts at 0. */
typedef struct {
    Context *cx;
    Map numbers;
} Tally;

int *tally_of(Tally *tally, const Value *value);
/* Counts the uses by a region's yields and its own ops, which include what those capture. */
void tally_uses(Tally *tally, const Region *region);
