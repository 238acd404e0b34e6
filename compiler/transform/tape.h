/* The forward half of reverse mode: emits the primal part of a mixed program, with control ops that
 * also return what their plans say to keep. There is no tape type. What a loop keeps of each trip
 * is stacked, or appended to an array that grows, so derivatives are code like any other. */
#pragma once

#include "transform/lambda.h"
#include "transform/plan.h"

/* What is kept of one op: the elements that a link overwrote, or a control op's extra results. */
typedef struct {
    Values values;
    const struct Packing *packing;
} Tape;

/* The primal values of some source code, as they are in the new program. */
typedef struct {
    Map values; /* by value */
    Map tapes;  /* by op */
} Primals;

/* A mixed lambda, or the body of a function that it calls. */
typedef struct {
    Planner planner;
    const Origin *call; /* of the function, or NULL */
} Mixed;

Mixed mixed_callee(const Mixed *caller, const Op *call);
const Origin *mixed_origin(const Mixed *mixed, const Origin *origin);

/* Emits the primal ops of the lambda, with their effects. Its parameters are all linear. */
Primals tape_record(Mixed *mixed, Builder *b, const Region *lambda);
/* Emits the primal part of one op again, without its effects. `uses` has the values
 * that it needs. Returns those, its results and, if it is mixed, its tape. */
Primals tape_replay(Mixed *mixed, Builder *b, const Op *op, Map uses);

/* Whether reversing a mixed op reads its tape. */
bool tape_is_needed(Mixed *mixed, const Op *op);
Value *tape_trips(const Tape *of_while);
/* Each gives what the plan kept of one run of a region. */
Primals tape_read_trip(Mixed *mixed, Builder *b, const Op *loop, const Tape *tape,
                       const Size *trip);
Primals tape_read_branch(Mixed *mixed, const Op *branch, const Tape *tape, int r);
