/* Stages a loop as one `for` or `while` op. loop.c decides whether to. */
#pragma once

#include "stage/links.h"
#include "stage/loop.h"

enum { SHORT_LOOP = 64 }; /* unrolled to spare its results from becoming run-time values */

/* Whether its count is a constant, and no more than `trips`. */
bool loop_has_at_most(const Loop *loop, int64_t trips);
void loop_clear_stop(Stager *st, const Loop *loop);
/* Whether trip `next` runs, after those before it. */
Value *loop_goes_on(Stager *st, const Loop *loop, const Size *next);

typedef struct {
    const Loop *loop;
    Value *starts;
    Mark mark;
    Place outer;
    VEC(Cell *) cells; /* that the body changes */
    Forms forms;       /* for each of those */
    Map is_changed;    /* the same cells, as a set */
    struct Memory *memory;
    int64_t deadline; /* of the trial at compile time */

    /* Of the latest pass. */
    int pass;
    Place inside;
    Links links;
    Objects arrivals; /* what each cell held as the trip began */
    Value *goes_on;   /* NULL if only the count decides */
    bool is_dead;     /* the trip ends in a fault */
} Rolling;

typedef struct {
    Region *body;
    Values initial;
    bool *stacked; /* for each cell */
} Rolled;

/* Finds what the loop carries. It leaves the cells, and st->at, as at the end of a trip. */
void rolling_settle(Stager *st, Rolling *r);
/* Refuses to append arrays that provably change size with the counter. Others are checked. */
void rolling_refuse_ragged_rows(Stager *st, const Rolling *r);
/* Ends the body and undoes the last pass. */
Rolled rolling_finish_body(Stager *st, Rolling *r);
void rolling_emit(Stager *st, Rolling *r, const Rolled *rolled);
