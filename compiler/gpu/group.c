/* A trip as a group of threads runs it.
 *
 * Outside spread loops all the threads compute the same values and take the same branches. Each has
 * its own copy of the kernel's local buffers. Any other memory is common to them: there the first
 * thread does the stores, and a barrier stands between accesses that might otherwise race. */
#include "cuda/abi.h"
#include "gpu/gpu.h"

/* ---- Choosing ---- */

static bool can_spread(const Stmt *stmt)
{
    return gpu_is_parallel(stmt) && !gpu_has_large_reduction(stmt) &&
           !gpu_contains(stmt, gpu_is_lifetime);
}

/* How many long loops deep the work of a statement is, in spread loops and outside them. */
typedef struct {
    int spread, alone;
} Depths;

static Depths choose_in_block(GpuKernel *k, const Block *block, bool may_spread);

/* In a nest without a fold the innermost loop is spread, since it walks along the arrays. */
static Depths choose_in_statement(GpuKernel *k, Stmt *stmt, bool may_spread)
{
    Stmts body = stmt->loop ? stmt->blocks[0]->stmts : (Stmts){0};
    bool spreads = may_spread && can_spread(stmt) && !(body.count && can_spread(vec_last(body)));
    if (spreads)
        vec_push(k->cx, &k->spread_loops, stmt);
    Depths depths = {0};
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++) {
        Depths inner = choose_in_block(k, stmt->blocks[i], may_spread && !spreads);
        depths.spread = inner.spread > depths.spread ? inner.spread : depths.spread;
        depths.alone = inner.alone > depths.alone ? inner.alone : depths.alone;
    }
    if (spreads)
        return (Depths){depths.alone + 1, 0};
    if (gpu_is_long_loop(stmt))
        return (Depths){depths.spread ? depths.spread + 1 : 0, depths.alone + 1};
    return depths;
}

static Depths choose_in_block(GpuKernel *k, const Block *block, bool may_spread)
{
    Depths depths = {0};
    FOR_EACH (stmt, block->stmts) {
        Depths own = choose_in_statement(k, stmt, may_spread);
        depths.spread = own.spread > depths.spread ? own.spread : depths.spread;
        depths.alone = own.alone > depths.alone ? own.alone : depths.alone;
    }
    return depths;
}

static void share_written_locals(GpuKernel *k, const Stmt *loop)
{
    Footprint footprint = {0};
    footprint_add(k->cx, &footprint, loop);
    FOR_EACH (reduction, loop->loop->reductions)
        map_put(k->cx, &footprint.written, reduction.place.buffer, NULL);
    FOR_EACH (buffer, footprint.all)
        if (buffer->kind == BUFFER_LOCAL && map_get(&footprint.written, buffer) &&
            !block_contains(loop->blocks[0], buffer->scope) && !map_get(&k->partials, buffer))
            gpu_add_slot(k, (Buffer *)buffer, size_const(k->cx, buffer->elements));
}

/* Threads would be wasted on a trip with as much work outside spread loops as in them. */
void gpu_choose_spread_loops(GpuKernel *k, const Block *trip)
{
    if (trip->stmts.count && gpu_is_product(vec_last(trip->stmts))) {
        gpu_make_room_for_tile(k, vec_last(trip->stmts));
        return;
    }
    Depths depths = choose_in_block(k, trip, true);
    k->is_solitary = depths.spread <= depths.alone;
    FOR_EACH (slot, k->slots)
        k->is_solitary |= !slot->elements;
    if (k->is_solitary)
        k->spread_loops.count = 0;
    FOR_EACH (loop, k->spread_loops)
        share_written_locals(k, loop);
}

/* ---- Combining across threads ---- */

enum { MOST_WARPS = 2 << (GPU_BLOCK_SHIFT - GPU_WARP_SHIFT) };

typedef struct {
    Access element;
    OpKind combiner;
} Total;

static void combine_at_distance(const LoopBuilder *b, const Total *totals, int count,
                                Stmt *distance, Stmt *width)
{
    for (const Total *total = totals; total < totals + count; total++) {
        Stmt *own = loop_load(b, &total->element);
        Stmt *other = gpu_value(b, GPU_SHUFFLE, own->dtype, STMTS(own, distance, width));
        loop_combine(b, &total->element, total->combiner, STMTS(other));
    }
}

