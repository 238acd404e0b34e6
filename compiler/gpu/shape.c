/* How many threads a group and a block have, and how many blocks a grid has. The host works these
 * out at each launch, from sizes alone. */
#include "gpu/grid.h"

enum {
    GRID_SHIFT = 22, /* the most threads; beyond that, starting them costs more than it balances */
    SHARE_SHIFT = 3, /* a thread would like 2^3 trips of a spread loop, */
    STRIP_SHARE_SHIFT = 2,      /* or one vector of a strip, */
    PREFETCHED_SHARE_SHIFT = 5, /* or a line of the cache */
    REDUCING_SHIFT = 18,        /* the threads of a kernel that leaves partial results */
    LONGEST_RUN_SHIFT = 6,      /* unless a group would then add up more than 2^6 trips in order */
    SHORTEST_RUN_SHIFT = 2,     /* the trips that pay for a group's partial array */
    SCRATCH_SHIFT = 31, /* the most bytes of scratch in a grid, unless one block needs more */
    GUESSED_EXTENT = 256,
};

/* How the accesses of a spread loop move with its own trips, and from one group to the next. */
typedef struct {
    const GpuKernel *kernel;
    const Stmt *loop, *outer;
    int along, across;
} Strides;

static void count_strides(void *state, Stmt *stmt)
{
    Strides *s = state;
    if (stmt->kind == STMT_DECLARE || !stmt->accesses.count ||
        gpu_slot_of(s->kernel, stmt->accesses.at[0].buffer))
        return;
    const Size *offset = access_offset(s->loop->loop->count->cx, stmt->accesses.at);
    s->along += gpu_runs_along(offset, s->loop);
    s->across += gpu_runs_along(offset, s->outer) &&
                 size_uses(offset, size_as_atom(s->loop->loop->counter->size));
}

bool grid_is_columnar(const Grid *g)
{
    Strides strides = {.kernel = &g->kernel, .outer = vec_last(g->chain)};
    FOR_EACH (loop, g->kernel.spread_loops) {
        strides.loop = loop;
        block_walk(loop->blocks[0], count_strides, &strides);
    }
    return strides.across && strides.across >= strides.along;
}

/* The smallest group whose own accesses coalesce, and whose threads have a fair share each. */
static Stmt *least_group_shift(const Grid *g, Stmt *extent_shift)
{
    const GpuKernel *k = &g->kernel;
    const LoopBuilder *b = g->host;
    if (k->is_columnar)
        return gpu_int(b, 0);
    if (k->held.lanes)
        return gpu_with_int(b, OP_SUB, extent_shift,
                            __builtin_ctz((unsigned)(k->held.lanes * k->held.vectors)));
    int share = k->is_strip ? STRIP_SHARE_SHIFT : SHARE_SHIFT;
    /* Beyond a warp, threads take more of a nest's strip, which has more to work out at its start,
     * and of a row that is read once, which can be prefetched whole. */
    int large_share = k->is_strip                  ? share + (g->chain.count > 1)
                      : k->spread_loops.count == 1 ? PREFETCHED_SHARE_SHIFT
                                                   : share;
    Stmt *usual = gpu_with_int(b, OP_SUB, extent_shift, share);
    return loop_binary(b, OP_MAX, gpu_with_int(b, OP_MIN, usual, GPU_WARP_SHIFT),
                       gpu_with_int(b, OP_SUB, extent_shift, large_share));
}

/* A group is larger than that if it takes more to keep the device busy, or to leave room in shared
 * memory for many threads. */
