/* A thread that walks along rows by itself, as in a recurrence, cannot coalesce its accesses with
 * those of its neighbours. It makes up for that by loading and storing whole sectors, a batch of
 * trips at a time, and the trips work on registers. No store is as wide as a sector, and half of
 * one costs as much as all, so two neighbours store each of their sectors together. */
#include "gpu/gpu.h"

enum { BATCH_TRIPS = 16, MOST_STREAMS = 5, MOST_VECTORS = 32, LONGEST_BATCH = 1000 };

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
    const Pair *pair; /* or NULL */
} Streams;

/* ---- Elements that the trip before has stored ---- */

/* The only statement of the loop that writes the buffer, if that is a store on every trip. */
static const Stmt *only_store(Context *cx, const Stmt *loop, const Buffer *buffer)
{
    const Stmt *store = NULL;
    FOR_EACH (stmt, loop->blocks[0]->stmts) {
        Footprint footprint = {0};
        footprint_add(cx, &footprint, stmt);
        if (!map_get(&footprint.written, buffer))
            continue;
        if (store || stmt->kind != STMT_STORE)
            return NULL;
        store = stmt;
    }
    return store;
}

/* In `x[i] = f(x[i - 1])` a variable brings the element from trip to trip, so x is only stored. */
static void forward_store(const LoopBuilder *b, const Stmt *loop, Stmt *load)
{
    Access loaded, stored;
    int64_t step = load->kind == STMT_LOAD ? gpu_step_of(loop, load, &loaded) : 0;
    const Stmt *store = step ? only_store(b->cx, loop, loaded.buffer) : NULL;
    if (!store || gpu_step_of(loop, store, &stored) != step ||
        !size_is(size_sub(stored.index.at[0], loaded.index.at[0]), step))
        return;
    Access variable = loop_variable(b, loop_constant(b, load->dtype, (Scalar){0}));
    Stmt *runs = loop_open_if(b, loop_on_sizes(b, OP_LT, size_const(b->cx, 0), loop->loop->count));
    LoopBuilder then = loop_inside(b, runs, 0), inside = loop_inside(b, loop, 0);
    loaded.index.at[0] = size_add(loaded.index.at[0], size_scale(loop->loop->begin, step));
    loop_store(&then, &variable, loop_load(&then, &loaded));
    loop_append(b, runs);
    load->accesses.at[0] = variable;
    loop_store(&inside, &variable, store->operands.at[0]);
}

/* ---- Finding streams ---- */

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

/* ---- Batches ---- */

/* The element with the lowest address among those of the batch that begins at `counter`. */
static Access batch_start(const Streams *s, const Stream *stream, const Size *counter)
{
    const Size *by =
        stream->step > 0 ? counter : size_scale(size_offset(counter, s->batch - 1), -1);
    return gpu_element(stream->first.buffer, size_add(stream->first.index.at[0], by));
}

static void move_vector(const Streams *s, const LoopBuilder *b, Access to, Access from)
{
    Stmt *vector = gpu_open_vector(b, s->lanes);
    LoopBuilder inside = loop_inside(b, vector, 0);
    to.index.at[0] = size_add(to.index.at[0], vector->loop->counter->size);
    from.index.at[0] = size_add(from.index.at[0], vector->loop->counter->size);
    loop_store(&inside, &to, loop_load(&inside, &from));
    loop_append(b, vector);
}

static Access register_at(const Stream *stream, int index)
{
    return place_at(&stream->registers, size_const(stream->first.index.at[0]->cx, index));
}

static Stmt *from_partner(const Streams *s, const LoopBuilder *b, Stmt *value)
{
    return gpu_value(b, GPU_SHUFFLE, value->dtype, STMTS(value, s->pair->distance, s->pair->width));
}

/* Of each two vectors, the even thread gives its second for the odd thread's first. The first of
 * each thread is then part of the even one's row, and the second of the odd one's. */