/* A shuffle is much cheaper if the compiler knows that the whole warp takes part. */
static void combine_in_warps(const LoopBuilder *b, const Total *totals, int count, Stmt *shift)
{
    Stmt *is_narrow = loop_open_if(b, gpu_with_int(b, OP_LT, shift, GPU_WARP_SHIFT));
    LoopBuilder narrow = loop_inside(b, is_narrow, 0), whole = loop_inside(b, is_narrow, 1);
    for (int step = 0; step < GPU_WARP_SHIFT; step++)
        combine_at_distance(&whole, totals, count, gpu_int(b, 1 << step),
                            gpu_int(b, 1 << GPU_WARP_SHIFT));
    Stmt *width = loop_binary(&narrow, OP_SHL, gpu_int(b, 1), shift);
    Stmt *steps = loop_open_for(&narrow, size_const(b->cx, 0), gpu_count(b->cx, shift), NULL);
    steps->loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(&narrow, steps, 0);
    combine_at_distance(&inside, totals, count,
                        loop_binary(&inside, OP_SHL, gpu_int(b, 1), steps->loop->counter), width);
    loop_append(&narrow, steps);
    loop_append(b, is_narrow);
}

/* Each warp leaves its totals in the exchange. Then its lanes take one warp's each, and combine. */
static void combine_warps(const GpuKernel *k, const LoopBuilder *b, const Total *totals, int count,
                          Stmt *shift)
{
    Context *cx = b->cx;
    Stmt *width = loop_binary(b, OP_SHL, gpu_int(b, 1), shift);
    Stmt *warps = gpu_with_int(b, OP_SHR, width, GPU_WARP_SHIFT);
    Access exchange = loop_declare_heap(b, DT_U64, &SCALAR_SHAPE);
    gpu_on_memory(b, GPU_EXCHANGE, &exchange, NULL, (Stmts){0});
    gpu_effect(b, GPU_BARRIER, STMTS(gpu_int(b, 1 << GPU_BLOCK_SHIFT)));

    const Size *warp = gpu_count(cx, gpu_with_int(b, OP_SHR, k->thread, GPU_WARP_SHIFT));
    Stmt *lane = gpu_with_int(b, OP_AND, k->thread, (1 << GPU_WARP_SHIFT) - 1);
    Stmt *is_first = loop_open_if(b, gpu_with_int(b, OP_EQ, lane, 0));
    LoopBuilder first = loop_inside(b, is_first, 0);
    Buffer *words[count];
    for (int i = 0; i < count; i++) {
        Access own = loop_declare_heap(b, totals[i].element.buffer->dtype, &SCALAR_SHAPE);
        Access at = gpu_element(exchange.buffer, size_const(cx, i * MOST_WARPS));
        loop_transfer(b, STMT_POINT, &own, &at);
        own = gpu_element(words[i] = own.buffer, warp);
        loop_store(&first, &own, loop_load(&first, &totals[i].element));
    }
    loop_append(b, is_first);
    gpu_effect(b, GPU_BARRIER, STMTS(gpu_int(b, 1 << GPU_BLOCK_SHIFT)));

    const Size *source =
        gpu_count(cx, loop_binary(b, OP_AND, lane, gpu_with_int(b, OP_SUB, warps, 1)));
    for (int i = 0; i < count; i++) {
        Access word = gpu_element(words[i], source);
        loop_store(b, &totals[i].element, loop_load(b, &word));
    }
    for (int distance = 1; distance < MOST_WARPS; distance *= 2) {
        Stmt *reaches = loop_open_if(b, loop_binary(b, OP_LT, gpu_int(b, distance), warps));
        LoopBuilder then = loop_inside(b, reaches, 0);
        combine_at_distance(&then, totals, count, gpu_int(b, distance),
                            gpu_int(b, 1 << GPU_WARP_SHIFT));
        loop_append(b, reaches);
    }
}

void gpu_reduce_across(const GpuKernel *k, const LoopBuilder *b, const Reduction *reductions,
                       int count, Stmt *shift)
{
    enum { AT_ONCE = DSL_GPU_EXCHANGE_WORDS / MOST_WARPS };
    VEC(Total) totals = {0};
    for (int i = 0; i < count; i++) {
        Buffer *buffer = reductions[i].place.buffer;
        for (int64_t at = 0; at < buffer->elements; at++)
            vec_push(b->cx, &totals,
                     (Total){gpu_element(buffer, size_const(b->cx, at)), reductions[i].combiner});
    }
    if (totals.count == 0)
        return;
    combine_in_warps(b, totals.at, totals.count, shift);
    Stmt *has_warps = loop_open_if(b, loop_binary(b, OP_LT, gpu_int(b, GPU_WARP_SHIFT), shift));
    LoopBuilder then = loop_inside(b, has_warps, 0);
    for (int done = 0; done < totals.count; done += AT_ONCE)
        combine_warps(k, &then, totals.at + done,
                      totals.count - done < AT_ONCE ? totals.count - done : AT_ONCE, shift);
    loop_append(b, has_warps);
}

