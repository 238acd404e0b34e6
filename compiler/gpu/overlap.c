/* Starts loads early, so that a thread has several in flight. Memory takes as long to answer as
 * hundreds of instructions do to run, and a thread waits at the first use of each load. */
#include "gpu/gpu.h"
#include "schedule/guards.h"

enum {
    CACHE_LINE = 128,
    MOST_TRIPS = 4,
    MOST_EARLY_LOADS = 40,
    LONGEST_GROUP = 480, /* statements in all the trips that go together */
};

/* ---- Prefetching ---- */

void gpu_prefetch_row(const GpuKernel *k, const LoopBuilder *b, const Access *first,
                      const Size *count)
{
    int each = CACHE_LINE / dtype_bytes(first->buffer->dtype);
    Stmt *lines = loop_index(b, size_ceildiv(count, size_const(b->cx, each)));
    Stmt *exists = loop_open_if(b, loop_binary(b, OP_LT, k->member, lines));
    LoopBuilder then = loop_inside(b, exists, 0);
    const Size *ahead = size_scale(gpu_count(b->cx, k->member), each);
    Access line = gpu_element(first->buffer, size_add(first->index.at[0], ahead));
    gpu_on_memory(&then, GPU_PREFETCH, &line, NULL, (Stmts){0});
    loop_append(b, exists);
}

/* ---- Several trips at once ---- */

typedef struct {
    Context *cx;
    Map is_late; /* values that need a load, and buffers that a trip has written so far */
    Stmts loads;
} Early;

typedef struct {
    const Early *early;
    bool is_late;
} Question;

static void ask_input(void *state, Stmt *input)
{
    Question *q = state;
    q->is_late |= map_get(&q->early->is_late, input) != NULL;
}

static bool has_late_input(const Early *e, const Stmt *stmt)
{
    Question q = {e, false};
    stmt_visit_inputs(stmt, ask_input, &q);
    return q.is_late;
}

void gpu_split_updates(Context *cx, Block *body)
{
    FOR_EACH (stmt, gpu_take_statements(body)) {
        LoopBuilder b = gpu_builder_for(cx, body, stmt);
        const Access *element = stmt->accesses.at;
        if (stmt->kind == STMT_COMBINE && stmt->op != OP_FMA && gpu_is_global(element->buffer))
            loop_store(&b, element,
                       loop_binary(&b, stmt->op, loop_load(&b, element), stmt->operands.at[0]));
        else
            loop_append(&b, stmt);
    }
}

/* A load can go early if its address and its conditions follow from the counter alone. */
static void find_early_loads(Early *e, const Block *block, bool is_reachable)
{
    FOR_EACH (stmt, block->stmts) {
        bool is_late = !is_reachable || has_late_input(e, stmt);
        const Buffer *buffer = stmt->accesses.count ? stmt->accesses.at[0].buffer : NULL;
        if (stmt->kind == STMT_LOAD && !is_late && gpu_is_global(buffer) &&
            !map_get(&e->is_late, buffer))
            vec_push(e->cx, &e->loads, stmt);
        if (gpu_writes_element(stmt))
            map_put(e->cx, &e->is_late, buffer, stmt);
        if (is_late || buffer || stmt->loop || stmt->callee)
            map_put(e->cx, &e->is_late, stmt, stmt);
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            find_early_loads(e, stmt->blocks[i], !is_late && !stmt->loop);
    }
}

/* One trip, twice: once for its early loads, which go to variables, and once for the rest. */
static void copy_phase(const Early *e, Copier *c, const LoopBuilder *b, const Block *block,
                       const Map *variables, bool is_early)
{
    FOR_EACH (stmt, block->stmts) {
        const Access *variable = map_get(variables, stmt);
        if (copier_knows(c, stmt))
            continue;
        if (variable && is_early) {
            loop_store(b, variable, copy_stmt(c, b, stmt));
        } else if (variable) {
            copier_bind(c, stmt, loop_load(b, variable));
        } else if (stmt->kind == STMT_IF && !map_get(&e->is_late, stmt)) {
            Stmt *branch = copy_open(c, b, stmt);
            for (int i = 0; i < COUNT_OF(stmt->blocks); i++) {
                LoopBuilder inside = loop_inside(b, branch, i);
                copy_phase(e, c, &inside, stmt->blocks[i], variables, is_early);
            }
            loop_append(b, branch);
        } else if (!is_early || !map_get(&e->is_late, stmt)) {
            copy_stmt(c, b, stmt);
        }
    }
}

/* Some trips of a loop, a constant distance apart so that their addresses cost no more than one's.
 */
