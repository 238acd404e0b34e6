/* Fusion by row. Tasks join one kernel when they run over the same rows and each row depends only
 * on that row, even through reductions along other axes. Within a kernel, tasks that agree on all
 * of their loops join one nest. What is made and used in one nest needs no memory, and what is made
 * and used in one kernel needs only a tile of rows. */
#include "loops/plan.h"

#include <string.h>

enum {
    LOOK_BACK = 200,   /* kernels that a task may be moved across */
    MOST_TASKS = 96,   /* in a kernel */
    MOST_IN_NEST = 24, /* beyond this a loop runs out of registers and prefetch streams */
};

/* ---- Conflicts ---- */

static bool follows_axis(const Size *at, const Size *axis)
{
    const Size *slope, *rest;
    if (!at || !size_split_linear(at, size_as_atom(axis), &slope, &rest) ||
        !size_is_const(slope, NULL) || size_is(slope, 0))
        return false;
    FOR_EACH (symbol, rest->symbols)
        if (!symbol->value)
            return false;
    return true;
}

/* Whether two indexes meet only on the same trip along the axis. */
static bool in_step(const Index *a, const Index *b, const Size *axis)
{
    for (int k = 0; k < a->rank && k < b->rank; k++)
        if (a->at[k] == b->at[k] && follows_axis(a->at[k], axis))
            return true;
    return false;
}

typedef enum {
    UNRELATED,
    ORDERED,   /* as DEPENDENT, but with nothing to gain */
    SHARING,   /* they read the same rows */
    DEPENDENT, /* one needs the other, but only on the same trip */
    CONFLICTING,
} Relation;

static bool all_in_step(const Index *a, const Index *b, const TaskAxis *axes, int count)
{
    for (int axis = 0; axis < count; axis++)
        if (!in_step(a, b, axes[axis].symbol))
            return false;
    return true;
}

static Relation relate_to_check(const Task *check, const Task *task, const TaskAxis *axes,
                                int count)
{
    if (check->kind != TASK_CHECK)
        return UNRELATED;
    if (task->needs_all_checks || task->kind == TASK_MAP)
        return CONFLICTING;
    Relation relation = UNRELATED;
    FOR_EACH (reliance, task->reliances)
        if (reliance.check == check && relation != CONFLICTING)
            relation =
                all_in_step(&reliance.index, &check->point, axes, count) ? DEPENDENT : CONFLICTING;
    return relation;
}

static Relation relate(const Task *a, const Task *b, const TaskAxis *axes, int count)
{
    Relation relation = relate_to_check(a, b, axes, count);
    bool with_map = a->kind == TASK_MAP || b->kind == TASK_MAP, is_ordered = false;
    for (const Touch *x = a->touches.at; x < a->touches.at + a->touches.count; x++) {
        for (const Touch *y = b->touches.at; y < b->touches.at + b->touches.count; y++) {
            if (x->storage != y->storage)
                continue;
            bool together = all_in_step(&x->index, &y->index, axes, count);
            Relation found = x->writes || y->writes ? (together ? DEPENDENT : CONFLICTING)
                                                    : (together ? SHARING : UNRELATED);
            /* A map's trips may be long, and tiles of many would balance worse than they do. */
            if (with_map && found != CONFLICTING && x->index.rank < 2)
                found = found == DEPENDENT ? ORDERED : UNRELATED;
            relation = found > relation ? found : relation;
            is_ordered |= found == ORDERED;
        }
    }
    return is_ordered && relation == SHARING ? DEPENDENT : relation;
}

bool kernel_shares_axis(const Kernel *kernel, int axis)
{
    const Task *first = kernel->tasks.at[0];
    FOR_EACH (task, kernel->tasks) {
        const TaskAxis *axes = task->axes.at;
        if (task->long_axes <= axis || axes[axis].symbol != first->axes.at[axis].symbol ||
            axes[axis].ordered || axes[axis].folded != axes[0].folded)
            return false;
        FOR_EACH (other, kernel->tasks)
            if (other != task && relate(task, other, axes, axis + 1) == CONFLICTING)
                return false;
    }
    return true;
}

/* ---- Kernels ---- */

static bool shares_loops(const Task *task)
{
    return task->kind != TASK_PRODUCT && task->kind != TASK_MAP;
}

/* Whether a product may be x.T @ x. The runtime computes half of that, if it is given the whole.
 * x @ x.T may be far larger than x, so it is better off in tiles. */
static bool may_be_symmetric(const Task *task)
{
    const Touch *touches = task->touches.at;
    return task->kind == TASK_PRODUCT && task->touches.count == 3 &&
           touches[0].storage == touches[1].storage && task->long_axes == 3 &&
           task->axes.at[0].extent == task->axes.at[1].extent &&
           touches[0].index.at[0] == task->axes.at[2].symbol;
}

