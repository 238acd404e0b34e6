/* A thread that walks along rows by itself, as in a recurrence, cannot coalesce its accesses with
 * those of its neighbours. It makes up for that by loading and storing whole sectors, a batch of
 * trips at a time, and the trips work on registers. */
#include "schedule/gpu.h"

enum { BATCH_TRIPS = 16, MOST_STREAMS = 4, LONGEST_BATCH = 1000 };

typedef struct {
    Access first; /* at the counter's value 0 */
    int64_t step;
    bool is_loaded, is_stored;
    Access registers;
} Stream;

typedef struct {
    Context *cx;
    const Stmt *loop;
    VEC(Stream *) streams;
    Map stream_of; /* statements */
    Map touches;   /* from a buffer to the one stream that it has, or else to the loop */
    int lanes, batch;
} Streams;

static void note_touch(void *state, Stmt *stmt)
{
    Streams *s = state;
    FOR_EACH (access, stmt->accesses) {
        const void *own = map_get(&s->stream_of, stmt),
                   *known = map_get(&s->touches, access.buffer);
        map_put(s->cx, &s->touches, access.buffer, own && (!known || known == own) ? own : s->loop);
    }
}

static void add_to_stream(Streams *s, Stmt *stmt)
{
    Access first;
    int64_t step = gpu_step_of(s->loop, stmt, &first);
    if ((step != 1 && step != -1) || stmt->kind == STMT_COMBINE || !gpu_is_global(first.buffer))
        return;
    Stream *found = NULL;
    FOR_EACH (stream, s->streams)
        if (stream->first.buffer == first.buffer && stream->step == step &&
            stream->first.index.at[0] == first.index.at[0])
            found = stream;
    if (!found)
        vec_push(s->cx, &s->streams, found = MAKE(s->cx, Stream, first, .step = step));
    *(stmt->kind == STMT_LOAD ? &found->is_loaded : &found->is_stored) = true;
    map_put(s->cx, &s->stream_of, stmt, found);
}

/* Keeps those that nothing else in the loop can disturb, and that may be in step with the first. */
static void find_streams(Streams *s)
{
    Footprint footprint = {0};
    footprint_add(s->cx, &footprint, s->loop);
    FOR_EACH (stmt, s->loop->blocks[0]->stmts)
        add_to_stream(s, stmt);
    block_walk(s->loop->blocks[0], note_touch, s);
    int kept = 0;
    FOR_EACH (stream, s->streams) {
        const Buffer *buffer = stream->first.buffer;
        const Stream *leader = kept ? s->streams.at[0] : stream;
        int64_t apart = stream->first.index.at[0]->constant - leader->first.index.at[0]->constant;
        if (kept == MOST_STREAMS || stream->step != leader->step || apart % GPU_MOST_LANES ||
            (map_get(&footprint.written, buffer) && map_get(&s->touches, buffer) != stream))
            continue;
        s->streams.at[kept++] = stream;
        s->lanes =
            gpu_lanes_for(buffer->dtype) < s->lanes ? gpu_lanes_for(buffer->dtype) : s->lanes;
    }
    s->streams.count = kept;
}

/* The element with the lowest address among those of the batch that begins at `counter`. */
static Access batch_start(const Streams *s, const Stream *stream, const Size *counter)
{
    const Size *by =
        stream->step > 0 ? counter : size_scale(size_offset(counter, s->batch - 1), -1);
    return gpu_element(stream->first.buffer, size_add(stream->first.index.at[0], by));
}

static void transfer(const Streams *s, const LoopBuilder *b, const Stream *stream,
                     const Size *counter, bool loads)
{
    for (int done = 0; done < s->batch; done += s->lanes) {
        Stmt *vector = gpu_open_vector(b, s->lanes);
        LoopBuilder inside = loop_inside(b, vector, 0);
        const Size *at = size_offset(vector->loop->counter->size, done);
        Access memory = batch_start(s, stream, counter), held = place_at(&stream->registers, at);
        memory.index.at[0] = size_add(memory.index.at[0], at);
        loop_store(&inside, loads ? &held : &memory, loop_load(&inside, loads ? &memory : &held));
        loop_append(b, vector);
    }
}

