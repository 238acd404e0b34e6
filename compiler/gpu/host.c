/* Builds the host's function anew, with launches in place of what runs on the device.
 *
 * Statements for one block are held back, so that neighbours share a kernel. They are launched
 * when something depends on them. Values pass from one kernel to another through device memory,
 * unless the second can compute them again. A grid that combines partial arrays is held back too,
 * in case the next can be fused with it. */
#include "gpu/gpu.h"

enum { MOST_HELD = 200 }; /* which keeps a kernel's parameters within the driver's limit */

typedef struct {
    Context *cx;
    Placement *placement;
    KernelOptions options;
    Copier copier;         /* to the values of the new function; its buffers are the old ones */
    Map homes;             /* from a value on the device to the variable that holds it */
    Map launched;          /* statements */
    VEC(Buffer *) statics; /* the device's local buffers, which share one allocation */

    Stmts held, releases;
    Map is_held;
    Footprint footprint;
    Finish unfinished; /* of the latest grid */
} Host;

static void add_static(Host *h, Buffer *buffer)
{
    buffer->kind = BUFFER_HEAP;
    vec_push(h->cx, &h->statics, buffer);
}

/* ---- Kernels ---- */

/* A kernel's code: copies of statements, after the values that they need from other kernels. */
typedef struct {
    Host *host;
    LoopBuilder builder;
    Copier copier;
    bool repeats_held;
} Code;

static Code *begin_code(Host *h, const LoopBuilder *b, bool repeats_held)
{
    Code *code = MAKE(h->cx, Code, h, *b, {h->cx, .outer = &h->copier}, repeats_held);
    code->builder.block = MAKE(h->cx, Block, .parent = b->block);
    return code;
}

static void import_value(void *state, Stmt *value)
{
    Code *code = state;
    const Access *home = map_get(&code->host->homes, value);
    if (copier_knows(&code->copier, value))
        return;
    if (home) {
        copier_bind(&code->copier, value, loop_load(&code->builder, home));
    } else if (code->repeats_held && map_get(&code->host->is_held, value)) {
        stmt_visit_inputs(value, import_value, code);
        copy_stmt(&code->copier, &code->builder, value);
    }
}

static void import_inputs(void *code, Stmt *stmt)
{
    stmt_visit_inputs(stmt, import_value, code);
}

static bool is_used_later(const Host *h, const Stmt *value)
{
    const Stmts *users = map_get(&h->placement->users, value);
    for (int i = 0; users && i < users->count; i++)
        if (!map_get(&h->launched, users->at[i]) && !map_get(&h->is_held, users->at[i]))
            return true;
    return map_get(&h->placement->wanted, value) != NULL;
}

static void export_value(Code *code, const LoopBuilder *b, Stmt *value)
{
    Host *h = code->host;
    Buffer variable = {.dtype = value->dtype, .elements = 1, .on_device = true};
    Access *home = MAKE(h->cx, Access, .buffer = loop_buffer(h->cx, variable));
    add_static(h, home->buffer);
    map_put(h->cx, &h->homes, value, home);
    loop_store(b, home, copied_value(&code->copier, value));
}

static void copy_to_host(Host *h, const LoopBuilder *b, const Stmt *stmt)
{
    loop_append(b, copy_open(&h->copier, b, stmt));
}

static void launch_held(Host *h, const LoopBuilder *outer)
{
    const Stmt *last_effect = NULL;
    FOR_EACH (stmt, h->held)
        if (!stmt_has_value(stmt) || is_used_later(h, stmt))
            last_effect = stmt;
    if (last_effect) {
        LoopBuilder b = gpu_builder_for(h->cx, outer->block, last_effect);
        Code *code = begin_code(h, &b, false);
        Stmt *once = loop_open_range(&code->builder, size_const(h->cx, 1));
        LoopBuilder inside = loop_inside(&code->builder, once, 0);
        FOR_EACH (stmt, h->held) {
            stmt_walk(stmt, import_inputs, code);
            copy_stmt(&code->copier, &inside, stmt);
            if (stmt_has_value(stmt) && is_used_later(h, stmt))
                export_value(code, &inside, stmt);
        }
        loop_append(&code->builder, once);
        gpu_launch(&b, code->builder.block, &h->options);
    }
    FOR_EACH (stmt, h->held)
        map_put(h->cx, &h->launched, stmt, stmt);
    FOR_EACH (release, h->releases)
        copy_to_host(h, outer, release);
    h->held = h->releases = (Stmts){0};
    h->is_held = (Map){0};
    h->footprint = (Footprint){0};
}

static void hold(Host *h, const LoopBuilder *b, Stmt *stmt)
{
    if (h->held.count >= MOST_HELD)
        launch_held(h, b);
    vec_push(h->cx, &h->held, stmt);
    map_put(h->cx, &h->is_held, stmt, stmt);
    footprint_add(h->cx, &h->footprint, stmt);
}

/* Whether a grid can go ahead of what is held, and compute again the values that it needs of that.
 * It does not touch its reductions, which a later kernel finishes. */
