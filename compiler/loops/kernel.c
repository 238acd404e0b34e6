/* Lowers a kernel: finds memory for what it writes, and runs its nests, a tile of rows at a time if
 * there are several. */
#include "loops/lowering.h"

/* ---- Memory ---- */

void note_storage(Lowering *l, const Storage *storage, const char *what)
{
    if (storage->value->op && storage->value->shape.rank && storage->reason)
        note_on(l, storage->value->op)->remark =
            string_printf(l->planner.cx, "%s: %s", what, storage->reason);
}

void place_storage(Lowering *l, const LoopBuilder *b, Storage *storage)
{
    const Value *value = storage->value;
    storage->place = storage->destination ? place_reshaped(storage->destination, &value->shape)
                                          : loop_temporary(b, value->dtype, &value->shape);
    note_storage(l, storage, storage->destination ? "written in its final place" : "buffer");
}

/* Whether the writer can overwrite `old` as it goes: the kernel is the last to use it, and every
 * task there reads the same element of it, no later than the writer does. */
static bool can_overwrite(const Task *writer, const Storage *old)
{
    const Value *value = writer->target.storage->value;
    bool dies = false, writer_has_run = false;
    FOR_EACH (dying, writer->kernel->dying)
        dies |= dying == old;
    if (!dies || old->handed_on || !old->place.buffer || old->place.buffer->kind == BUFFER_LOCAL ||
        old->tile_axis >= 0 || old->layout.count || old->value->dtype != value->dtype ||
        !shape_equal(&old->value->shape, &value->shape))
        return false;
    FOR_EACH (nest, writer->kernel->nests) {
        FOR_EACH (task, nest->tasks) {
            FOR_EACH (touch, task->touches)
                if (touch.storage == old && (writer_has_run || touch.writes ||
                                             !index_equal(&touch.index, &writer->target.index)))
                    return false;
            writer_has_run |= task == writer;
        }
    }
    return true;
}

static void place_target(Lowering *l, const LoopBuilder *b, const Task *task, Storage *storage)
{
    FOR_EACH (read, task->touches) {
        if (task->defines && !storage->destination && can_overwrite(task, read.storage)) {
            storage->place = read.storage->place;
            read.storage->handed_on = true;
            note_storage(l, storage, "overwrites its operand");
            return;
        }
    }
    place_storage(l, b, storage);
}

static bool needs_place(const Storage *storage)
{
    return !storage->place.buffer && !storage->elided;
}

static void lower_rename(const LoopBuilder *b, const Task *task)
{
    Storage *target = task->target.storage;
    const Shape *shape = &target->value->shape;
    Access old = task->inputs.at[0]->place;
    Shape old_shape = place_shape(&old);
    const Size *had = shape_elements(b->cx, &old_shape), *needs = shape_elements(b->cx, shape);
    bool grows = task->op && task->op->kind == OP_CONCAT;
    target->place = place_reshaped(&old, shape);
    if (place_is_movable(&old)) {
        if (grows)
            loop_transfer(b, STMT_GROW, &target->place, &old);
    } else if (grows || (old.index.rank && had != needs)) {
        target->place = loop_temporary(b, old.buffer->dtype, shape);
        Shape kept = {1, {grows ? had : needs}};
        Access to = place_reshaped(&target->place, &kept), from = place_reshaped(&old, &kept);
        if (old.index.rank)
            from = place_flat(b->cx, &old);
        loop_copy(b, &to, &from);
    }
}

/* ---- Tiles ---- */

static bool is_indexed_by(const Touch *touch, const Size *row, int *axis)
{
    for (*axis = 0; *axis < touch->index.rank; ++*axis)
        if (touch->index.at[*axis] && size_uses(touch->index.at[*axis], size_as_atom(row)))
            return true;
    return false;
}

/* The bytes that a kernel touches for each row. */
static const Size *bytes_per_row(Context *cx, const Kernel *kernel)
{
    const Size *bytes = size_const(cx, 1);
    Map counted = {0};
    FOR_EACH (task, kernel->tasks) {
        for (int i = 0, axis; i < task->touches.count; i++) {
            const Touch *touch = &task->touches.at[i];
            if (!is_indexed_by(touch, kernel->row, &axis) || touch->storage->elided ||
                map_get(&counted, touch->storage))
                continue;
            map_put(cx, &counted, touch->storage, touch);
            const Value *value = touch->storage->value;
            Shape row = shape_remove(&value->shape, axis);
            bytes =
                size_add(bytes, size_scale(shape_elements(cx, &row), dtype_bytes(value->dtype)));
        }
    }
    return bytes;
}

/* A tile should fit the first-level cache. Failing that it takes a vector's worth of rows, for the
 * work that is done once per row, as long as those fit the second level. */