static const Size *row_of(const Task *task)
{
    if (!task->long_axes || may_be_symmetric(task) || task->axes.at[0].ordered ||
        (task->op && task->op->effects & EFFECT_PRINT))
        return NULL;
    return task->axes.at[0].symbol;
}

static bool has_axis(const Touch *touch, const TaskAxis *axis)
{
    for (int k = 0; k < touch->index.rank; k++)
        if (!touch->index.at[k] || size_uses(touch->index.at[k], size_as_atom(axis->symbol)))
            return true;
    return false;
}

/* Whether the task sums down the columns of an array that is a formula of smaller ones. */
static bool folds_pairs(const Plan *plan, const Task *task)
{
    if (task->kind != TASK_FOLD || task->long_axes < 2 || !task->axes.at[0].folded ||
        task->axes.at[task->long_axes - 1].folded)
        return false;
    FOR_EACH (touch, task->touches) {
        const Decision *decision = decision_of(plan, touch.storage->value);
        bool is_whole = !(decision && decision->expands);
        for (int i = 0; i < task->long_axes; i++)
            is_whole &= (i && task->axes.at[i].folded) || has_axis(&touch, &task->axes.at[i]);
        if (is_whole)
            return false;
    }
    return true;
}

/* A trip on a GPU has little room for partial sums: for no array of them if it is a map's, which
 * may have a single thread, and for no table of them beside other work. */
static bool crowds(const Plan *plan, const Task *total, const Task *other)
{
    return total->axes.at[0].folded && total->target.index.rank &&
           (other->kind == TASK_MAP || (folds_pairs(plan, total) && !folds_pairs(plan, other)));
}

static bool worth_joining(const Plan *plan, const Kernel *earlier, const Kernel *later)
{
    if (earlier->row != later->row || earlier->tasks.count + later->tasks.count > MOST_TASKS)
        return false;
    Relation relation = UNRELATED;
    FOR_EACH (a, earlier->tasks) {
        FOR_EACH (b, later->tasks) {
            if (plan->planner->for_gpu && (crowds(plan, a, b) || crowds(plan, b, a)))
                return false;
            Relation found = relate(a, b, a->axes.at, 1);
            /* A product gains nothing from another's loads, and loses by being cut up. */
            if (found == SHARING && (a->kind == TASK_PRODUCT || b->kind == TASK_PRODUCT))
                continue;
            relation = found > relation ? found : relation;
        }
    }
    return relation == SHARING || relation == DEPENDENT;
}

static bool waits_for_mark(const Kernel *kernel, int mark, const Kernel *ignored)
{
    FOR_EACH (task, kernel->tasks)
        FOR_EACH (earlier, task->after)
            if (earlier->kernel->mark == mark && earlier->kernel != ignored)
                return true;
    return false;
}

/* Joins the kernels at two positions, unless one between them has to run in between. Returns the
 * position of the joined kernel, or -1. */
static int try_to_join(Plan *plan, int first, int second)
{
    Context *cx = plan->planner->cx;
    Kernel **kernels = plan->kernels.at, *earlier = kernels[first], *later = kernels[second];
    int mark = earlier->mark = ++cx->next_id;
    for (int i = first + 1; i < second; i++)
        if (waits_for_mark(kernels[i], mark, NULL))
            kernels[i]->mark = mark;
    if (waits_for_mark(later, mark, earlier))
        return -1;

    FOR_EACH (task, later->tasks) {
        task->kernel = earlier;
        vec_push(cx, &earlier->tasks, task);
    }
    Kernel *delayed[second - first];
    int delayed_count = 0, end = first;
    for (int i = first; i < second; i++)
        *(kernels[i]->mark == mark ? &delayed[delayed_count++] : &kernels[end++]) = kernels[i];
    int joined = end;
    for (int i = 0; i < delayed_count; i++)
        kernels[end++] = delayed[i];
    for (int i = second + 1; i < plan->kernels.count; i++)
        kernels[end++] = kernels[i];
    plan->kernels.count = end;
    return joined;
}

/* Whether each trip of a map deals with vectors at most, and gives the whole of its results. */
static bool maps_vectors(const Task *task)
{
    FOR_EACH (touch, task->touches)
        if (touch_is_total(task, &touch) || shape_long_axes(&touch.storage->value->shape) > 2)
            return false;
    return true;
}

/* On a GPU, computing the pairs again costs less than a row of partial sums for every group. */
static bool may_join(const Plan *plan, const Task *task)
{
    if (!plan->planner->fuse || !plan->planner->for_gpu)
        return plan->planner->fuse;
    if (task->kind == TASK_CHECK)
        return false;
    return task->kind == TASK_MAP
               ? maps_vectors(task)
               : shares_loops(task) && !(task->long_axes == 2 && folds_pairs(plan, task));
}

