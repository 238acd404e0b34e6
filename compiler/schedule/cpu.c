/* The schedule for processors. Lanes are chosen first, a nest at a time. Then, from the outside in,
 * the first independent loop of each nest goes to the threads, and each loop is fitted to its
 * sizes. */
#include "schedule/cpu.h"

#include "loops/copy.h"

static void give_lanes(const Scheduler *s, Stmt *loop)
{
    if (loop && s->optimize)
        choose_lanes(s->cx, loop, s->processor);
}

void give_plain_lanes(void *scheduler, Stmt *loop)
{
    give_lanes(scheduler, loop);
    if (loop)
        loop->loop->unroll = 0;
}

void fill_with_identity(Scheduler *s, const LoopBuilder *b, const Reduction *reduction)
{
    const Access *place = &reduction->place;
    give_plain_lanes(s,
                     loop_fill(b, place, op_identity(reduction->combiner, place->buffer->dtype)));
}

bool loop_is_short_innermost(const Stmt *loop, int longest)
{
    FOR_EACH (inner, loop->blocks[0]->stmts)
        if (inner->blocks[0] || inner->kind == STMT_APPLY)
            return false;
    return block_length(loop->blocks[0]) <= longest;
}

/* What lanes keep copies of has to be a local buffer. */
static void append_reducing(Scheduler *s, const LoopBuilder *b, Stmt *stmt)
{
    Loop *loop = stmt->loop;
    Reduction shared[loop->reductions.count + 1];
    Access own[loop->reductions.count + 1];
    int count = 0;
    for (int i = 0; loop->lanes && i < loop->reductions.count; i++) {
        const Access *place = &loop->reductions.at[i].place;
        if (!reduction_fits_registers(&loop->reductions.at[i]) ||
            (place->buffer->kind == BUFFER_LOCAL && place->index.rank == 0))
            continue;
        shared[count] = privatize_reduction(b, stmt, i);
        own[count++] = *place;
        fill_with_identity(s, b, &loop->reductions.at[i]);
    }
    append_with_accurate_sums(b, stmt, give_plain_lanes, s);
    for (int i = 0; i < count; i++)
        loop_combine_places(b, &shared[i].place, shared[i].combiner, &own[i]);
}

static void schedule_block(Scheduler *s, Block *block, Nesting nesting)
{
    Stmts stmts = block->stmts;
    *block = (Block){.parent = block->parent};
    FOR_EACH (stmt, stmts) {
        LoopBuilder b = {s->cx, block, stmt->origin, stmt->kernel};
        bool may_thread = s->optimize && !nesting.on_threads && !nesting.on_lanes;
        if (stmt->loop) {
            if (!may_thread || !append_threaded(s, &b, stmt, nesting))
                append_serial(s, &b, stmt, nesting);
            continue;
        }
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            schedule_block(s, stmt->blocks[i], nesting);
        loop_append(&b, stmt);
    }
}

/* Whether keeping the loop's sums accurate could cost as much as the sums, again and again. */
static bool may_sum_few_terms(const Stmt *stmt, Nesting nesting)
{
    enum { LONGEST = 16 };
    const Loop *loop = stmt->loop;
    bool has_sum = false;
    FOR_EACH (reduction, loop->reductions)
        has_sum |= reduction_needs_care(&reduction);
    return has_sum && nesting.loops > 0 && loop_is_short_innermost(stmt, LONGEST) &&
           !size_is_const(loop->count, NULL) &&
           !size_proves_le(loop->count, size_const(loop->count->cx, trips_per_run(loop)));
}

/* A plain copy of the loop serves when it is one run. */
static void append_by_length(Scheduler *s, const LoopBuilder *b, Stmt *stmt)
{
    const Size *run = size_const(s->cx, trips_per_run(stmt->loop));
    Stmt *is_short = loop_open_if(b, loop_on_sizes(b, OP_LE, stmt->loop->count, run));
    LoopBuilder then = loop_inside(b, is_short, 0), otherwise = loop_inside(b, is_short, 1);
    Stmt *plain = copy_detached(&(Copier){.cx = s->cx}, &then, stmt);
    for (int i = 0; i < plain->loop->reductions.count; i++)
        plain->loop->reductions.at[i].accurate = false;
    append_reducing(s, &then, plain);
    append_reducing(s, &otherwise, stmt);
    loop_append(b, is_short);
}

static void append_version(Scheduler *s, const LoopBuilder *b, Stmt *stmt, Nesting nesting)
{
    bool by_length = s->optimize && may_sum_few_terms(stmt, nesting);
    nesting.loops++;
    nesting.on_lanes |= stmt->loop->lanes != 0;
    stmt->blocks[0]->parent = b->block;
    schedule_block(s, stmt->blocks[0], nesting);
    (by_length ? append_by_length : append_reducing)(s, b, stmt);
}

void append_serial(Scheduler *s, const LoopBuilder *b, Stmt *stmt, Nesting nesting)
{
    bool may_rewrite = s->optimize && !nesting.on_lanes && !stmt->loop->lanes;
    if (may_rewrite && !stmt->loop->independent && append_overlapping(s, b, stmt))
        return;
    if (may_rewrite && stmt->loop->independent) {
        Stmt *short_rows = split_off_short_rows(b, stmt);
        if (short_rows)
            append_version(s, b, short_rows, nesting);
        stmt = reorder_rows(b, stmt);
    }
    append_version(s, b, stmt, nesting);
}

static void give_lanes_in_block(Scheduler *s, const Block *block)
{
    FOR_EACH (stmt, block->stmts) {
        if (stmt->loop)
            give_lanes(s, stmt);
        for (int i = 0; stmt->kind == STMT_IF && i < COUNT_OF(stmt->blocks); i++)
            give_lanes_in_block(s, stmt->blocks[i]);
    }
}

void schedule_for_cpu(Context *cx, LoopFunction *function, const Processor *processor,
                      bool optimize)
{
    Scheduler s = {.cx = cx, .processor = processor, .optimize = optimize};
    loop_sweep(cx, function);
    if (optimize)
        find_independent_loops(cx, function->body);
    give_lanes_in_block(&s, function->body);
    schedule_block(&s, function->body, (Nesting){0});
    loop_sweep(cx, function);
}
