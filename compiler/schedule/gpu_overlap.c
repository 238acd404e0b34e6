/* Starts loads early, so that a thread has several in flight. Memory takes as long to answer as
 * hundreds of instructions do to run, and a thread waits at the first use of each load. */
#include "schedule/gpu.h"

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
    const Block *body;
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

/* Spells out each update of an array's element, so that its load can go early too. */
static void split_updates(Context *cx, Block *body)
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

/* The first trip is known to exist. The others are a constant distance on, so that their addresses
 * cost nothing more. */
static void append_together(const GpuKernel *k, const LoopBuilder *b, const Early *e,
                            const Stmt *loop, const Size *first, int trips)
{
    Map variables[MOST_TRIPS] = {0};
    for (int trip = 0; trip < trips; trip++) {
        FOR_EACH (load, e->loads) {
            Access variable = loop_declare(b, load->dtype, &SCALAR_SHAPE);
            map_put(k->cx, &variables[trip], load, context_copy(k->cx, &variable, sizeof variable));
        }
    }
    Stmt *left = loop_index(b, size_sub(loop->loop->count, first));
    left = k->is_strip ? left : gpu_with_int(b, OP_MIN, left, INT32_MAX);
    left = loop_compute(b, OP_CONVERT, DT_I32, STMTS(left));
    const Size *counter = loop_size_of(k->cx, loop_on_sizes(b, OP_ADD, loop->loop->begin, first));
    for (int phase = 0; phase < 2 * trips; phase++) {
        int trip = phase % trips, further = trip << GPU_WARP_SHIFT;
        Stmt *exists = loop_open_if(
            b, loop_binary(b, OP_LT, loop_constant(b, DT_I32, (Scalar){.i = further}), left));
        LoopBuilder then = trip ? loop_inside(b, exists, 0) : *b;
        Copier copier = {.cx = k->cx};
        copier_bind_counter(&copier, &then, loop, size_offset(counter, further));
        copy_phase(e, &copier, &then, loop->blocks[0], &variables[trip], phase < trips);
        if (trip)
            loop_append(b, exists);
    }
}

/* Each warp takes a run of trips at a time. */
Stmt *gpu_spread_overlapped(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop, Stmt *done)
{
    Early e = {k->cx, .body = loop->blocks[0]};
    split_updates(k->cx, loop->blocks[0]);
    find_early_loads(&e, e.body, true);
    int trips = MOST_TRIPS;
    while (trips > 1 &&
           (trips * e.loads.count > MOST_EARLY_LOADS || trips * gpu_weight(e.body) > LONGEST_GROUP))
        trips /= 2;
    if (trips * e.loads.count < 2 || gpu_contains(loop, gpu_is_check) ||
        gpu_block_contains(e.body, gpu_is_long_loop))
        return done;

    Stmt *has_warps = loop_binary(b, OP_LE, gpu_int(b, GPU_WARP_SHIFT), k->shift);
    Stmt *end = loop_select(b, has_warps, loop_index(b, loop->loop->count), done);
    Stmt *lane = gpu_with_int(b, OP_AND, k->member, (1 << GPU_WARP_SHIFT) - 1);
    Stmt *run = gpu_with_int(b, OP_MUL, loop_binary(b, OP_SUB, k->member, lane), trips);
    Stmt *start = loop_binary(b, OP_ADD, done, loop_binary(b, OP_ADD, run, lane));
    Stmt *shift = gpu_with_int(b, OP_ADD, k->shift, __builtin_ctz((unsigned)trips));
    Stmt *position, *share = gpu_open_share(b, end, start, shift, &position);
    gpu_inherit_reductions(k->cx, share, loop);
    share->loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(b, share, 0);
    append_together(k, &inside, &e, loop, loop_size_of(k->cx, position), trips);
    gpu_append_sequential(b, share);
    return end;
}
