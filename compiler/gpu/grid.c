/* Turns a nest of independent loops into a launch.
 *
 * The outer loops are flattened into one sequence of trips, which the groups take in turn, so any
 * number of blocks gives a right answer. An innermost loop with no loop inside it is first cut into
 * strips, which are the trips. */
#include "gpu/grid.h"

enum { LONG_STRIP_SHIFT = 12, LONG_STRIPS_FROM = 1 << 22 /* trips of the nest */ };

/* How the trips of a kernel are shared out. The last two suit trips that are many and columnar. */
typedef enum { USUAL, JAMMED, SOLITARY } Style;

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

/* ---- The kernel ---- */

static Pair pair_for(const LoopBuilder *b, Stmt *trip, Stmt *trips, Stmt *groups)
{
    Stmt *has_partner =
        loop_binary(b, OP_AND, loop_binary(b, OP_LT, gpu_with_int(b, OP_XOR, trip, 1), trips),
                    loop_binary(b, OP_LT, gpu_int(b, 1), groups));
    Stmt *distance = loop_compute(b, OP_CONVERT, DT_I64, STMTS(has_partner));
    Stmt *is_odd =
        loop_compute(b, OP_CONVERT, DT_BOOL, STMTS(loop_binary(b, OP_AND, trip, distance)));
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
    grid_privatize_reductions(g, &b, g->loop);
    find_chain(g, loop_append(&b, g->loop), style);
    if (style == SOLITARY)
        g->kernel.is_solitary = true;
    else
        gpu_choose_spread_loops(&g->kernel, vec_last(g->chain)->blocks[0]);
    g->kernel.is_columnar = !g->kernel.is_strip && grid_is_columnar(g);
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
    if (grid_clear_partial_arrays(g, &b) || k->tallies.count)
        grid_wait(g, &b);
    if (k->held.lanes)
        gpu_append_shared(k, &b, k->held.before);
    append_trips(g, &b, block, group);
    if (k->held.lanes)
        gpu_append_shared(k, &b, k->held.after);
    if (k->tallies.count) {
        grid_wait(g, &b);
        gpu_pass_on_tallies(k, &b, g->block_shift);
    }
    grid_leave_partials(g, &b, partials, gpu_count(cx, block), gpu_count(cx, group));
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
    grid_shape_launch(general);
    if (fits)
        grid_shape_launch(special);
    Stmt *blocks =
        fits ? loop_select(host, fits, special->blocks, general->blocks) : general->blocks;

    Finish finish = {0};
    Access *partials = NEW_ARRAY(cx, Access, general->targets.count);
    for (int i = 0; i < general->targets.count; i++)
        partials[i] = grid_finish_reduction(general, &finish, i, blocks);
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
