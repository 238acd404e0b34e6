/* The plan for one region of array IR, made in three steps before any of it is lowered.
 *
 * 1. materialize.c decides which arrays get memory, and which ops take over their operand's.
 *    Every other array is computed element by element where it is read: fusion by index.
 * 2. tasks.c lists the work that is left, with what each task reads and writes.
 * 3. fuse.c gathers tasks that run over the same rows into kernels: fusion by row. */
#pragma once

#include "loops/indexing.h"

typedef struct Plan Plan;
typedef struct Task Task;
typedef struct Kernel Kernel;
typedef VEC(Task *) Tasks;

/* The memory of an array, and of those that update it in place. */
typedef struct Storage {
    Value *value;      /* the first of them */
    const Plan *owner; /* the plan that may overwrite it and must free it; or NULL */
    bool handed_on;    /* a control op, a yield or another storage has taken it over */
    bool needs_row_major;
    const char *reason; /* why it exists, for dumps */
    Task *writer;       /* the latest one so far */
    Tasks readers;      /* since then */
    Tasks users;

    bool elided;    /* every reader is in its writer's loop, so it needs no memory */
    bool is_packed; /* a copy of another, made for its layout */
    Axes layout;    /* the order of its axes in memory, if that is not row-major */
    int tile_axis;  /* if not negative, only one tile along this axis exists at a time */
    const Size *tile_begin;
    Axes fixed;                /* the axes along which that tile has one element */
    const Access *destination; /* where it will be wanted in the end, or NULL */
    Access place;              /* set by lowering */
} Storage;

typedef VEC(Storage *) Storages;

/* What is known of a value in all the regions that see it. An array with no storage is inlined. */
typedef struct {
    Storage *storage;
    Task *producer; /* of a scalar */
    Stmt *scalar;   /* set by lowering */
} Binding;

typedef struct {
    Storage *storage;
    Index index;
    Value *value; /* that is read */
    bool writes;
} Touch;

/* An element that must have passed a check. */
typedef struct {
    const Task *check;
    Index index;
} Reliance;

typedef struct {
    const Size *symbol, *extent;
    bool folded;  /* combined, and so absent from the target's index */
    bool ordered; /* its trips may write the same element */
    bool unrolled;
} TaskAxis;

typedef enum {
    TASK_ASSIGN, /* target[index] = source[index], or += */
    TASK_SCATTER,
    TASK_FOLD,    /* a reduce or a contraction */
    TASK_PRODUCT, /* a contraction done by the runtime */
    TASK_MAP,     /* its trips are the rows */
    TASK_CHECK,   /* of each element */
    TASK_RENAME,  /* the target takes over inputs[0], and grows if it is larger */
    TASK_OP,      /* a scalar op, an if, a for, a while or a print */
} TaskKind;

struct Task {
    TaskKind kind;
    const Op *op; /* NULL for a yield's copy */
    const Origin *origin;
    /* The long axes come first, outermost first; the first is the row. Tasks with the same extents
     * in the same order have the same symbols. */
    VEC(TaskAxis) axes;
    int long_axes;
    Index point; /* the index of the sources */
    const Size *fold_point[2 * MAX_RANK];
    Values sources; /* assign: one; scatter: the parts and the indexes */
    bool defines;   /* assign: the source is the target's own value, to be computed here */
    bool accumulates;
    Touch target;              /* its storage may be NULL */
    VEC(Touch) touches;        /* all that it reads and writes, the target included */
    VEC(const Size *) counted; /* indexes that it computes with, besides making addresses of them */
    VEC(Reliance) reliances;
    bool needs_all_checks; /* those are not all that makes it safe */

    /* For a control op: an entry for each operand, or for each capture that an `if` takes over.
     * For a print: one for each argument. NULL for a scalar. */
    Storages inputs;
    Values passed;    /* those captures */
    Storages results; /* of a control op; NULL for a scalar */
    Tasks after;
    Kernel *kernel;
    struct Nest *nest;
};

/* Tasks that share all of their loops. */
typedef struct Nest {
    VEC(TaskAxis) loops; /* kept axes, then folded ones */
    Tasks tasks;
} Nest;

struct Kernel {
    Tasks tasks;
    const Size *row; /* the symbol of the axis that they share; NULL if nothing can join */
    VEC(Nest *) nests;
    int depth;      /* of the row: each tile has one position along the axes before it */
    bool tiled;     /* the nests run on a few rows at a time */
    Storages dying; /* no later kernel uses these */
    int mark;       /* for fuse.c */
};

/* What materialize.c found out about a value that the region defines or owns. */
typedef struct {
    bool stored;
    const char *reason;
    int taken_at;   /* the position of the op that takes over its memory, or -1 */
    bool recompute; /* storing it would need an array larger than any that it is made from */
    bool expands;
} Decision;

typedef struct {
    Context *cx;
    bool fuse;
    bool for_gpu;
    Map bindings;
    Map axis_symbols[2 * MAX_RANK]; /* by position, from an extent to its symbol */
} Planner;

struct Plan {
    Planner *planner;
    const Region *region;
    const Origin *origin; /* of the op that runs it */
    Values owned;         /* the parameters and captures whose memory the region is given */
    bool may_tile;
    Map decisions;
    Tasks tasks;
    Storages storages;
    Storages yields; /* NULL for a scalar */
    VEC(Kernel *) kernels;
};

Binding *binding_of(Planner *planner, const Value *value);
/* NULL for a value that the region neither defines nor owns. */
Decision *decision_of(const Plan *plan, const Value *value);

/* The owned values must have storages already; the plan gives them new ones in the same places. */
Plan *plan_region(Planner *planner, const Region *region, const Origin *origin, Values owned,
                  bool may_tile);

/* Whether a touch is of a total over all rows, to which each row contributes. */
bool touch_is_total(const Task *task, const Touch *touch);

void plan_materialize(Plan *plan);
void plan_tasks(Plan *plan);
void plan_fuse(Plan *plan);
/* Whether all tasks have the same axis at that position, and agree on it as they do on the row. */
bool kernel_shares_axis(const Kernel *kernel, int axis);

/* The arrays whose memory an op would like to take over. */
Values op_wanted_arrays(Context *cx, const Op *op);
