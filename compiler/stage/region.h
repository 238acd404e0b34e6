/* Stages a callable apart from its caller, as transforms and `map` need. The callable works on its
 * own copy of its arguments, and is refused if it changes anything else that its caller can see. */
#pragma once

#include "stage/call.h"

/* The numbers and arrays within any nesting of tuples, lists and dicts, and how they nest. Other
 * objects (None, strings, functions) are part of the nesting. */
typedef struct {
    Object *structure; /* a private copy of the original */
    Values leaves;     /* in order; a Python number is a bool, i64 or f64 */
    VEC(bool) weak;    /* for each leaf, whether it is a Python number */
} Tree;

Tree tree_flatten(Stager *st, Object *object);
/* A new object of that nesting, with new arrays. The leaves may be of any types. With `keep_weak`,
 * a scalar in the place of a Python number of its own type is a Python number too. */
Object *tree_rebuild(Stager *st, const Tree *tree, Values leaves, bool keep_weak);
/* NULL if they nest alike; otherwise the first difference, as "a tuple of 2 items and a dict". A
 * tuple and a list nest alike. */
const char *tree_difference(Stager *st, const Tree *a, const Tree *b);

/* Calls `callable` with ops going to `inner`, which was begun inside st->at.b, and flattens its
 * result. The caller makes the parameters and arguments, and ends the region. */
Tree stage_call_in(Stager *st, Builder *inner, Object *callable, Objects arguments);

/* An ended region inside st->at.b, with one parameter for each leaf of `arguments`, which is a
 * flattened tuple. It yields the leaves of `*result`. */
Region *stage_region(Stager *st, Object *callable, const Tree *arguments, Tree *result);
