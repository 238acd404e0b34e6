/* Decides how the loops of a lowered function are run, and rewrites them to say so. */
#pragma once

#include "loops/build.h"

typedef struct {
    int vector_bytes;
    bool has_masks; /* masked accesses, gathers and 64-bit lane arithmetic are instructions */
    bool has_fma;
} Processor;

/* Threads, lanes and accurate sums; without `optimize`, only the sums. What is combined with what,
 * and in which order, depends on sizes alone. */
void schedule_for_cpu(Context *cx, LoopFunction *function, const Processor *processor,
                      bool optimize);

/* ---- The steps, for the schedules of all targets ---- */

/* Whether an index along the axis means the same subarray in both accesses. */
bool accesses_share_axis(Context *cx, const Access *a, const Access *b, int axis);
/* Marks each `for` whose trips can be proved independent. */
void find_independent_loops(Context *cx, const Block *block);

/* How the trips of an innermost loop meet in memory. */
typedef struct {
    /* For each pair of accesses that move alike: by how many trips the one that comes first in the
     * body reaches an element before the other. */
    VEC(const Size *) leads;
    const Size *turn; /* the trip that writes an element which all trips read beforehand; or NULL */
} Overlaps;

/* False if they meet in any other way. */
bool find_overlaps(Context *cx, const Stmt *loop, Overlaps *overlaps);

/* Gives lanes to the loops of the nest where they pay most. */
void choose_lanes(Context *cx, Stmt *loop, const Processor *processor);

/* An estimate of the time that one trip takes, in sixteenths of a cycle, from sizes that are known
 * before the loop starts. */
const Size *work_per_trip(Context *cx, const Stmt *loop);

/* Points a loop's reduction at all of another buffer, and returns the reduction as it was. */
Reduction redirect_reduction(Stmt *loop, int index, Buffer *buffer);
/* The same with a new buffer, declared at `b` and not yet filled. */
Reduction privatize_reduction(const LoopBuilder *b, Stmt *loop, int index);
/* Whether each lane can have a copy. */
bool reduction_fits_registers(const Reduction *reduction);

/* Whether it is an accurate sum of floats. */
bool reduction_needs_care(const Reduction *reduction);
/* How many trips may add to such a sum plainly. */
int trips_per_run(const Loop *loop);
/* Appends a loop. If it has accurate sums that may be long, they are kept with twice the precision.
 * `finish` sees each new loop over elements, or NULL. */
void append_with_accurate_sums(const LoopBuilder *b, Stmt *stmt,
                               void (*finish)(void *state, Stmt *loop), void *state);