static bool can_overtake(Host *h, const Stmt *grid)
{
    Footprint footprint = {0};
    footprint_add(h->cx, &footprint, grid);
    FOR_EACH (reduction, grid->loop->reductions)
        map_put(h->cx, &footprint.written, reduction.place.buffer, NULL);
    FOR_EACH (stmt, h->held) {
        bool load_goes_stale =
            stmt->kind == STMT_LOAD && map_get(&h->footprint.written, stmt->accesses.at[0].buffer);
        if (load_goes_stale || gpu_contains(stmt, gpu_is_check))
            return false;
    }
    return !footprints_conflict(&h->footprint, &footprint);
}

static void release(Host *h, const LoopBuilder *b, Stmt *stmt)
{
    const Buffer *buffer = stmt->accesses.at[0].buffer;
    if (map_get(&h->footprint.read, buffer) || map_get(&h->footprint.written, buffer))
        vec_push(h->cx, &h->releases, stmt);
    else
        copy_to_host(h, b, stmt);
}

static void launch_grid(Host *h, const LoopBuilder *b, Stmt *stmt)
{
    if (!can_overtake(h, stmt))
        launch_held(h, b);
    Code *code = begin_code(h, b, true);
    stmt_walk(stmt, import_inputs, code);
    copy_stmt(&code->copier, &code->builder, stmt);
    h->unfinished = gpu_launch(b, code->builder.block, &h->options);
}

static void finish(Host *h, const LoopBuilder *b)
{
    Finish f = h->unfinished;
    h->unfinished = (Finish){0};
    FOR_EACH (loop, f.loops)
        (gpu_is_parallel(loop) ? launch_grid : hold)(h, b, loop);
    FOR_EACH (partials, f.releases)
        release(h, b, partials);
}

/* Whether the unfinished reductions can wait until after the statement. */
static bool can_wait(const Host *h, const Stmt *stmt)
{
    if (h->unfinished.loops.count != 1 || gpu_side(h->placement, stmt) != ON_HOST)
        return false;
    Footprint own = {0}, theirs = {0};
    footprint_add(h->cx, &own, stmt);
    footprint_add(h->cx, &theirs, h->unfinished.loops.at[0]);
    return !footprints_conflict(&own, &theirs) &&
           (!map_get(&h->placement->steering, stmt) || gpu_is_lifetime(stmt));
}

static void build_grid(Host *h, const LoopBuilder *b, Stmt *stmt)
{
    Stmts loops = h->unfinished.loops;
    bool may_fuse = h->options.optimize && loops.count == 1 && !stmt->loop->reductions.count;
    Stmt *both = may_fuse ? gpu_fuse_grids(b, loops.at[0], stmt) : NULL;
    if (both)
        loops.at[0] = both;
    finish(h, b);
    if (!both)
        launch_grid(h, b, stmt);
    map_put(h->cx, &h->launched, stmt, stmt);
}

/* ---- Waiting ---- */

static Access fetch(const LoopBuilder *b, const Access *place)
{
    Shape shape = place_shape(place);
    Access copy = loop_temporary(b, place->buffer->dtype, &shape);
    gpu_on_memory(b, GPU_FETCH, &copy, place, (Stmts){0});
    return copy;
}

static void fetch_value(Host *h, const LoopBuilder *b, Stmt *value)
{
    bool is_in_memory = value->kind == STMT_LOAD && gpu_host_has_inputs(h->placement, value);
    if (!is_in_memory)
        hold(h, b, value);
    launch_held(h, b);
    Access place = is_in_memory ? copied_access(&h->copier, value->accesses.at)
                                : *(Access *)map_get(&h->homes, value);
    Access copy = fetch(b, &place);
    copier_bind(&h->copier, value, loop_load(b, &copy));
}

/* A fault that comes earlier must be found before anything is printed. */
static void print(Host *h, const LoopBuilder *b, const Stmt *stmt)
{
    Stmt *copy = copy_open(&h->copier, b, stmt);
    if (h->placement->has_device_checks)
        gpu_effect(b, GPU_FETCH, (Stmts){0});
    for (int i = 0; i < copy->accesses.count; i++)
        if (copy->accesses.at[i].buffer->on_device)
            copy->accesses.at[i] = fetch(b, &copy->accesses.at[i]);
    loop_append(b, copy);
    for (int i = 0; i < copy->accesses.count; i++)
        if (stmt->accesses.at[i].buffer->on_device)
            loop_release(b, &copy->accesses.at[i]);
}

/* ---- The host's own statements ---- */

static void build_block(Host *h, Block *block, const Block *old);

static void build_steering(Host *h, const LoopBuilder *b, Stmt *stmt)
{
    if (stmt->kind == STMT_FREE) {
        release(h, b, stmt);
        return;
    }
    if (stmt->kind != STMT_ALLOCATE || h->releases.count)
        launch_held(h, b);
    if (stmt->kind == STMT_PRINT) {
        print(h, b, stmt);
        return;
    }
    Stmt *copy = copy_open(&h->copier, b, stmt);
    if (copy->loop)
        copy->loop->independent = false;
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        build_block(h, copy->blocks[i], stmt->blocks[i]);
    loop_append(b, copy_close(&h->copier, copy));
}

