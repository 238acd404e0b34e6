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
    if (place_is_whole_result(&storage->place))
        loop_allocate(b, &storage->place);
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

bool task_appends(const Task *rename)
{
    return rename->op && rename->op->kind == OP_CONCAT;
}

static void lower_rename(const LoopBuilder *b, const Task *task)
{
    Storage *target = task->target.storage;
    const Shape *shape = &target->value->shape;
    Access old = task->inputs.at[0]->place;
    Shape old_shape = place_shape(&old);
    const Size *had = shape_elements(b->cx, &old_shape), *needs = shape_elements(b->cx, shape);
    bool grows = task_appends(task);
    target->place = place_reshaped(&old, shape);
    if (grows && target->destination && target->destination->buffer == old.buffer)
        return;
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
