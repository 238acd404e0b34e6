/* Turns the ops of a region that are not inlined into tasks, finds what each reads through the
 * formulas inlined into it, and orders each after those that it depends on. */
#include "ir/infer.h"
#include "loops/plan.h"

typedef struct {
    Plan *plan;
    Context *cx;
    int position;
    const Op *op; /* NULL at the yields */
    const Origin *origin;
    Task *last_effect;
    Task *task;             /* under construction */
    Map seen, seen_scalars; /* what it is known to read */
} Lister;

static Binding *binding(const Lister *l, const Value *value)
{
    return binding_of(l->plan->planner, value);
}

static Storage *new_storage(Lister *l, Value *value, const char *reason)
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
    const Binding *bound = binding(l, used);
    wait_for(l, bound->producer);
    if (bound->storage && !map_get(&l->seen_scalars, used)) {
        map_put(l->cx, &l->seen_scalars, used, used);
        vec_push(l->cx, &l->task->reads, (Touch){.storage = bound->storage});
    }
}

static void trace_formula(Lister *l, const Op *op, const Index *index);

static void trace(Lister *l, Value *value, const Index *index)
{
    if (value->shape.rank == 0) {
        wait_for_scalar(l, value);
    } else if (!element_map_get(&l->seen, value, index)) {
        element_map_put(l->cx, &l->seen, value, index, value);
        Storage *storage = binding(l, value)->storage;
        if (storage)
            vec_push(l->cx, &l->task->reads, (Touch){storage, *index});
        else
            trace_formula(l, value->op, index);
    }
}

static void trace_anywhere(Lister *l, Value *value)
{
    trace(l, value, &(Index){.rank = value->shape.rank});
}

static const Size *new_axis_symbol(Context *cx, const Size *extent)
{
    return size_symbol(
        cx, (Atom){.low = size_const(cx, 0), .high = size_offset(size_if_positive(extent), -1)});
}

static void trace_fold(Lister *l, const Op *op, const FoldSpace *space, const Size *const *point)
{
    for (int side = 0; side < op->operands.count; side++) {
        Index at = fold_operand_index(space, side, point);
        trace(l, op->operands.at[side], &at);
    }
}

static void trace_formula(Lister *l, const Op *op, const Index *index)
{
    ir_visit_uses(op, wait_for_scalar, l);
    if (op->kind == OP_REDUCE || op->kind == OP_CONTRACT) {
        FoldSpace space = fold_space(op);
        const Size *point[2 * MAX_RANK];
        for (int axis = 0; axis < space.rank; axis++)
            point[axis] =
                axis < space.kept ? index->at[axis] : new_axis_symbol(l->cx, space.extents[axis]);
        trace_fold(l, op, &space, point);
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
        if (op_merges_axes(op) && binding(l, operand)->storage)
            binding(l, operand)->storage->needs_row_major = true;
        trace(l, operand, &at);
    }
}

/* ---- Axes ---- */

static Task *begin_task(Lister *l, TaskKind kind)
{
    l->task = MAKE(l->cx, Task, .kind = kind, .op = l->op, .origin = l->origin);
    l->seen = l->seen_scalars = (Map){0};
    if (l->op)
        ir_visit_uses(l->op, wait_for_scalar, l);
    return l->task;
}

static const Size *add_axis(Lister *l, const Size *extent, bool folded)
{
    TaskAxis axis = {new_axis_symbol(l->cx, extent), extent, .folded = folded};
    vec_push(l->cx, &l->task->axes, axis);
    return axis.symbol;
}

static void add_axes(Lister *l, const Shape *shape)
{
    Index *point = &l->task->point;
    for (; point->rank < shape->rank; point->rank++)
        point->at[point->rank] = add_axis(l, shape->dims[point->rank], false);
}

static int position_in(const Index *index, const TaskAxis *axis)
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
        axis->unrolled = task->kind != TASK_PRODUCT && dim_is_short(axis->extent) &&
                         copies * axis->extent->constant <= MOST_COPIES && !loops_in_order;
        loops_in_order |= axis->ordered && !axis->unrolled;
        copies *= axis->unrolled ? axis->extent->constant : 1;
        task->long_axes += !axis->unrolled;
    }
    const Index *guide = NULL;
    for (int i = 0; task->kind == TASK_FOLD && !guide && i < task->reads.count; i++)
        if (spans_long_axes(task, &task->reads.at[i].index))
            guide = &task->reads.at[i].index;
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
    for (Touch *read = task->reads.at; read < task->reads.at + task->reads.count; read++)
        read->index = index_substitute(&read->index, renamed_symbol, &renamings);
    for (int axis = 0; axis < COUNT_OF(task->fold_point) && task->fold_point[axis]; axis++)
        task->fold_point[axis] =
            size_substitute(task->fold_point[axis], renamed_symbol, &renamings);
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

