/* Lowers if, for, while and map. Scalars that cross a block go through variables. An array that is
 * updated in place stays in its buffer throughout; otherwise buffers trade their memory. */
#include "loops/lowering.h"

static bool is_small(const Shape *shape)
{
    int64_t elements = shape_const_elements(shape);
    return elements >= 0 && elements <= MOST_LOCAL_ELEMENTS;
}

static void bind_results(Lowering *l, const LoopBuilder *b, const Task *task, const Access *places)
{
    FOR_EACH (result, task->op->results) {
        const Access *place = &places[result->index];
        if (result->shape.rank)
            task->results.at[result->index]->place = place_reshaped(place, &result->shape);
        else
            bind_scalar(l, result, loop_load(b, place));
    }
}

/* ---- Branches ---- */

static void lower_if(Lowering *l, const LoopBuilder *b, const Task *task)
{
    const Op *op = task->op;
    int count = op->results.count;
    Access *passed = NEW_ARRAY(b->cx, Access, task->inputs.count);
    for (int i = 0; i < task->inputs.count; i++)
        passed[i] = task->inputs.at[i]->place;
    Access *places = NEW_ARRAY(b->cx, Access, count);
    for (int i = 0; i < count; i++) {
        /* A result that is yet to be allocated may get its size from the branches. */
        const Access *wanted = task->results.at[i] ? task->results.at[i]->destination : NULL;
        if (wanted && !place_is_whole_result(wanted))
            places[i] = place_reshaped(wanted, &op->results.at[i]->shape);
    }

    Stmt *stmt = loop_open_if(b, scalar_of(l, op->operands.at[0]));
    LoopBuilder branches[] = {loop_inside(b, stmt, 0), loop_inside(b, stmt, 1)};
    Yield *yields[2];
    for (int r = 0; r < 2; r++)
        yields[r] = lower_region(l, &branches[r], op->regions[r], task->passed, passed, places);
    for (int i = 0; i < count; i++) {
        const Value *result = op->results.at[i];
        if (result->shape.rank && yields[0][i].place.buffer == yields[1][i].place.buffer)
            places[i] = yields[0][i].place;
        else if (!places[i].buffer)
            places[i] = loop_declare(b, result->dtype, &result->shape);
        for (int r = 0; r < 2; r++)
            settle(&branches[r], &yields[r][i], &places[i]);
    }
    loop_append(b, stmt);
    bind_results(l, b, task, places);
}

/* ---- Loops ---- */

static bool is_update_of(const Value *value, const Value *base)
{
    const Op *op = value->op;
    if (value == base || !op || value->id < base->id)
        return value == base;
    if (op->kind == OP_IF)
        return is_update_of(op->regions[0]->yields.at[value->index], base) &&
               is_update_of(op->regions[1]->yields.at[value->index], base);
    if (op->kind == OP_FOR || op->kind == OP_WHILE)
        return value->index < op->regions[0]->params.count - 1 &&
               loop_updates_in_place(op, value->index) &&
               is_update_of(op->operands.at[value->index], base);
    return ((op->kind == OP_UPDATE && op_form(op) == FORM_WHOLE) || op->kind == OP_SCATTER ||
            op->kind == OP_CAST_SHAPE) &&
           is_update_of(op->operands.at[0], base);
}

static bool changes_size(const Region *body, const Value *param)
{
    for (int axis = 0; axis < param->shape.rank; axis++)
        if (ir_region_defines_size(body, param->shape.dims[axis]))
            return true;
    return false;
}

bool loop_updates_in_place(const Op *loop, int carried)
{
    const Region *body = loop->regions[0];
    const Value *param = body->params.at[carried + 1];
    return !changes_size(body, param) && is_update_of(body->yields.at[carried], param);
}

/* Where a carried value lives between trips. */
static Access carried_place(Lowering *l, const LoopBuilder *b, const Task *task, int index)
{
    if (!task->inputs.at[index])
        return loop_variable(b, scalar_of(l, task->op->operands.at[index]));
    const Value *param = task->op->regions[0]->params.at[index + 1];
    Access initial = task->inputs.at[index]->place;
    bool suits = is_small(&param->shape)
                     ? initial.buffer->kind == BUFFER_LOCAL
                     : place_is_movable(&initial) || loop_updates_in_place(task->op, index);
    if (suits)
        return place_reshaped(&initial, &param->shape);
    Access place = loop_declare(b, param->dtype, &param->shape);
    settle(b, &(Yield){.place = initial}, &place);
    return place;
}

/* The identity of addition is -0.0, which leaves even a zero unchanged. */
static Scalar exact_identity(OpKind combiner, DType dtype)
{
    return combiner == OP_ADD && dtype_is_float(dtype) ? (Scalar){.f = -0.0}
                                                       : op_identity(combiner, dtype);
}

static void bind_counter(Lowering *l, const Op *op, const Stmt *stmt)
{
    const Value *counter = op->regions[0]->params.at[0];
    stmt->loop->counter->size = counter->size;
    bind_scalar(l, counter, stmt->loop->counter);
}

static Stmt *open_loop(Lowering *l, const LoopBuilder *b, const Op *op)
{
    Stmt *stmt = op->kind == OP_WHILE ? loop_open_while(b, scalar_of(l, vec_last(op->operands)))
                                      : loop_open_range(b, op->attributes.size);
    stmt->loop->independent = false;
    bind_counter(l, op, stmt);
    return stmt;
}

