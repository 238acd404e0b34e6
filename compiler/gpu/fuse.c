/* Fuses loops that fusion by row left side by side, and shrinks the arrays between them.
 *
 * On the host that saves a launch. In a trip it saves a temporary row, for which a kernel has
 * little room, and lets a loop that all of the trip's work has in common join the grid. */
#include "gpu/gpu.h"

enum {
    LOOK_BACK = 64,      /* statements that a loop may be moved across */
    LONGEST_FUSED = 300, /* statements; beyond this a thread runs short of registers */
};

typedef struct {
    Context *cx;
    bool takes_fills;
} Fuser;

/* One of a nest's loops, which is the outermost or can be made so. */
typedef struct {
    Stmt *nest, *loop;
} Axis;

typedef struct {
    Context *cx;
    VEC(Access *) at;
    VEC(bool) writes;
} Uses;

static void note_uses(void *state, Stmt *stmt)
{
    Uses *uses = state;
    for (int i = 0; i < stmt->accesses.count && stmt->kind != STMT_DECLARE; i++) {
        vec_push(uses->cx, &uses->at, &stmt->accesses.at[i]);
        vec_push(uses->cx, &uses->writes, stmt->kind != STMT_LOAD);
    }
}

static Uses uses_of(Context *cx, Stmt *stmt)
{
    Uses uses = {.cx = cx};
    stmt_walk(stmt, note_uses, &uses);
    return uses;
}

/* ---- Whether loops may be fused ---- */

/* Whether the index is different on each trip, and the same throughout one. */
static bool numbers_trips(const Axis *axis, const Size *index)
{
    const Size *slope, *rest;
    return size_split_linear(index, size_as_atom(axis->loop->loop->counter->size), &slope, &rest) &&
           size_is_const(slope, NULL) && !size_is(slope, 0) &&
           !block_defines_size(axis->nest->blocks[0], rest);
}

static bool are_in_step(const Axis *first, const Size *x, const Axis *second, const Size *y)
{
    const Atom *counter = size_as_atom(second->loop->loop->counter->size);
    return numbers_trips(first, x) &&
           x == size_replace(y, counter, first->loop->loop->counter->size);
}

static bool meet_on_one_trip(Context *cx, const Axis *first, const Access *a, const Axis *second,
                             const Access *b)
{
    if (a->index.rank < a->shape.rank || b->index.rank < b->shape.rank)
        return false;
    for (int k = 0; k < a->index.rank; k++)
        if (accesses_share_axis(cx, a, b, k) &&
            are_in_step(first, a->index.at[k], second, b->index.at[k]))
            return true;
    return are_in_step(first, access_offset(cx, a), second, access_offset(cx, b));
}

static bool is_same_reduction(Context *cx, const Reduction *a, const Reduction *b)
{
    return a && b && a->combiner == b->combiner && a->accurate == b->accurate &&
           a->place.index.rank == b->place.index.rank &&
           shape_equal(&a->place.shape, &b->place.shape) &&
           access_offset(cx, &a->place) == access_offset(cx, &b->place);
}

static bool may_fuse(Context *cx, const Axis *first, const Axis *second)
{
    const Loop *one = first->loop->loop, *other = second->loop->loop;
    if (one->count != other->count || one->begin != other->begin)
        return false;
    Uses earlier = uses_of(cx, first->nest), later = uses_of(cx, second->nest);
    for (int i = 0; i < earlier.at.count; i++) {
        for (int j = 0; j < later.at.count; j++) {
            const Access *a = earlier.at.at[i], *b = later.at.at[j];
            if (a->buffer == b->buffer && (earlier.writes.at[i] || later.writes.at[j]) &&
                !meet_on_one_trip(cx, first, a, second, b) &&
                !is_same_reduction(cx, gpu_reduction_of(first->loop, a->buffer),
                                   gpu_reduction_of(second->loop, a->buffer)))
                return false;
        }
    }
    return true;
}

