/* Forward mode. */
#pragma once

#include "transform/transform.h"

/* Whether the tangents are to be computed, or only transposed. */
typedef enum { JVP_FORWARD, JVP_FOR_REVERSE } JvpPurpose;

/* Emits a prepared lambda at `primals`, each op followed by its tangent. Returns the yields and
 * sets `*result_tangents`. Origins are named as derived by a transform that was called at `root`,
 * or stay as they are if that is NULL. */
Values jvp_emit(Transformer *t, Builder *b, const Origin *root, JvpPurpose purpose,
                const Region *lambda, Values primals, Values tangents, Values *result_tangents);
