/* Builds one task: finds what it reads through the formulas inlined into it, orders its axes, and
 * puts it after the tasks that it depends on. */
#include "loops/lister.h"

Binding *lister_binding(const Lister *l, const Value *value)
{
    return binding_of(l->plan->planner, value);
}

Storage *lister_storage(Lister *l, Value *value, const char *reason)
{
    Storage *storage =
        MAKE(l->cx, Storage, .value = value, .owner = l->plan, .tile_axis = -1, .reason = reason);
    vec_push(l->cx, &l->plan->storages, storage);
    return storage;
}

/* ---- Reads ---- */

static void wait_for(Lister *l, Task *earlier)
{
    Task *task = l->task;
    if (earlier && earlier != task && (!task->after.count || vec_last(task->after) != earlier))
        vec_push(l->cx, &task->after, earlier);
}

static void wait_for_scalar(void *state, Value *used)
{
    Lister *l = state;
    if (used->shape.rank || used->region != l->plan->region)
        return;
    const Binding *bound = lister_binding(l, used);
    wait_for(l, bound->producer);
    if (bound->storage && !map_get(&l->seen_scalars, used)) {
        map_put(l->cx, &l->seen_scalars, used, used);
        vec_push(l->cx, &l->task->touches, (Touch){.storage = bound->storage});
    }
}

void trace_element(Lister *l, Value *value, const Index *index)
{
    if (value->shape.rank == 0) {
        wait_for_scalar(l, value);
    } else if (!element_map_get(&l->seen, value, index)) {
        element_map_put(l->cx, &l->seen, value, index, value);
        Storage *storage = lister_binding(l, value)->storage;
        if (storage)
            vec_push(l->cx, &l->task->touches, (Touch){storage, *index, value, false});
        else
            trace_formula(l, value->op, index);
    }
}

void trace_shape(Lister *l, const Shape *shape)
{
    for (int axis = 0; axis < shape->rank; axis++)
        FOR_EACH (symbol, shape->dims[axis]->symbols)
            wait_for_scalar(l, symbol->value);
}

static void trace_captured(Lister *l, const Op *outer, const Region *region, const Size *row)
{
    const Size *counter = row ? outer->regions[0]->params.at[0]->size : NULL;
    for (int i = 0; i <= region->ops.count; i++) {
        const Op *op = i < region->ops.count ? region->ops.at[i] : NULL;
        FOR_EACH (used, op ? op->operands : region->yields) {
            if (!used->shape.rank || ir_region_defines(outer->regions[0], used))
                continue;
            Index index = {.rank = used->shape.rank};
            for (int k = 0; op && op->kind == OP_SLICE && k < index.rank; k++) {
                const WindowAxis *axis = &op->attributes.window->axes[k];
                index.at[k] = !axis->step && axis->start == counter ? row : NULL;
            }
            trace_element(l, used, &index);
        }
        for (int r = 0; op && r < COUNT_OF(op->regions) && op->regions[r]; r++)
            trace_captured(l, outer, op->regions[r], row);
    }
}

void trace_regions(Lister *l, const Op *op, const Size *row)
{
    if (row) {
        trace_captured(l, op, op->regions[0], row);
        return;
    }
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
        FOR_EACH (captured, op->regions[r]->captures)
            trace_element(l, captured, &(Index){.rank = captured->shape.rank});
}

static const Size *new_axis_symbol(Context *cx, const Size *extent)
{
    return size_symbol(
        cx, (Atom){.low = size_const(cx, 0), .high = size_offset(size_if_positive(extent), -1)});
}

void trace_fold(Lister *l, Values operands, const FoldSpace *space, const Size *const *point)
{
    for (int side = 0; side < operands.count; side++) {
        Index at = fold_operand_index(space, side, point);
        trace_element(l, operands.at[side], &at);
    }
}

