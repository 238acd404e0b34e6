/* Turns a nest of independent loops into a launch.
 *
 * The outer loops are flattened into one sequence of trips, which the groups take in turn, so any
 * number of blocks gives a right answer. An innermost loop with no loop inside it is first cut into
 * strips, which are the trips. Each block leaves one partial result for each of the nest's
 * reductions, and a later kernel combines those. */
#include "schedule/gpu.h"
#include "schedule/variation.h"

enum {
    STRIP_SHIFT = 10,           /* a strip has 2^10 trips of the innermost loop, */
    LONG_STRIP_SHIFT = 12,      /* or more */
    LONG_STRIPS_FROM = 1 << 22, /* in a nest with this many */
    GRID_SHIFT = 22, /* the most threads; beyond that, starting them costs more than it balances */
    SHARE_SHIFT = 3, /* a thread would like 2^3 trips of a spread loop */
    STRIP_SHARE_SHIFT = 2,      /* or one vector of a strip */
    PREFETCHED_SHARE_SHIFT = 5, /* or a line of the cache */
    BUSY_SHIFT = 17,            /* 2^17 threads keep a large device busy */
    REDUCING_SHIFT = 18,        /* the threads of a kernel that leaves partial results */
    LONGEST_RUN_SHIFT = 6,      /* unless a group would then add up more than 2^6 trips in order */
    SHORTEST_RUN_SHIFT = 2,     /* the trips that pay for a group's partial array */
    SCRATCH_SHIFT = 31,  /* the most bytes of scratch in a grid, unless one block needs more */
    OWN_BYTES_SHIFT = 8, /* of scratch, that a thread can have without crowding others out */
    GUESSED_EXTENT = 256,
};

/* How the trips of a kernel are shared out. The last two suit trips that are many and columnar. */
typedef enum { USUAL, JAMMED, SOLITARY } Style;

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

/* ---- The chain of loops ---- */

/* The preamble is repeated for each inner trip, so it must read nothing that those write. */
Stmt *gpu_perfectly_nested(const Stmt *outermost, const Stmt *loop)
{
    Stmts body = loop->blocks[0]->stmts;
    Stmt *last = body.count ? vec_last(body) : NULL;
    if (!last || !last->loop || !last->loop->independent ||
        block_defines_size(outermost->blocks[0], last->loop->count))
        return NULL;
    Footprint footprint = {0};
    footprint_add(last->loop->count->cx, &footprint, last);
    for (int i = 0; i < body.count - 1; i++)
        if (!stmt_has_value(body.at[i]) ||
            (body.at[i]->kind == STMT_LOAD &&
             map_get(&footprint.written, body.at[i]->accesses.at[0].buffer)))
            return NULL;
    return last;
}

Stmt *gpu_next_in_grid(const Stmt *outermost, const Stmt *loop)
{
    Stmt *next = gpu_perfectly_nested(outermost, loop);
    if (!next || next->loop->reductions.count != outermost->loop->reductions.count)
        return NULL;
    FOR_EACH (reduction, next->loop->reductions)
        if (!gpu_reduction_of(outermost, reduction.place.buffer))
            return NULL;
    return next;
}

/* Puts a loop over strips in place of the last loop of the chain, with that loop inside it. */
static void cut_into_strips(Grid *g)
{
    Context *cx = g->kernel.cx;
    Stmt *leaf = vec_last(g->chain);
    LoopBuilder b = gpu_builder_for(cx, leaf->block, leaf);
    b.block->stmts.count--;
    const Size *count = leaf->loop->count, *all = size_const(cx, 1);
    FOR_EACH (loop, g->chain)
        all = size_mul(all, loop->loop->count);
    Stmt *is_short = gpu_with_int(g->host, OP_LT, loop_index(g->host, all), LONG_STRIPS_FROM);
    Stmt *shift = loop_select(g->host, is_short, gpu_int(g->host, STRIP_SHIFT),
                              gpu_int(g->host, LONG_STRIP_SHIFT));
    const Size *length = loop_bounded_size(
        cx, loop_binary(g->host, OP_SHL, gpu_int(g->host, 1), shift), size_const(cx, 1), NULL);
    Stmt *number = gpu_shift_up(g->host, loop_index(g->host, size_positive_part(count)), shift);
    Stmt *strips = loop_open_range(&b, gpu_count(cx, number));
    LoopBuilder inside = loop_inside(&b, strips, 0);
    const Size *done = size_mul(strips->loop->counter->size, length);
    Stmt *rest = loop_on_sizes(&inside, OP_MIN, size_sub(count, done), length);
    for (int i = 0; i < leaf->loop->reductions.count; i++)
        leaf->loop->reductions.at[i].accurate = false;
    leaf->loop->begin = size_add(leaf->loop->begin, done);
    const Size *longest = size_const(cx, 1 << STRIP_SHIFT);
    g->strip_extent = g->chain.count == 1 ? longest : size_min(count, longest);
    leaf->loop->count = gpu_count(cx, rest);
    loop_append(&inside, leaf);
    vec_last(g->chain) = loop_append(&b, strips);
    g->kernel.is_strip = true;
}