static void append_batch(const Streams *s, const LoopBuilder *b, const Size *counter)
{
    FOR_EACH (stream, s->streams) {
        stream->registers = loop_temporary(b, stream->first.buffer->dtype,
                                           &(Shape){1, {size_const(s->cx, s->batch)}});
        if (stream->is_loaded)
            transfer(s, b, stream, counter, true);
    }
    for (int trip = 0; trip < s->batch; trip++) {
        Copier copier = {.cx = s->cx};
        copier_bind_counter(&copier, b, s->loop, size_offset(counter, trip));
        FOR_EACH (stmt, s->loop->blocks[0]->stmts) {
            Stmt *copy = copy_stmt(&copier, b, stmt);
            const Stream *stream = map_get(&s->stream_of, stmt);
            if (stream && stream->registers.buffer)
                copy->accesses.at[0] =
                    place_at(&stream->registers,
                             size_const(s->cx, stream->step > 0 ? trip : s->batch - 1 - trip));
        }
    }
    FOR_EACH (stream, s->streams)
        if (stream->is_stored)
            transfer(s, b, stream, counter, false);
}

/* Single trips come first, up to an aligned element; then batches; then the rest. */
static void append_streamed(const Streams *s, const LoopBuilder *b, Stmt *stmt)
{
    Context *cx = s->cx;
    Loop *loop = stmt->loop;
    const Stream *leader = s->streams.at[0];
    Stmt *count = loop_index(b, size_positive_part(loop->count));
    const Size *start = batch_start(s, leader, loop->begin).index.at[0];
    Stmt *head =
        gpu_with_int(b, OP_AND, loop_index(b, size_scale(start, -leader->step)), s->lanes - 1);
    head = loop_binary(b, OP_MIN, head, count);
    Loop *singly = copy_stmt(&(Copier){.cx = cx}, b, stmt)->loop;
    singly->count = loop_bounded_size(cx, head, size_const(cx, 0), size_const(cx, s->lanes));
    singly->stays_rolled = true;

    const Size *begin = size_add(loop->begin, singly->count);
    Stmt *batches = gpu_with_int(b, OP_FLOORDIV, loop_binary(b, OP_SUB, count, head), s->batch);
    FOR_EACH (stream, s->streams) {
        Access first = batch_start(s, stream, begin);
        batches = loop_select(b, gpu_is_aligned(b, &first, s->lanes), batches, gpu_int(b, 0));
    }
    Stmt *batched = loop_open_for(b, size_const(cx, 0), gpu_count(cx, batches), NULL);
    gpu_inherit_reductions(cx, batched, stmt);
    batched->loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(b, batched, 0);
    append_batch(s, &inside, size_add(begin, size_scale(batched->loop->counter->size, s->batch)));
    loop_append(b, batched);

    const Size *done = size_add(singly->count, size_scale(batched->loop->count, s->batch));
    loop->begin = size_add(loop->begin, done);
    loop->count = size_sub(loop->count, done);
    loop_append(b, stmt);
}

static bool is_in_the_way(const Stmt *stmt)
{
    return gpu_is_long_loop(stmt) || gpu_is_check(stmt) || gpu_is_lifetime(stmt);
}

void gpu_stream_loops(Context *cx, Block *block)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(cx, block, stmt);
        Streams s = {cx, stmt, .lanes = GPU_MOST_LANES};
        bool is_plain = stmt->kind == STMT_FOR && gpu_is_long_loop(stmt) &&
                        !gpu_block_contains(stmt->blocks[0], is_in_the_way);
        if (is_plain)
            find_streams(&s);
        s.batch = BATCH_TRIPS;
        while (s.streams.count && s.batch * block_length(stmt->blocks[0]) > LONGEST_BATCH)
            s.batch /= 2;
        if (s.streams.count && s.batch >= s.lanes) {
            append_streamed(&s, &b, stmt);
            continue;
        }
        if (is_plain && gpu_append_overlapped(&b, stmt))
            continue;
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            gpu_stream_loops(cx, stmt->blocks[i]);
        loop_append(&b, stmt);
    }
}
