/* Turns the ops of a region that are not inlined into tasks, with the copies that keep updates in
 * place correct. */
#include "ir/infer.h"
#include "loops/lister.h"

/* ---- Tasks that write arrays ---- */

static void assign(Lister *l, Storage *target, const Window *window, Value *source,
                   bool accumulates)
{
    Task *task = task_begin_assignment(l, target, window, source);
    task->accumulates = accumulates;
    trace_element(l, source, &task->point);
    task_end(l);
}

static Storage *copy_of(Lister *l, Value *value, const char *reason)
{
    Storage *copy = lister_storage(l, value, reason);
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
            return lister_binding(l, value)->storage->handed_on ? NULL
                                                                : lister_binding(l, value)->storage;
    }
}

static Storage *renamed(Lister *l, Storage *old, Value *value)
{
    Task *task = task_begin(l, TASK_RENAME);
    trace_shape(l, &value->shape);
    task->target.storage = lister_storage(l, value, old->reason);
    vec_push(l->cx, &task->inputs, old);
    old->handed_on = true;
    task_end(l);
    return task->target.storage;
}

/* A storage that holds `value` and that the current op may overwrite. */
static Storage *take(Lister *l, Value *value)
{
    Storage *storage = inherited(l, value);
    if (!storage)
        return copy_of(l, value, "a copy, since the original is constant, a view or still needed");
    return storage == lister_binding(l, value)->storage ? storage : renamed(l, storage, value);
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
    FOR_EACH (read, task->touches) {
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
    Task *trial = task_begin_assignment(l, NULL, window, source);
    trace_element(l, source, &trial->point);
    if (!reads_other_elements(trial, storage, window != NULL))
        return source;
    Value *copy = ir_new_value(l->cx, l->op->parent, source->dtype, &source->shape);
    lister_binding(l, copy)->storage =
        copy_of(l, source, "it overlaps the part that it is stored in");
    return copy;
}

static Storage *list_update(Lister *l, const Op *op)
{
    Value *base = op->operands.at[0];
    const Storage *old = inherited(l, base);
    const Window *window = op->attributes.window;
    Value *part = safe_from(l, old, old == lister_binding(l, base)->storage ? window : NULL,
                            op->operands.at[1]);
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

    Task *task = task_begin(l, TASK_SCATTER);
    task->sources = sources;
    task->accumulates = op->attributes.accumulate;
    task_add_axes(l, &sources.at[0]->shape);
    int indexed = sources.count - 1, index_rank = vec_last(sources)->shape.rank;
    task->target = (Touch){.storage = storage, .index.rank = base->shape.rank};
    for (int axis = 0; axis < task->point.rank; axis++) {
        task->axes.at[axis].ordered = axis < index_rank;
        if (axis >= index_rank)
            task->target.index.at[indexed + axis - index_rank] = task->point.at[axis];
    }
    FOR_EACH (source, sources) {
        Index at = index_part(&task->point, 0, source->shape.rank);
        trace_element(l, source, &at);
    }
    task_end(l);
    return storage;
}

static Storage *list_concat(Lister *l, const Op *op)
{
    Value *result = op->results.at[0];
    Storage *list = inherited(l, op->operands.at[0]);
    Values parts = values_concat(l->cx, op->operands, NO_VALUES);
    for (int i = 1; i < parts.count; i++)
        parts.at[i] = safe_from(l, list, NULL, parts.at[i]);
    Storage *storage = list ? renamed(l, list, result) : lister_storage(l, result, "concatenated");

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
    while (!lister_binding(l, base)->storage && base->op && op_form(base->op) == FORM_VIEW &&
           base->op->operands.count && base->op->operands.at[0]->shape.rank)
        base = base->op->operands.at[0];
    if (lister_binding(l, base)->storage)
        return value;
    Value *copy = ir_new_value(l->cx, l->op->parent, value->dtype, &value->shape);
    lister_binding(l, copy)->storage = copy_of(l, value, "read by a matrix product");
    return copy;
}

static Storage *list_fold(Lister *l, const Op *op)
{
    bool is_product = op_is_matrix_product(op);
    Values sources = {0};
    FOR_EACH (operand, op->operands)
        vec_push(l->cx, &sources, is_product ? in_memory(l, operand) : operand);
    Task *task = task_begin(l, is_product ? TASK_PRODUCT : TASK_FOLD);
    task->sources = sources;

    FoldSpace space = fold_space(op);
    for (int axis = 0; is_product && axis < space.kept; axis++)
        task->fold_point[axis] = task_add_axis(l, space.extents[axis], false);
    int larger = space.labels[1].count > space.labels[0].count;
    for (int side = 0; side < 2; side++) {
        const Axes *labels = &space.labels[side ^ larger];
        for (const int8_t *label = labels->at; label < labels->at + labels->count; label++)
            if (!task->fold_point[*label])
                task->fold_point[*label] =
                    task_add_axis(l, space.extents[*label], *label >= space.kept);
    }
    task->target.storage =
        lister_storage(l, op->results.at[0], is_product ? "a matrix product" : "a reduction");
    for (Index *at = &task->target.index; at->rank < space.kept; at->rank++)
        at->at[at->rank] = task->fold_point[at->rank];
    trace_fold(l, sources, &space, task->fold_point);
    task->target.storage->needs_row_major = is_product;
    FOR_EACH (read, task->touches)
        read.storage->needs_row_major |= is_product;
    task_end(l);
    if (space.kept == 0)
        lister_binding(l, op->results.at[0])->producer = task;
    return task->target.storage;
}

static Storage *list_formula(Lister *l, const Op *op)
{
    Value *result = op->results.at[0];
    Storage *storage = lister_storage(l, result, decision_of(l->plan, result)->reason);
    Task *task = task_begin_assignment(l, storage, NULL, result);
    task->defines = true;
    trace_formula(l, op, &task->point);
    task_end(l);
    return storage;
}

static Storage *list_array_op(Lister *l, const Op *op)
{
    bool is_long_concat =
        op->kind == OP_CONCAT && !dim_is_short(op->results.at[0]->shape.dims[op->attributes.axis]);
    if (op_form(op) != FORM_WHOLE && !is_long_concat)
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
    Task *task = task_begin(l, TASK_CHECK);
    task_add_axes(l, &op->operands.at[0]->shape);
    task->sources = op->operands;
    FOR_EACH (operand, op->operands)
        trace_element(l, operand, &task->point);
    task_end(l);
    note_check(l);
}

static void list_print(Lister *l, const Op *op)
{
    Storages shown = {0};
    FOR_EACH (operand, op->operands) {
        Storage *storage = operand->shape.rank ? lister_binding(l, operand)->storage : NULL;
        vec_push(l->cx, &shown,
                 storage || !operand->shape.rank ? storage : copy_of(l, operand, "printed"));
    }
    FOR_EACH (storage, shown)
        if (storage)
            storage->needs_row_major = true;
    task_begin(l, TASK_OP)->inputs = shown;
    task_end(l);
}

/* Ends the task of a control op. A map's sums need memory even if they are scalars. */
static void add_results(Lister *l, const Op *op, const Size *row)
{
    Task *task = l->task;
    FOR_EACH (result, op->results) {
        Storage *storage = result->shape.rank || row
                               ? lister_storage(l, result, "the result of a loop or branch")
                               : NULL;
        *lister_binding(l, result) = (Binding){.storage = storage, .producer = task};
        vec_push(l->cx, &task->results, storage);
        Index index = {result->shape.rank, {result->index < op->attributes.summed ? NULL : row}};
        if (storage)
            vec_push(l->cx, &task->touches,
                     (Touch){.storage = storage, .index = index, .writes = true});
    }
    FOR_EACH (touch, task->touches)
        touch.storage->needs_row_major = true;
    task_end(l);
}

static void list_control(Lister *l, const Op *op)
{
    Values passed = {0};
    if (op->kind == OP_IF)
        FOR_EACH (wanted, op_wanted_arrays(l->cx, op))
            if (inherited(l, wanted))
                vec_push(l->cx, &passed, wanted);
    Storages inputs = hand_on(l, op->kind == OP_IF ? passed : op->operands);
    Task *task = task_begin(l, TASK_OP);
    task->inputs = inputs;
    task->passed = passed;
    trace_regions(l, op, NULL);
    add_results(l, op, NULL);
}

static void list_map(Lister *l, const Op *op)
{
    task_begin(l, TASK_MAP);
    const Size *row = task_add_axis(l, op->attributes.size, false);
    trace_regions(l, op, row);
    add_results(l, op, row);
}

static void list_op(Lister *l, const Op *op)
{
    Value *result = op->results.count ? op->results.at[0] : NULL;
    if (op_info(op->kind)->class == CLASS_CONTROL) {
        (op->kind == OP_MAP ? list_map : list_control)(l, op);
    } else if (!result) {
        (op->kind == OP_CHECK ? list_check : list_print)(l, op);
    } else if (result->shape.rank == 0 && op_form(op) != FORM_WHOLE) {
        lister_binding(l, result)->producer = task_begin(l, TASK_OP);
        trace_formula(l, op, &(Index){0});
        task_end(l);
    } else {
        bool stored = result->shape.rank == 0 || decision_of(l->plan, result)->stored;
        Storage *storage = stored ? list_array_op(l, op) : NULL;
        lister_binding(l, result)->storage = storage;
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
        Storage *storage = lister_storage(&l, value, NULL);
        storage->place = lister_binding(&l, value)->storage->place;
        lister_binding(&l, value)->storage = storage;
    }
    for (; l.position < plan->region->ops.count; l.position++) {
        l.op = plan->region->ops.at[l.position];
        l.origin = l.op->origin;
        list_op(&l, l.op);
    }
    l.op = NULL;
    plan->yields = hand_on(&l, plan->region->yields);
}
