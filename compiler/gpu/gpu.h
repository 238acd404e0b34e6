/* The schedule for GPUs, and what its files share.
 *
 * The entry stays a function of the host, which computes sizes, owns memory and launches kernels.
 * Within a kernel each trip of the outer loops belongs to a group of threads. The group runs the
 * trip's statements all alike, except that it shares out the trips of some inner loops: it spreads
 * them. What is combined with what, and in which order, depends on sizes and alignment alone. */
#pragma once

#include "loops/copy.h"
#include "schedule/schedule.h"

enum {
    GPU_WARP_SHIFT = 5,
    GPU_BLOCK_SHIFT = 8, /* a block has at most 2^8 threads, or twice that if it holds rows */
    GPU_MOST_LANES = 4,
    GPU_MOST_TRIPS_IN_BLOCK = 1024, /* of a parallel loop that is not worth a grid */
    GPU_TILE = 64, /* the side of the part of a matrix product that a block computes */
    GPU_FEW = 16,  /* trips or elements, which one thread deals with in registers */
};

void schedule_for_gpu(Context *cx, LoopFunction *function, bool optimize);

/* ---- build.c ---- */

/* Appends a statement without blocks. */
Stmt *gpu_value(const LoopBuilder *b, GpuOp op, DType dtype, Stmts operands);
void gpu_effect(const LoopBuilder *b, GpuOp op, Stmts operands);
/* Appends one that has accesses too. A GPU_ALIGNED has a value. */
Stmt *gpu_on_memory(const LoopBuilder *b, GpuOp op, const Access *first, const Access *second,
                    Stmts operands);

Stmt *gpu_int(const LoopBuilder *b, int64_t value);
Stmt *gpu_with_int(const LoopBuilder *b, OpKind op, Stmt *x, int64_t y);
Stmt *gpu_log2(const LoopBuilder *b, Stmt *n);
/* x / 2^shift, rounded up. */
Stmt *gpu_shift_up(const LoopBuilder *b, Stmt *x, Stmt *shift);
/* Of numbers that are not negative. */
Stmt *gpu_quotient(const LoopBuilder *b, Stmt *x, Stmt *y);
/* A value that is not negative, as a size. */
const Size *gpu_count(Context *cx, Stmt *value);

/* Whether a vector of lanes that starts at the access is aligned. */
Stmt *gpu_is_aligned(const LoopBuilder *b, const Access *first, int lanes);
/* A loop, not yet closed, that is one aligned vector of trips. */
Stmt *gpu_open_vector(const LoopBuilder *b, int lanes);
void gpu_inherit_reductions(Context *cx, Stmt *loop, const Stmt *from);
/* A variable for the terms of one of a reduction's elements, and how it reaches that in the end. */
Access gpu_begin_total(const LoopBuilder *b, const Reduction *reduction);
void gpu_finish_element(const LoopBuilder *b, const Reduction *reduction, const Access *element,
                        Stmt *total);

/* The element at an offset from the start of a buffer. */
Access gpu_element(Buffer *buffer, const Size *offset);
/* Declares a buffer that has been made already, and points it at `at` unless that is NULL. */
void gpu_declare_at(const LoopBuilder *b, Buffer *buffer, const Access *at);
/* Empties a block, to be built again from the statements that this returns. */
Stmts gpu_take_statements(Block *block);
/* A builder for a new block that sees what `b` does, and is in no statement. */
LoopBuilder gpu_aside(const LoopBuilder *b);
/* Comes before appending a statement of another block, which may declare a buffer. */
void gpu_adopt(const LoopBuilder *b, const Stmt *stmt);
LoopBuilder gpu_builder_for(Context *cx, Block *block, const Stmt *stmt);
/* Appends the statements of a perfect nest without its loops, whose counters the copier knows. */
void gpu_copy_nest(Copier *copier, const LoopBuilder *b, Stmts loops);
/* Appends the body of a loop as a single trip, at an offset from its beginning. */
void gpu_inline_trip(const LoopBuilder *b, Stmt *loop, Stmt *offset);

