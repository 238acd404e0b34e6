/* The schedule for processors. The outermost independent loop of a nest is cut into chunks for the
 * threads, as many as its work calls for; each chunk has partial results of its own, and those are
 * combined in order. Nothing depends on how many threads there are. */
#include "schedule/schedule.h"

enum {
    MOST_CHUNKS = MOST_LOCAL_ELEMENTS,
    WORK_PER_CHUNK = 16 * 8192,  /* several times what it takes to wake a thread */
    WORK_PER_PARTIAL = 16 * 128, /* for each element of a chunk's partial results */
};

typedef struct {
    Context *cx;
    const Processor *processor;
    bool optimize;
    LoopFunction *chunk_length;
} Scheduler;

static void give_lanes(void *state, Stmt *loop)
{
    const Scheduler *s = state;
    if (loop && s->optimize)
        choose_lanes(s->cx, loop, s->processor);
}

static void fill_with_identity(Scheduler *s, const LoopBuilder *b, const Reduction *reduction)
{
    const Access *place = &reduction->place;
    give_lanes(s, loop_fill(b, place, op_identity(reduction->combiner, place->buffer->dtype)));
}

/* Appends a loop that one thread runs. Lanes can only reduce into local buffers. */
static void append_serial(Scheduler *s, const LoopBuilder *b, Stmt *stmt)
{
    Loop *loop = stmt->loop;
    Reduction shared[loop->reductions.count + 1];
    Access own[loop->reductions.count + 1];
    int count = 0;
    for (int i = 0; loop->lanes && i < loop->reductions.count; i++) {
        const Access *place = &loop->reductions.at[i].place;
        if (place->buffer->kind == BUFFER_LOCAL && place->index.rank == 0)
            continue;
        shared[count] = privatize_reduction(b, stmt, i);
        own[count++] = *place;
        fill_with_identity(s, b, &loop->reductions.at[i]);
    }
    append_with_accurate_sums(b, stmt, give_lanes, s);
    for (int i = 0; i < count; i++)
        loop_combine_places(b, &shared[i].place, shared[i].combiner, &own[i]);
}

/* ---- Threads ---- */

static const Size *work_per_chunk(Context *cx, const Loop *loop)
{
    const Size *work = size_const(cx, WORK_PER_CHUNK);
    FOR_EACH (reduction, loop->reductions) {
        Shape shape = place_shape(&reduction.place);
        if (shape.rank)
            work = size_add(work, size_scale(shape_elements(cx, &shape), WORK_PER_PARTIAL));
    }
    return work;
}

/* chunk_length(trips, unit, work, work_per_chunk): a positive multiple of the unit, or all trips.
 */
static LoopFunction *define_chunk_length(Context *cx, const Origin *origin)
{
    enum { TRIPS, UNIT, WORK, PER_CHUNK, PARAMS };
    LoopFunction *f =
        MAKE(cx, LoopFunction, .name = "chunk_length", .origin = origin, .body = NEW(cx, Block));
    LoopBuilder b = {cx, f->body, origin, 0};
    const Size *params[PARAMS];
    for (int i = 0; i < PARAMS; i++) {
        Stmt *param = loop_new(&b, (Stmt){.kind = STMT_PARAMETER, .dtype = DT_I64});
        vec_push(cx, &f->params, (LoopParam){.scalar = param});
        params[i] = loop_size_of(cx, param);
    }
    Access length = loop_variable(&b, loop_index(&b, params[TRIPS]));
    Stmt *is_large =
        loop_open_if(&b, loop_on_sizes(&b, OP_LE, size_scale(params[PER_CHUNK], 2), params[WORK]));
    LoopBuilder large = loop_inside(&b, is_large, 0);
    Stmt *wanted = loop_on_sizes(&large, OP_MIN, size_floordiv(params[WORK], params[PER_CHUNK]),
                                 size_const(cx, MOST_CHUNKS));
    const Size *units =
        size_ceildiv(size_ceildiv(params[TRIPS], params[UNIT]), loop_size_of(cx, wanted));
    loop_store(&large, &length, loop_index(&large, size_mul(units, params[UNIT])));
    loop_append(&b, is_large);
    f->result = loop_binary(&b, OP_MAX, loop_load(&b, &length), loop_index(&b, size_const(cx, 1)));
    return f;
}