/* ---- Whether it pays ---- */

/* A check guards what follows it without any sign of that, so nothing joins one. */
static bool is_unfit(const Stmt *stmt)
{
    return gpu_is_check(stmt) || stmt->kind == STMT_PRINT || stmt->product;
}

static bool is_candidate(const Fuser *f, const Stmt *stmt)
{
    return stmt->kind == STMT_FOR && gpu_is_long_loop(stmt) &&
           size_as_atom(stmt->loop->counter->size) && !gpu_contains(stmt, is_unfit) &&
           block_length(stmt->blocks[0]) < LONGEST_FUSED &&
           (f->takes_fills || !gpu_is_fill(f->cx, stmt));
}

static bool is_innermost(const Stmt *loop)
{
    return !gpu_block_contains(loop->blocks[0], gpu_is_long_loop);
}

/* The loop inside a perfect nest of independent ones, which is where threads would be spread. */
static Stmt *inner_loop(const Stmt *nest)
{
    Stmt *inner = nest->loop->independent ? gpu_next_in_grid(nest, nest) : NULL;
    return inner && gpu_is_parallel(inner) ? inner : NULL;
}

/* A light loop does not join a perfect nest, whose inner loop could then not be spread. */
static bool pays(const Stmt *first, const Stmt *second, bool in_kernel)
{
    if (block_length(first->blocks[0]) + block_length(second->blocks[0]) > LONGEST_FUSED ||
        gpu_has_large_reduction(first) != gpu_has_large_reduction(second))
        return false;
    if (!first->loop->independent || !second->loop->independent)
        return in_kernel && is_innermost(first) && is_innermost(second);
    if (is_innermost(second))
        return !inner_loop(first);
    return in_kernel && !(inner_loop(second) && is_innermost(first));
}

/* Finds the loops to fuse. In a kernel, one of the nests may be turned inside out. */
static bool choose_axes(Context *cx, Axis *first, Axis *second, bool in_kernel)
{
    if (!pays(first->nest, second->nest, in_kernel))
        return false;
    if (may_fuse(cx, first, second))
        return true;
    Axis *axes[] = {second, first};
    for (int i = 0; in_kernel && i < COUNT_OF(axes); i++) {
        Stmt *nest = axes[i]->nest, *inner = inner_loop(nest);
        if (!inner || nest->loop->reductions.count || !axes[1 - i]->nest->loop->independent)
            continue;
        axes[i]->loop = inner;
        if (may_fuse(cx, first, second))
            return true;
        axes[i]->loop = nest;
    }
    return false;
}

/* ---- Fusing ---- */

static void append_trip(const LoopBuilder *b, const Axis *axis, const Size *position)
{
    Copier copier = {.cx = b->cx};
    copier_bind_counter(&copier, b, axis->loop, position);
    if (axis->loop == axis->nest) {
        copy_block(&copier, b, axis->nest->blocks[0]);
        return;
    }
    Stmt *outer = copy_open(&copier, b, axis->nest);
    LoopBuilder inside = loop_inside(b, outer, 0);
    gpu_copy_nest(&copier, &inside, STMTS(axis->nest, axis->loop));
    loop_append(b, outer);
}

static Stmt *fused(const LoopBuilder *b, const Axis *first, const Axis *second)
{
    Stmt *stmt = copy_open(&(Copier){.cx = b->cx}, b, first->loop);
    stmt->loop->independent &= second->loop->loop->independent;
    FOR_EACH (reduction, second->loop->loop->reductions)
        if (!gpu_reduction_of(stmt, reduction.place.buffer))
            vec_push(b->cx, &stmt->loop->reductions, reduction);
    LoopBuilder inside = loop_inside(b, stmt, 0);
    append_trip(&inside, first, stmt->loop->counter->size);
    append_trip(&inside, second, stmt->loop->counter->size);
    return stmt;
}