/* Whether the test holds for the statement or for one inside it. */
bool gpu_contains(const Stmt *stmt, bool (*test)(const Stmt *stmt));
bool gpu_block_contains(const Block *block, bool (*test)(const Stmt *stmt));
/* The number of statements, with those of the functions that they apply. */
int gpu_weight(const Block *block);
bool gpu_writes_element(const Stmt *stmt);
bool gpu_is_long_loop(const Stmt *stmt);
bool gpu_is_lifetime(const Stmt *stmt);
bool gpu_is_check(const Stmt *stmt);
bool gpu_is_product(const Stmt *stmt);
/* Whether a trip that has it is more than one thread's work of a few instructions. */
bool gpu_is_heavy(const Stmt *stmt);
/* Whether each trip moves the offset on by one element. */
bool gpu_runs_along(const Size *offset, const Stmt *loop);
bool gpu_is_few(const Size *count);
/* Whether it is a loop with more than a few trips, and those are independent. */
bool gpu_is_parallel(const Stmt *stmt);
bool gpu_is_small(const Access *place);
bool gpu_has_large_reduction(const Stmt *loop);
/* NULL if the loop has none into the buffer. */
const Reduction *gpu_reduction_of(const Stmt *loop, const Buffer *buffer);
/* Whether a kernel's buffer is in the device's memory, and outlasts the kernel. */
bool gpu_is_global(const Buffer *buffer);
/* How many elements fit the widest access. */
int gpu_lanes_for(DType dtype);
/* The constant by which a statement's access moves from each trip of the loop to the next, or else
 * 0. `first` is then the access where the counter is 0. */
int64_t gpu_step_of(const Stmt *loop, const Stmt *stmt, Access *first);

/* The buffers that some statements read and write. */
typedef struct {
    VEC(const Buffer *) all;
    Map read, written;
} Footprint;

void footprint_add(Context *cx, Footprint *footprint, const Stmt *stmt);
/* Whether the order of the two matters. */
bool footprints_conflict(const Footprint *a, const Footprint *b);

/* ---- fuse.c and shrink.c ---- */

/* Loops that fill an array are better left alone until reductions have had the chance to drop them.
 */
void gpu_fuse_loops(Context *cx, LoopFunction *function, bool takes_fills);
/* A grid, in no block's list yet, that does the work of both; or NULL. */
Stmt *gpu_fuse_grids(const LoopBuilder *b, Stmt *earlier, Stmt *later);
/* `is_trip` says that the block is the body of a grid's loop. */
void gpu_shrink_buffers(Context *cx, Block *block, bool is_trip);

/* ---- columns.c ---- */

/* Appends two grids that do the work of one, if that only folds down columns. */
bool gpu_deal_columns(const LoopBuilder *b, Stmt *grid);

/* ---- patch.c ---- */

/* Appends a grid that does the same in another order, if this one transposes. */
bool gpu_cut_into_patches(const LoopBuilder *b, Stmt *grid);

/* ---- product.c ---- */

/* Replaces each matrix product by loops, which on the host first offer it to the library. The only
 * products that are left are single tiles, each the whole trip of a grid. */
void gpu_expand_products(Context *cx, Block *block, bool on_host);

enum { PRODUCT_BATCH, PRODUCT_ROWS, PRODUCT_COLUMNS, PRODUCT_DEPTH };
enum { MATRIX_A, MATRIX_B, MATRIX_C };

Access gpu_matrix_element(const Stmt *stmt, int matrix, const Size *batch, const Size *row,
                          const Size *column);
/* Stores or adds an element of c. */
void gpu_write_product(const LoopBuilder *b, const Stmt *stmt, const Access *element, Stmt *total);

/* ---- scatter.c ---- */

void gpu_parallelize_scatters(Context *cx, Block *block);

/* ---- prepare.c ---- */

bool gpu_is_fill(Context *cx, const Stmt *stmt);
void gpu_prepare_grids(Context *cx, Block *block);

/* ---- place.c ---- */

typedef enum {
    ON_HOST,
    ON_BLOCK, /* in a kernel of one block, with its neighbours */
    ON_GRID,  /* a loop that is a kernel */
} Side;

/* Where the statements outside kernels run. */
typedef struct {
    Context *cx;
    Map sides;
    Map wanted;   /* values that the host cannot do without, and so fetches */
    Map users;    /* from a value to the statements with a side that need it */
    Map steering; /* statements that must be on the host, and whose parts have sides */
    bool has_device_checks;
} Placement;

/* Of a statement that no kernel holds. */
bool gpu_becomes_grid(const Stmt *stmt);
/* Also sets `on_device` in buffers. */
Placement *gpu_place(Context *cx, const LoopFunction *function);
Side gpu_side(const Placement *p, const Stmt *stmt);
bool gpu_host_has_inputs(const Placement *p, const Stmt *stmt);