/* From each op to the latest barrier before it. A barrier starts work that is done again to save
 * memory, and one kernel would hold the arrays of both sides at once. */
static Map find_barriers(const Plan *plan)
{
    Map barriers = {0};
    const Op *latest = NULL;
    FOR_EACH (op, plan->region->ops) {
        latest = op->kind == OP_BARRIER ? op : latest;
        if (latest)
            map_put(plan->planner->cx, &barriers, op, latest);
    }
    return barriers;
}

/* The kernels before `first_open` take no more tasks. */
static void add_to_kernels(Plan *plan, Task *task, int first_open)
{
    Context *cx = plan->planner->cx;
    task->kernel = MAKE(cx, Kernel, .row = may_join(plan, task) ? row_of(task) : NULL);
    vec_push(cx, &task->kernel->tasks, task);
    vec_push(cx, &plan->kernels, task->kernel);
    int at = plan->kernels.count - 1,
        oldest = at - LOOK_BACK > first_open ? at - LOOK_BACK : first_open;
    for (int i = at - 1; task->kernel->row && i >= oldest; i--) {
        if (worth_joining(plan, plan->kernels.at[i], task->kernel)) {
            int joined = try_to_join(plan, i, at);
            at = joined < 0 ? at : joined;
        }
    }
}

/* ---- Nests ---- */

static Nest *new_nest(Context *cx, const Task *task)
{
    Nest *nest = NEW(cx, Nest);
    for (int folded = 0; folded < 2; folded++)
        for (int i = 0; i < task->long_axes; i++)
            if (task->axes.at[i].folded == folded)
                vec_push(cx, &nest->loops, task->axes.at[i]);
    return nest;
}

static bool folds(const Nest *nest)
{
    return nest->loops.count && vec_last(nest->loops).folded;
}

static bool has_same_loops(const Nest *a, const Nest *b)
{
    bool same = a->loops.count == b->loops.count;
    for (int i = 0; same && i < a->loops.count; i++) {
        const TaskAxis *x = &a->loops.at[i], *y = &b->loops.at[i];
        same = x->symbol == y->symbol && !x->ordered && !y->ordered &&
               (x->folded == y->folded || !folds(a) || !folds(b));
    }
    return same;
}

/* The earliest nest that can take the task without passing one that it depends on, or NULL. */
static Nest *nest_for(const Kernel *kernel, const Task *task, const Nest *own)
{
    Nest *found = NULL;
    FOR_EACH_REVERSED (nest, kernel->nests) {
        Relation relation = UNRELATED;
        bool can_join = shares_loops(task) && shares_loops(nest->tasks.at[0]) &&
                        nest->tasks.count < MOST_IN_NEST && has_same_loops(nest, own);
        FOR_EACH (member, nest->tasks) {
            Relation with = relate(member, task, own->loops.at, own->loops.count);
            with = with == ORDERED ? DEPENDENT : with;
            relation = with > relation ? with : relation;
            /* A fold's result is stored only after the nest's innermost loop. */
            can_join &= with < DEPENDENT || (member->kind != TASK_FOLD && with != CONFLICTING);
        }
        if (can_join && (!found || relation != UNRELATED))
            found = nest;
        if (relation >= DEPENDENT)
            break;
    }
    return found;
}

/* Whether products keep many rows at a time if the axis is fixed: it numbers their matrices, or it
 * is the first of several that number the rows of one operand. */
static bool products_can_fix(const Kernel *kernel, int axis)
{
    FOR_EACH (task, kernel->tasks) {
        const Size *fixed = task->axes.at[axis].symbol, *next = task->axes.at[axis + 1].symbol;
        FOR_EACH (touch, task->touches) {
            bool has_next = in_step(&touch.index, &touch.index, next);
            if (task->kind == TASK_PRODUCT && touch.index.rank && (axis || has_next) &&
                !in_step(&touch.index, &touch.index, fixed))
                return false;
        }
    }
    return true;
}

/* In a batch of matrices the rows to tile are those of each matrix, since the batch may be short.
 */
static void look_for_inner_rows(Kernel *kernel)
{
    int deepest = 0;

    FOR_EACH (task, kernel->tasks) {

        FOR_EACH (touch, task->touches) {
            int depth = shape_long_axes(&touch.storage->value->shape) - 2;
            deepest = depth > deepest && !touch.storage->is_packed ? depth : deepest;
        }
    }

    while (kernel->depth < deepest && kernel_shares_axis(kernel, kernel->depth + 1) &&
           products_can_fix(kernel, kernel->depth))
        kernel->row = kernel->tasks.at[0]->axes.at[++kernel->depth].symbol;
}

