/* Which of the cells that a merge builds are sharers, of each other or of cells from before it.
 *
 * An exact link is between whole arrays that on each path are either one storage or two. It has a
 * bool among the merge's values that says which, so that an update through it can be followed. */
#pragma once

#include "stage/form.h"

typedef struct {
    const Form *form;
    const Form *other; /* or else: */
    Cell *outer;
    bool is_exact;
} Link;

typedef VEC(Link) Links;

/* Outer cells are those born before `epoch`. Paths numbered below `first_path` are not taken. */
Links links_find(Stager *st, Forms forms, int64_t epoch, int first_path);
/* A measure that widening the forms can only raise, and does whenever the links change. */
int links_weight(Links links);
/* Adds the value of each exact link on one path. */
void links_gather(Stager *st, Links links, int path, Values *values);
/* Links the cells that the supply has built, taking a value for each exact link. */
void links_build(Stager *st, Links links, Supply *supply);
