/* Moves a temporary array into the one loop that uses it, if each trip has a slice of its own. The
 * array is then only that slice, and often a variable. */
#include "gpu/gpu.h"

typedef struct {
    Buffer *buffer;
    Stmt *user; /* the statement of the block that has all its accesses */
    VEC(Access *) uses;
    bool is_stuck;
    Axes dropped;
    Shape slice;
} Temporary;

typedef struct {
    Context *cx;
    const Block *block;
    VEC(Temporary *) all;
    Map by_buffer;
    Stmt *current;
} Temporaries;

static bool only_manages(const Stmt *stmt)
{
    return stmt->kind == STMT_DECLARE || stmt->kind == STMT_ALLOCATE || stmt->kind == STMT_FREE;
}

static void note_uses(void *state, Stmt *stmt)
{
    Temporaries *ts = state;
    if (stmt == ts->current && stmt->kind == STMT_DECLARE) {
        vec_push(ts->cx, &ts->all, MAKE(ts->cx, Temporary, .buffer = stmt->accesses.at[0].buffer));
        map_put(ts->cx, &ts->by_buffer, vec_last(ts->all)->buffer, vec_last(ts->all));
    }
    if (stmt == ts->current && only_manages(stmt))
        return;
    for (int i = 0; i < stmt->accesses.count; i++) {
        Temporary *t = map_get(&ts->by_buffer, stmt->accesses.at[i].buffer);
        if (!t)
            continue;
        t->is_stuck |= (stmt->kind != STMT_LOAD && !gpu_writes_element(stmt)) ||
                       ts->current->kind != STMT_FOR || (t->user && t->user != ts->current);
        t->user = ts->current;
        vec_push(ts->cx, &t->uses, &stmt->accesses.at[i]);
    }
    for (int i = 0; stmt->loop && i < stmt->loop->reductions.count; i++) {
        Temporary *t = map_get(&ts->by_buffer, stmt->loop->reductions.at[i].place.buffer);
        if (t)
            t->is_stuck = true;
    }
}

/* The slice has one element along each axis where all of a trip's accesses have the same index. */
static bool find_slice(Context *cx, Temporary *t)
{
    if (t->is_stuck || !t->user)
        return false;
    const Access *first = t->uses.at[0];
    bool has_counter = false;
    FOR_EACH (use, t->uses)
        if (!shape_equal(&use->shape, &first->shape))
            return false;
    t->slice = first->shape;
    for (int axis = 0; axis < first->index.rank; axis++) {
        const Size *at = first->index.at[axis];
        bool is_counter = at == t->user->loop->counter->size;
        bool is_fixed = is_counter || !block_defines_size(t->user->blocks[0], at);
        FOR_EACH (use, t->uses)
            is_fixed &= use->index.at[axis] == at;
        if (is_fixed) {
            axes_push(&t->dropped, axis);
            t->slice.dims[axis] = size_const(cx, 1);
            has_counter |= is_counter;
        }
    }
    return has_counter;
}

static void move_into_user(Context *cx, const Temporary *t)
{
    Block *body = t->user->blocks[0];
    Stmts stmts = gpu_take_statements(body);
    LoopBuilder b = gpu_builder_for(cx, body, t->user);
    Access slice = loop_temporary(&b, t->buffer->dtype, &t->slice);
    FOR_EACH (use, t->uses) {
        for (int i = 0; i < t->dropped.count; i++)
            use->index.at[t->dropped.at[i]] = size_const(cx, 0);
        *use = (Access){slice.buffer, slice.shape, use->index};
    }
    FOR_EACH (stmt, stmts)
        loop_append(&b, stmt);
    loop_release(&b, &slice);
}

/* Whether the block would be left with one loop and its preamble. */
static bool would_be_perfect(const Temporaries *ts)
{
    const Stmt *loop = NULL;
    FOR_EACH (stmt, ts->block->stmts) {
        const Temporary *t =
            only_manages(stmt) ? map_get(&ts->by_buffer, stmt->accesses.at[0].buffer) : NULL;
        if (t && !t->is_stuck)
            continue;
        if (loop || !(stmt_has_value(stmt) || gpu_is_parallel(stmt)))
            return false;
        loop = stmt->loop ? stmt : NULL;
    }
    return loop != NULL;
}

/* A loop that allocates cannot be spread, so it takes large slices only if it will be a grid. */
void gpu_shrink_buffers(Context *cx, Block *block, bool is_trip)
{
    Temporaries ts = {cx, .block = block};
    FOR_EACH (stmt, block->stmts)
        stmt_walk(ts.current = stmt, note_uses, &ts);
    FOR_EACH (t, ts.all)
        t->is_stuck = !find_slice(cx, t);
    bool joins_grid = is_trip && would_be_perfect(&ts);
    FOR_EACH (t, ts.all) {
        t->is_stuck |= !joins_grid && !gpu_is_small(&(Access){.shape = t->slice});
        if (!t->is_stuck)
            move_into_user(cx, t);
    }
    FOR_EACH (stmt, gpu_take_statements(block)) {
        const Temporary *t =
            only_manages(stmt) ? map_get(&ts.by_buffer, stmt->accesses.at[0].buffer) : NULL;
        if (!t || t->is_stuck)
            vec_push(cx, &block->stmts, stmt);
    }
}
