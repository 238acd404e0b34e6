/* One thread's share of a loop. Adjacent threads take adjacent trips, so that their accesses
 * coalesce. Where the arrays are aligned for it, a thread takes 16 bytes' worth of trips at once,
 * on lanes; the trips that are left over go one at a time. */
#include "schedule/gpu.h"
#include "schedule/variation.h"

enum { WIDEST_ACCESS = 16, MOST_WIDE_LANES = 4, LONGEST_WIDE_BODY = 300 };

static void finish_nothing(void *state, Stmt *loop)
{
    (void)state;
    (void)loop;
}

/* Sums into large arrays are left as they are, since their runs would need memory. */
static void append_accurately(const LoopBuilder *b, Stmt *stmt)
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
        append_accurately(b, stmt);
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
            return apart % MOST_WIDE_LANES == 0;
    }
    vec_push(cx, &w->firsts, *first);
    return true;
}

/* No lanes unless the body is straight code that walks along arrays. */
static Width choose_width(Context *cx, const Stmt *loop)
{
    const Block *body = loop->blocks[0];
    const Variation *v = variation_of_loop(cx, loop);
    Width w = {.lanes = MOST_WIDE_LANES};
    if (!v->feasible || v->shared_totals.count || block_length(body) > LONGEST_WIDE_BODY)
        return (Width){0};
    FOR_EACH (stmt, body->stmts) {
        if (stmt->blocks[0] || stmt->message)
            return (Width){0};
        const Access *access = stmt->accesses.at;
        if (!stmt->accesses.count || varies(v, access->buffer))
            continue;
        const Size *offset = access_offset(cx, access), *stride = lane_stride(v, offset);
        if (!stride || !size_is(stride, 1))
            continue;
        Access first = gpu_element(
            access->buffer,
            size_replace(offset, size_as_atom(loop->loop->counter->size), loop->loop->begin));
        if (block_defines_size(body, first.index.at[0]) || !add_first(cx, &w, &first))
            return (Width){0};
        if (w.lanes * dtype_bytes(stmt->dtype) > WIDEST_ACCESS)
            w.lanes = WIDEST_ACCESS / dtype_bytes(stmt->dtype);
    }
    return w.firsts.count ? w : (Width){0};
}

static void inherit_reductions(Context *cx, Stmt *stmt, const Stmt *from)
{
    FOR_EACH (reduction, from->loop->reductions)
        vec_push(cx, &stmt->loop->reductions, reduction);
}

/* Returns how many trips the group has made. */
static Stmt *spread_on_lanes(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop,
                             const Width *w)
{
    Stmt *aligned = loop_constant(b, DT_BOOL, (Scalar){.i = 1});
    FOR_EACH (first, w->firsts) {
        Stmt *bytes = gpu_int(b, w->lanes * dtype_bytes(first.buffer->dtype));
        aligned = loop_binary(b, OP_AND, aligned,
                              gpu_on_memory(b, GPU_ALIGNED, &first, NULL, STMTS(bytes)));
    }
    Stmt *count = loop_index(b, size_positive_part(loop->loop->count));
    Stmt *vectors =
        loop_select(b, aligned, gpu_with_int(b, OP_SHR, count, __builtin_ctz((unsigned)w->lanes)),
                    gpu_int(b, 0));

    Stmt *position, *share = gpu_open_share(b, vectors, k->member, k->shift, &position);
    inherit_reductions(b->cx, share, loop);
    share->loop->stays_rolled = k->is_strip;
    LoopBuilder inside = loop_inside(b, share, 0);
    Loop *lanes = copy_stmt(&(Copier){.cx = b->cx}, &inside, loop)->loop;
    lanes->begin = size_add(lanes->begin, size_scale(loop_size_of(b->cx, position), w->lanes));
    lanes->count = size_const(b->cx, w->lanes);
    lanes->lanes = w->lanes;
    lanes->unroll = 1;
    lanes->is_aligned = true;
    append_accurately(b, share);
    return gpu_with_int(b, OP_MUL, vectors, w->lanes);
}

void gpu_spread(const GpuKernel *k, const LoopBuilder *b, Stmt *loop)
{
    Width w = k->options->optimize ? choose_width(b->cx, loop) : (Width){0};
    Stmt *done = w.lanes ? spread_on_lanes(k, b, loop, &w) : gpu_int(b, 0);
    Stmt *left = loop_binary(b, OP_SUB, loop_index(b, loop->loop->count), done);
    Stmt *position, *share = gpu_open_share(b, left, k->member, k->shift, &position);
    inherit_reductions(b->cx, share, loop);
    share->loop->stays_rolled = w.lanes > 0;
    LoopBuilder inside = loop_inside(b, share, 0);
    gpu_inline_trip(&inside, loop, loop_binary(&inside, OP_ADD, done, position));
    gpu_append_sequential(b, share);
}