static const Size *rows_per_tile(const LoopBuilder *b, const Kernel *kernel, int most)
{
    enum {
        FIRST_LEVEL = 24 << 10,
        SECOND_LEVEL = 256 << 10,
        FEW = 8,
        MANY = 32,
        FEWEST_TILES = 16
    };
    Context *cx = b->cx;
    Stmt *one = loop_index(b, size_const(cx, 1)), *few = loop_index(b, size_const(cx, FEW));
    Stmt *bytes = loop_binary(b, OP_MAX, loop_index(b, bytes_per_row(cx, kernel)), one);
    Stmt *far = loop_binary(b, OP_FLOORDIV, loop_index(b, size_const(cx, SECOND_LEVEL)), bytes);
    Stmt *near =
        loop_binary(b, OP_FLOORDIV, far, loop_index(b, size_const(cx, SECOND_LEVEL / FIRST_LEVEL)));
    const Size *extent = kernel->tasks.at[0]->axes.at[0].extent;
    near = loop_binary(b, OP_MIN, near,
                       loop_index(b, size_floordiv(extent, size_const(cx, FEWEST_TILES))));
    /* One nest reuses nothing, and is in tiles only to add to its totals less often. */
    Stmt *rows = kernel->nests.count == 1
                     ? few
                     : loop_binary(b, OP_MAX, loop_binary(b, OP_MIN, far, few), one);
    const int multiples[] = {FEW, MANY};
    for (int i = 0; i < COUNT_OF(multiples); i++) {
        Stmt *rounded = loop_binary(b, OP_AND, near, loop_index(b, size_const(cx, -multiples[i])));
        rows = loop_select(b, loop_binary(b, OP_LT, rounded, one), rows, rounded);
    }
    rows = loop_binary(b, OP_MIN, rows, loop_index(b, size_const(cx, most)));
    return loop_bounded_size(cx, rows, size_const(cx, 1), size_const(cx, most));
}

static bool has_recurrence(const Region *region)
{
    FOR_EACH (op, region->ops) {
        if (op->kind == OP_FOR || op->kind == OP_WHILE)
            return true;
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            if (has_recurrence(op->regions[r]))
                return true;
    }
    return false;
}

/* Where a row has a recurrence, each lane should take a row through the whole kernel, with the
 * temporaries of the lanes interleaved. Tiles of one row let the schedule do that. */
static bool wants_lanes_across_rows(const Kernel *kernel)
{
    bool wants = false;
    FOR_EACH (task, kernel->tasks) {
        FOR_EACH (touch, task->touches)
            if (touch_is_total(task, &touch) && touch.index.rank)
                return false;
        wants |= task->kind == TASK_MAP && has_recurrence(task->op->regions[0]);
    }
    return wants;
}

void begin_total(const LoopBuilder *b, const Stmt *loop, const Access *place, OpKind combiner)
{
    loop_fill(b, place, op_identity(combiner, place->buffer->dtype));
    vec_push(b->cx, &loop->loop->reductions, (Reduction){*place, combiner, .accurate = true});
}

static void lower_tiles(Lowering *l, const LoopBuilder *b, const Kernel *kernel)
{
    enum { MOST_ROWS = 128 }; /* also the longest run that a column sum adds in order */
    Context *cx = b->cx;
    const Size *extent = kernel->tasks.at[0]->axes.at[0].extent, *zero = size_const(cx, 0);
    const Size *rows =
        wants_lanes_across_rows(kernel) ? size_const(cx, 1) : rows_per_tile(b, kernel, MOST_ROWS);
    Stmt *tiles = loop_index(b, size_ceildiv(extent, rows));
    Stmt *stmt = loop_open_range(b, loop_bounded_size(cx, tiles, zero, NULL));
    LoopBuilder inside = loop_inside(b, stmt, 0);
    Tile tile = {.row = kernel->row, .begin = size_mul(stmt->loop->counter->size, rows)};
    Stmt *count = loop_on_sizes(&inside, OP_MIN, rows, size_sub(extent, tile.begin));
    tile.count = size_is(rows, 1) ? rows : loop_bounded_size(cx, count, zero, rows);

    FOR_EACH (task, kernel->tasks) {
        FOR_EACH (touch, task->touches) {
            Storage *storage = touch.storage;
            if (touch_is_total(task, &touch)) {
                begin_total(b, stmt, &storage->place, fold_combiner(task->op));
            } else if (touch.writes && needs_place(storage)) {
                Shape shape = storage->value->shape;
                shape.dims[storage->tile_axis] = rows;
                storage->place = loop_declare_heap(&inside, storage->value->dtype, &shape);
                storage->tile_begin = tile.begin;
                loop_allocate(&inside, &storage->place);
                note_storage(l, storage, "buffer for one tile of rows");
            }
        }
    }
    FOR_EACH (nest, kernel->nests)
        lower_nest(l, &inside, nest, &tile);
    FOR_EACH (storage, kernel->dying)
        if (storage->tile_axis >= 0)
            loop_release(&inside, &storage->place);
    loop_append(b, stmt);
}

/* ---- Kernels ---- */

void lower_kernel(Lowering *l, const LoopBuilder *outer, const Kernel *kernel)
{
    const Task *first = kernel->tasks.at[0];
    LoopBuilder b = *outer;
    if (first->kind == TASK_RENAME) {
        lower_rename(&b, first);
        return;
    }
    if (first->kind == TASK_OP) {
        Value *result = first->op->results.at[0];
        bind_scalar(l, result,
                    element_compute(&(Elements){.lowering = l}, &b, result, &(Index){0}));
        return;
    }

    if (first->long_axes && !l->in_map)
        b.kernel = ++l->kernel_count;
    FOR_EACH (task, kernel->tasks) {
        b.origin = task->origin;
        if (task->op)
            note_on(l, task->op)->kernel = b.kernel;
        FOR_EACH (touch, task->touches)
            if (touch.writes && needs_place(touch.storage) && touch.storage->tile_axis < 0)
                place_target(l, &b, task, touch.storage);
    }
    if (kernel->tiled) {
        (l->planner.for_gpu ? lower_rows : lower_tiles)(l, &b, kernel);
    } else {
        FOR_EACH (nest, kernel->nests)
            lower_nest(l, &b, nest, NULL);
    }
    FOR_EACH (task, kernel->tasks)
        FOR_EACH (touch, task->touches)
            if (touch.writes && touch.index.rank == 0)
                bind_scalar(l, touch.storage->value, loop_load(&b, &touch.storage->place));
}