/* The place of a result that is not carried: a count of trips, or a stack of rows. */
static Access collected_place(Lowering *l, const LoopBuilder *b, Storage *storage)
{
    if (!storage)
        return loop_variable(b, loop_constant(b, DT_I64, (Scalar){0}));
    place_storage(l, b, storage);
    return storage->place;
}

static void lower_loop(Lowering *l, const LoopBuilder *b, const Task *task)
{
    Context *cx = b->cx;
    const Op *op = task->op;
    const Region *body = op->regions[0];
    int count = op->results.count, carried = body->params.count - 1;
    Stmt *stmt = open_loop(l, b, op);
    LoopBuilder inside = loop_inside(b, stmt, 0);

    Access *places = NEW_ARRAY(cx, Access, count), *rows = NEW_ARRAY(cx, Access, count);
    Reduction *totals = NEW_ARRAY(cx, Reduction, carried); /* with no place, where it is not one */
    Values owned = {0};
    VEC(Access) owned_places = {0};
    for (int i = 0; i < carried; i++) {
        places[i] = carried_place(l, b, task, i);
        Value *param = body->params.at[i + 1];
        OpKind combiner;
        if (param->shape.rank) {
            vec_push(cx, &owned, param);
            vec_push(cx, &owned_places, places[i]);
        } else if (is_accumulator(l, op, i, &combiner)) {
            totals[i] = (Reduction){places[i], combiner, .accurate = false};
            vec_push(cx, &stmt->loop->reductions, totals[i]);
            bind_scalar(
                l, param,
                loop_constant(&inside, param->dtype, exact_identity(combiner, param->dtype)));
        } else {
            bind_scalar(l, param, loop_load(&inside, &places[i]));
        }
    }
    for (int i = carried; i < count; i++) {
        places[i] = collected_place(l, b, task->results.at[i]);
        if (op->kind == OP_FOR)
            rows[i] = place_at(&places[i], stmt->loop->counter->size);
    }

    Yield *yields = lower_region(l, &inside, body, owned, owned_places.at, rows);
    if (op->kind == OP_WHILE) {
        stmt->loop->again = yields[carried].scalar;
        loop_store(&inside, &places[carried],
                   loop_index(&inside, size_offset(stmt->loop->counter->size, 1)));
    }
    /* A row may lie in a carried buffer, so rows go first. */
    for (int i = carried; op->kind == OP_FOR && i < count; i++)
        settle(&inside, &yields[i], &rows[i]);
    Access *targets = NEW_ARRAY(cx, Access, carried);
    int kept = 0;
    for (int i = 0; i < carried; i++) {
        if (totals[i].place.buffer) {
            loop_combine(&inside, &places[i], totals[i].combiner, STMTS(yields[i].scalar));
        } else {
            targets[kept] = places[i];
            yields[kept++] = yields[i];
        }
    }
    settle_all(&inside, yields, targets, kept);
    loop_append(b, stmt);
    bind_results(l, b, task, places);
}

void lower_control(Lowering *l, const LoopBuilder *b, const Task *task)
{
    ASSERT(task->op->kind != OP_CALL);
    note_on(l, task->op)->kernel = b->kernel;
    (task->op->kind == OP_IF ? lower_if : lower_loop)(l, b, task);
}

/* ---- Maps ---- */

void lower_map(Lowering *l, const LoopBuilder *b, const Task *task, const Tile *tile)
{
    const Op *op = task->op;
    Stmt *stmt = open_axis(b, task->axes.at, tile);
    stmt->blocks[0]->hoists = false;
    bool is_fixed = fixed_position(tile, task->axes.at) != NULL;
    if (tile && size_is(tile->count, 1))
        bind_scalar(l, op->regions[0]->params.at[0], loop_index(b, tile->begin));
    else
        bind_counter(l, op, stmt);
    Access *rows = NEW_ARRAY(b->cx, Access, op->results.count);
    for (int i = 0; i < op->results.count; i++) {
        Storage *storage = task->results.at[i];
        if (i >= op->attributes.summed)
            rows[i] = storage_element(l, storage, &storage->value->shape,
                                      &(Index){1, {stmt->loop->counter->size}});
        else if (tile)
            vec_push(b->cx, &stmt->loop->reductions,
                     (Reduction){storage->place, OP_ADD, .accurate = true});
        else
            begin_total(b, stmt, &storage->place, OP_ADD);
    }

    LoopBuilder inside = is_fixed ? *b : loop_inside(b, stmt, 0);
    bool was_in_map = l->in_map;
    l->in_map = true;
    const Yield *yields = lower_region(l, &inside, op->regions[0], NO_VALUES, NULL, rows);
    l->in_map = was_in_map;
    for (int i = 0; i < op->results.count; i++) {
        const Access *sum = &task->results.at[i]->place;
        if (rows[i].buffer) {
            settle(&inside, &yields[i], &rows[i]);
        } else if (yields[i].scalar) {
            loop_combine(&inside, sum, OP_ADD, STMTS(yields[i].scalar));
        } else {
            loop_combine_places(&inside, sum, OP_ADD, &yields[i].place);
            loop_release(&inside, &yields[i].place);
        }
    }
    if (!is_fixed)
        loop_append(b, stmt);
}
