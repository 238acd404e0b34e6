/* The backward half of reverse mode: walks a region of a mixed program from its end, transposing
 * the linear ops and undoing the links.
 *
 * A primal value is found when it is first wanted: among what was saved or restored, or else by
 * running its op again. The plan guarantees that this never asks for what cannot be had. */
#pragma once

#include "transform/adjoint.h"
#include "transform/tape.h"

typedef struct Sweep {
    Mixed *mixed;
    Renamer *renamer;
    Value *zero;          /* linear, so that a product with it is known to need to be strong */
    const Region *region; /* of the source */
    const Plan *plan;     /* or NULL */
    struct Sweep *outer;
    Builder *b;
    Primals primals;
    Map adjoints; /* by linear value, of this region or captured by it */
} Sweep;

/* For region `r` of a control op. */
Sweep sweep_enter(Sweep *outer, Builder *b, const Op *op, int r, Primals primals);
/* The yields' cotangents are already added. Afterwards the parameters' and captures' are complete.
 */
void sweep_run(Sweep *s);

/* ---- Primal values; each takes something of the source and gives it in the new program ---- */

void sweep_bind(Sweep *s, const Value *old, Value *value);
Value *sweep_primal(Sweep *s, Value *old);
Values sweep_primals(Sweep *s, Values old);
const Size *sweep_size(Sweep *s, const Size *old);
Shape sweep_shape(Sweep *s, const Value *old);
Window sweep_window(Sweep *s, const Window *old);
const Tape *sweep_tape(Sweep *s, const Op *op);

/* ---- Cotangents ---- */

bool sweep_is_linear(const Sweep *s, const Value *old);
Adjoint *sweep_adjoint(Sweep *s, const Value *old);
/* Does nothing for a value that is not linear, or a NULL term. */
void sweep_add(Sweep *s, const Value *old, Value *term);
Value *sweep_total(Sweep *s, const Value *old);
/* The same, but NULL if it is zero. */
Value *sweep_total_if_any(Sweep *s, const Value *old);

/* ---- Transposes ---- */

/* Defined by transposes.c, for an op that has no region and calls nothing. */
void transpose_plain(Sweep *s, const Op *op);
/* Defined by transpose_control.c. They also undo the op's threads. */
void transpose_if(Sweep *s, const Op *op);
void transpose_loop(Sweep *s, const Op *op);
void transpose_call(Sweep *s, const Op *op);
/* Adds to the yields of a loop's body what `trip` gets of the cotangents of its rows and sums. */
void transpose_rows(Sweep *inner, const Op *op, const Size *trip);
/* Defined by transpose_map.c. */
void transpose_map(Sweep *s, const Op *op);