void gpu_exit_together(const GpuKernel *k, const LoopBuilder *b, Stmt *condition)
{
    if (!k->is_solitary && !k->is_strip) {
        Reduction any = {loop_variable(b, condition), .combiner = OP_OR};
        gpu_reduce_across(k, b, &any, 1, k->shift);
        condition = loop_load(b, &any.place);
    }
    Stmt *branch = loop_open_if(b, condition);
    LoopBuilder then = loop_inside(b, branch, 0);
    gpu_effect(&then, GPU_EXIT, (Stmts){0});
    loop_append(b, branch);
}

/* ---- Barriers ---- */

typedef enum { READS = 1, WRITES = 2, FIRST_WRITES = 4 } Touch;

typedef struct {
    const void *memory;
    Touch how;
} Hazard;

typedef VEC(Hazard) Hazards;

typedef struct {
    const GpuKernel *kernel;
    Hazards pending; /* since the latest barrier */
} Group;

static bool is_spread(const GpuKernel *k, const Stmt *stmt)
{
    FOR_EACH (loop, k->spread_loops)
        if (loop == stmt)
            return true;
    return false;
}

static bool is_common(const Buffer *buffer)
{
    return buffer->kind != BUFFER_LOCAL && buffer->kind != BUFFER_CONSTANT;
}

static void add_hazard(Context *cx, Hazards *hazards, Hazard hazard)
{
    FOR_EACH (known, *hazards)
        if (known.memory == hazard.memory && known.how == hazard.how)
            return;
    vec_push(cx, hazards, hazard);
}

static void add_hazards(Context *cx, Hazards *hazards, Hazards more)
{
    FOR_EACH (hazard, more)
        add_hazard(cx, hazards, hazard);
}

/* Buffers that trade memory count as one. */
static void find_hazards(const GpuKernel *k, Hazards *hazards, const Stmt *stmt, Touch writing)
{
    bool writes = gpu_writes_element(stmt);
    if ((writes || stmt->kind == STMT_LOAD) && is_common(stmt->accesses.at[0].buffer)) {
        const Slot *slot = gpu_slot_of(k, stmt->accesses.at[0].buffer);
        const void *memory = slot ? k->slots.at[slot->class]->buffer : stmt->accesses.at[0].buffer;
        add_hazard(k->cx, hazards, (Hazard){memory, writes ? writing : READS});
    }
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        FOR_EACH (inner, stmt->blocks[i]->stmts)
            find_hazards(k, hazards, inner, is_spread(k, stmt) ? WRITES : writing);
}

static Hazards hazards_of(const GpuKernel *k, const Stmt *stmt)
{
    Hazards hazards = {0};
    find_hazards(k, &hazards, stmt, FIRST_WRITES);
    return hazards;
}

static void wait_before(Group *g, const LoopBuilder *b, Hazards next)
{
    FOR_EACH (earlier, g->pending) {
        FOR_EACH (later, next) {
            if (earlier.memory == later.memory &&
                (earlier.how != later.how || later.how == WRITES)) {
                Stmt *width = loop_binary(b, OP_SHL, gpu_int(b, 1), g->kernel->shift);
                gpu_effect(b, GPU_BARRIER, STMTS(width));
                g->pending = (Hazards){0};
                return;
            }
        }
    }
}

/* ---- Sharing out ---- */

static void share_block(Group *g, Block *block);

static void append_shared(Group *g, const LoopBuilder *b, Block *block)
{
    share_block(g, block);
    FOR_EACH (stmt, block->stmts)
        loop_append(b, stmt);
}

void gpu_append_shared(const GpuKernel *k, const LoopBuilder *b, Block *block)
{
    append_shared(&(Group){.kernel = k}, b, block);
}

