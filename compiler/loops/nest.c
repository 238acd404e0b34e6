/* Lowers a nest: loops over the axes that its tasks keep, around loops over those that they fold.
 * So every fold accumulates in variables, and the schedule may put the lanes on either kind. */
#include "loops/lowering.h"

typedef VEC(Access) Accesses;

typedef struct {
    Elements elements;
    const Nest *nest;
    const Tile *tile;
    Map positions;         /* from the symbol of an axis to where the loops stand along it */
    Accesses *totals;      /* for each fold, a variable for each copy of its unrolled, kept axes */
    bool nothing_unrolled; /* the innermost loop has taken in the short axes */
} NestBuilder;

OpKind fold_combiner(const Op *op)
{
    return op->kind == OP_REDUCE ? op->attributes.combiner : OP_ADD;
}

Stmt *open_axis(const LoopBuilder *b, const TaskAxis *axis, const Tile *tile)
{
    Stmt *stmt = loop_open_range(b, axis->extent);
    stmt->loop->independent = !axis->ordered;
    stmt->blocks[0]->hoists = true;
    if (!tile || axis->symbol != tile->row)
        return stmt;
    stmt->loop->count = tile->count;
    /* A tile of one row is indexed by the tile's own counter, which may then get the lanes. */
    if (size_is(tile->count, 1))
        stmt->loop->counter->size = tile->begin;
    else
        stmt->loop->begin = tile->begin;
    return stmt;
}

const Size *fixed_position(const Tile *tile, const TaskAxis *axis)
{
    return tile ? map_get(&tile->fixed, size_as_atom(axis->symbol)) : NULL;
}

static const Size *position_of(void *positions, const Atom *symbol)
{
    return map_get(positions, symbol);
}

static Index located(NestBuilder *n, const Index *index)
{
    return index_substitute(index, position_of, &n->positions);
}

/* ---- Unrolled axes ---- */

static int count_copies(const NestBuilder *n, const Task *task, bool folded)
{
    if (n->nothing_unrolled)
        return 1;
    int copies = 1;
    FOR_EACH (axis, task->axes)
        copies *= axis.unrolled && axis.folded == folded ? (int)axis.extent->constant : 1;
    return copies;
}

static void select_copy(NestBuilder *n, const Task *task, bool folded, int copy)
{
    FOR_EACH_REVERSED (axis, task->axes) {
        if (!axis.unrolled || axis.folded != folded || n->nothing_unrolled)
            continue;
        Context *cx = axis.extent->cx;
        map_put(cx, &n->positions, size_as_atom(axis.symbol),
                size_const(cx, copy % axis.extent->constant));
        copy /= (int)axis.extent->constant;
    }
}

/* ---- Tasks ---- */

static Access target_element(NestBuilder *n, const Task *task, const Index *index)
{
    Storage *storage = task->target.storage;
    return storage_element(n->elements.lowering, storage, &storage->value->shape, index);
}

/* All copies are computed before any is stored, since one may read what another overwrites. */
static void lower_writes(NestBuilder *n, const LoopBuilder *b, const Task *task)
{
    int copies = count_copies(n, task, false);
    Stmt *values[copies + 1];
    Index targets[copies + 1];
    for (int copy = 0; copy < copies; copy++) {
        select_copy(n, task, false, copy);
        Index point = located(n, &task->point);
        values[copy] = (task->defines ? element_compute : element_of)(&n->elements, b,
                                                                      task->sources.at[0], &point);
        targets[copy] = located(n, &task->target.index);
        for (int i = 1; i < task->sources.count; i++) {
            Index at = index_part(&point, 0, task->sources.at[i]->shape.rank);
            targets[copy].at[i - 1] =
                loop_size_of(b->cx, element_of(&n->elements, b, task->sources.at[i], &at));
        }
    }
    for (int copy = 0; copy < copies && !task->target.storage->elided; copy++) {
        Access element = target_element(n, task, &targets[copy]);
        if (task->accumulates)
            loop_combine(b, &element, OP_ADD, STMTS(values[copy]));
        else
            loop_store(b, &element, values[copy]);
    }
}

static void lower_check(NestBuilder *n, const LoopBuilder *b, const Task *task)
{
    for (int copy = 0; copy < count_copies(n, task, false); copy++) {
        select_copy(n, task, false, copy);
        Index point = located(n, &task->point);
        Stmts operands = {0};
        FOR_EACH (source, task->sources)
            vec_push(b->cx, &operands, element_of(&n->elements, b, source, &point));
        if (operands.at[0]->kind != STMT_CONSTANT || !operands.at[0]->constant.i)
            loop_append(b, loop_new(b, (Stmt){.kind = STMT_CHECK,
                                              .operands = operands,
                                              .message = &task->op->attributes}));
    }
    /* A later load must not be lifted above the check of its index. */
    b->block->hoists = false;
}