void trace_formula(Lister *l, const Op *op, const Index *index)
{
    ir_visit_uses(op, wait_for_scalar, l);
    l->is_partial |= ir_is_partial(op);
    if (op->kind == OP_GATHER)
        note_gather(l, op, index);
    for (int axis = 0; axis < index->rank; axis++)
        if (index->at[axis] && op_counts_along(op, axis))
            vec_push(l->cx, &l->task->counted, index->at[axis]);
    if (op->kind == OP_REDUCE || op->kind == OP_CONTRACT) {
        FoldSpace space = fold_space(op);
        const Size *point[2 * MAX_RANK];
        for (int axis = 0; axis < space.rank; axis++)
            point[axis] =
                axis < space.kept ? index->at[axis] : new_axis_symbol(l->cx, space.extents[axis]);
        trace_fold(l, op->operands, &space, point);
        return;
    }
    for (int i = 0; i < op->operands.count; i++) {
        Value *operand = op->operands.at[i];
        Index at = *index;
        if (op_form(op) == FORM_VIEW || (op->kind == OP_GATHER && i == 0))
            at = view_operand_index(l->cx, op, index);
        else if (op->kind == OP_GATHER)
            at = index_part(index, 0, operand->shape.rank);
        else if (op->kind == OP_UPDATE && i == 1)
            at = array_to_window(op->attributes.window, index);
        else if (op->kind == OP_CONCAT)
            at.at[op->attributes.axis] =
                new_axis_symbol(l->cx, operand->shape.dims[op->attributes.axis]);
        /* Memory is read under the new shape, so only axes that stay where they are can be told. */
        for (int axis = 0, same = true; op_merges_axes(op) && axis < at.rank; axis++) {
            same &=
                axis < index->rank && operand->shape.dims[axis] == op->attributes.shape.dims[axis];
            at.at[axis] = same ? at.at[axis] : NULL;
        }
        if (op_merges_axes(op) && lister_binding(l, operand)->storage)
            lister_binding(l, operand)->storage->needs_row_major = true;
        trace_element(l, operand, &at);
    }
}

/* ---- Axes ---- */

Task *task_begin(Lister *l, TaskKind kind)
{
    l->task = MAKE(l->cx, Task, .kind = kind, .op = l->op, .origin = l->origin);
    l->seen = l->seen_scalars = (Map){0};
    l->is_partial = !l->op || l->op->effects || l->op->regions[0] || ir_is_partial(l->op);
    if (l->op)
        ir_visit_uses(l->op, wait_for_scalar, l);
    return l->task;
}

const Size *task_add_axis(Lister *l, const Size *extent, bool folded)
{
    TaskAxis axis = {new_axis_symbol(l->cx, extent), extent, .folded = folded};
    vec_push(l->cx, &l->task->axes, axis);
    return axis.symbol;
}

void task_add_axes(Lister *l, const Shape *shape)
{
    Index *point = &l->task->point;
    for (; point->rank < shape->rank; point->rank++)
        point->at[point->rank] = task_add_axis(l, shape->dims[point->rank], false);
}

int position_in(const Index *index, const TaskAxis *axis)
{
    for (int k = 0; k < index->rank; k++)
        if (index->at[k] && size_uses(index->at[k], size_as_atom(axis->symbol)))
            return k;
    return -1;
}

static bool spans_long_axes(const Task *task, const Index *index)
{
    FOR_EACH (axis, task->axes)
        if (!axis.unrolled && position_in(index, &axis) < 0)
            return false;
    return true;
}