static Stmt *choose_group_shift(const Grid *g, Stmt *trip_shift)
{
    const GpuKernel *k = &g->kernel;
    const LoopBuilder *b = g->host;
    const Size *extent = size_const(k->cx, 1), *bytes = gpu_slot_bytes(k);
    FOR_EACH (loop, k->spread_loops) {
        const Size *bound = k->is_strip ? g->strip_extent : gpu_host_bound(k, loop->loop->count);
        extent = size_max(extent, bound ? bound : size_const(k->cx, GUESSED_EXTENT));
    }
    Stmt *extent_shift = gpu_log2(b, loop_index(b, extent));
    int vector = k->held.lanes ? __builtin_ctz((unsigned)k->held.lanes) : 0;
    Stmt *least = least_group_shift(g, extent_shift);
    if (least->kind == STMT_CONSTANT && least->constant.i >= k->most_shift)
        return gpu_int(b, k->most_shift);
    Stmt *idle = loop_binary(b, OP_SUB, gpu_int(b, BUSY_SHIFT), trip_shift);
    Stmt *roomy = gpu_log2(b, gpu_with_int(b, OP_MAX, loop_index(b, bytes), 1));
    Stmt *wanted = loop_binary(b, OP_MAX, idle, gpu_with_int(b, OP_SUB, roomy, OWN_BYTES_SHIFT));
    Stmt *most = loop_binary(b, OP_MIN, gpu_with_int(b, OP_SUB, extent_shift, vector), wanted);
    Stmt *shift = gpu_with_int(b, OP_MAX, loop_binary(b, OP_MAX, least, most), 0);
    return gpu_with_int(b, OP_MIN, shift, k->most_shift);
}

/* A group that is wider than a warp is a block. Smaller ones are packed into blocks of one to four
 * warps, so that a short grid still reaches many multiprocessors. */
static Stmt *choose_block_shift(const LoopBuilder *b, Stmt *shift, Stmt *trip_shift)
{
    enum { BLOCKS_SHIFT = 9 };
    if (shift->kind == STMT_CONSTANT && shift->constant.i > GPU_WARP_SHIFT)
        return shift;
    Stmt *all = loop_binary(b, OP_ADD, shift, trip_shift);
    Stmt *packed =
        gpu_with_int(b, OP_MAX, gpu_with_int(b, OP_SUB, all, BLOCKS_SHIFT), GPU_WARP_SHIFT);
    packed = loop_binary(b, OP_MIN, gpu_with_int(b, OP_MIN, packed, GPU_WARP_SHIFT + 2), all);
    return loop_select(b, gpu_with_int(b, OP_LE, shift, GPU_WARP_SHIFT), packed, shift);
}

static Stmt *choose_blocks(const Grid *g, Stmt *needed)
{
    const LoopBuilder *b = g->host;
    Stmt *blocks = loop_binary(b, OP_MIN, needed,
                               loop_binary(b, OP_SHR, gpu_int(b, 1 << GRID_SHIFT), g->block_shift));
    if (g->has_partial_arrays)
        blocks = gpu_shift_up(b, blocks, gpu_int(b, SHORTEST_RUN_SHIFT));
    if (g->targets.count || g->kernel.tallies.count) {
        /* Threads that hold rows have many registers, so fewer of them run at once. */
        int shift = REDUCING_SHIFT - (g->kernel.held.lanes > 0);
        Stmt *resident = loop_binary(b, OP_SHR, gpu_int(b, 1 << shift), g->block_shift);
        Stmt *accurate =
            g->targets.count ? gpu_with_int(b, OP_SHR, needed, LONGEST_RUN_SHIFT) : resident;
        blocks = loop_binary(b, OP_MIN, blocks, loop_binary(b, OP_MAX, resident, accurate));
    }
    if (size_is(g->bytes, 0))
        return blocks;
    Stmt *each = gpu_with_int(b, OP_MAX, loop_index(b, size_mul(g->bytes, g->groups)), 1);
    Stmt *room = gpu_quotient(b, gpu_int(b, (int64_t)1 << SCRATCH_SHIFT), each);
    return loop_binary(b, OP_MIN, blocks, gpu_with_int(b, OP_MAX, room, 1));
}

void grid_shape_launch(Grid *g)
{
    GpuKernel *k = &g->kernel;
    const LoopBuilder *b = g->host;
    Stmt *trips = loop_index(b, g->trips);
    Stmt *trip_shift = gpu_log2(b, gpu_with_int(b, OP_MAX, trips, 1));
    k->shift = k->panels        ? gpu_int(b, GPU_BLOCK_SHIFT)
               : k->is_solitary ? gpu_int(b, 0)
                                : choose_group_shift(g, trip_shift);
    g->block_shift = choose_block_shift(b, k->shift, trip_shift);
    Stmt *groups_shift = loop_binary(b, OP_SUB, g->block_shift, k->shift);
    g->groups = gpu_count(k->cx, loop_binary(b, OP_SHL, gpu_int(b, 1), groups_shift));
    g->bytes = gpu_lay_out_slots(k, b);
    g->blocks = choose_blocks(g, gpu_shift_up(b, trips, groups_shift));
}
