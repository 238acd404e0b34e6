/* One thread's share of a loop. Adjacent threads take adjacent trips, so that their accesses
 * coalesce. Where the arrays are aligned for it, a thread takes 16 bytes' worth of trips at once,
 * on lanes; the trips that are left over go one at a time. */
#include "gpu/gpu.h"
#include "schedule/variation.h"

static void finish_nothing(void *state, Stmt *loop)
{
    (void)state;
    (void)loop;
}

/* A short sum that is begun many times would spend longer on its runs than on its terms. */
void gpu_append_accurately(const LoopBuilder *b, Stmt *stmt)
{
    enum { MOST_PLAIN_TERMS = 64, LONGEST_COPIED = 24 };
    bool has_runs = false;
    for (int i = 0; i < stmt->loop->reductions.count; i++) {
        Reduction *r = &stmt->loop->reductions.at[i];
        r->accurate &= gpu_is_small(&r->place);
        has_runs |= r->accurate && r->combiner == OP_ADD && dtype_is_float(r->place.buffer->dtype);
    }
    const Size *count = stmt->loop->count, *most = size_const(b->cx, MOST_PLAIN_TERMS);
    if (!has_runs || !count || size_proves_le(count, most) || size_is_const(count, NULL) ||
        block_length(stmt->blocks[0]) > LONGEST_COPIED) {
        append_with_accurate_sums(b, stmt, finish_nothing, NULL);
        return;
    }
    Stmt *is_short = loop_open_if(b, loop_on_sizes(b, OP_LE, count, most));
    LoopBuilder plain = loop_inside(b, is_short, 0), in_runs = loop_inside(b, is_short, 1);
    copy_stmt(&(Copier){.cx = b->cx}, &plain, stmt);
    append_with_accurate_sums(&in_runs, stmt, finish_nothing, NULL);
    loop_append(b, is_short);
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
    Footprint footprint = {0};
    footprint_add(b->cx, &footprint, loop);
    FOR_EACH (first, w->firsts)
        if (gpu_is_global(first.buffer) && map_get(&footprint.read, first.buffer) &&
            block_defines_size(k->code, first.index.at[0]))
            gpu_prefetch_row(k, b, &first, loop->loop->count);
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

/* ---- Jamming ---- */

static bool stops_a_jam(const Stmt *stmt)
{
    return (stmt->blocks[0] && stmt->kind != STMT_FOR) || stmt->message || stmt->gpu;
}

bool gpu_can_jam(Context *cx, const Stmt *loop)
{
    enum { LONGEST = 120 };
    const Block *body = loop->blocks[0];
    if (!gpu_block_contains(body, gpu_is_long_loop) || gpu_block_contains(body, stops_a_jam) ||
        gpu_weight(body) > LONGEST)
        return false;
    const Variation *v = variation_of_loop(cx, loop);
    Footprint footprint = {0};
    footprint_add(cx, &footprint, loop);
    FOR_EACH (buffer, footprint.all)
        if (varies(v, buffer) && buffer->elements != 1)
            return false;
    FOR_EACH (stmt, body->stmts)
        if (stmt->loop && diverges(v, stmt))
            return false;
    return v->feasible && !gpu_has_large_reduction(loop);
}

/* Several of a thread's trips go through their inner loops together, on lanes, and so share those
 * loops' counting and some of their loads. Returns how many trips the group has made. */
static Stmt *spread_jammed(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop)
{
    Stmt *shift = gpu_with_int(b, OP_ADD, k->shift, __builtin_ctz(GPU_MOST_LANES));
    Stmt *count = loop_index(b, size_positive_part(loop->loop->count));
    Stmt *done = loop_binary(b, OP_SHL, loop_binary(b, OP_SHR, count, shift), shift);
    /* As a symbol, the step is never taken for that of an aligned vector. */
    const Size *step =
        size_symbol(b->cx, (Atom){.definition = loop_binary(b, OP_SHL, gpu_int(b, 1), k->shift)});
    Stmt *position, *share = gpu_open_share(b, done, k->member, shift, &position);
    gpu_inherit_reductions(b->cx, share, loop);
    share->loop->stays_rolled = true;
    LoopBuilder each = loop_inside(b, share, 0);
    Stmt *lanes = gpu_open_vector(&each, GPU_MOST_LANES);
    gpu_inherit_reductions(b->cx, lanes, loop);
    LoopBuilder inside = loop_inside(&each, lanes, 0);
    const Size *first = size_add(loop->loop->begin, loop_size_of(b->cx, position));
    Copier copier = {.cx = b->cx};
    copier_bind_counter(&copier, &inside, loop,
                        size_add(first, size_mul(lanes->loop->counter->size, step)));
    copy_block(&copier, &inside, loop->blocks[0]);
    make_sequential(b->cx, inside.block);
    loop_append(&each, lanes);
    gpu_append_accurately(b, share);
    return done;
}

/* ---- The whole share ---- */

void gpu_spread(const GpuKernel *k, const LoopBuilder *b, Stmt *loop)
{
    Stmt *none = gpu_int(b, 0), *done = none;
    if (k->options->optimize && gpu_can_jam(b->cx, loop)) {
        done = spread_jammed(k, b, loop);
    } else if (k->options->optimize && !k->is_columnar) {
        Width w = choose_width(b->cx, loop);
        done = w.lanes ? spread_on_lanes(k, b, loop, &w) : done;
        if (k->is_strip || !w.lanes)
            done = gpu_spread_overlapped(k, b, loop, done);
    }
    Stmt *left = loop_binary(b, OP_SUB, loop_index(b, loop->loop->count), done);
    Stmt *position, *share = gpu_open_share(b, left, k->member, k->shift, &position);
    gpu_inherit_reductions(b->cx, share, loop);
    share->loop->stays_rolled = done != none || k->is_strip;
    LoopBuilder inside = loop_inside(b, share, 0);
    gpu_inline_trip(&inside, loop, loop_binary(&inside, OP_ADD, done, position));
    gpu_append_sequential(b, share);
}
