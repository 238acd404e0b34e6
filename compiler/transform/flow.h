/* Which values of a region some of its parameters reach, through branches, calls and any number of
 * trips of a loop. */
#pragma once

#include "transform/transform.h"

typedef enum {
    /* May have a tangent, if the seeds have. */
    FLOW_ACTIVE,
    /* Is computed from the seeds. In a mixed program these are the linear values. */
    FLOW_DEPENDENT,
    /* Among linear values: may have an element that is zero only because something was not
     * selected. Every value that is not linear counts too: where it meets them, it is a zero. */
    FLOW_MASKED,
} FlowKind;

typedef struct Flow {
    Transformer *transformer;
    FlowKind kind;
    const struct Flow *linear; /* for FLOW_MASKED */
    Map reached;
} Flow;

const Flow *flow_from(Transformer *t, FlowKind kind, const Region *region, Values seeds);
const Flow *flow_masked_from(const Flow *linear, const Region *region, Values seeds);

bool flow_reaches(const Flow *flow, const Value *value);
bool flow_reaches_any(const Flow *flow, Values values);
/* Those of the values that it reaches, or that it does not. */
Values flow_select(const Flow *flow, Values values, bool reached);

/* The same flow inside the function that an op calls. */
const Flow *flow_in_callee(const Flow *flow, const Op *call);
/* A key that tells calls of one function apart exactly when flow_in_callee differs. */
const char *flow_call_key(const Flow *flow, const Op *call, const char *purpose);

/* The first op that is not linear in the values that `linear` reaches, or NULL. */
const Op *flow_first_nonlinear(const Flow *linear, const Region *region);