static void build_declaration(Host *h, const LoopBuilder *b, const Stmt *stmt)
{
    Buffer *buffer = stmt->accesses.at[0].buffer;
    buffer->scope = b->block;
    if (buffer->kind == BUFFER_LOCAL && buffer->on_device)
        add_static(h, buffer);
    else
        copy_to_host(h, b, stmt);
}

static void build_block(Host *h, Block *block, const Block *old)
{
    LoopBuilder b = {h->cx, .block = block};
    FOR_EACH (stmt, old->stmts) {
        b = gpu_builder_for(h->cx, block, stmt);
        Side side = gpu_side(h->placement, stmt);
        if (side != ON_GRID && !can_wait(h, stmt))
            finish(h, &b);
        if (side == ON_GRID)
            build_grid(h, &b, stmt);
        else if (side == ON_BLOCK && map_get(&h->placement->wanted, stmt))
            fetch_value(h, &b, stmt);
        else if (side == ON_BLOCK)
            hold(h, &b, stmt);
        else if (map_get(&h->placement->steering, stmt))
            build_steering(h, &b, stmt);
        else if (stmt->kind == STMT_DECLARE)
            build_declaration(h, &b, stmt);
        else
            gpu_append_sequential(&b, copy_detached(&h->copier, &b, stmt));
    }
    finish(h, &b);
    launch_held(h, &b);
}

static void place_statics(const Host *h, const LoopBuilder *b)
{
    enum { ALIGNMENT = 16 };
    int64_t *offsets = NEW_ARRAY(h->cx, int64_t, h->statics.count + 1);
    for (int i = 0; i < h->statics.count; i++) {
        int64_t bytes = h->statics.at[i]->elements * dtype_bytes(h->statics.at[i]->dtype);
        offsets[i + 1] = (offsets[i] + bytes + ALIGNMENT - 1) & -ALIGNMENT;
    }
    Shape shape = {1, {size_const(h->cx, offsets[h->statics.count])}};
    Access all = loop_declare_heap(b, DT_U8, &shape);
    all.buffer->on_device = true;
    loop_allocate(b, &all);
    for (int i = 0; i < h->statics.count; i++) {
        Access at = place_at(&all, size_const(h->cx, offsets[i]));
        gpu_declare_at(b, h->statics.at[i], &at);
    }
}

static bool sums_floats(const Stmt *stmt)
{
    for (int i = 0; stmt->loop && i < stmt->loop->reductions.count; i++)
        if (dtype_is_float(stmt->loop->reductions.at[i].place.buffer->dtype))
            return true;
    return stmt->product != NULL;
}

/* Kernels share out the terms of a sum by how their arrays are aligned, as does the library. That
 * depends on sizes alone once every array starts at an aligned address. */
static void realign_parameters(const LoopBuilder *b, const LoopFunction *function,
                               const Block *body)
{
    Footprint footprint = {0};
    FOR_EACH (stmt, body->stmts)
        footprint_add(b->cx, &footprint, stmt);
    FOR_EACH (param, function->params) {
        Buffer *buffer = param.buffer;
        if (!buffer || buffer->kind != BUFFER_EXTERNAL || !buffer->on_device ||
            size_proves_le(buffer->length, size_const(b->cx, 1)))
            continue;
        Stmt *is_written = gpu_int(b, map_get(&footprint.written, buffer) != NULL);
        gpu_on_memory(b, GPU_REALIGN, &(Access){buffer, .shape = {1, {buffer->length}}}, NULL,
                      STMTS(is_written));
    }
}

void schedule_for_gpu(Context *cx, LoopFunction *function, bool optimize)
{
    if (optimize) {
        find_independent_loops(cx, function->body);
        gpu_fuse_loops(cx, function, false);
    }
    gpu_parallelize_scatters(cx, function->body);
    if (optimize) {
        gpu_prepare_grids(cx, function->body);
        gpu_fuse_loops(cx, function, true);
    }
    gpu_expand_products(cx, function->body, true);
    Host h = {cx, gpu_place(cx, function), .copier.cx = cx};
    h.options = (KernelOptions){optimize, h.placement->has_device_checks};

    const Block *old = function->body;
    Block *body = function->body = NEW(cx, Block);
    FOR_EACH (param, function->params)
        if (param.scalar)
            param.scalar->block = body;
    build_block(&h, body, old);

    Stmts rest = gpu_take_statements(body);
    LoopBuilder b = {cx, body, .origin = function->origin};
    gpu_effect(&b, GPU_BEGIN, (Stmts){0});
    bool realigns = gpu_block_contains(old, sums_floats);
    if (realigns)
        realign_parameters(&b, function, old);
    if (h.statics.count)
        place_statics(&h, &b);
    FOR_EACH (stmt, rest)
        loop_append(&b, stmt);
    if (realigns)
        gpu_effect(&b, GPU_COPY_BACK, (Stmts){0});
}