typedef struct {
    const Stmt *loop;
    const Size *counter; /* of the first */
    int count, distance;
    Stmt *left;     /* an i32: the loop's trips from the first on; or NULL if all of these exist */
    Copier *shared; /* knows the values that are the same in all; or NULL */
} Trips;

static void append_together(const LoopBuilder *b, const Early *e, const Trips *t)
{
    Map variables[MOST_TRIPS] = {0};
    for (int trip = 0; trip < t->count; trip++) {
        FOR_EACH (load, e->loads) {
            Access variable = loop_declare(b, load->dtype, &SCALAR_SHAPE);
            map_put(b->cx, &variables[trip], load, context_copy(b->cx, &variable, sizeof variable));
        }
    }
    for (int phase = 0; phase < 2 * t->count; phase++) {
        int trip = phase % t->count, further = trip * t->distance;
        Stmt *exists = NULL;
        if (trip && t->left)
            exists = loop_open_if(
                b,
                loop_binary(b, OP_LT, loop_constant(b, DT_I32, (Scalar){.i = further}), t->left));
        LoopBuilder then = exists ? loop_inside(b, exists, 0) : *b;
        Copier copier = {b->cx, .outer = t->shared};
        copier_bind_counter(&copier, &then, t->loop, size_offset(t->counter, further));
        copy_phase(e, &copier, &then, t->loop->blocks[0], &variables[trip], phase < t->count);
        if (exists)
            loop_append(b, exists);
    }
}

/* Returns how many trips can go together. */
static int plan_overlap(Early *e, const Stmt *loop)
{
    gpu_split_updates(e->cx, loop->blocks[0]);
    find_early_loads(e, loop->blocks[0], true);
    int trips = MOST_TRIPS;
    while (trips > 1 && (trips * e->loads.count > MOST_EARLY_LOADS ||
                         trips * gpu_weight(loop->blocks[0]) > LONGEST_GROUP))
        trips /= 2;
    return trips;
}

/* ---- A loop of one thread ---- */

bool gpu_append_overlapped(const LoopBuilder *b, Stmt *stmt)
{
    Early e = {.cx = b->cx};
    Footprint footprint = {0};
    footprint_add(b->cx, &footprint, stmt);
    FOR_EACH (buffer, footprint.all)
        map_put(b->cx, &e.is_late, buffer, map_get(&footprint.written, buffer));
    Trips t = {stmt, .count = plan_overlap(&e, stmt), .distance = 1};
    if (t.count < 2 || !e.loads.count)
        return false;
    Loop *loop = stmt->loop;
    Stmt *count = gpu_with_int(b, OP_SHR, loop_index(b, size_positive_part(loop->count)),
                               __builtin_ctz((unsigned)t.count));
    Stmt *batches = loop_open_for(b, size_const(b->cx, 0), gpu_count(b->cx, count), NULL);
    gpu_inherit_reductions(b->cx, batches, stmt);
    batches->loop->stays_rolled = loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(b, batches, 0);
    t.counter = size_add(loop->begin, size_scale(batches->loop->counter->size, t.count));
    append_together(&inside, &e, &t);
    loop_append(b, batches);

    const Size *done = size_scale(batches->loop->count, t.count);
    loop->begin = size_add(loop->begin, done);
    loop->count = loop_bounded_size(b->cx, loop_index(b, size_sub(loop->count, done)), NULL,
                                    size_const(b->cx, t.count));
    loop_append(b, stmt);
    return true;
}

/* ---- A spread loop ---- */

/* Whether each comparison of indexes in the loop has one value from `first` to `last`, which the
 * copier is told. */
static Stmt *test_guards(const LoopBuilder *b, const Stmt *loop, const Size *first,
                         const Size *last, Copier *copier)
{
    const Variation *v = variation_of_loop(b->cx, loop);
    const Guards *guards = v->feasible ? guards_of_loop(v) : NEW(b->cx, Guards);
    const Atom *counter = size_as_atom(loop->loop->counter->size);
    Stmt *yes = loop_constant(b, DT_BOOL, (Scalar){.i = 1}), *all = yes;
    FOR_EACH (guard, guards->all)
        if ((guard.comparison != OP_LT && guard.comparison != OP_LE) || !size_is(guard.slack, 0))
            return yes;
    FOR_EACH (guard, guards->all) {
        Stmt *ends[2];
        for (int end = 0; end < 2; end++)
            ends[end] = loop_on_sizes(b, guard.comparison,
                                      size_replace(guard.left, counter, end ? last : first),
                                      size_replace(guard.right, counter, end ? last : first));
        all = loop_binary(b, OP_AND, all,
                          loop_binary(b, guard.must_hold ? OP_AND : OP_EQ, ends[0], ends[1]));
        if (guard.condition)
            copier_bind(copier, guard.condition, guard.must_hold ? yes : ends[0]);
    }
    return all;
}

