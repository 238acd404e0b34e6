/* Decides what runs on the host and what on the device.
 *
 * Arrays live on the device, and so does each variable that the device touches. A statement runs
 * there if it touches any of those, or needs a value that was computed there. The host waits for
 * such a value only if it sizes an array or a grid, or steers the host's own control flow. */
#include "gpu/gpu.h"

typedef struct {
    Placement *p;
    Stmts undecided; /* statements that are on the host unless they need the device */
    Stmts decided;
    bool changed;
} Placer;

Side gpu_side(const Placement *p, const Stmt *stmt)
{
    const Side *side = map_get(&p->sides, stmt);
    return side ? *side : ON_HOST;
}

static void set_side(Placement *p, const Stmt *stmt, Side side)
{
    map_put(p->cx, &p->sides, stmt, context_copy(p->cx, &side, sizeof side));
}

static bool is_inside(const Stmt *stmt, const Block *block)
{
    return (stmt->blocks[0] && block_contains(stmt->blocks[0], block)) ||
           (stmt->blocks[1] && block_contains(stmt->blocks[1], block));
}

/* ---- The shape of a statement ---- */

static bool is_for_the_host(const Stmt *stmt)
{
    return stmt->kind == STMT_PRINT || stmt->gpu == GPU_PRODUCT;
}

/* Whether one block of threads is all that a part of `whole` can use, if `trips` copies of it run
 * at once, and whether it leaves the host's memory alone. */
static bool fits_one_block(const Stmt *whole, const Stmt *stmt, int64_t trips)
{
    if (is_for_the_host(stmt) || gpu_is_product(stmt))
        return false;
    FOR_EACH (access, stmt->accesses)
        if (gpu_is_lifetime(stmt) && !is_inside(whole, access.buffer->scope))
            return false;
    if (stmt->loop && stmt->loop->independent) {
        const Size *count = stmt->loop->count;
        trips *= size_is_const(count, NULL) && count->constant <= GPU_MOST_TRIPS_IN_BLOCK
                     ? count->constant
                 : gpu_is_few(count) ? GPU_FEW
                                     : GPU_MOST_TRIPS_IN_BLOCK + 1;
    } else if (gpu_is_long_loop(stmt) && trips > GPU_FEW) {
        return false;
    }
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        FOR_EACH (inner, stmt->blocks[i]->stmts)
            if (trips > GPU_MOST_TRIPS_IN_BLOCK || !fits_one_block(whole, inner, trips))
                return false;
    return true;
}

/* A few trips that each hold much parallel work are better made one after another. */
static bool suits_a_grid(const Stmt *stmt)
{
    if (!stmt->loop || !stmt->loop->independent || gpu_contains(stmt, is_for_the_host))
        return false;
    for (const Stmt *loop = stmt; loop; loop = gpu_next_in_grid(stmt, loop))
        if (gpu_is_parallel(loop))
            return true;
    return !gpu_contains(stmt, gpu_is_parallel);
}

bool gpu_becomes_grid(const Stmt *stmt)
{
    return !fits_one_block(stmt, stmt, 1) && suits_a_grid(stmt);
}

/* ---- What the host wants ---- */

static void want_value(void *placement, Stmt *value)
{
    Placement *p = placement;
    map_put(p->cx, &p->wanted, value, value);
}

static void want_size(Placement *p, const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        want_value(p, symbol->definition);
}

static void want_shape(Placement *p, const Access *place)
{
    for (int axis = place->index.rank; axis < place->shape.rank; axis++)
        want_size(p, place->shape.dims[axis]);
}

/* The sizes from which a launch is shaped. */
static void want_extents(void *p, Stmt *stmt)
{
    if (stmt->kind == STMT_ALLOCATE)
        want_shape(p, stmt->accesses.at);
    if (!stmt->loop || !stmt->loop->independent)
        return;
    want_size(p, stmt->loop->count);
    FOR_EACH (reduction, stmt->loop->reductions) {
        want_shape(p, &reduction.place);
        want_size(p, access_offset(((Placement *)p)->cx, &reduction.place));
    }
}

/* ---- Uses ---- */

typedef struct {
    Placement *p;
    Stmt *owner;
} Owner;

