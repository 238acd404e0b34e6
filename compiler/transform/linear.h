/* Passes over lambdas that take tangents or cotangents. */
#pragma once

#include "transform/transform.h"

/* Whether a tangent is NULL or the constant zero. */
bool linear_is_zero(const Value *tangent);

/* A copy without the work that `zeros`, some of the parameters in `vectors`, would only pass zeros
 * through. A lambda that is not linear in `vectors` is returned as it is. */
const Region *linear_without_zeros(Transformer *t, const Builder *outer, const Region *lambda,
                                   Values vectors, Values zeros);

/* Emits a lambda whose parameters are tangents or cotangents. A product becomes strong wherever one
 * of those may be zero because something was not selected, so that the zero survives an infinite or
 * NaN slope. */
Values linear_inline(Transformer *t, Builder *b, const Region *lambda, Values vectors);