/* Sets how many chunks there are, at least one, and how many trips each but the last has. */
static void divide_trips(Scheduler *s, const LoopBuilder *b, const Loop *loop, const Size *work,
                         const Size **chunks, const Size **trips)
{
    Context *cx = b->cx;
    const Size *one = size_const(cx, 1);
    const Size *sizes[] = {loop->count,
                           size_const(cx, loop->lanes ? loop->lanes * loop->unroll : 1), work,
                           work_per_chunk(cx, loop)};
    Stmts arguments = {0};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        vec_push(cx, &arguments, loop_index(b, sizes[i]));
    if (!s->chunk_length)
        s->chunk_length = define_chunk_length(cx, b->origin);
    *trips = loop_bounded_size(cx, loop_apply(b, s->chunk_length, arguments), one, NULL);

    Access count = loop_variable(b, loop_index(b, one));
    Stmt *is_split = loop_open_if(b, loop_on_sizes(b, OP_LT, *trips, loop->count));
    LoopBuilder split = loop_inside(b, is_split, 0);
    loop_store(&split, &count, loop_index(&split, size_ceildiv(loop->count, *trips)));
    loop_append(b, is_split);
    *chunks = loop_bounded_size(cx, loop_load(b, &count), one, size_const(cx, MOST_CHUNKS));
}

/* Treats the chunks as a binary heap, and combines each into its parent, from the last. */
static void combine_partials(Scheduler *s, const LoopBuilder *b, const Reduction *into,
                             const Access *partials, const Size *chunks)
{
    const Size *zero = size_const(b->cx, 0), *last = size_offset(chunks, -1);
    Stmt *stmt = loop_open_for(b, zero, last, NULL);
    LoopBuilder inside = loop_inside(b, stmt, 0);
    const Size *chunk = size_sub(last, stmt->loop->counter->size);
    Access child = place_at(partials, chunk), root = place_at(partials, zero);
    Access parent = place_at(partials, size_floordiv(size_offset(chunk, -1), size_const(b->cx, 2)));
    give_lanes(s, loop_combine_places(&inside, &parent, into->combiner, &child));
    loop_append(b, stmt);
    give_lanes(s, loop_combine_places(b, &into->place, into->combiner, &root));
    loop_release(b, partials);
}

static void append_threaded(Scheduler *s, const LoopBuilder *b, Stmt *stmt, const Size *work)
{
    Context *cx = b->cx;
    Loop *loop = stmt->loop;
    const Size *chunks, *trips;
    divide_trips(s, b, loop, work, &chunks, &trips);
    Stmt *outer = loop_open_range(b, chunks);
    outer->loop->threaded = true;
    LoopBuilder inside = loop_inside(b, outer, 0);
    const Size *chunk = outer->loop->counter->size, *done = size_mul(chunk, trips);
    Stmt *count = loop_on_sizes(&inside, OP_MIN, size_sub(loop->count, done), trips);
    loop->begin = size_add(loop->begin, done);
    loop->count = loop_bounded_size(cx, count, size_const(cx, 0), loop->count);

    int reductions = loop->reductions.count;
    Reduction shared[reductions + 1];
    Access own[reductions + 1], partials[reductions + 1];
    for (int i = 0; i < reductions; i++) {
        shared[i] = privatize_reduction(&inside, stmt, i);
        own[i] = loop->reductions.at[i].place;
        fill_with_identity(s, &inside, &loop->reductions.at[i]);
        Shape shape = {1, {size_const(cx, MOST_CHUNKS)}};
        if (own[i].shape.rank)
            shape = (Shape){2, {chunks, shape_elements(cx, &own[i].shape)}};
        partials[i] = loop_temporary(b, own[i].buffer->dtype, &shape);
    }
    append_serial(s, &inside, stmt);
    for (int i = 0; i < reductions; i++) {
        Access partial = place_at(&partials[i], chunk);
        give_lanes(s, loop_copy(&inside, &partial, &own[i]));
        loop_release(&inside, &own[i]);
    }
    loop_append(b, outer);
    for (int i = 0; i < reductions; i++)
        combine_partials(s, b, &shared[i], &partials[i], chunks);
}

/* The work of a loop that may be worth threads, or NULL. */
static const Size *work_for_threads(Context *cx, const Stmt *stmt)
{
    const Loop *loop = stmt->loop;
    if (!loop || !loop->independent || size_proves_le(loop->count, size_const(cx, 1)))
        return NULL;
    const Size *work = size_mul(work_per_trip(cx, stmt), loop->count);
    return size_proves_lt(work, size_const(cx, 2 * WORK_PER_CHUNK)) ? NULL : work;
}

static void schedule_block(Scheduler *s, Block *block, bool may_thread)
{
    Stmts stmts = block->stmts;
    *block = (Block){.parent = block->parent};
    FOR_EACH (stmt, stmts) {
        LoopBuilder b = {s->cx, block, stmt->origin, stmt->kernel};
        const Size *work = may_thread ? work_for_threads(s->cx, stmt) : NULL;
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            schedule_block(s, stmt->blocks[i],
                           may_thread && !work && !(stmt->loop && stmt->loop->lanes));
        if (work)
            append_threaded(s, &b, stmt, work);
        else if (stmt->loop)
            append_serial(s, &b, stmt);
        else
            loop_append(&b, stmt);
    }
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
    if (optimize)
        find_independent_loops(cx, function->body);
    give_lanes_in_block(&s, function->body);
    schedule_block(&s, function->body, optimize);
}