static void find_chain(Grid *g, Stmt *outermost, Style style)
{
    Context *cx = g->kernel.cx;
    g->trips = size_const(cx, 1);
    for (Stmt *loop = outermost; loop; loop = gpu_next_in_grid(outermost, loop))
        vec_push(cx, &g->chain, loop);
    Stmt *leaf = vec_last(g->chain);
    if (style == JAMMED ||
        (gpu_is_parallel(leaf) && !gpu_block_contains(leaf->blocks[0], gpu_is_heavy) &&
         !gpu_has_large_reduction(leaf)))
        cut_into_strips(g);
    FOR_EACH (loop, g->chain) {
        g->trips = size_mul(g->trips, size_positive_part(loop->loop->count));
        vec_push(
            cx, &g->reciprocals,
            gpu_quotient(g->host, gpu_int(g->host, -1), loop_index(g->host, loop->loop->count)));
    }
}

/* A GPU has no divider. The product with the reciprocal gives the quotient, or one less. */
static Stmt *next_digit(const LoopBuilder *b, Stmt **number, Stmt *base, Stmt *reciprocal)
{
    Stmt *quotient = gpu_value(b, GPU_HIGH, DT_I64, STMTS(*number, reciprocal));
    Stmt *rest = loop_binary(b, OP_SUB, *number, loop_binary(b, OP_MUL, quotient, base));
    Stmt *is_exact = loop_binary(b, OP_LT, rest, base);
    *number = loop_select(b, is_exact, quotient, gpu_with_int(b, OP_ADD, quotient, 1));
    return loop_select(b, is_exact, rest, loop_binary(b, OP_SUB, rest, base));
}

/* Replaces the chain by the body of its last loop at one trip. */
static void inline_chain(const Grid *g, const LoopBuilder *b, Stmt *trip)
{
    Stmt *offsets[g->chain.count];
    for (int i = g->chain.count - 1; i > 0; i--)
        offsets[i] =
            next_digit(b, &trip, loop_index(b, g->chain.at[i]->loop->count), g->reciprocals.at[i]);
    offsets[0] = trip;
    for (int i = 0; i < g->chain.count; i++) {
        g->chain.at[i]->blocks[0]->stmts.count -= i < g->chain.count - 1;
        gpu_inline_trip(b, g->chain.at[i], offsets[i]);
    }
}

/* ---- The shape of the launch ---- */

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

static bool is_columnar(const Grid *g)
{
    Strides strides = {.kernel = &g->kernel, .outer = vec_last(g->chain)};
    FOR_EACH (loop, g->kernel.spread_loops) {
        strides.loop = loop;
        block_walk(loop->blocks[0], count_strides, &strides);
    }
    return strides.across && strides.across >= strides.along;
}

/* A group is as large as it takes to keep the device busy, and to leave room in shared memory for
 * many threads. Unless it is columnar, it is also large enough for its own accesses to coalesce. */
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
    int share = k->held.lanes ? vector + __builtin_ctz((unsigned)k->held.vectors)
                : k->is_strip ? STRIP_SHARE_SHIFT
                              : SHARE_SHIFT;
    Stmt *least = k->is_columnar ? gpu_int(b, 0) : gpu_with_int(b, OP_SUB, extent_shift, share);
    /* A strip of a nest has more to work out at its start, so its threads take twice as much. */
    if (k->is_strip && g->chain.count > 1)
        least = loop_select(b, gpu_with_int(b, OP_LE, least, GPU_WARP_SHIFT), least,
                            gpu_with_int(b, OP_SUB, least, 1));
    /* A row that is read once can be prefetched whole, by fewer threads with less to combine. */
    if (!k->is_strip && !k->is_columnar && !k->held.lanes && k->spread_loops.count == 1)
        least = loop_binary(b, OP_MAX, gpu_with_int(b, OP_MIN, least, GPU_WARP_SHIFT),
                            gpu_with_int(b, OP_SUB, extent_shift, PREFETCHED_SHARE_SHIFT));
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