static void append_spread(Group *g, const LoopBuilder *b, Stmt *stmt)
{
    const GpuKernel *k = g->kernel;
    Loop *loop = stmt->loop;
    Reduction targets[loop->reductions.count + 1], own[loop->reductions.count + 1];
    int count = 0;
    for (int i = 0; i < loop->reductions.count; i++) {
        if (map_get(&k->partials, loop->reductions.at[i].place.buffer))
            continue;
        targets[count] = privatize_reduction(b, stmt, i);
        own[count] = loop->reductions.at[i];
        loop_fill(b, &own[count].place,
                  op_identity(own[count].combiner, own[count].place.buffer->dtype));
        count++;
    }
    Hazards hazards = hazards_of(k, stmt);
    wait_before(g, b, hazards);
    add_hazards(k->cx, &g->pending, hazards);

    if (gpu_contains(stmt, gpu_is_check) && !k->is_strip) {
        Stmt *attempt = loop_new(b, (Stmt){.kind = STMT_GPU_VALUE,
                                           .gpu = GPU_ATTEMPT,
                                           .dtype = DT_BOOL,
                                           .blocks = {MAKE(k->cx, Block, .parent = b->block)}});
        LoopBuilder inside = loop_inside(b, attempt, 0);
        gpu_spread(k, &inside, stmt);
        gpu_exit_together(k, b, loop_append(b, attempt));
    } else if (k->held.lanes) {
        gpu_spread_held(k, b, stmt);
    } else {
        gpu_spread(k, b, stmt);
    }
    gpu_reduce_across(k, b, own, count, k->shift);

    for (int i = 0; i < count; i++) {
        LoopBuilder aside = gpu_aside(b);
        loop_combine_places(&aside, &targets[i].place, targets[i].combiner, &own[i].place);
        append_shared(g, b, aside.block);
    }
}

static void append_by_first(const GpuKernel *k, const LoopBuilder *b, Stmt *stmt)
{
    Stmt *is_first = loop_open_if(b, gpu_with_int(b, OP_EQ, k->member, 0));
    LoopBuilder then = loop_inside(b, is_first, 0);
    loop_append(&then, stmt);
    loop_append(b, is_first);
}

/* The trips of an independent loop can meet only in slots and reductions. */
static void share_trips(Group *g, const LoopBuilder *b, Stmt *stmt)
{
    Hazards all = hazards_of(g->kernel, stmt), across = {0}, before = {0};
    FOR_EACH (hazard, all)
        if (!stmt->loop->independent || stmt->loop->reductions.count ||
            gpu_slot_of(g->kernel, hazard.memory))
            add_hazard(b->cx, &across, hazard);
    wait_before(g, b, all);
    before = g->pending;
    g->pending = (Hazards){0};
    share_block(g, stmt->blocks[0]);
    LoopBuilder inside = loop_inside(b, stmt, 0);
    wait_before(g, &inside, across);
    add_hazards(b->cx, &g->pending, before);
    stmt->loop->independent = false;
}

static void share_branches(Group *g, Stmt *stmt)
{
    Group other = {.kernel = g->kernel};
    add_hazards(g->kernel->cx, &other.pending, g->pending);
    share_block(g, stmt->blocks[0]);
    share_block(&other, stmt->blocks[1]);
    add_hazards(g->kernel->cx, &g->pending, other.pending);
}

static bool sums_in_registers(const Stmt *loop)
{
    FOR_EACH (reduction, loop->loop->reductions)
        if (is_common(reduction.place.buffer))
            return false;
    return true;
}

static void share_block(Group *g, Block *block)
{
    const GpuKernel *k = g->kernel;
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(k->cx, block, stmt);
        if (is_spread(k, stmt)) {
            append_spread(g, &b, stmt);
            continue;
        }
        if (gpu_is_product(stmt)) {
            gpu_multiply_tile(k, &b, stmt);
            continue;
        }
        if (stmt->loop) {
            share_trips(g, &b, stmt);
        } else if (stmt->kind == STMT_IF) {
            share_branches(g, stmt);
        } else {
            Hazards hazards = hazards_of(k, stmt);
            wait_before(g, &b, hazards);
            add_hazards(k->cx, &g->pending, hazards);
        }
        const Buffer *written = gpu_writes_element(stmt) ? stmt->accesses.at[0].buffer : NULL;
        if (written && (is_common(written) || map_get(&k->partials, written)))
            append_by_first(k, &b, stmt);
        else if (stmt->loop && sums_in_registers(stmt))
            gpu_append_accurately(&b, stmt);
        else
            loop_append(&b, stmt);
    }
}

void gpu_share_out(const GpuKernel *k, const LoopBuilder *b, Stmt *trips)
{
    share_trips(&(Group){.kernel = k}, b, trips);
}