/* ---- grid.c ---- */

typedef struct {
    bool optimize;
    bool may_have_faulted; /* an earlier kernel, so that this one's input is not to be trusted */
} KernelOptions;

/* Statements for after a launch, which finish its reductions. */
typedef struct {
    Stmts loops, releases;
} Finish;

/* Launches `code`: some values, and then an independent loop. Its parent is the host's block. */
Finish gpu_launch(const LoopBuilder *host, Block *code, const KernelOptions *options);
/* The independent inner loop that has the rest of a loop's body for a preamble; or NULL. */
Stmt *gpu_perfectly_nested(const Stmt *outermost, const Stmt *loop);
/* The same, if it can join the outermost in a grid. */
Stmt *gpu_next_in_grid(const Stmt *outermost, const Stmt *loop);

/* ---- A kernel under construction ---- */

/* Memory that outlasts a statement but not the kernel. Buffers that trade memory are one class. */
typedef struct {
    Buffer *buffer;
    const Size *elements; /* the most that it holds; NULL if the host cannot know */
    const Size *offset;   /* in bytes, of a block with one group */
    Access capacity;      /* without `elements`: a variable for how many it has room for */
    int class;
    bool is_held; /* all of it is in registers until the group's last trip is over */
} Slot;

/* How a kernel keeps rows in registers. Zeroed if it does not. */
typedef struct {
    int lanes, vectors; /* that each thread has of each row */
    int most_registers;
    const Size *extent;
    Map registers;         /* buffers, which the spread loops index as if they were whole rows */
    Block *before, *after; /* for the group to run around its trips */
} Holding;

/* A block's own copy of an array that atomics combine into. */
typedef struct {
    Buffer *target, *own;
    OpKind combiner;
    const Size *elements, *offset; /* the offset is in bytes of shared memory */
} GpuTally;

typedef struct {
    Context *cx;
    const KernelOptions *options;
    const Block *code; /* the host knows whatever is defined outside it */

    Stmts spread_loops;
    Map partials; /* private buffers that each thread combines its own terms into */
    VEC(Slot *) slots;
    Map slot_of;
    Holding held;
    VEC(GpuTally *) tallies;
    const Size *tally_bytes;
    Buffer *panels;   /* if the trip is a tile of a matrix product, the slot for its operands */
    int most_shift;   /* log2 of the most threads in a block */
    bool is_solitary; /* each group is one thread */
    bool is_columnar; /* adjacent groups touch adjacent elements, more than a group's threads do */
    bool is_strip;    /* the trip is one spread loop, so its threads never wait for each other */

    Stmt *shift;  /* log2 of the threads in a group */
    Stmt *thread; /* within the block */
    Stmt *member; /* within the group */
} GpuKernel;

/* ---- scratch.c ---- */

bool gpu_host_knows(const GpuKernel *k, const Atom *symbol);
/* An upper bound that the host can compute, or NULL. */
const Size *gpu_host_bound(const GpuKernel *k, const Size *size);
/* Makes locals of the small heap buffers that never change hands. */
void gpu_localize_buffers(Context *cx, Block *block);
void gpu_add_slot(GpuKernel *k, Buffer *buffer, const Size *elements);
/* Gives a slot to each heap buffer that is declared in the block. */
void gpu_find_slots(GpuKernel *k, const Block *block);
/* NULL for any other buffer. */
const Slot *gpu_slot_of(const GpuKernel *k, const Buffer *buffer);
/* What each group needs, without padding. */
const Size *gpu_slot_bytes(const GpuKernel *k);
/* Lays out the slots, and returns the bytes that each group needs. */
const Size *gpu_lay_out_slots(GpuKernel *k, const LoopBuilder *host);
/* Points each slot's buffer at the part of group number `group`, of `groups` in the block. */
void gpu_open_slots(GpuKernel *k, const LoopBuilder *b, const Size *bytes, const Size *group,
                    const Size *groups);
/* Rewrites the block to use the slots. The elements of solitary groups are interleaved. */
void gpu_use_slots(const GpuKernel *k, Block *block, const Size *groups);
/* An element of the part that belongs to the group `further` places on. */
Access gpu_slot_element(const GpuKernel *k, const Slot *slot, const Size *index,
                        const Size *further, const Size *groups);