static void shape_launch(Grid *g)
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

/* ---- Reductions ---- */

static const Size *elements_of(Context *cx, const Access *place)
{
    Shape shape = place_shape(place);
    return shape_elements(cx, &shape);
}

/* A small place gets a copy in each thread's registers, and a large one a slot in each group. */
static void privatize_reductions(Grid *g, const LoopBuilder *b, Stmt *loop)
{
    GpuKernel *k = &g->kernel;
    for (int i = 0; i < loop->loop->reductions.count; i++) {
        LoopBuilder discarded = gpu_aside(b);
        bool is_small = gpu_is_small(&loop->loop->reductions.at[i].place);
        vec_push(k->cx, &g->targets, privatize_reduction(is_small ? b : &discarded, loop, i));
        Reduction own = loop->loop->reductions.at[i];
        vec_push(k->cx, &g->own, own);
        if (is_small) {
            loop_fill(b, &own.place, op_identity(own.combiner, own.place.buffer->dtype));
            map_put(k->cx, &k->partials, own.place.buffer, own.place.buffer);
        } else {
            gpu_add_slot(k, own.place.buffer, elements_of(k->cx, &own.place));
            g->has_partial_arrays = true;
        }
    }
}

static void wait_for_block(const Grid *g, const LoopBuilder *b)
{
    gpu_effect(b, GPU_BARRIER, STMTS(loop_binary(b, OP_SHL, gpu_int(b, 1), g->block_shift)));
}

/* Returns whether there were any. */
static bool clear_partial_arrays(const Grid *g, const LoopBuilder *b)
{
    bool cleared = false;
    const GpuKernel *k = &g->kernel;
    FOR_EACH (own, g->own) {
        const Slot *slot = gpu_slot_of(k, own.place.buffer);
        if (!slot || slot->is_held)
            continue;
        Stmt *at,
            *share = gpu_open_share(b, loop_index(b, slot->elements), k->member, k->shift, &at);
        LoopBuilder inside = loop_inside(b, share, 0);
        Access element =
            gpu_slot_element(k, slot, gpu_count(k->cx, at), size_const(k->cx, 0), g->groups);
        DType dtype = slot->buffer->dtype;
        loop_store(&inside, &element, loop_constant(b, dtype, op_identity(own.combiner, dtype)));
        loop_append(b, share);
        cleared = true;
    }
    return cleared;
}

/* The block's threads share out the elements, and each combines those of all the groups. */
static void leave_partial_array(const Grid *g, const LoopBuilder *b, const Reduction *own,
                                const Access *partial, const Size *group)
{
    const GpuKernel *k = &g->kernel;
    Stmt *count = loop_index(b, elements_of(k->cx, &own->place));
    Stmt *at, *share = gpu_open_share(b, count, k->thread, g->block_shift, &at);
    LoopBuilder inside = loop_inside(b, share, 0);
    Access total = gpu_begin_total(&inside, own);
    Stmt *groups = loop_open_for(&inside, size_const(k->cx, 0), g->groups, NULL);
    LoopBuilder each = loop_inside(&inside, groups, 0);
    Access element = gpu_slot_element(k, gpu_slot_of(k, own->place.buffer), gpu_count(k->cx, at),
                                      size_sub(groups->loop->counter->size, group), g->groups);
    loop_combine(&each, &total, own->combiner, STMTS(loop_load(&each, &element)));
    loop_append(&inside, groups);
    Access result = place_at(partial, gpu_count(k->cx, at));
    loop_store(&inside, &result, loop_load(&inside, &total));
    loop_append(b, share);
}