/* Those of the trips from a position on that exist. The first does. */
static void append_existing(const LoopBuilder *b, const Early *e, Trips t, const Size *position)
{
    const Loop *loop = t.loop->loop;
    Stmt *left = loop_on_sizes(b, OP_MIN, size_sub(loop->count, position),
                               size_const(b->cx, t.count * t.distance));
    t.left = loop_compute(b, OP_CONVERT, DT_I32, STMTS(left));
    t.counter = loop_size_of(b->cx, loop_on_sizes(b, OP_ADD, loop->begin, position));
    append_together(b, e, &t);
}

/* Away from the ends of the loop, a whole warp takes a version whose trips all branch alike. The
 * other needs more registers for each trip, and so takes half as many at a time. */
static void append_branching(const LoopBuilder *b, const Early *e, Trips t, const Size *position,
                             Stmt *lane)
{
    const Loop *loop = t.loop->loop;
    const Size *length = size_const(b->cx, t.count * t.distance);
    const Size *start = size_sub(position, loop_size_of(b->cx, lane));
    const Size *first = size_add(loop->begin, start);
    Trips bulk = t;
    bulk.shared = MAKE(b->cx, Copier, .cx = b->cx);
    bulk.counter = loop_size_of(b->cx, loop_on_sizes(b, OP_ADD, loop->begin, position));
    Stmt *are_alike =
        test_guards(b, t.loop, first, size_offset(size_add(first, length), -1), bulk.shared);
    Stmt *is_whole = loop_on_sizes(b, OP_LE, size_add(start, length), loop->count);
    Stmt *branch = loop_open_if(b, loop_binary(b, OP_AND, are_alike, is_whole));
    LoopBuilder then = loop_inside(b, branch, 0), edge = loop_inside(b, branch, 1);
    append_together(&then, e, &bulk);

    t.count /= 2;
    Stmt *end = loop_on_sizes(&edge, OP_MIN, size_add(start, length), loop->count);
    Stmt *shift = gpu_int(b, __builtin_ctz((unsigned)(t.count * t.distance)));
    Stmt *at, *halves = gpu_open_share(&edge, end, loop_index(&edge, position), shift, &at);
    halves->loop->stays_rolled = true;
    LoopBuilder half = loop_inside(&edge, halves, 0);
    append_existing(&half, e, t, loop_size_of(b->cx, at));
    loop_append(&edge, halves);
    loop_append(b, branch);
}

static bool is_branch(const Stmt *stmt)
{
    return stmt->kind == STMT_IF;
}

/* Each warp takes a run of trips at a time. */
Stmt *gpu_spread_overlapped(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop, Stmt *done)
{
    Early e = {.cx = k->cx};
    Trips t = {loop, .count = plan_overlap(&e, loop), .distance = 1 << GPU_WARP_SHIFT};
    if (t.count * e.loads.count < 2 || gpu_contains(loop, gpu_is_check) ||
        gpu_block_contains(loop->blocks[0], gpu_is_heavy))
        return done;

    Stmt *has_warps = loop_binary(b, OP_LE, gpu_int(b, GPU_WARP_SHIFT), k->shift);
    Stmt *end = loop_select(b, has_warps, loop_index(b, loop->loop->count), done);
    Stmt *lane = gpu_with_int(b, OP_AND, k->member, t.distance - 1);
    Stmt *run = gpu_with_int(b, OP_MUL, loop_binary(b, OP_SUB, k->member, lane), t.count);
    Stmt *start = loop_binary(b, OP_ADD, done, loop_binary(b, OP_ADD, run, lane));
    Stmt *shift = gpu_with_int(b, OP_ADD, k->shift, __builtin_ctz((unsigned)t.count));
    Stmt *position, *share = gpu_open_share(b, end, start, shift, &position);
    gpu_inherit_reductions(k->cx, share, loop);
    share->loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(b, share, 0);
    if (t.count > 1 && gpu_block_contains(loop->blocks[0], is_branch))
        append_branching(&inside, &e, t, loop_size_of(k->cx, position), lane);
    else
        append_existing(&inside, &e, t, loop_size_of(k->cx, position));
    gpu_append_sequential(b, share);
    return end;
}
