/* Cells hold everything that a program can change in place, and a journal can undo the changes.
 *
 * Two cells are sharers when NumPy or Python might have them be one object, depending on run-time
 * values. Updating either in place poisons the other, so that a later read of it is refused, unless
 * a run-time bool tells whether they are one: then the other follows the update. */
#pragma once

#include "stage/stager.h"

typedef struct Sharer {
    Cell *cell;
    Value *is_same; /* or NULL */
    const struct Sharer *next;
} Sharer;

/* Why a cell may not be updated in place. */
typedef struct {
    const char *message, *hint;
    bool is_for_want_of_identity; /* so that tracking identities may lift it */
} Frozen;

struct Cell {
    Object *content; /* NULL in a variable that is not assigned */
    const Sharer *sharers;
    int64_t birth;
    const char *name;    /* of the variable, or of the first one to hold the array, list or dict */
    Frame *owner;        /* of a variable */
    const char *absence; /* why a variable may be unassigned, if the program did assign it */
    const Frozen *frozen;
    bool is_strided; /* of an array's storage: NumPy's may not be in row-major order */
};

/* A state of one cell. */
typedef struct Change {
    Cell *cell;
    Object *content;
    const Sharer *sharers;
} Change;

typedef VEC(Change) Changes;

Cell *cell_new(Stager *st, Object *content);
/* The content, or the refusal that poisoned it. */
Object *cell_read(Stager *st, const Cell *cell);
/* Rebinds a variable, or installs a merged state. */
void cell_set(Stager *st, Cell *cell, Object *content);
_Noreturn void refuse_frozen(Stager *st, const Frozen *frozen);
/* Updates an array, list or dict in place. */
void cell_update(Stager *st, Cell *cell, Object *content);

/* They are not yet sharers. `is_same` may be NULL. */
void cell_link(Stager *st, Cell *a, Cell *b, Value *is_same);
/* Makes a new cell a sharer of `source` and of its sharers. */
void cell_share(Stager *st, Cell *fresh, Cell *source);
/* `b` among the sharers of `a`, or NULL. */
const Sharer *cell_sharer(const Cell *a, const Cell *b);

/* With no origin, the refusal is reported where the poison is read. */
Object *object_poison(Stager *st, Diagnostic *refusal);
bool is_alias_refusal(const Diagnostic *refusal);

/* A point in the journal. Cells born before it are the outer ones. */
typedef struct {
    int position;
    int64_t epoch;
} Mark;

/* To journal changes to the outer cells, set st->at.epoch to the mark's. */
Mark journal_mark(Stager *st);
/* The present state of each outer cell that has changed since the mark, in order of change. */
Changes journal_changes(Stager *st, Mark mark);
/* Returns the outer cells to their state at the mark. */
void journal_undo(Stager *st, Mark mark);
void journal_redo(Stager *st, Changes changes);
/* Keeps the changes since the mark, once st->at.epoch is back to what it was before. */
void journal_keep(Stager *st, Mark mark);
