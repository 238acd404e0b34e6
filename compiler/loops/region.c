/* Lowers regions and functions: runs a plan's kernels in order, frees what dies, and leaves the
 * yields where they are wanted. */
#include "ir/entry.h"
#include "loops/lowering.h"

/* ---- Handing over ---- */

void settle(const LoopBuilder *b, const Yield *yield, const Access *to)
{
    if (yield->scalar) {
        loop_store(b, to, yield->scalar);
        return;
    }
    const Access *from = &yield->place;
    if (from->buffer == to->buffer)
        return;
    if (place_is_movable(to) && place_is_movable(from)) {
        loop_transfer(b, STMT_MOVE, to, from);
        return;
    }
    Shape shape = place_shape(from);
    Access target = to->index.rank ? *to : place_reshaped(to, &shape);
    if (place_is_movable(to))
        loop_allocate(b, &target);
    loop_copy(b, &target, from);
    loop_release(b, from);
}

void settle_all(const LoopBuilder *b, Yield *yields, const Access *targets, int count)
{
    for (int i = 0; i < count; i++) {
        for (int other = 0; other < count && !yields[i].scalar; other++) {
            const Access *from = &yields[i].place;
            if (other == i || from->buffer != targets[other].buffer)
                continue;
            Shape shape = place_shape(from);
            Access aside = (place_is_movable(from) ? loop_declare_heap
                                                   : loop_declare)(b, from->buffer->dtype, &shape);
            settle(b, &yields[i], &aside);
            yields[i].place = aside;
        }
    }
    for (int i = 0; i < count; i++)
        settle(b, &yields[i], &targets[i]);
}

/* ---- Regions ---- */

/* A small array is better kept in registers and copied at the end. */
static void suggest_destination(Storage *storage, const Access *destination)
{
    int64_t elements = storage ? shape_const_elements(&storage->value->shape) : 0;
    if (destination && destination->buffer && (elements < 0 || elements > MOST_LOCAL_ELEMENTS))
        storage->destination = destination;
}

/* Whether the array that a rename takes over can start out where the renamed one is wanted: it is
 * as large, or is the first part of a concatenation whose memory is there already. */
static bool can_share_destination(Context *cx, const Task *rename)
{
    const Storage *target = rename->target.storage;
    const Access *destination = target->destination;
    if (destination && task_appends(rename))
        return destination->index.rank == 0 && destination->buffer->kind == BUFFER_EXTERNAL;
    return shape_elements(cx, &target->value->shape) ==
           shape_elements(cx, &rename->inputs.at[0]->value->shape);
}

/* An array that a loop updates in place should start out where the loop's result is wanted. */
static void suggest_destinations(Lowering *l, const Plan *plan, const Access *destinations)
{
    for (int i = 0; destinations && i < plan->yields.count; i++)
        suggest_destination(plan->yields.at[i], &destinations[i]);
    FOR_EACH_REVERSED (task, plan->tasks) {
        const Op *op = task->op;
        if (task->kind == TASK_RENAME && can_share_destination(l->planner.cx, task))
            suggest_destination(task->inputs.at[0], task->target.storage->destination);
        if (task->kind != TASK_OP || (op->kind != OP_FOR && op->kind != OP_WHILE))
            continue;
        for (int i = 0; i < task->inputs.count; i++)
            if (task->inputs.at[i] && loop_updates_in_place(op, i))
                suggest_destination(task->inputs.at[i], task->results.at[i]->destination);
    }
}

static void lower_print(Lowering *l, const LoopBuilder *b, const Task *task)
{
    Stmt print = {.kind = STMT_PRINT, .message = &task->op->attributes};
    for (int i = 0; i < task->inputs.count; i++) {
        Storage *storage = task->inputs.at[i];
        vec_push(b->cx, &print.accesses,
                 storage ? storage_place(b->cx, storage)
                         : loop_variable(b, scalar_of(l, task->op->operands.at[i])));
    }
    loop_append(b, loop_new(b, print));
}

static void release(const LoopBuilder *b, const Storage *storage)
{
    if (!storage->handed_on && !storage->elided && storage->tile_axis < 0)
        loop_release(b, &storage->place);
}

Yield *lower_region(Lowering *l, const LoopBuilder *outer, const Region *region, Values owned,
                    const Access *places, const Access *destinations)
{
    LoopBuilder b = *outer;
    for (int i = 0; i < owned.count; i++)
        binding_of(&l->planner, owned.at[i])->storage = MAKE(b.cx, Storage, .place = places[i]);
    const Plan *plan = plan_region(&l->planner, region, b.origin, owned, !l->in_map);
    suggest_destinations(l, plan, destinations);
    FOR_EACH (storage, plan->storages)
        if (storage->users.count == 0)
            release(&b, storage);

    FOR_EACH (kernel, plan->kernels) {
        const Task *task = kernel->tasks.at[0];
        b.origin = task->origin;
        if (task->kind == TASK_OP && task->op->kind == OP_PRINT)
            lower_print(l, &b, task);
        else if (task->kind == TASK_OP && op_info(task->op->kind)->class == CLASS_CONTROL)
            lower_control(l, &b, task);
        else
            lower_kernel(l, &b, kernel);
        FOR_EACH (storage, kernel->dying)
            release(&b, storage);
    }

    Yield *yields = NEW_ARRAY(b.cx, Yield, region->yields.count);
    for (int i = 0; i < region->yields.count; i++)
        yields[i] = plan->yields.at[i] ? (Yield){.place = plan->yields.at[i]->place}
                                       : (Yield){.scalar = scalar_of(l, region->yields.at[i])};
    return yields;
}

