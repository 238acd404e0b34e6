/* What the files that lower a plan share. */
#pragma once

#include "loops/build.h"
#include "loops/lower.h"
#include "loops/plan.h"

struct Lowering {
    Planner planner;
    Map functions; /* from each applied Function to its LoopFunction */
    Map use_counts;
    Map running_totals; /* the values of the accumulators that have been found */
    Map notes;
    Map spans; /* from a counter that runs along several axes to the number of outer ones */
    int kernel_count;
    bool in_map; /* the trips of an enclosing map already fill the threads */
};

/* ---- element.c ---- */

/* The elements that one nest has computed or loaded so far. */
typedef struct {
    Lowering *lowering;
    Map known;
    Map packed; /* from a value to the copy that is read in its place */
} Elements;

/* Loads the element or, if the value has no memory, computes it. */
Stmt *element_of(Elements *e, const LoopBuilder *b, const Value *value, const Index *index);
/* Computes an element of a view or a formula from its operands, and remembers it. */
Stmt *element_compute(Elements *e, const LoopBuilder *b, const Value *value, const Index *index);
/* One term of a reduce or contraction: its value, or two factors to be multiplied and added. */
Stmts element_term(Elements *e, const LoopBuilder *b, const Op *op, const Size *const *point,
                   bool may_fuse_product);
/* The address of an element of a stored array or of a view of one. */
Access element_address(Lowering *l, const Value *value, const Index *index);
/* The address of an element of a storage, seen under `shape`. */
Access storage_element(Lowering *l, Storage *storage, const Shape *shape, const Index *index);
/* Where all of a storage is. */
Access storage_place(Context *cx, Storage *storage);

Stmt *scalar_of(Lowering *l, const Value *value);
void bind_scalar(Lowering *l, const Value *value, Stmt *scalar);
OpNote *note_on(Lowering *l, const Op *op);

/* ---- kernel.c ---- */

/* Any kernel but one with an if, a for, a while or a print. */
void lower_kernel(Lowering *l, const LoopBuilder *outer, const Kernel *kernel);
/* Gives a storage its destination, or new memory. */
void place_storage(Lowering *l, const LoopBuilder *b, Storage *storage);

/* Whether a rename makes room for more. */
bool task_appends(const Task *rename);

/* Records in the notes for dumps what kind of memory a storage got. */
void note_storage(Lowering *l, const Storage *storage, const char *what);

/* ---- gpu_rows.c ---- */

void lower_rows(Lowering *l, const LoopBuilder *b, const Kernel *kernel);

/* ---- tiles.c ---- */

void lower_tiles(Lowering *l, const LoopBuilder *b, const Kernel *kernel);
/* Starts a place at the identity, and makes it an accurate reduction of a loop that is open. */
void begin_total(const LoopBuilder *b, const Stmt *loop, const Access *place, OpKind combiner);

/* ---- nest.c and product.c ---- */

/* The rows [begin, begin + count) along the axis whose symbol is `row`. */
typedef struct {
    const Size *row, *begin, *count;
    Map fixed; /* from the symbol of an axis that needs no loop to the position along it */
} Tile;

/* `tile` is NULL for all rows. In a tile, a fold across rows combines into its target. */
void lower_nest(Lowering *l, const LoopBuilder *b, const Nest *nest, const Tile *tile);
void lower_product(Lowering *l, const LoopBuilder *b, const Task *task, const Tile *tile);
/* NULL unless the tile has one position along the axis. */
const Size *fixed_position(const Tile *tile, const TaskAxis *axis);
/* The loop over an axis, not yet closed. */
Stmt *open_axis(const LoopBuilder *b, const TaskAxis *axis, const Tile *tile);
/* Of a reduce, a contraction or a map. */
OpKind fold_combiner(const Op *op);

/* ---- region.c and control.c ---- */

/* A scalar, or else a place that the receiver now owns. */
typedef struct {
    Stmt *scalar;
    Access place;
} Yield;

/* Lowers a region whose scalar parameters are bound, and which is given the places of the `owned`
 * arrays. A yield with a destination, where that has a buffer, may be computed there. */
Yield *lower_region(Lowering *l, const LoopBuilder *outer, const Region *region, Values owned,
                    const Access *places, const Access *destinations);
/* Leaves a yield in `to`, which has no memory if it is movable, and frees what it came from. */
void settle(const LoopBuilder *b, const Yield *yield, const Access *to);
/* The same for several at once, where a yield may lie in another's target. */
void settle_all(const LoopBuilder *b, Yield *yields, const Access *targets, int count);

void lower_map(Lowering *l, const LoopBuilder *b, const Task *task, const Tile *tile);
/* An if, a for or a while. */
void lower_control(Lowering *l, const LoopBuilder *b, const Task *task);
/* Whether a loop only updates its carried array in place, so it can stay in anyone's memory. */
bool loop_updates_in_place(const Op *loop, int carried);
LoopFunction *lower_applied(Lowering *l, const Function *function);

/* ---- accumulator.c ---- */

void count_uses(Lowering *l, const Region *region);
/* Whether a loop does nothing with its carried scalar but combine terms into it, and with what. */
bool is_accumulator(Lowering *l, const Op *loop, int carried, OpKind *combiner);