static void note_use(void *state, Stmt *value)
{
    const Owner *o = state;
    if (value->kind == STMT_CONSTANT || is_inside(o->owner, value->block))
        return;
    Stmts *users = map_get(&o->p->users, value);
    if (!users)
        map_put(o->p->cx, &o->p->users, value, users = NEW(o->p->cx, Stmts));
    if (!users->count || vec_last(*users) != o->owner)
        vec_push(o->p->cx, users, o->owner);
}

static void note_uses(void *owner, Stmt *stmt)
{
    stmt_visit_inputs(stmt, note_use, owner);
}

/* ---- Sides ---- */

static bool writes_to_host(const Stmt *stmt)
{
    const Buffer *buffer = stmt->kind == STMT_STORE ? stmt->accesses.at[0].buffer : NULL;
    return buffer && buffer->kind == BUFFER_EXTERNAL && !buffer->on_device;
}

static void classify(Placer *placer, const Block *block)
{
    Placement *p = placer->p;
    FOR_EACH (stmt, block->stmts) {
        if (stmt->kind == STMT_DECLARE) {
            Buffer *buffer = stmt->accesses.at[0].buffer;
            buffer->on_device = buffer->kind == BUFFER_HEAP;
        } else if (!writes_to_host(stmt) && fits_one_block(stmt, stmt, 1)) {
            vec_push(p->cx, &placer->undecided, stmt);
            stmt_walk(stmt, want_extents, p);
            stmt_walk(stmt, note_uses, &(Owner){p, stmt});
        } else if (suits_a_grid(stmt)) {
            set_side(p, stmt, ON_GRID);
            vec_push(p->cx, &placer->decided, stmt);
            stmt_walk(stmt, want_extents, p);
            stmt_walk(stmt, note_uses, &(Owner){p, stmt});
        } else {
            map_put(p->cx, &p->steering, stmt, stmt);
            stmt_visit_inputs(stmt, want_value, p);
            if (stmt->gpu == GPU_PRODUCT)
                vec_push(p->cx, &placer->decided, stmt);
            for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
                classify(placer, stmt->blocks[i]);
        }
    }
}

static void move_buffers(void *state, Stmt *stmt)
{
    Placer *placer = state;
    placer->p->has_device_checks |= gpu_is_check(stmt);
    FOR_EACH (access, stmt->accesses) {
        placer->changed |= access.buffer->kind == BUFFER_LOCAL && !access.buffer->on_device;
        access.buffer->on_device |= access.buffer->kind == BUFFER_LOCAL;
    }
}

typedef struct {
    const Placement *p;
    bool needs_device;
} Need;

static void note_input(void *state, Stmt *value)
{
    Need *need = state;
    need->needs_device |= gpu_side(need->p, value) != ON_HOST && !map_get(&need->p->wanted, value);
}

bool gpu_host_has_inputs(const Placement *p, const Stmt *stmt)
{
    Need need = {p, false};
    stmt_visit_inputs(stmt, note_input, &need);
    return !need.needs_device;
}

static void note_need(void *state, Stmt *stmt)
{
    Need *need = state;
    need->needs_device |= !gpu_host_has_inputs(need->p, stmt);
    FOR_EACH (access, stmt->accesses)
        need->needs_device |= access.buffer->on_device || access.buffer->kind == BUFFER_HEAP;
}

/* A result that is not sized is followed by its dimensions, which the host keeps. */
static void place_parameters(const LoopFunction *function)
{
    bool follows_result = false;
    FOR_EACH (param, function->params) {
        if (param.buffer)
            param.buffer->on_device = !follows_result;
        follows_result = param.buffer && param.buffer->kind == BUFFER_RESULT;
    }
}

Placement *gpu_place(Context *cx, const LoopFunction *function)
{
    Placer placer = {.p = MAKE(cx, Placement, .cx = cx)};
    place_parameters(function);
    classify(&placer, function->body);
    FOR_EACH (stmt, placer.decided)
        stmt_walk(stmt, move_buffers, &placer);
    do {
        placer.changed = false;
        FOR_EACH (stmt, placer.undecided) {
            Need need = {placer.p, false};
            if (gpu_side(placer.p, stmt) == ON_HOST)
                stmt_walk(stmt, note_need, &need);
            if (need.needs_device) {
                set_side(placer.p, stmt, ON_BLOCK);
                stmt_walk(stmt, move_buffers, &placer);
            }
        }
    } while (placer.changed);
    return placer.p;
}
