/* Loops: as `for` and `while` ops where they can be, and unrolled where they must be. */
#pragma once

#include "stage/cell.h"

typedef struct {
    /* Either a count, or a test that is evaluated before each trip. */
    const Size *count;
    Value *(*test)(Stager *st, void *state);
    void (*trip)(Stager *st, const Size *counter, void *state);
    void *state;
    Cell *stop;   /* holds a Python bool that a trip sets to leave early; NULL if none can */
    bool unrolls; /* the count is constant, or has a constant bound that `most` gives */
    int64_t most;
} Loop;

void loop_run(Stager *st, const Loop *loop);

/* Refuses if `size` depends on the counter of a short loop, which is then unrolled instead. */
void prefer_unrolling(Stager *st, const Size *size);
/* The same for a Python int, where it would be better unbounded. Other objects are let be. */
void prefer_constant(Stager *st, Object *number);
/* Whether a run-time loop might get here only on later trips, when variables that are still
 * unassigned have been assigned. */
bool may_be_a_later_trip(const Stager *st);