/* ---- Functions ---- */

static LoopFunction *begin_function(Lowering *l, const Function *function, LoopBuilder *b)
{
    Context *cx = l->planner.cx;
    LoopFunction *lowered = MAKE(cx, LoopFunction, .name = function->name,
                                 .origin = function->origin, .body = NEW(cx, Block));
    *b = (LoopBuilder){.cx = cx, .block = lowered->body, .origin = function->origin};
    count_uses(l, function->body);
    return lowered;
}

static void add_scalar_param(Lowering *l, const LoopBuilder *b, LoopFunction *f, const Value *value)
{
    Stmt *param = loop_new(b, (Stmt){.kind = STMT_PARAMETER, .dtype = value->dtype});
    bind_scalar(l, value, param);
    vec_push(b->cx, &f->params, (LoopParam){.scalar = param});
}

static Access add_buffer_param(Context *cx, LoopFunction *f, Buffer description, const Shape *shape)
{
    description.length = shape_elements(cx, shape);
    Access place = {.buffer = loop_buffer(cx, description), .shape = *shape};
    vec_push(cx, &f->params, (LoopParam){.buffer = place.buffer});
    return place;
}

LoopFunction *lower_applied(Lowering *l, const Function *function)
{
    LoopFunction *lowered = map_get(&l->functions, function);
    if (lowered)
        return lowered;
    LoopBuilder b;
    lowered = begin_function(l, function, &b);
    FOR_EACH (param, function->body->params)
        add_scalar_param(l, &b, lowered, param);
    bool was_in_map = l->in_map;
    l->in_map = true;
    lowered->result = lower_region(l, &b, function->body, NO_VALUES, NULL, NULL)[0].scalar;
    l->in_map = was_in_map;
    map_put(b.cx, &l->functions, function, lowered);
    return lowered;
}

/* Adds the parameters for a result. Where the caller cannot know its shape, there are two, and the
 * second is for the dimensions. */
static Access add_result(Context *cx, LoopFunction *f, const Entry *entry, int index, Access *dims)
{
    const Value *result = entry->function->body->yields.at[index];
    bool is_sized = entry_value_is_sized(entry, entry->params.count + index);
    const char *name = string_printf(cx, "result.%d", index);
    Access place = add_buffer_param(cx, f,
                                    (Buffer){.kind = is_sized ? BUFFER_EXTERNAL : BUFFER_RESULT,
                                             .dtype = result->dtype,
                                             .name = name},
                                    &result->shape);
    if (!is_sized)
        *dims = add_buffer_param(
            cx, f, (Buffer){.dtype = DT_I64, .name = string_printf(cx, "%s.shape", name)},
            &(Shape){1, {size_const(cx, result->shape.rank)}});
    return place;
}

LoopFunction *lower_entry(Lowering *l, const Entry *entry)
{
    Context *cx = l->planner.cx;
    const Region *body = entry->function->body;
    LoopBuilder b;
    LoopFunction *f = begin_function(l, entry->function, &b);
    f->name = entry->name;

    /* The yields are the results, and then the updated parameters. */
    Access *targets = NEW_ARRAY(cx, Access, body->yields.count);
    Values updated = {0};
    FOR_EACH (param, body->params) {
        if (param->shape.rank == 0) {
            add_scalar_param(l, &b, f, param);
            int index = param->index - entry->size_names.count;
            vec_last(f->params).scalar->name =
                index < 0 ? entry->size_names.at[param->index] : entry->params.at[index].name;
            continue;
        }
        const EntryParam *described = &entry->params.at[param->index - entry->size_names.count];
        Access place = add_buffer_param(
            cx, f, (Buffer){.dtype = param->dtype, .name = described->name}, &param->shape);
        binding_of(&l->planner, param)->storage =
            MAKE(cx, Storage, .value = param, .tile_axis = -1, .place = place);
        if (described->is_updated) {
            targets[entry->result_count + updated.count] = place;
            vec_push(cx, &updated, param);
        }
    }
    Access *destinations = NEW_ARRAY(cx, Access, body->yields.count);
    Access *dims = NEW_ARRAY(cx, Access, entry->result_count);
    for (int i = 0; i < entry->result_count; i++) {
        targets[i] = add_result(cx, f, entry, i, &dims[i]);
        destinations[i] = targets[i];
    }

    Yield *yields = lower_region(l, &b, body, updated, targets + entry->result_count, destinations);
    for (int i = 0; i < entry->result_count; i++) {
        for (int axis = 0; dims[i].buffer && axis < targets[i].shape.rank; axis++) {
            Access dim = place_at(&dims[i], size_const(cx, axis));
            loop_store(&b, &dim, loop_index(&b, targets[i].shape.dims[axis]));
        }
        if (dims[i].buffer && yields[i].place.buffer != targets[i].buffer)
            loop_allocate(&b, &targets[i]);
    }
    settle_all(&b, yields, targets, entry->result_count + updated.count);
    return f;
}

Lowering *lowering_new(Context *cx, bool fuse, bool for_gpu)
{
    return MAKE(cx, Lowering, .planner = {.cx = cx, .fuse = fuse, .for_gpu = for_gpu});
}

OpNote lowering_note(const Lowering *l, const Op *op)
{
    const OpNote *note = map_get(&l->notes, op);
    return note ? *note : (OpNote){0};
}