static void form_nests(const Plan *plan, Kernel *kernel)
{
    Context *cx = plan->planner->cx;
    bool folds_rows_of_array = false;
    FOR_EACH (task, kernel->tasks) {
        Nest *own = new_nest(cx, task);
        task->nest = nest_for(kernel, task, own);
        if (!task->nest)
            vec_push(cx, &kernel->nests, task->nest = own);
        else if (folds(own))
            task->nest->loops = own->loops;
        vec_push(cx, &task->nest->tasks, task);
        folds_rows_of_array |= kernel->row && task->axes.at[0].folded && !own->loops.at[0].folded;
    }
    enum { FEW_ROWS = 16 };
    if (kernel->row && kernel->nests.count > 1 && plan->may_tile && !plan->planner->for_gpu)
        look_for_inner_rows(kernel);
    const Size *rows = kernel->row ? kernel->tasks.at[0]->axes.at[0].extent : NULL;
    kernel->tiled = plan->may_tile && rows && (kernel->nests.count > 1 || folds_rows_of_array) &&
                    (kernel->depth || !size_proves_le(rows, size_const(cx, FEW_ROWS)));
}

/* ---- Shrinking storages ---- */

static bool indexes_by_row(const Storage *storage, int axis, const Size *row)
{
    FOR_EACH (task, storage->users)
        FOR_EACH (touch, task->touches)
            if (touch.storage == storage && touch.index.at[axis] != row)
                return false;
    return true;
}

/* Whether the task's reads of the storage can be matched with its writes at compile time. */
static bool reads_known_elements(const Task *task, const Storage *storage)
{
    FOR_EACH (read, task->touches) {
        for (int k = 0; read.storage == storage && k < read.index.rank; k++) {
            if (!read.index.at[k])
                return false;
            FOR_EACH (symbol, read.index.at[k]->symbols)
                if (symbol->value)
                    return false;
        }
    }
    return true;
}

/* With its short axes outermost, lanes along a long one touch adjacent elements. */
static void make_planar(Storage *storage)
{
    const Shape *shape = &storage->value->shape;
    Axes layout = {0}, in_order = axes_range(0, shape->rank);
    for (int is_short = 1; is_short >= 0; is_short--)
        for (int axis = 0; axis < shape->rank; axis++)
            if (dim_is_short(shape->dims[axis]) == is_short)
                axes_push(&layout, axis);
    if (!storage->needs_row_major && !storage->is_packed &&
        memcmp(in_order.at, layout.at, sizeof layout.at) != 0)
        storage->layout = layout;
}

static void shrink(Storage *storage)
{
    const Task *first = storage->users.at[0];
    if (storage->handed_on || storage->place.buffer || !first->kernel->row)
        return;
    if (first->kernel->tiled && first->kind == TASK_FOLD && touch_is_total(first, &first->target))
        make_planar(storage);
    bool in_one_nest = first->defines && !storage->needs_row_major;
    FOR_EACH (task, storage->users) {
        if (task->kernel != first->kernel)
            return;
        in_one_nest &= task->nest == first->nest && reads_known_elements(task, storage) &&
                       (task == first || task->target.storage != storage);
    }
    storage->elided = in_one_nest;
    for (int axis = 0; first->kernel->tiled && axis < storage->value->shape.rank; axis++)
        if (!in_one_nest && indexes_by_row(storage, axis, first->kernel->row))
            storage->tile_axis = axis;
    for (int axis = 0; storage->tile_axis >= 0 && axis < storage->value->shape.rank; axis++)
        for (int outer = 0; outer < first->kernel->depth; outer++)
            if (indexes_by_row(storage, axis, first->axes.at[outer].symbol))
                axes_push(&storage->fixed, axis);
    if (storage->tile_axis >= 0)
        make_planar(storage);
}

void plan_fuse(Plan *plan)
{
    Context *cx = plan->planner->cx;
    plan->kernels.count = 0;
    Map barriers = find_barriers(plan);
    const Op *passed = NULL;
    int first_open = 0;
    FOR_EACH (task, plan->tasks) {
        const Op *barrier = task->op ? map_get(&barriers, task->op) : NULL;
        if (barrier && barrier != passed) {
            passed = barrier;
            first_open = plan->kernels.count;
        }
        add_to_kernels(plan, task, first_open);
    }
    for (int i = 0; i < plan->kernels.count; i++) {
        plan->kernels.at[i]->mark = i;
        form_nests(plan, plan->kernels.at[i]);
    }
    FOR_EACH (storage, plan->storages) {
        if (storage->users.count == 0)
            continue;
        shrink(storage);
        Kernel *last = storage->users.at[0]->kernel;
        FOR_EACH (task, storage->users)
            last = task->kernel->mark > last->mark ? task->kernel : last;
        if (!storage->handed_on)
            vec_push(cx, &last->dying, storage);
    }
}
