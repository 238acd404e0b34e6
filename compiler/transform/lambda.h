/* Copying lambdas and functions, and getting them ready to be differentiated. */
#pragma once

#include "ir/clone.h"
#include "transform/transform.h"

/* Begins a region inside that of `outer`, with parameters like those of `lambda`, and binds them.
 */
Builder lambda_begin_copy(Cloner *c, const Builder *outer, const Region *lambda);
/* Ends the region and prunes it. */
Region *lambda_end(const Builder *outer, Builder *inner, Values yields);
/* Emits the ops and returns the yields. */
Values lambda_inline(Builder *b, const Region *lambda, Values arguments);
/* The same for a function's body, with origins as if it were called at b->origin. */
Values lambda_inline_call(Builder *b, const Region *body, Values arguments);

/* A builder outside every function: lambdas begun from it are closed. */
Builder lambda_outside(Context *cx, const Function *function);
/* A closed lambda as a function that is derived from `source`, and a checkpoint if that is. */
Function *lambda_as_function(const Builder *outside, const Region *lambda, const Function *source,
                             const char *transform);

/* Prunes a lambda and inlines its calls, but for checkpoints and those with a rule. It also moves
 * views and elementwise work out of the loops that they do not vary in: left inside, each would
 * need a whole cotangent on every trip, however few of its elements that trip reads. */
Region *lambda_prepare(const Builder *outer, const Region *lambda);

/* A Cloner's `rewrite` for code that is run again, which must not check or print again. */
bool rewrite_without_effects(Cloner *c, Builder *b, const Op *op);

/* Remembers what `how` made of a function. */
void *derived_find(const Transformer *t, const Function *function, const char *how);
void derived_keep(Transformer *t, const Function *function, const char *how, const void *made);

/* Names a transform in origins, sharing the result among the ops of one expression. */
typedef struct {
    Context *cx;
    const Origin *root;
    const char *transform;
    Map renamed;
} Renamer;

const Origin *renamer_apply(Renamer *r, const Origin *origin);