static void leave_partials(const Grid *g, const LoopBuilder *b, const Access *partials,
                           const Size *block, const Size *group)
{
    const GpuKernel *k = &g->kernel;
    VEC(Reduction) small = {0};
    Stmt *is_first = loop_open_if(b, gpu_with_int(b, OP_EQ, k->thread, 0));
    LoopBuilder first = loop_inside(b, is_first, 0);
    if (g->has_partial_arrays)
        wait_for_block(g, b);
    for (int i = 0; i < g->own.count; i++) {
        Access partial = place_at(&partials[i], block);
        if (gpu_slot_of(k, g->own.at[i].place.buffer)) {
            leave_partial_array(g, b, &g->own.at[i], &partial, group);
        } else {
            Access flat = place_flat(k->cx, &g->own.at[i].place);
            vec_push(k->cx, &small, g->own.at[i]);
            loop_copy(&first, &partial, &flat);
        }
    }
    gpu_reduce_across(k, b, small.at, small.count, g->block_shift);
    if (small.count)
        loop_append(b, is_first);
}

/* A loop over the target's elements, for a later kernel. Reductions of one size share it. */
static void finish_reduction(const Grid *g, Finish *finish, int index, const Access *partials)
{
    Context *cx = g->kernel.cx;
    const Reduction *target = &g->targets.at[index];
    LoopBuilder b = gpu_aside(g->host);
    Stmt *elements = NULL;
    FOR_EACH (loop, finish->loops)
        elements = loop->loop->count == partials->shape.dims[1] ? loop : elements;
    if (!elements) {
        elements = loop_open_range(&b, partials->shape.dims[1]);
        vec_push(cx, &finish->loops, elements);
    }
    LoopBuilder inside = loop_inside(&b, elements, 0);
    Access total = gpu_begin_total(&inside, target);
    Stmt *blocks = loop_open_range(&inside, partials->shape.dims[0]);
    vec_push(cx, &blocks->loop->reductions, (Reduction){total, target->combiner, .accurate = true});
    LoopBuilder each = loop_inside(&inside, blocks, 0);
    Access row = place_at(partials, blocks->loop->counter->size);
    Access partial = place_at(&row, elements->loop->counter->size);
    loop_combine(&each, &total, target->combiner, STMTS(loop_load(&each, &partial)));
    loop_append(&inside, blocks);
    Access flat = place_flat(cx, &target->place);
    Access element = place_at(&flat, elements->loop->counter->size);
    gpu_finish_element(&inside, target, &element, loop_load(&inside, &total));
    loop_release(&b, partials);
    vec_push(cx, &finish->releases, vec_last(b.block->stmts));
}

/* ---- The kernel ---- */

static Pair pair_for(const LoopBuilder *b, Stmt *trip, Stmt *trips, Stmt *groups)
{
    Stmt *has_partner =
        loop_binary(b, OP_AND, loop_binary(b, OP_LT, gpu_with_int(b, OP_XOR, trip, 1), trips),
                    loop_binary(b, OP_LT, gpu_int(b, 1), groups));
    Stmt *distance = loop_compute(b, OP_CONVERT, DT_I64, STMTS(has_partner));
    Stmt *is_odd = loop_compute(b, OP_CONVERT, DT_BOOL, STMTS(loop_binary(b, OP_AND, trip, distance)));
    return (Pair){is_odd, distance, gpu_with_int(b, OP_ADD, distance, 1)};
}

static void append_trips(Grid *g, const LoopBuilder *b, Stmt *block, Stmt *group)
{
    GpuKernel *k = &g->kernel;
    Stmt *groups = loop_index(b, g->groups), *trips = loop_index(b, g->trips);
    Stmt *first = loop_binary(b, OP_ADD, loop_binary(b, OP_MUL, block, groups), group);
    Stmt *step = loop_binary(b, OP_MUL, gpu_value(b, GPU_BLOCKS, DT_I64, (Stmts){0}), groups);
    Stmt *stmt = loop_open_while(b, loop_binary(b, OP_LT, first, trips));
    LoopBuilder inside = loop_inside(b, stmt, 0);
    Stmt *trip = loop_binary(&inside, OP_ADD, first,
                             loop_binary(&inside, OP_MUL, stmt->loop->counter, step));
    stmt->loop->again =
        loop_binary(&inside, OP_LT, loop_binary(&inside, OP_ADD, trip, step), trips);
    stmt->loop->stays_rolled = true;
    Pair pair = pair_for(&inside, trip, trips, groups);
    inline_chain(g, &inside, trip);
    if (k->is_solitary) {
        /* A thread that leaves at a fault would give its partner nonsense for addresses. */
        bool may_leave = gpu_contains(stmt, gpu_is_check);
        FOR_EACH (slot, k->slots)
            may_leave |= !slot->elements;
        if (k->options->optimize)
            gpu_stream_loops(k->cx, inside.block, may_leave ? NULL : &pair);
        gpu_append_sequential(b, stmt);
    } else {
        stmt->loop->independent = true;
        gpu_share_out(k, b, stmt);
        loop_append(b, stmt);
    }
    gpu_use_slots(k, stmt->blocks[0], g->groups);
}