static void trade_vectors(const Streams *s, const LoopBuilder *b, const Stream *stream,
                          const Size *rows[2])
{
    Stmt *is_odd = s->pair->is_odd;
    for (int i = 0; i < s->batch; i++) {
        if (i & s->lanes)
            continue;
        Access first = register_at(stream, i), second = register_at(stream, i + s->lanes);
        Stmt *x = loop_load(b, &first), *y = loop_load(b, &second);
        Stmt *got = from_partner(s, b, loop_select(b, is_odd, x, y));
        loop_store(b, &first, loop_select(b, is_odd, got, x));
        loop_store(b, &second, loop_select(b, is_odd, y, got));
    }
    Stmt *own = loop_index(b, rows[0]), *other = from_partner(s, b, own);
    Stmt *own_next = gpu_with_int(b, OP_ADD, own, s->lanes);
    other = loop_select(b, loop_compute(b, OP_CONVERT, DT_BOOL, STMTS(s->pair->distance)), other,
                        own_next);
    rows[0] =
        loop_size_of(s->cx, loop_select(b, is_odd, gpu_with_int(b, OP_ADD, other, s->lanes), own));
    rows[1] = size_offset(loop_size_of(s->cx, loop_select(b, is_odd, own_next, other)), -s->lanes);
}

static void transfer(const Streams *s, const LoopBuilder *b, const Stream *stream,
                     const Size *counter, bool loads)
{
    const Size *start = batch_start(s, stream, counter).index.at[0], *rows[] = {start, start};
    if (!loads && s->pair)
        trade_vectors(s, b, stream, rows);
    for (int done = 0; done < s->batch; done += s->lanes) {
        Access memory =
            gpu_element(stream->first.buffer, size_offset(rows[done / s->lanes % 2], done));
        Access held = register_at(stream, done);
        move_vector(s, b, loads ? held : memory, loads ? memory : held);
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
                    register_at(stream, stream->step > 0 ? trip : s->batch - 1 - trip);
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
    if (s->pair) {
        batches = loop_binary(b, OP_MIN, batches, from_partner(s, b, batches));
        gpu_effect(b, GPU_BARRIER, STMTS(s->pair->width));
    }
    Stmt *batched = loop_open_for(b, size_const(cx, 0), gpu_count(cx, batches), NULL);
    gpu_inherit_reductions(cx, batched, stmt);
    batched->loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(b, batched, 0);
    append_batch(s, &inside, size_add(begin, size_scale(batched->loop->counter->size, s->batch)));
    loop_append(b, batched);
    if (s->pair)
        gpu_effect(b, GPU_BARRIER, STMTS(s->pair->width));

    const Size *done = size_add(singly->count, size_scale(batched->loop->count, s->batch));
    loop->begin = size_add(loop->begin, done);
    loop->count = size_sub(loop->count, done);
    loop_append(b, stmt);
}

static bool is_in_the_way(const Stmt *stmt)
{
    return gpu_is_long_loop(stmt) || gpu_is_check(stmt) || gpu_is_lifetime(stmt);
}

void gpu_stream_loops(Context *cx, Block *block, const Pair *pair)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(cx, block, stmt);
        Streams s = {cx, stmt, .lanes = GPU_MOST_LANES};
        bool is_plain = stmt->kind == STMT_FOR && gpu_is_long_loop(stmt) &&
                        !gpu_block_contains(stmt->blocks[0], is_in_the_way);
        if (is_plain) {
            gpu_split_updates(cx, stmt->blocks[0]);
            FOR_EACH (inner, stmt->blocks[0]->stmts)
                forward_store(&b, stmt, inner);
            find_streams(&s);
        }
        s.batch = BATCH_TRIPS;
        while (s.streams.count && (s.batch * block_length(stmt->blocks[0]) > LONGEST_BATCH ||
                                   s.batch / s.lanes * s.streams.count > MOST_VECTORS))
            s.batch /= 2;
        FOR_EACH (stream, s.streams)
            s.pair = stream->is_stored && s.batch > s.lanes ? pair : s.pair;
        if (s.streams.count && s.batch >= s.lanes) {
            append_streamed(&s, &b, stmt);
            continue;
        }
        if (is_plain && gpu_append_overlapped(&b, stmt))
            continue;
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            gpu_stream_loops(cx, stmt->blocks[i], NULL);
        loop_append(&b, stmt);
    }
}
