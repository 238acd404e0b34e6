/* What the bulk of a loop on lanes can take for granted. A comparison of sizes that are linear in
 * the counter has one value in all lanes if it has that value in the first and the last. Testing
 * those two removes the bounds of pads, index checks, and the wrapping of negative or periodic
 * indexes. */
#pragma once

#include "schedule/variation.h"

typedef struct {
    OpKind comparison; /* LT or LE; or EQ or NE, whose sides must differ in all lanes */
    const Size *left, *right;
    const Stmt *condition; /* that has its value, or NULL */
    bool must_hold;        /* otherwise it only has to be the same in all lanes */
} Guard;

typedef struct {
    const Variation *variation;
    VEC(Guard) all;
    Map linear; /* from a wrapped index to the size that it is under the guards */
} Guards;

const Guards *guards_of_loop(const Variation *v);
/* The size with its wrapped indexes replaced. `guards` may be NULL. */
const Size *guarded_size(const Guards *guards, const Size *size);