static void end_task(Lister *l)
{
    Task *task = l->task;
    sort_axes(task);
    if (task->long_axes)
        share_symbols(l, task);
    wait_for(l, l->last_effect);
    FOR_EACH (read, task->reads)
        use_storage(l, read.storage, false);
    FOR_EACH (input, task->inputs)
        use_storage(l, input, true);
    use_storage(l, task->target.storage, true);
    vec_push(l->cx, &l->plan->tasks, task);
}

/* ---- Tasks that write arrays ---- */

/* Begins target[window] = source, or all of the target if the window is NULL. */
static Task *begin_assignment(Lister *l, Storage *target, const Window *window, Value *source)
{
    Task *task = begin_task(l, TASK_ASSIGN);
    add_axes(l, &source->shape);
    task->target = (Touch){target, window ? window_to_array(window, &task->point) : task->point};
    vec_push(l->cx, &task->sources, source);
    for (int axis = 0; axis < source->shape.rank; axis++)
        FOR_EACH (symbol, source->shape.dims[axis]->symbols)
            wait_for_scalar(l, symbol->value);
    return task;
}

static void assign(Lister *l, Storage *target, const Window *window, Value *source,
                   bool accumulates)
{
    Task *task = begin_assignment(l, target, window, source);
    task->accumulates = accumulates;
    trace(l, source, &task->point);
    end_task(l);
}

static Storage *copy_of(Lister *l, Value *value, const char *reason)
{
    Storage *copy = new_storage(l, value, reason);
    assign(l, copy, NULL, value, false);
    return copy;
}

/* The storage that the current op takes over to get `value`, or NULL if it has to make a copy. */
static Storage *inherited(const Lister *l, Value *value)
{
    for (;; value = value->op->operands.at[0]) {
        const Decision *decision = decision_of(l->plan, value);
        if (!decision || decision->taken_at != l->position)
            return NULL;
        if (decision->stored)
            return binding(l, value)->storage->handed_on ? NULL : binding(l, value)->storage;
    }
}

static Storage *renamed(Lister *l, Storage *old, Value *value)
{
    Task *task = begin_task(l, TASK_RENAME);
    for (int axis = 0; axis < value->shape.rank; axis++)
        FOR_EACH (symbol, value->shape.dims[axis]->symbols)
            wait_for_scalar(l, symbol->value);
    task->target.storage = new_storage(l, value, old->reason);
    vec_push(l->cx, &task->inputs, old);
    old->handed_on = true;
    end_task(l);
    return task->target.storage;
}

/* A storage that holds `value` and that the current op may overwrite. */
static Storage *take(Lister *l, Value *value)
{
    Storage *storage = inherited(l, value);
    if (!storage)
        return copy_of(l, value, "a copy, since the original is constant, a view or still needed");
    return storage == binding(l, value)->storage ? storage : renamed(l, storage, value);
}

/* Takes values that leave the plan. All copies are made before any memory changes hands. */
static Storages hand_on(Lister *l, Values values)
{
    Storages taken = {NEW_ARRAY(l->cx, Storage *, values.count), values.count, 0};
    for (int i = 0; i < values.count; i++) {
        Storage *storage = values.at[i]->shape.rank ? inherited(l, values.at[i]) : NULL;
        if (values.at[i]->shape.rank)
            (taken.at[i] = storage ? storage : take(l, values.at[i]))->handed_on = true;
    }
    for (int i = 0; i < values.count; i++) {
        Storage *storage = taken.at[i];
        if (storage && !shape_equal(&storage->value->shape, &values.at[i]->shape))
            (taken.at[i] = renamed(l, storage, values.at[i]))->handed_on = true;
    }
    return taken;
}

static bool reads_other_elements(const Task *task, const Storage *storage, bool in_place)
{
    FOR_EACH (read, task->reads) {
        bool harmless =
            read.storage != storage || (in_place && index_equal(&read.index, &task->target.index));
        for (int k = 0; in_place && !harmless && k < read.index.rank; k++) {
            const Size *from = read.index.at[k], *to = task->target.index.at[k];
            bool one_is_fixed = true;
            FOR_EACH (axis, task->axes)
                one_is_fixed &= from && !size_uses(from, size_as_atom(axis.symbol));
            harmless = one_is_fixed && from && size_proves_different(from, to);
        }
        if (!harmless)
            return true;
    }
    return false;
}

/* `source`, or a copy of it if writing `storage` could change it while it is being read. With a
 * window, each element of the source is read just before that element of the window is written. */