/* The statements that have to stay after a loop. */
typedef struct {
    Context *cx;
    Stmts stmts;
    Map has;
    Footprint footprint;
    bool is_needed;
} Followers;

static void note_input(void *state, Stmt *input)
{
    Followers *f = state;
    f->is_needed |= map_get(&f->has, input) != NULL;
}

static void note_inputs(void *followers, Stmt *stmt)
{
    stmt_visit_inputs(stmt, note_input, followers);
}

static bool needs(Followers *f, Stmt *stmt, const Footprint *footprint)
{
    f->is_needed = footprints_conflict(footprint, &f->footprint);
    stmt_walk(stmt, note_inputs, f);
    return f->is_needed;
}

/* Puts the fused loop in place of the first, after those of the statements in between that can do
 * without it. Fails if the second loop needs any of the others. */
static bool try_to_move(const LoopBuilder *b, int at, const Axis *first, const Axis *second)
{
    Stmts *stmts = &b->block->stmts, leaders = {0};
    Followers f = {.cx = b->cx};
    Footprint of_first = {0}, of_second = {0};
    footprint_add(b->cx, &of_first, first->nest);
    footprint_add(b->cx, &of_second, second->nest);
    for (int i = at + 1; i < stmts->count; i++) {
        Stmt *stmt = stmts->at[i];
        Footprint own = {0};
        footprint_add(b->cx, &own, stmt);
        if (!needs(&f, stmt, &own) && !footprints_conflict(&own, &of_first)) {
            vec_push(b->cx, &leaders, stmt);
            continue;
        }
        if (gpu_contains(stmt, is_unfit))
            return false;
        vec_push(b->cx, &f.stmts, stmt);
        map_put(b->cx, &f.has, stmt, stmt);
        footprint_add(b->cx, &f.footprint, stmt);
    }
    if (needs(&f, second->nest, &of_second))
        return false;
    stmts->count = at;
    FOR_EACH (stmt, leaders)
        loop_append(b, stmt);
    loop_append(b, fused(b, first, second));
    FOR_EACH (stmt, f.stmts)
        loop_append(b, stmt);
    return true;
}

static bool try_to_fuse(const Fuser *f, const LoopBuilder *b, Stmt *later, bool in_kernel)
{
    Stmts stmts = b->block->stmts;
    for (int at = stmts.count - 1; at >= 0 && at >= stmts.count - LOOK_BACK; at--) {
        Axis first = {stmts.at[at], stmts.at[at]}, second = {later, later};
        if (is_candidate(f, first.nest) && choose_axes(b->cx, &first, &second, in_kernel) &&
            try_to_move(b, at, &first, &second))
            return true;
    }
    return false;
}

Stmt *gpu_fuse_grids(const LoopBuilder *b, Stmt *earlier, Stmt *later)
{
    const Fuser f = {b->cx, .takes_fills = true};
    Axis first = {earlier, earlier}, second = {later, later};
    return is_candidate(&f, earlier) && is_candidate(&f, later) &&
                   choose_axes(b->cx, &first, &second, false)
               ? fused(b, &first, &second)
               : NULL;
}

/* ---- Blocks ---- */

static void fuse_in_block(const Fuser *f, Block *block, bool in_kernel, bool is_trip)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(f->cx, block, stmt);
        if (!is_candidate(f, stmt) || !try_to_fuse(f, &b, stmt, in_kernel))
            loop_append(&b, stmt);
    }
    gpu_shrink_buffers(f->cx, block, is_trip);
    FOR_EACH (stmt, block->stmts) {
        bool is_grid =
            gpu_is_parallel(stmt) && (!in_kernel || (is_trip && stmt == vec_last(block->stmts)));
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            fuse_in_block(f, stmt->blocks[i], in_kernel || is_grid, is_grid);
    }
}

void gpu_fuse_loops(Context *cx, LoopFunction *function, bool takes_fills)
{
    loop_sweep(cx, function);
    fuse_in_block(&(Fuser){cx, takes_fills}, function->body, false, false);
}