static void lower_terms(NestBuilder *n, const LoopBuilder *b, const Task *task, Accesses totals)
{
    for (int kept = 0; kept < totals.count; kept++) {
        select_copy(n, task, false, kept);
        for (int folded = 0; folded < count_copies(n, task, true); folded++) {
            select_copy(n, task, true, folded);
            const Size *point[COUNT_OF(task->fold_point)];
            for (int axis = 0; axis < task->axes.count; axis++)
                point[axis] = size_substitute(task->fold_point[axis], position_of, &n->positions);
            Stmts term = element_term(&n->elements, b, task->op, point, true);
            loop_combine(b, &totals.at[kept], term.count == 2 ? OP_FMA : fold_combiner(task->op),
                         term);
        }
    }
}

static void begin_totals(const NestBuilder *n, const LoopBuilder *b, const Task *task,
                         Accesses *totals)
{
    DType dtype = task->target.storage->value->dtype;
    Stmt *identity = loop_constant(b, dtype, op_identity(fold_combiner(task->op), dtype));
    for (int copy = 0; copy < count_copies(n, task, false); copy++)
        vec_push(b->cx, totals, loop_variable(b, identity));
}

static void store_totals(NestBuilder *n, const LoopBuilder *b, const Task *task, Accesses totals)
{
    for (int copy = 0; copy < totals.count; copy++) {
        select_copy(n, task, false, copy);
        Index index = located(n, &task->target.index);
        Access element = target_element(n, task, &index);
        Stmt *total = loop_load(b, &totals.at[copy]);
        if (n->tile && task->axes.at[0].folded)
            loop_combine(b, &element, fold_combiner(task->op), STMTS(total));
        else
            loop_store(b, &element, total);
    }
}

/* ---- Joining axes ---- */

static int count_mentions(const Index *index, const TaskAxis *axis, int *position)
{
    int count = 0;
    for (int k = 0; k < index->rank; k++) {
        if (index->at[k] && size_uses(index->at[k], size_as_atom(axis->symbol))) {
            *position = k;
            count++;
        }
    }
    return count;
}

/* Whether the task would be right with `inner` running on past its end in place of `outer`. */
static bool can_join(const Task *task, const TaskAxis *outer, const TaskAxis *inner)
{
    if (outer->folded != inner->folded || outer->ordered || inner->ordered)
        return false;
    FOR_EACH (counted, task->counted)
        if (size_uses(counted, size_as_atom(outer->symbol)) ||
            size_uses(counted, size_as_atom(inner->symbol)))
            return false;
    FOR_EACH (touch, task->touches) {
        int at = 0, inner_at = 0;
        int mentions = count_mentions(&touch.index, outer, &at);
        if (mentions != count_mentions(&touch.index, inner, &inner_at) || mentions > 1)
            return false;
        const Size *slope, *rest;
        if (mentions &&
            (inner_at != at + 1 || touch.index.at[inner_at] != inner->symbol ||
             touch.storage->value->shape.dims[inner_at] != inner->extent ||
             touch.storage->layout.count || touch.storage->tile_axis == inner_at ||
             !size_split_linear(touch.index.at[at], size_as_atom(outer->symbol), &slope, &rest) ||
             !size_is(slope, 1)))
            return false;
    }
    return true;
}

/* The last of the loops from `depth` on that can run as one. */
static int last_joined(const Nest *nest, int depth)
{
    for (; depth + 1 < nest->loops.count; depth++)
        FOR_EACH (task, nest->tasks)
            if (!can_join(task, &nest->loops.at[depth], &nest->loops.at[depth + 1]))
                return depth;
    return depth;
}

/* Whether the innermost loop can take in the short axes, as [n, 3] runs as one vector. */
static bool joins_short_axes(const Nest *nest, const Tile *tile)
{
    if (nest->loops.count && fixed_position(tile, &vec_last(nest->loops)))
        return false;
    const Task *first = nest->tasks.at[0];
    int count = first->axes.count - first->long_axes;
    FOR_EACH (task, nest->tasks) {
        if (!count || !nest->loops.count || task->axes.count - task->long_axes != count)
            return false;
        for (int i = task->long_axes; i < task->axes.count; i++) {
            TaskAxis outer = i == task->long_axes ? vec_last(nest->loops) : task->axes.at[i - 1];
            outer.folded &= task->kind == TASK_FOLD;
            if (task->axes.at[i].extent != first->axes.at[i].extent ||
                !can_join(task, &outer, &task->axes.at[i]))
                return false;
        }
    }
    return true;
}

/* Opens the loop at `*depth`, and moves that past the others that it stands for. The counter
 * becomes the position along the last of their axes. */
