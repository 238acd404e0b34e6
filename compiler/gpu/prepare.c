/* Rewrites of the loops that will be grids, made before anything is placed. */
#include "gpu/gpu.h"

/* ---- Reductions that need no filling ---- */

/* The constant with which a statement fills `count` elements from `first` on, or NULL. */
static const Stmt *filling_of(Context *cx, const Stmt *stmt, Access *first, const Size **count)
{
    bool is_loop = stmt->kind == STMT_FOR && size_is(stmt->loop->begin, 0) &&
                   block_length(stmt->blocks[0]) == 1;
    const Stmt *store = is_loop ? vec_last(stmt->blocks[0]->stmts) : stmt;
    if (store->kind != STMT_STORE || store->operands.at[0]->kind != STMT_CONSTANT)
        return NULL;
    *first = gpu_element(store->accesses.at[0].buffer, access_offset(cx, store->accesses.at));
    *count = is_loop ? stmt->loop->count : size_const(cx, 1);
    return !is_loop || gpu_step_of(stmt, store, first) == 1 ? store->operands.at[0] : NULL;
}

bool gpu_is_fill(Context *cx, const Stmt *stmt)
{
    return filling_of(cx, stmt, &(Access){0}, &(const Size *){0}) != NULL;
}

/* If the first statement fills the target of a grid's reduction with the identity, and nothing
 * touches that in between, the reduction can start afresh instead, and save a launch. */
static bool merge_filling(Context *cx, Stmts stmts)
{
    enum { FURTHEST = 32 };
    Access first;
    const Size *count;
    const Stmt *value = filling_of(cx, stmts.at[0], &first, &count);
    for (int i = 1; value && i < stmts.count && i < FURTHEST; i++) {
        const Stmt *stmt = stmts.at[i];
        Reduction *r = stmt->loop ? (Reduction *)gpu_reduction_of(stmt, first.buffer) : NULL;
        if (r && !r->starts_afresh) {
            Shape shape = place_shape(&r->place);
            r->starts_afresh = gpu_becomes_grid(stmt) && shape_elements(cx, &shape) == count &&
                               access_offset(cx, &r->place) == first.index.at[0] &&
                               op_identity(r->combiner, value->dtype).u == value->constant.u;
            return r->starts_afresh;
        }
        Footprint footprint = {0};
        footprint_add(cx, &footprint, stmt);
        if (map_get(&footprint.read, first.buffer) || map_get(&footprint.written, first.buffer))
            break;
    }
    return false;
}

/* ---- Few long trips ---- */

static bool has_parallel_work(const Stmt *stmt)
{
    return gpu_is_parallel(stmt) || stmt->product;
}

/* Such a loop would have one thread to itself, where the grid runs it for all trips at once. */
static bool has_lone_recurrence(const Block *trip)
{
    FOR_EACH (stmt, trip->stmts)
        if (gpu_is_long_loop(stmt) && !gpu_contains(stmt, has_parallel_work))
            return true;
    return false;
}

/* Makes a grid's flattened loops sequential, which leaves the loops inside them to be grids. */
static void append_trip_by_trip(const LoopBuilder *b, const Stmt *original)
{
    FOR_EACH (r, original->loop->reductions)
        if (r.starts_afresh)
            loop_fill(b, &r.place, op_identity(r.combiner, r.place.buffer->dtype));
    Stmt *outermost = copy_stmt(&(Copier){.cx = b->cx}, b, original), *last = outermost;
    for (Stmt *loop = outermost; loop; loop = gpu_next_in_grid(outermost, loop))
        (last = loop)->loop->independent = false;
    gpu_parallelize_scatters(b->cx, last->blocks[0]);
}

/* A trip has at most one block, so a few long ones would leave most of the device idle. They are
 * better launched one after another, if each has enough work to pay for that. Returns the
 * branch between the two versions, or NULL. */
static Stmt *append_grid(const LoopBuilder *b, Stmt *stmt)
{
    enum { LONG_TRIP = 1 << 22, WORK_FOR_EACH_TRIP = 1 << 19, LONGEST_COPIED = 600 };
    const Size *trips = size_const(b->cx, 1);
    const Stmt *last = stmt;
    for (const Stmt *loop = stmt; loop; loop = gpu_next_in_grid(stmt, loop))
        trips = size_mul(trips, (last = loop)->loop->count);
    const Size *work = gpu_block_contains(last->blocks[0], has_parallel_work) &&
                               !has_lone_recurrence(last->blocks[0])
                           ? work_per_trip(b->cx, last)
                           : size_const(b->cx, 0);
    if (size_proves_lt(work, size_const(b->cx, LONG_TRIP)) ||
        block_defines_size(stmt->blocks[0], work) ||
        block_length(stmt->blocks[0]) > LONGEST_COPIED) {
        loop_append(b, stmt);
        return NULL;
    }
    Stmt *least = loop_on_sizes(b, OP_MAX, size_scale(trips, WORK_FOR_EACH_TRIP),
                                size_const(b->cx, LONG_TRIP));
    Stmt *branch = loop_open_if(b, loop_binary(b, OP_LE, least, loop_index(b, work)));
    LoopBuilder few = loop_inside(b, branch, 0), many = loop_inside(b, branch, 1);
    append_trip_by_trip(&few, stmt);
    loop_append(&many, stmt);
    return loop_append(b, branch);
}

/* Of the grids that replace it, only the first can have long trips. */
static Stmt *append_rearranged(const LoopBuilder *b, Stmt *stmt)
{
    LoopBuilder aside = gpu_aside(b);
    if (!gpu_deal_columns(&aside, stmt) && !gpu_cut_into_patches(&aside, stmt))
        return append_grid(b, stmt);
    bool is_first = true;
    FOR_EACH (part, aside.block->stmts) {
        gpu_adopt(b, part);
        bool is_main = is_first && part->loop && !gpu_is_fill(b->cx, part);
        if (is_main && gpu_becomes_grid(part))
            append_grid(b, part);
        else
            loop_append(b, part);
        is_first &= !is_main;
    }
    return NULL;
}

/* A light loop that comes next goes into both versions of a grid with partial arrays, since it may
 * share the launch that combines those. */
static bool take_follower(const LoopBuilder *b, const Stmt *branch, Stmts rest)
{
    Stmt *next = rest.count > 1 ? rest.at[1] : NULL;
    if (!branch || !next || !gpu_has_large_reduction(rest.at[0]) || !gpu_is_parallel(next) ||
        next->loop->reductions.count || gpu_block_contains(next->blocks[0], gpu_is_heavy))
        return false;
    for (int i = 0; i < COUNT_OF(branch->blocks); i++) {
        LoopBuilder inside = loop_inside(b, branch, i);
        copy_stmt(&(Copier){.cx = b->cx}, &inside, next);
    }
    return true;
}

void gpu_prepare_grids(Context *cx, Block *block)
{
    for (Stmts rest = gpu_take_statements(block); rest.count; rest.at++, rest.count--) {
        Stmt *stmt = rest.at[0];
        LoopBuilder b = gpu_builder_for(cx, block, stmt);
        if (merge_filling(cx, rest))
            continue;
        if (gpu_becomes_grid(stmt)) {
            bool took_next = take_follower(&b, append_rearranged(&b, stmt), rest);
            rest = (Stmts){rest.at + took_next, rest.count - took_next, 0};
            continue;
        }
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            gpu_prepare_grids(cx, stmt->blocks[i]);
        loop_append(&b, stmt);
    }
}
