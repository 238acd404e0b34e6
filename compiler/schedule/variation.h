/* Which values differ between lanes when several trips of a loop run at once. The rest are uniform,
 * and stay scalar. A buffer that varies has a copy for each lane, with the copies interleaved. */
#pragma once

#include "loops/loop_ir.h"

typedef struct {
    Context *cx;
    const Stmt *counter; /* NULL in a function, where the parameters vary */
    const Block *body;
    Map varying;       /* values and buffers */
    Map confined;      /* from a buffer to the last statement of its scope that mentions it */
    Map shared_totals; /* the buffers of reductions too large for each lane to have a copy */
    bool feasible;     /* nothing in the body needs to be done a lane at a time */
    bool changed;
} Variation;

const Variation *variation_of_loop(Context *cx, const Stmt *loop);
const Variation *variation_of_function(Context *cx, const LoopFunction *function);

/* Takes a value or a buffer. With no variation, nothing varies. */
bool varies(const Variation *v, const void *thing);
bool size_varies(const Variation *v, const Size *size);
/* Whether some lanes may skip the blocks of an `if` or leave a loop before others. */
bool diverges(const Variation *v, const Stmt *stmt);
/* Whether the lanes that have left a loop will never read the buffer, so may go on writing it. */
bool is_confined_to(const Variation *v, const Buffer *buffer, const Block *loop_body);
/* Whether several lanes may combine into one element at this statement. */
bool lanes_may_collide(const Variation *v, const Stmt *stmt);
/* The uniform step of a size from each lane to the next, or NULL if there is none. */
const Size *lane_stride(const Variation *v, const Size *size);