static Stmt *open_joined(NestBuilder *n, const LoopBuilder *b, int *depth)
{
    Context *cx = b->cx;
    const Nest *nest = n->nest;
    const TaskAxis *first = &nest->loops.at[*depth];
    int last = last_joined(nest, *depth), outer_axes = last - *depth;
    Stmt *stmt = open_axis(b, first, n->tile);
    const Size *begin =
                   n->tile && first->symbol == n->tile->row ? n->tile->begin : stmt->loop->begin,
               *count = stmt->loop->count;
    for (int i = *depth + 1; i <= last; i++)
        count = size_mul(count, nest->loops.at[i].extent);
    bool takes_short_axes = n->nothing_unrolled && last == nest->loops.count - 1;
    const Task *model = nest->tasks.at[0];
    for (int i = model->long_axes; takes_short_axes && i < model->axes.count; i++, outer_axes++)
        count = size_mul(count, model->axes.at[i].extent);
    if (outer_axes) {
        stmt = open_axis(b, &(TaskAxis){.extent = count}, NULL);
        map_put(cx, &n->elements.lowering->spans, stmt->loop->counter->size,
                context_copy(cx, &outer_axes, sizeof outer_axes));
    }

    const Size *counter = stmt->loop->counter->size, *zero = size_const(cx, 0);
    for (int i = *depth; i <= last; i++)
        map_put(cx, &n->positions, size_as_atom(nest->loops.at[i].symbol),
                i == last && !takes_short_axes ? counter
                : i == *depth                  ? begin
                                               : zero);
    FOR_EACH (task, nest->tasks)
        for (int i = task->long_axes; takes_short_axes && i < task->axes.count; i++)
            map_put(cx, &n->positions, size_as_atom(task->axes.at[i].symbol),
                    i == task->axes.count - 1 ? counter : zero);
    *depth = last + 1;
    return stmt;
}

/* ---- Loops ---- */

static LoopBuilder for_task(const LoopBuilder *b, const Task *task)
{
    LoopBuilder own = *b;
    own.origin = task->origin;
    return own;
}

static void lower_loops(NestBuilder *n, const LoopBuilder *b, int depth);

static void lower_loop(NestBuilder *n, const LoopBuilder *b, int depth)
{
    Tasks tasks = n->nest->tasks;
    if (depth == n->nest->loops.count) {
        for (int i = 0; i < tasks.count; i++) {
            LoopBuilder own = for_task(b, tasks.at[i]);
            if (tasks.at[i]->kind == TASK_FOLD)
                lower_terms(n, &own, tasks.at[i], n->totals[i]);
            else
                (tasks.at[i]->kind == TASK_CHECK ? lower_check : lower_writes)(n, &own,
                                                                               tasks.at[i]);
        }
        return;
    }
    const TaskAxis *axis = &n->nest->loops.at[depth];
    const Size *fixed = fixed_position(n->tile, axis);
    if (fixed) {
        map_put(b->cx, &n->positions, size_as_atom(axis->symbol), fixed);
        lower_loops(n, b, depth + 1);
        return;
    }
    Stmt *stmt = open_joined(n, b, &depth);
    for (int i = 0; axis->folded && i < tasks.count; i++)
        FOR_EACH (total, n->totals[i])
            vec_push(b->cx, &stmt->loop->reductions,
                     (Reduction){total, fold_combiner(tasks.at[i]->op), .accurate = true});
    LoopBuilder inside = loop_inside(b, stmt, 0);
    lower_loops(n, &inside, depth);
    loop_append(b, stmt);
}

static void lower_loops(NestBuilder *n, const LoopBuilder *b, int depth)
{
    const Nest *nest = n->nest;
    bool begins_folds = (depth == nest->loops.count || nest->loops.at[depth].folded) &&
                        (depth == 0 || !nest->loops.at[depth - 1].folded);
    for (int i = 0; begins_folds && i < nest->tasks.count; i++)
        if (nest->tasks.at[i]->kind == TASK_FOLD)
            begin_totals(n, b, nest->tasks.at[i], &n->totals[i]);
    lower_loop(n, b, depth);
    for (int i = 0; begins_folds && i < nest->tasks.count; i++) {
        LoopBuilder own = for_task(b, nest->tasks.at[i]);
        store_totals(n, &own, nest->tasks.at[i], n->totals[i]);
    }
}

void lower_nest(Lowering *l, const LoopBuilder *b, const Nest *nest, const Tile *tile)
{
    LoopBuilder own = for_task(b, vec_last(nest->tasks));
    TaskKind kind = nest->tasks.at[0]->kind;
    if (kind == TASK_PRODUCT || kind == TASK_MAP) {
        (kind == TASK_MAP ? lower_map : lower_product)(l, &own, nest->tasks.at[0], tile);
        return;
    }
    NestBuilder n = {.elements.lowering = l,
                     .nest = nest,
                     .tile = tile,
                     .totals = NEW_ARRAY(b->cx, Accesses, nest->tasks.count),
                     .nothing_unrolled = joins_short_axes(nest, tile)};
    FOR_EACH (task, nest->tasks)
        FOR_EACH (touch, task->touches)
            if (touch.storage->is_packed && !touch.writes)
                map_put(b->cx, &n.elements.packed, touch.value, touch.storage);
    lower_loops(&n, &own, 0);
}
