/* The schedule for processors. Lanes are chosen first, a nest at a time. Then, from the outside in,
 * the first independent loop of each nest goes to the threads, and each loop is fitted to its
 * sizes. */
#include "schedule/cpu.h"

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

static void append_version(Scheduler *s, const LoopBuilder *b, Stmt *stmt, Nesting nesting)
{
    nesting.loops++;
    nesting.on_lanes |= stmt->loop->lanes != 0;
    stmt->blocks[0]->parent = b->block;
    schedule_block(s, stmt->blocks[0], nesting);
    append_reducing(s, b, stmt);
}

void append_serial(Scheduler *s, const LoopBuilder *b, Stmt *stmt, Nesting nesting)
{
    if (s->optimize && !nesting.on_lanes && stmt->loop->independent && !stmt->loop->lanes) {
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