static void record_faults(void *state, Stmt *stmt)
{
    (void)state;
    if (gpu_is_check(stmt)) {
        stmt->kind = STMT_GPU_EFFECT;
        stmt->gpu = GPU_CHECK;
    }
}

static Grid *plan_grid(const LoopBuilder *host, Block *code, const KernelOptions *options,
                       Style style)
{
    Context *cx = host->cx;
    Grid *g = MAKE(cx, Grid, {cx, options, code, .most_shift = GPU_BLOCK_SHIFT}, host, code,
                   .loop = vec_last(code->stmts));
    code->stmts.count--;
    LoopBuilder b = gpu_builder_for(cx, code, g->loop);
    gpu_find_slots(&g->kernel, g->loop->blocks[0]);
    privatize_reductions(g, &b, g->loop);
    find_chain(g, loop_append(&b, g->loop), style);
    if (style == SOLITARY)
        g->kernel.is_solitary = true;
    else
        gpu_choose_spread_loops(&g->kernel, vec_last(g->chain)->blocks[0]);
    g->kernel.is_columnar = !g->kernel.is_strip && is_columnar(g);
    return g;
}

static void build_threads(Grid *g, const Access *partials)
{
    GpuKernel *k = &g->kernel;
    Context *cx = k->cx;
    Stmts preamble = gpu_take_statements(g->code);
    preamble.count--;
    LoopBuilder b = gpu_builder_for(cx, g->code, g->loop);
    /* The masks change nothing, but tell LLVM that 32 bits are enough. */
    k->shift = gpu_with_int(&b, OP_AND, k->shift, 15);
    k->thread = gpu_with_int(&b, OP_AND, gpu_value(&b, GPU_THREAD, DT_I64, (Stmts){0}), 1023);
    Stmt *block = gpu_value(&b, GPU_BLOCK, DT_I64, (Stmts){0});
    Stmt *group =
        size_is(g->groups, 1) ? gpu_int(&b, 0) : loop_binary(&b, OP_SHR, k->thread, k->shift);
    Stmt *size = loop_binary(&b, OP_SHL, gpu_int(&b, 1), k->shift);
    k->member = loop_binary(&b, OP_AND, k->thread, gpu_with_int(&b, OP_SUB, size, 1));
    if (k->options->may_have_faulted)
        gpu_exit_together(k, &b, gpu_value(&b, GPU_FAULTED, DT_BOOL, (Stmts){0}));
    FOR_EACH (stmt, preamble)
        loop_append(&b, stmt);
    gpu_open_slots(k, &b, g->bytes, gpu_count(cx, group), g->groups);
    if (k->tallies.count)
        gpu_open_tallies(k, &b, g->block_shift);
    if (clear_partial_arrays(g, &b) || k->tallies.count)
        wait_for_block(g, &b);
    if (k->held.lanes)
        gpu_append_shared(k, &b, k->held.before);
    append_trips(g, &b, block, group);
    if (k->held.lanes)
        gpu_append_shared(k, &b, k->held.after);
    if (k->tallies.count) {
        wait_for_block(g, &b);
        gpu_pass_on_tallies(k, &b, g->block_shift);
    }
    leave_partials(g, &b, partials, gpu_count(cx, block), gpu_count(cx, group));
    block_walk(g->code, record_faults, NULL);
}

static void append_launch(Grid *g, const LoopBuilder *b, const Access *partials)
{
    Stmt *threads = loop_binary(b, OP_SHL, gpu_int(b, 1), g->block_shift);
    Stmt *bytes = loop_index(b, g->kernel.tally_bytes ?: size_mul(g->bytes, g->groups));
    g->code->parent = b->block;
    build_threads(g, partials);
    loop_append(
        b, loop_new(b, (Stmt){.kind = STMT_GPU_EFFECT,
                              .gpu = GPU_LAUNCH,
                              .limits = {1 << g->kernel.most_shift, g->kernel.held.most_registers},
                              .operands = STMTS(g->blocks, threads, bytes),
                              .blocks = {g->code}}));
}

