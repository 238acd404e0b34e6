/* One thread's share of a loop. Adjacent threads take adjacent trips, so that their accesses
 * coalesce. Where the arrays are aligned for it, a thread takes 16 bytes' worth of trips at once,
 * on lanes; the trips that are left over go one at a time. */
#include "schedule/gpu.h"
#include "schedule/variation.h"

static void finish_nothing(void *state, Stmt *loop)
{
    (void)state;
    (void)loop;
}

void gpu_append_accurately(const LoopBuilder *b, Stmt *stmt)
{
    for (int i = 0; i < stmt->loop->reductions.count; i++) {
        Reduction *reduction = &stmt->loop->reductions.at[i];
        reduction->accurate &= gpu_is_small(&reduction->place);
    }
    append_with_accurate_sums(b, stmt, finish_nothing, NULL);
}

static void make_sequential(Context *cx, Block *block)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(cx, block, stmt);
        gpu_append_sequential(&b, stmt);
    }
}

void gpu_append_sequential(const LoopBuilder *b, Stmt *stmt)
{
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        make_sequential(b->cx, stmt->blocks[i]);
    if (stmt->loop) {
        stmt->loop->independent = false;
        gpu_append_accurately(b, stmt);
    } else {
        loop_append(b, stmt);
    }
}

Stmt *gpu_open_share(const LoopBuilder *b, Stmt *count, Stmt *member, Stmt *shift, Stmt **position)
{
    Stmt *trips = gpu_shift_up(b, loop_binary(b, OP_SUB, count, member), shift);
    Stmt *stmt = loop_open_for(b, size_const(b->cx, 0), loop_size_of(b->cx, trips), NULL);
    LoopBuilder inside = loop_inside(b, stmt, 0);
    Stmt *passed = loop_binary(&inside, OP_SHL, stmt->loop->counter, shift);
    *position = loop_binary(&inside, OP_ADD, passed, member);
    return stmt;
}

/* ---- Lanes ---- */

typedef struct {
    int lanes;
    VEC(Access) firsts; /* of the accesses that move one element with each trip */
} Width;

/* Adds an access unless one that is known to be as well aligned is there. Fails if one is known to
 * be out of step with it, as in a stencil. */
static bool add_first(Context *cx, Width *w, const Access *first)
{
    FOR_EACH (known, w->firsts) {
        int64_t apart;
        if (known.buffer == first->buffer &&
            size_is_const(size_sub(known.index.at[0], first->index.at[0]), &apart))
            return apart % GPU_MOST_LANES == 0;
    }
    vec_push(cx, &w->firsts, *first);
    return true;
}

bool gpu_suits_lanes(Context *cx, const Stmt *loop)
{
    enum { LONGEST = 300 };
    FOR_EACH (stmt, loop->blocks[0]->stmts)
        if (stmt->blocks[0] || stmt->message)
            return false;
    const Variation *v = variation_of_loop(cx, loop);
    if (!v->feasible || gpu_weight(loop->blocks[0]) > LONGEST)
        return false;
    /* The emitter takes each access with a stride of 1 to be aligned, so each must be tested. */
    FOR_EACH (stmt, loop->blocks[0]->stmts) {
        const Access *access = stmt->accesses.count ? stmt->accesses.at : NULL;
        const Size *stride =
            access && !varies(v, access->buffer) ? lane_stride(v, access_offset(cx, access)) : NULL;
        if (stride && size_is(stride, 1) && gpu_step_of(loop, stmt, &(Access){0}) != 1)
            return false;
    }
    return true;
}

/* No lanes unless the body walks along arrays. */
static Width choose_width(Context *cx, const Stmt *loop)
{
    Width w = {.lanes = GPU_MOST_LANES};
    FOR_EACH (stmt, loop->blocks[0]->stmts) {
        Access first;
        if (gpu_step_of(loop, stmt, &first) != 1)
            continue;
        first.index.at[0] = size_add(first.index.at[0], loop->loop->begin);
        if (!add_first(cx, &w, &first))
            return (Width){0};
        w.lanes = gpu_lanes_for(stmt->dtype) < w.lanes ? gpu_lanes_for(stmt->dtype) : w.lanes;
    }
    return w.firsts.count && gpu_suits_lanes(cx, loop) ? w : (Width){0};
}

/* Returns how many trips the group has made. */
static Stmt *spread_on_lanes(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop,
                             const Width *w)
{
    Stmt *aligned = loop_constant(b, DT_BOOL, (Scalar){.i = 1});
    FOR_EACH (first, w->firsts)
        aligned = loop_binary(b, OP_AND, aligned, gpu_is_aligned(b, &first, w->lanes));
    if (k->is_strip) {
        Footprint footprint = {0};
        footprint_add(b->cx, &footprint, loop);
        FOR_EACH (first, w->firsts)
            if (gpu_is_global(first.buffer) && map_get(&footprint.read, first.buffer))
                gpu_prefetch_row(k, b, &first, loop->loop->count);
    }
    Stmt *count = loop_index(b, size_positive_part(loop->loop->count));
    Stmt *vectors =
        loop_select(b, aligned, gpu_with_int(b, OP_SHR, count, __builtin_ctz((unsigned)w->lanes)),
                    gpu_int(b, 0));

    Stmt *position, *share = gpu_open_share(b, vectors, k->member, k->shift, &position);
    gpu_inherit_reductions(b->cx, share, loop);
    share->loop->stays_rolled = k->is_strip;
    LoopBuilder inside = loop_inside(b, share, 0);
    Loop *lanes = copy_stmt(&(Copier){.cx = b->cx}, &inside, loop)->loop;
    lanes->begin = size_add(lanes->begin, size_scale(loop_size_of(b->cx, position), w->lanes));
    lanes->count = size_const(b->cx, w->lanes);
    lanes->lanes = w->lanes;
    lanes->unroll = 1;
    lanes->is_aligned = true;
    gpu_append_accurately(b, share);
    return gpu_with_int(b, OP_MUL, vectors, w->lanes);
}

void gpu_spread(const GpuKernel *k, const LoopBuilder *b, Stmt *loop)
{
    Width w = k->options->optimize && !k->is_columnar ? choose_width(b->cx, loop) : (Width){0};
    Stmt *done = w.lanes ? spread_on_lanes(k, b, loop, &w) : gpu_int(b, 0);
    if (k->is_strip && k->options->optimize)
        done = gpu_spread_overlapped(k, b, loop, done);
    Stmt *left = loop_binary(b, OP_SUB, loop_index(b, loop->loop->count), done);
    Stmt *position, *share = gpu_open_share(b, left, k->member, k->shift, &position);
    gpu_inherit_reductions(b->cx, share, loop);
    share->loop->stays_rolled = w.lanes > 0 || k->is_strip;
    LoopBuilder inside = loop_inside(b, share, 0);
    gpu_inline_trip(&inside, loop, loop_binary(&inside, OP_ADD, done, position));
    gpu_append_sequential(b, share);
}