/* Puts the long axes first, in the order in which they lie in memory. */
static void sort_axes(Task *task)
{
    enum { MOST_COPIES = 64 };
    int64_t copies = 1;
    bool loops_in_order = false; /* unrolling an axis outside such a loop would reorder it */
    for (int i = task->axes.count - 1; i >= 0; i--) {
        TaskAxis *axis = &task->axes.at[i];
        axis->unrolled = task->kind != TASK_PRODUCT && task->kind != TASK_MAP &&
                         dim_is_short(axis->extent) &&
                         copies * axis->extent->constant <= MOST_COPIES && !loops_in_order;
        loops_in_order |= axis->ordered && !axis->unrolled;
        copies *= axis->unrolled ? axis->extent->constant : 1;
        task->long_axes += !axis->unrolled;
    }
    const Index *guide = NULL;
    for (int i = 0; task->kind == TASK_FOLD && !guide && i < task->touches.count; i++)
        if (spans_long_axes(task, &task->touches.at[i].index))
            guide = &task->touches.at[i].index;
    for (int i = 1; i < task->axes.count; i++) {
        for (TaskAxis *axis = &task->axes.at[i]; axis > task->axes.at && !axis->unrolled; axis--) {
            if (!axis[-1].unrolled &&
                (!guide || position_in(guide, &axis[-1]) <= position_in(guide, axis)))
                break;
            TaskAxis outer = axis[-1];
            axis[-1] = *axis;
            *axis = outer;
        }
    }
}

static const Size *renamed_symbol(void *renamings, const Atom *symbol)
{
    return map_get(renamings, symbol);
}

/* Gives the long axes the symbols that every task has for such axes. */
static void share_symbols(Lister *l, Task *task)
{
    Map renamings = {0};
    for (int i = 0; i < task->long_axes; i++) {
        TaskAxis *axis = &task->axes.at[i];
        Map *known = &l->plan->planner->axis_symbols[i];
        if (!map_get(known, axis->extent))
            map_put(l->cx, known, axis->extent, axis->symbol);
        map_put(l->cx, &renamings, size_as_atom(axis->symbol), map_get(known, axis->extent));
        axis->symbol = map_get(known, axis->extent);
    }
    task->point = index_substitute(&task->point, renamed_symbol, &renamings);
    task->target.index = index_substitute(&task->target.index, renamed_symbol, &renamings);
    for (Touch *read = task->touches.at; read < task->touches.at + task->touches.count; read++)
        read->index = index_substitute(&read->index, renamed_symbol, &renamings);
    for (Reliance *r = task->reliances.at; r < task->reliances.at + task->reliances.count; r++)
        r->index = index_substitute(&r->index, renamed_symbol, &renamings);
    for (int i = 0; i < task->counted.count; i++)
        task->counted.at[i] = size_substitute(task->counted.at[i], renamed_symbol, &renamings);
    for (int axis = 0; axis < COUNT_OF(task->fold_point) && task->fold_point[axis]; axis++)
        task->fold_point[axis] =
            size_substitute(task->fold_point[axis], renamed_symbol, &renamings);
}

Task *task_begin_assignment(Lister *l, Storage *target, const Window *window, Value *source)
{
    Task *task = task_begin(l, TASK_ASSIGN);
    task_add_axes(l, &source->shape);
    task->target = (Touch){.storage = target,
                           .index = window ? window_to_array(window, &task->point) : task->point};
    vec_push(l->cx, &task->sources, source);
    trace_shape(l, &source->shape);
    return task;
}

/* ---- Dependences ---- */

static void use_storage(Lister *l, Storage *storage, bool writes)
{
    if (!storage || storage->owner != l->plan)
        return;
    wait_for(l, storage->writer);
    if (writes) {
        FOR_EACH (reader, storage->readers)
            wait_for(l, reader);
        storage->writer = l->task;
        storage->readers = (Tasks){0};
    } else {
        vec_push(l->cx, &storage->readers, l->task);
    }
    if (!storage->users.count || vec_last(storage->users) != l->task)
        vec_push(l->cx, &storage->users, l->task);
}

void task_end(Lister *l)
{
    Task *task = l->task;
    sort_axes(task);
    if (task->long_axes)
        share_symbols(l, task);
    if (l->is_partial)
        wait_for(l, l->last_effect);
    pack_operands(l);
    task->target.writes = true;
    if (task->target.storage)
        vec_push(l->cx, &task->touches, task->target);
    FOR_EACH (touch, task->touches)
        use_storage(l, touch.storage, touch.writes);
    FOR_EACH (input, task->inputs)
        use_storage(l, input, true);

    vec_push(l->cx, &l->plan->tasks, task);
}
