/* NumPy's indexing, for reading and for storing. */
#pragma once

#include "stage/stager.h"
#include "syntax/ast.h"

/* An index that counts from the end if negative, as a position from the start. `format` reports one
 * that is out of range, given the index and the size. */
const Size *resolve_index(Stager *st, const Size *index, const Size *size, const char *format);
/* A slice object, clamped to an axis. */
WindowAxis resolve_slice(Stager *st, Object *slice, const Size *size);
/* How many steps from `start` stay before `stop`. The step is not 0. */
const Size *stride_count(Stager *st, const Size *start, const Size *stop, const Size *step);

/* The part of an array that an index picks, with the index checked. */
typedef struct {
    Object *view;    /* the part itself, or what `indexes` or `mask` pick from */
    Values indexes;  /* for a gather */
    Object *mask;    /* over the first axes; its indexes are found only if needed */
    bool is_element; /* reading gives a scalar, not a view */
} Selection;

Selection selection_new(Stager *st, Object *array, Object *index);
Object *selection_read(Stager *st, Selection *selection);
void selection_store(Stager *st, Selection *selection, Object *value);
/* Adds `value` once for each time that an element is picked, as np.add.at does. */
void selection_add(Stager *st, Selection *selection, Object *value);
/* x[index] op= value. `before` is what the view held before `value` was evaluated. */
void selection_augment(Stager *st, Selection *selection, AstOperator op, Value *before,
                       Object *value);