/* ---- group.c ---- */

/* Chooses the loops to spread, and gives slots to the locals that they write. */
void gpu_choose_spread_loops(GpuKernel *k, const Block *trip);
/* Rewrites the body of the loop over a group's trips: spreads loops, and adds barriers. */
void gpu_share_out(const GpuKernel *k, const LoopBuilder *b, Stmt *trips);
/* The same for statements that run once. */
void gpu_append_shared(const GpuKernel *k, const LoopBuilder *b, Block *block);
/* Combines each small private place over 2^shift threads, and leaves the total with them all. */
void gpu_reduce_across(const GpuKernel *k, const LoopBuilder *b, const Reduction *reductions,
                       int count, Stmt *shift);
/* Makes the whole group leave the kernel if the condition holds for any of its threads. */
void gpu_exit_together(const GpuKernel *k, const LoopBuilder *b, Stmt *condition);

/* ---- spread.c ---- */

/* Whether the body is straight code that can run on lanes. */
bool gpu_suits_lanes(Context *cx, const Stmt *loop);
/* Whether the body has inner loops that several trips can go through together. */
bool gpu_can_jam(Context *cx, const Stmt *loop);
/* A loop, not yet closed, over this thread's share of [0, count) among 2^shift threads. */
Stmt *gpu_open_share(const LoopBuilder *b, Stmt *count, Stmt *member, Stmt *shift, Stmt **position);
/* Appends this thread's share of a loop whose reductions are private. */
void gpu_spread(const GpuKernel *k, const LoopBuilder *b, Stmt *loop);
/* Appends a loop. Sums into large arrays are left as they are, since their runs would need memory.
 */
void gpu_append_accurately(const LoopBuilder *b, Stmt *stmt);
/* Appends a loop that one thread runs, with accurate sums in it at every depth. */
void gpu_append_sequential(const LoopBuilder *b, Stmt *stmt);

/* ---- hold.c ---- */

/* Rewrites a trip to keep its rows in registers, and returns the host's test of whether they fit.
 * Returns NULL, and leaves the kernel unfit for use, if they never do. */
Stmt *gpu_hold_rows(GpuKernel *k, const LoopBuilder *host, const Stmt *outermost, Block *trip);
/* As gpu_spread, in such a kernel. */
void gpu_spread_held(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop);

/* ---- tally.c ---- */

/* Points the loop's atomics at tallies, and returns the host's test of whether those fit and pay
 * for about `terms` of them. Returns NULL, and leaves the kernel unfit for use, if they never do.
 */
Stmt *gpu_keep_tallies(GpuKernel *k, const LoopBuilder *host, Stmt *loop, const Size *terms);
/* The whole block runs these, and waits after the first and before the second. */
void gpu_open_tallies(const GpuKernel *k, const LoopBuilder *b, Stmt *block_shift);
void gpu_pass_on_tallies(const GpuKernel *k, const LoopBuilder *b, Stmt *block_shift);

/* ---- tile.c ---- */

void gpu_make_room_for_tile(GpuKernel *k, const Stmt *product);
void gpu_multiply_tile(const GpuKernel *k, const LoopBuilder *b, const Stmt *product);

/* ---- stream.c ---- */

/* Two neighbouring threads that both run a block, or a thread that has no such neighbour. */
typedef struct {
    Stmt *is_odd;
    Stmt *distance, *width; /* 1 and 2, or 0 and 1 */
} Pair;

/* Batches the accesses of the loops in a block that one thread runs. `pair` may be NULL. */
void gpu_stream_loops(Context *cx, Block *block, const Pair *pair);

/* ---- overlap.c ---- */

/* Spells out each update of an array's element, so that its load can go early too. */
void gpu_split_updates(Context *cx, Block *body);
/* Has the group bring the start of a row into the cache: as many lines as it has threads. */
void gpu_prefetch_row(const GpuKernel *k, const LoopBuilder *b, const Access *first,
                      const Size *count);
/* Appends this thread's share of the trips from `done` on, a few at a time with their loads
 * first, where that gains anything. Returns how many trips the group has then made. */
Stmt *gpu_spread_overlapped(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop, Stmt *done);
/* Appends a loop of one thread in the same way, or else declines. */
bool gpu_append_overlapped(const LoopBuilder *b, Stmt *stmt);
