/* A launch under construction, for the three files that build one. */
#pragma once

#include "gpu/gpu.h"

enum {
    STRIP_SHIFT = 10,    /* a strip has 2^10 trips of the innermost loop, or more */
    BUSY_SHIFT = 17,     /* 2^17 threads keep a large device busy */
    OWN_BYTES_SHIFT = 8, /* of scratch, that a thread can have without crowding others out */
};

typedef struct {
    GpuKernel kernel;
    const LoopBuilder *host;
    Block *code;
    Stmt *loop;
    Stmts chain;       /* the flattened loops, from the outermost */
    Stmts reciprocals; /* (2^64 - 1) // count, for each */
    VEC(Reduction) targets, own;
    bool has_partial_arrays;
    const Size *strip_extent;  /* as far as it matters to the size of a group */
    const Size *trips, *bytes; /* of scratch, for each group */
    Stmt *block_shift, *blocks;
    const Size *groups; /* in a block */
} Grid;

/* ---- shape.c ---- */

bool grid_is_columnar(const Grid *g);
/* Sets the sizes of the groups, the blocks and the grid, and lays out the scratch. */
void grid_shape_launch(Grid *g);

/* ---- partials.c ---- */

/* A small place gets a copy in each thread's registers, and a large one a slot in each group. */
void grid_privatize_reductions(Grid *g, const LoopBuilder *b, Stmt *loop);
/* Returns whether there were any. */
bool grid_clear_partial_arrays(const Grid *g, const LoopBuilder *b);
/* A barrier for the whole block. */
void grid_wait(const Grid *g, const LoopBuilder *b);
void grid_leave_partials(const Grid *g, const LoopBuilder *b, const Access *partials,
                         const Size *block, const Size *group);
/* Allocates a row of partial results for each block, and adds the loop that combines those. */
Access grid_finish_reduction(const Grid *g, Finish *finish, int index, Stmt *blocks);
