/* What the intrinsics behind the transforms share. library/dsl/ checks and arranges their
 * arguments, so here a tangent already has its primal's nesting, element types and shapes. */
#pragma once

#include "stage/region.h"
#include "transform/transform.h"

/* The leaves that are floats. */
Values floats_among(Context *cx, Values leaves);
/* A value for each of `leaves`: the next of `floats` for a float, and otherwise zeros. */
Values with_integer_zeros(Builder *b, Values leaves, Values floats);
/* `vectors` has a value for each of `leaves`. Returns those for the floats, in their shapes. */
Values vectors_for(Builder *b, Values leaves, Values vectors);

/* Defined by transform_custom.c. */
Object *intrinsic_rule_cache(Stager *st, Object *const arg[]);
Object *intrinsic_call_with_rule(Stager *st, Object *const arg[]);
Object *intrinsic_pulled_back_by(Stager *st, Object *const arg[]);
Object *intrinsic_checkpoint(Stager *st, Object *const arg[]);
Object *intrinsic_positional(Stager *st, Object *const arg[]);
