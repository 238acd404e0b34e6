/* Forms: how objects from several paths become one, after a branch or around a loop.
 *
 * A form describes an object as a tree. Widening it by another path's form gives the least that
 * covers both: what is the same object on each path stays so, and the rest become run-time values.
 * `form_gather` lists those values for one path, and `form_build` makes an object from them. */
#pragma once

#include "stage/cell.h"

typedef enum {
    FORM_DEAD,   /* nothing will read it, so any form covers it */
    FORM_ABSENT, /* None, or an unassigned variable */
    FORM_FIXED,  /* exists only at compile time */
    FORM_NUMBER,
    FORM_ARRAY,
    FORM_ELEMENTS, /* the content of a storage, whose shape never changes */
    FORM_TUPLE,    /* or a slice or range */
    FORM_HOLDER,   /* a list or dict, with its content as the one part */
    FORM_ITEMS,
    FORM_ENTRIES,
    FORM_ROWS,     /* a list's content as arrays, with the form of a row as the one part */
    FORM_OPTIONAL, /* with the form of the value as the one part */
    FORM_CONFLICT, /* no run-time values can stand for it */
} FormKind;

/* A cell that a merged array, list or dict comes from on one path. */
typedef struct {
    int path;
    Cell *cell;
    const Sharer *sharers;
    bool is_whole; /* an array that is all of its storage, not a view */
    DType dtype;
} Provenance;

typedef struct Form Form;
typedef VEC(Form *) Forms;

struct Form {
    FormKind kind;
    Object *same;   /* the object that every path has, if there is one */
    Object *sample; /* from one path: for its kind and keys, and for messages */
    DType dtype;
    bool weak, stretches;
    Shape shape; /* a dimension that varies is NULL; for rows, this is their number */
    Forms parts;
    Diagnostic *conflict; /* of FORM_CONFLICT, or of an array whose storage is poisoned */
    VEC(Provenance) sources;
    const Frozen *frozen;
    bool is_strided;
};

/* One path into a merge, whose state the cells now hold. */
typedef struct {
    int number;
    int64_t epoch;        /* objects born since then exist on this path only */
    const Region *region; /* as do values defined in it; or NULL */
} Path;

/* `object` may be NULL, for an unassigned variable. */
Form *form_of(Stager *st, const Path *path, Object *object);
/* Returns whether *form changed. `what` names the object in a conflict: "`total`". */
bool form_widen(Stager *st, Form **form, Form *other, const char *what);
/* The content of a list as FORM_ROWS, or a conflict. */
Form *form_as_rows(Stager *st, Form *content, const char *what);
Form *form_copy(Stager *st, const Form *form);
bool form_has_varying_size(const Form *form);
/* Why nothing can be built for the form as a whole, or NULL. */
Diagnostic *form_conflict(const Form *form);

/* ---- Values, in form_values.c. Before each array come those of its sizes that vary. ---- */

void form_gather(Stager *st, const Form *form, Object *object, Values *values);
/* The arrays for FORM_ROWS from a list's content, without their number. */
Values form_gather_columns(Stager *st, const Form *form, Object *content);

/* A cell that form_build made, and the form that it made it for. */
typedef struct {
    Cell *cell;
    const Form *form;
} Built;

/* Where form_build gets its values: from a list, or else as new parameters of st->at.b. */
typedef struct {
    bool makes_parameters;
    Values values;
    const Frozen *frozen; /* for each cell that is built */
    VEC(Built) built;
} Supply;

Object *form_build(Stager *st, const Form *form, Supply *supply);
Value *supply_take(Stager *st, Supply *supply, DType dtype, const Shape *shape);

/* ---- Merging cells ---- */

/* The form of a cell's content, which is FORM_DEAD for a variable that will not be read. */
Form *form_of_cell(Stager *st, const Path *path, const Cell *cell);
/* The content to gather, likewise. */
Object *live_content(Stager *st, const Cell *cell);
const char *cell_description(Stager *st, const Cell *cell);