static bool is_atomic(const Stmt *stmt)
{
    return stmt->gpu == GPU_ATOMIC;
}

/* A guess at how often the innermost statements run. */
static const Size *count_terms(const Grid *g)
{
    const Size *terms = g->trips;
    FOR_EACH (loop, g->kernel.spread_loops) {
        const Size *bound = gpu_host_bound(&g->kernel, loop->loop->count);
        terms = size_max(terms,
                         size_mul(g->trips, bound ?: size_const(g->kernel.cx, 1 << STRIP_SHIFT)));
    }
    return terms;
}

/* Plans a faster kernel from a copy of the code, and returns the host's test of whether it applies;
 * or returns NULL. Small arrays can be tallied, many columns need no groups, and short rows can be
 * held in registers. */
static Stmt *plan_special(const Grid *general, Block *code, Grid **special)
{
    const LoopBuilder *host = general->host;
    const GpuKernel *k = &general->kernel;
    const Stmt *leaf = vec_last(general->chain);
    if (!k->options->optimize)
        return NULL;
    if (gpu_contains(general->loop, is_atomic)) {
        Grid *g = *special = plan_grid(host, code, k->options, USUAL);
        return gpu_keep_tallies(&g->kernel, host, g->loop, count_terms(general));
    }
    if (k->is_strip || !k->spread_loops.count)
        return NULL;
    if (!k->is_columnar || general->has_partial_arrays) {
        Grid *g = *special = plan_grid(host, code, k->options, USUAL);
        g->kernel.is_columnar = false;
        return gpu_hold_rows(&g->kernel, host, g->loop, vec_last(g->chain)->blocks[0]);
    }
    if (!gpu_is_parallel(leaf))
        return NULL;
    bool jams = !k->slots.count && gpu_can_jam(k->cx, leaf);
    *special = plan_grid(host, code, k->options, jams ? JAMMED : SOLITARY);
    const Size *least = size_const(k->cx, (jams ? GPU_MOST_LANES : 1) << BUSY_SHIFT);
    Stmt *has_room =
        jams ? loop_on_sizes(host, OP_LE, size_const(k->cx, 1 << STRIP_SHIFT), leaf->loop->count)
             : loop_on_sizes(host, OP_LE, gpu_slot_bytes(k),
                             size_const(k->cx, 2 << OWN_BYTES_SHIFT));
    return loop_binary(host, OP_AND, has_room, loop_on_sizes(host, OP_LE, least, general->trips));
}

Finish gpu_launch(const LoopBuilder *host, Block *code, const KernelOptions *options)
{
    Context *cx = host->cx;
    gpu_localize_buffers(cx, code);
    LoopBuilder second = gpu_aside(host);
    copy_block(&(Copier){.cx = cx}, &second, code);
    Grid *general = plan_grid(host, code, options, USUAL), *special = NULL;
    Stmt *fits = plan_special(general, second.block, &special);
    shape_launch(general);
    if (fits)
        shape_launch(special);
    Stmt *blocks =
        fits ? loop_select(host, fits, special->blocks, general->blocks) : general->blocks;

    Finish finish = {0};
    Access *partials = NEW_ARRAY(cx, Access, general->targets.count);
    for (int i = 0; i < general->targets.count; i++) {
        const Access *place = &general->targets.at[i].place;
        Shape shape = {2, {gpu_count(cx, blocks), elements_of(cx, place)}};
        partials[i] = loop_declare_heap(host, place->buffer->dtype, &shape);
        partials[i].buffer->on_device = true;
        loop_allocate(host, &partials[i]);
        finish_reduction(general, &finish, i, &partials[i]);
    }
    if (!fits) {
        append_launch(general, host, partials);
        return finish;
    }
    Stmt *branch = loop_open_if(host, fits);
    LoopBuilder then = loop_inside(host, branch, 0), otherwise = loop_inside(host, branch, 1);
    append_launch(special, &then, partials);
    append_launch(general, &otherwise, partials);
    loop_append(host, branch);
    return finish;
}
