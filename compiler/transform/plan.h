/* Decides what one run of a region must leave behind so that it can be reversed.
 *
 * A large array that the region only changes in part is a thread: a chain of versions, each made
 * from the last by a link. The reverse walks the chain backwards, undoing each link from a log of
 * what it overwrote, so only one version exists at a time. Of the other values that the reverse
 * needs, the fewest bytes are saved from which the rest are cheap to compute again. */
#pragma once

#include "transform/flow.h"

typedef struct {
    Value *start; /* a carried parameter, or what both branches capture */
    int result;   /* the yield, and the op's result, that is the last version */
} Thread;

typedef struct {
    VEC(Thread) threads; /* the same for both branches of an `if` */
    Ops links;           /* in order */
    Map linked;          /* each link, and each version */
    Values saved;        /* with the start of each thread that a branch replaces whole */
} Plan;

typedef struct {
    Context *cx;
    const Flow *linear;
    Map plans;
} Planner;

/* For region `r` of a control op. */
const Plan *plan_of(Planner *planner, const Op *op, int r);
/* Whether an op is a link, or a value is a version. */
bool plan_has(const Plan *plan, const void *op_or_value);
/* The version from which a link made `version`. */
Value *plan_previous(Planner *planner, const Value *version);

/* Whether the op has anything to do with linear values. */
bool plan_is_mixed(const Planner *planner, const Op *op);
/* Whether working on the window costs about as much as working on the whole array. */
bool window_is_most_of(const Window *window, const Shape *shape);

/* Defined by saving.c, for a plan that has its threads. */
Values plan_choose_saved(Planner *planner, const Plan *plan, const Region *region);