static Value *safe_from(Lister *l, const Storage *storage, const Window *window, Value *source)
{
    if (!storage || source->shape.rank == 0)
        return source;
    Task *trial = begin_assignment(l, NULL, window, source);
    trace(l, source, &trial->point);
    if (!reads_other_elements(trial, storage, window != NULL))
        return source;
    Value *copy = ir_new_value(l->cx, l->op->parent, source->dtype, &source->shape);
    binding(l, copy)->storage = copy_of(l, source, "it overlaps the part that it is stored in");
    return copy;
}

static Storage *list_update(Lister *l, const Op *op)
{
    Value *base = op->operands.at[0];
    const Storage *old = inherited(l, base);
    const Window *window = op->attributes.window;
    Value *part =
        safe_from(l, old, old == binding(l, base)->storage ? window : NULL, op->operands.at[1]);
    Storage *storage = take(l, base);
    assign(l, storage, window, part, op->attributes.accumulate);
    return storage;
}

static Storage *list_scatter(Lister *l, const Op *op)
{
    Value *base = op->operands.at[0];
    Values sources = {0};
    FOR_EACH (source, values_slice(op->operands, 1, op->operands.count))
        vec_push(l->cx, &sources, safe_from(l, inherited(l, base), NULL, source));
    Storage *storage = take(l, base);

    Task *task = begin_task(l, TASK_SCATTER);
    task->sources = sources;
    task->accumulates = op->attributes.accumulate;
    add_axes(l, &sources.at[0]->shape);
    int indexed = sources.count - 1, index_rank = vec_last(sources)->shape.rank;
    task->target = (Touch){storage, {.rank = base->shape.rank}};
    for (int axis = 0; axis < task->point.rank; axis++) {
        task->axes.at[axis].ordered = axis < index_rank;
        if (axis >= index_rank)
            task->target.index.at[indexed + axis - index_rank] = task->point.at[axis];
    }
    FOR_EACH (source, sources) {
        Index at = index_part(&task->point, 0, source->shape.rank);
        trace(l, source, &at);
    }
    end_task(l);
    return storage;
}

static Storage *list_concat(Lister *l, const Op *op)
{
    Value *result = op->results.at[0];
    Storage *list = inherited(l, op->operands.at[0]);
    Values parts = values_concat(l->cx, op->operands, NO_VALUES);
    for (int i = 1; i < parts.count; i++)
        parts.at[i] = safe_from(l, list, NULL, parts.at[i]);
    Storage *storage = list ? renamed(l, list, result) : new_storage(l, result, "concatenated");

    Window window = window_whole(l->cx, &result->shape);
    WindowAxis *along = &window.axes[op->attributes.axis];
    for (int i = 0; i < parts.count; i++) {
        along->length = parts.at[i]->shape.dims[op->attributes.axis];
        if (i > 0 || !list)
            assign(l, storage, &window, parts.at[i], false);
        along->start = size_add(along->start, along->length);
    }
    return storage;
}

/* A matrix product reads through strides, which a formula from an outer region does not have. */
static Value *in_memory(Lister *l, Value *value)
{
    Value *base = value;
    while (!binding(l, base)->storage && base->op && op_form(base->op) == FORM_VIEW &&
           base->op->operands.count && base->op->operands.at[0]->shape.rank)
        base = base->op->operands.at[0];
    if (binding(l, base)->storage)
        return value;
    Value *copy = ir_new_value(l->cx, l->op->parent, value->dtype, &value->shape);
    binding(l, copy)->storage = copy_of(l, value, "read by a matrix product");
    return copy;
}

static Storage *list_fold(Lister *l, const Op *op)
{
    bool is_product = op_is_matrix_product(op);
    Values sources = {0};
    FOR_EACH (operand, op->operands)
        vec_push(l->cx, &sources, is_product ? in_memory(l, operand) : operand);
    Task *task = begin_task(l, is_product ? TASK_PRODUCT : TASK_FOLD);
    task->sources = sources;

    FoldSpace space = fold_space(op);
    for (int axis = 0; is_product && axis < space.kept; axis++)
        task->fold_point[axis] = add_axis(l, space.extents[axis], false);
    int larger = space.labels[1].count > space.labels[0].count;
    for (int side = 0; side < 2; side++) {
        const Axes *labels = &space.labels[side ^ larger];
        for (const int8_t *label = labels->at; label < labels->at + labels->count; label++)
            if (!task->fold_point[*label])
                task->fold_point[*label] = add_axis(l, space.extents[*label], *label >= space.kept);
    }
    task->target.storage =
        new_storage(l, op->results.at[0], is_product ? "a matrix product" : "a reduction");
    for (Index *at = &task->target.index; at->rank < space.kept; at->rank++)
        at->at[at->rank] = task->fold_point[at->rank];
    trace_fold(l, &(Op){.operands = sources}, &space, task->fold_point);
    task->target.storage->needs_row_major = is_product;
    FOR_EACH (read, task->reads)
        read.storage->needs_row_major |= is_product;
    end_task(l);
    if (space.kept == 0)
        binding(l, op->results.at[0])->producer = task;
    return task->target.storage;
}

