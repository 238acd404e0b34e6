/* A region as steps for the interpreter. Functions do not recurse, so each value has one slot. A
 * scalar lies in its slot and is never dropped, since a size may mention it. An array's slot gives
 * up its block at the last use. */
#pragma once

#include "ir/blocks.h"

typedef struct {
    const Value *value;
    Held held;
} Slot;

typedef VEC(Slot *) Slots;
typedef struct Plan Plan;

typedef struct {
    const Op *op;
    Slots operands, results;
    Slots drop_before, drop_after; /* arrays whose last use this is */
    Plan *plans[2];                /* of the regions, or of the callee */
    Held *inputs, *outputs;        /* room for the operands, and for a region's yields */
    Array *arrays;                 /* room for the operands as arrays */
} Step;

struct Plan {
    Slots params, yields;
    Slots drop_first, drop_last;
    VEC(Step) steps; /* from the last to the first */
};

typedef struct {
    Context *cx;
    Map slots; /* of values */
    Map plans; /* of functions */
} Planner;

Plan *steps_plan(Planner *p, const Region *region);
