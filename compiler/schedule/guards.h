/* What the bulk of a loop on lanes can take for granted. A comparison of sizes that are linear in
 * the counter has one value in all lanes if it has that value in the first and the last. Testing
 * those two removes the bounds of pads, index checks, and the wrapping or clamping of indexes. */
#pragma once

#include "schedule/variation.h"

typedef struct {
    OpKind comparison; /* LT or LE; or EQ or NE, whose sides must differ in all lanes */
    const Size *left, *right;
    const Size *slack;     /* the most that the trips of inner loops add to right - left */
    const Stmt *condition; /* that has its value, or NULL */
    bool must_hold;        /* otherwise it only has to be the same in all lanes */
    bool is_implied;       /* it holds wherever the others pass */
} Guard;

typedef struct {
    const Atom *atom; /* a positive part */
    const Size *value;
} Clamp;

typedef struct {
    const Variation *variation;
    VEC(Guard) all;
    Map linear; /* from a wrapped index to the size that it is under the guards */
    VEC(Clamp) clamps;
    Map in_bounds;   /* accesses under a mask, whose elements exist in the lanes that are off too */
    Map sums;        /* the size of each sum of integers that the builder left out of the algebra */
    Map inner_loops; /* from the counter of each whose trips are known beforehand */
} Guards;

const Guards *guards_of_loop(const Variation *v);
/* A size that is positive where an ordering holds, and cannot wrap; or NULL. */
const Size *guard_gap(const Guard *guard);
/* The size with its wrapped and clamped indexes replaced. `guards` may be NULL. */
const Size *guarded_size(const Guards *guards, const Size *size);
/* Whether a value is the same in all lanes of the bulk, or a combination of such conditions. */
bool guards_decide(const Guards *guards, const Stmt *condition);
/* As diverges, in the bulk. `guards` may be NULL. */
bool diverges_under(const Guards *guards, const Variation *v, const Stmt *stmt);