static Storage *list_formula(Lister *l, const Op *op)
{
    Value *result = op->results.at[0];
    Storage *storage = new_storage(l, result, decision_of(l->plan, result)->reason);
    Task *task = begin_assignment(l, storage, NULL, result);
    task->defines = true;
    trace_formula(l, op, &task->point);
    end_task(l);
    return storage;
}

static Storage *list_array_op(Lister *l, const Op *op)
{
    if (op_form(op) != FORM_WHOLE)
        return list_formula(l, op);
    switch ((int)op->kind) {
    case OP_CONST: return MAKE(l->cx, Storage, .value = op->results.at[0], .tile_axis = -1);
    case OP_UPDATE: return list_update(l, op);
    case OP_SCATTER: return list_scatter(l, op);
    case OP_CONCAT: return list_concat(l, op);
    default: return list_fold(l, op);
    }
}

/* ---- Other tasks ---- */

static void list_check(Lister *l, const Op *op)
{
    Task *task = begin_task(l, TASK_CHECK);
    add_axes(l, &op->operands.at[0]->shape);
    task->sources = op->operands;
    FOR_EACH (operand, op->operands)
        trace(l, operand, &task->point);
    end_task(l);
}

static void list_print(Lister *l, const Op *op)
{
    Storages shown = {0};
    FOR_EACH (operand, op->operands) {
        Storage *storage = operand->shape.rank ? binding(l, operand)->storage : NULL;
        vec_push(l->cx, &shown,
                 storage || !operand->shape.rank ? storage : copy_of(l, operand, "printed"));
    }
    begin_task(l, TASK_OP)->inputs = shown;
    end_task(l);
}

static void list_control(Lister *l, const Op *op)
{
    Values passed = {0};
    if (op->kind == OP_IF)
        FOR_EACH (wanted, op_wanted_arrays(l->cx, op))
            if (inherited(l, wanted))
                vec_push(l->cx, &passed, wanted);
    Storages inputs = hand_on(l, op->kind == OP_IF ? passed : op->operands);
    Task *task = begin_task(l, TASK_OP);
    task->inputs = inputs;
    task->passed = passed;
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
        FOR_EACH (captured, op->regions[r]->captures)
            trace_anywhere(l, captured);
    end_task(l);
    FOR_EACH (result, op->results) {
        Storage *storage =
            result->shape.rank ? new_storage(l, result, "the result of a loop or branch") : NULL;
        *binding(l, result) = (Binding){.storage = storage, .producer = task};
        vec_push(l->cx, &task->results, storage);
        use_storage(l, storage, true);
    }
}

static void list_op(Lister *l, const Op *op)
{
    Value *result = op->results.count ? op->results.at[0] : NULL;
    if (op_info(op->kind)->class == CLASS_CONTROL) {
        list_control(l, op);
    } else if (!result) {
        (op->kind == OP_CHECK ? list_check : list_print)(l, op);
    } else if (result->shape.rank == 0 && op_form(op) != FORM_WHOLE) {
        binding(l, result)->producer = begin_task(l, TASK_OP);
        trace_formula(l, op, &(Index){0});
        end_task(l);
    } else {
        bool stored = result->shape.rank == 0 || decision_of(l->plan, result)->stored;
        Storage *storage = stored ? list_array_op(l, op) : NULL;
        binding(l, result)->storage = storage;
    }
    if (op->effects)
        l->last_effect = l->task;
}

void plan_tasks(Plan *plan)
{
    Lister l = {.plan = plan, .cx = plan->planner->cx, .origin = plan->origin};
    plan->tasks = (Tasks){0};
    plan->storages = (Storages){0};
    FOR_EACH (value, plan->owned) {
        Storage *storage = new_storage(&l, value, NULL);
        storage->place = binding(&l, value)->storage->place;
        binding(&l, value)->storage = storage;
    }
    for (; l.position < plan->region->ops.count; l.position++) {
        l.op = plan->region->ops.at[l.position];
        l.origin = l.op->origin;
        list_op(&l, l.op);
    }
    l.op = NULL;
    plan->yields = hand_on(&l, plan->region->yields);
}
