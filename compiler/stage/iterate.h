/* Iteration. Most iterables are sequences, with a length and an item at each position, which is
 * all that a run-time loop needs. A generator instead runs its consumer inside its own loops. */
#pragma once

#include "stage/frame.h"

typedef enum {
    ITERATOR_ZIP,
    ITERATOR_ENUMERATE,
    ITERATOR_REVERSED,
    ITERATOR_GENERATOR
} IteratorKind;

typedef struct Iterator {
    IteratorKind kind;
    Objects sources; /* opened sequences; enumerate has its start second */
    const AstComprehension *syntax;
    Frame *frame;
    Cell *unused; /* poisoned by the first pass, since Python would find nothing on a second */
} Iterator;

typedef struct {
    void (*each)(Stager *st, Object *item, void *state);
    void *state;
    Cell *stop;        /* as for a Loop */
    int most_unrolled; /* a constant count up to this is unrolled */
} Consumer;

Object *iterator_new(Stager *st, Iterator iterator);
bool is_iterable(Stager *st, Object *object);
void iterate(Stager *st, Object *iterable, const Consumer *consumer);
/* list(iterable). */
Object *list_from(Stager *st, Object *iterable);

/* Any iterable as a sequence. This uses up an iterator. */
Object *sequence_open(Stager *st, Object *iterable);
const Size *sequence_length(Stager *st, Object *sequence);
/* The position is in range. */
Object *sequence_at(Stager *st, Object *sequence, const Size *position);
/* sequence[index], for a tuple, list, string or range. */
Object *sequence_subscript(Stager *st, Object *sequence, Object *index);

/* A list comprehension, dict comprehension or generator expression. */
Object *eval_comprehension(Stager *st, const AstExpr *expr);
