/* A pairwise task walks one operand again for each row of the other. If the axis that deserves the
 * lanes is not that operand's last, the task reads a copy in which it is. */
#include "loops/lister.h"

/* The innermost axis that is kept, unless that is the row; then the innermost of any. */
static const TaskAxis *axis_for_lanes(const Task *task)
{
    for (int i = task->long_axes - 1; i > 0; i--)
        if (!task->axes.at[i].folded)
            return &task->axes.at[i];
    return &task->axes.at[task->long_axes - 1];
}

/* Where the axis is in an index that has other axes after it, or -1. */
static int strided_position(const Touch *touch, const TaskAxis *axis)
{
    int position = position_in(&touch->index, axis);
    for (int k = position + 1; position >= 0 && k < touch->index.rank; k++)
        if (!size_is(touch->storage->value->shape.dims[k], 1))
            return position;
    return -1;
}

/* Whether an array that is touched only once has a long axis after that of the lanes. */
static bool prefers_other_lanes(const Touch *touch, const TaskAxis *row, const TaskAxis *lanes)
{
    return position_in(&touch->index, row) >= 0 && strided_position(touch, lanes) >= 0 &&
           !dim_is_short(touch->storage->value->shape.dims[touch->index.rank - 1]);
}

static bool is_known(const Index *index)
{
    return index_equal(index, index);
}

static Storage *packed_copy(Lister *l, Value *value, int last_axis)
{
    Storage *copy = map_get(&l->packed, value);
    if (copy && copy->layout.at[copy->layout.count - 1] == last_axis)
        return copy;
    copy = lister_storage(l, value, "packed so that lanes read adjacent elements");
    copy->is_packed = true;
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (axis != last_axis)
            axes_push(&copy->layout, axis);
    axes_push(&copy->layout, last_axis);

    Task *reader = l->task, *task = task_begin_assignment(l, copy, NULL, value);
    trace_element(l, value, &task->point);
    task_end(l);
    l->task = reader;
    map_put(l->cx, &l->packed, value, copy);
    return copy;
}

void pack_operands(Lister *l)
{
    Task *task = l->task;
    if (!l->plan->planner->fuse || !l->plan->may_tile || task->long_axes < 2 ||
        (task->kind != TASK_FOLD && !task->defines))
        return;
    const TaskAxis *row = task->axes.at, *lanes = axis_for_lanes(task);
    if (prefers_other_lanes(&task->target, row, lanes))
        return;
    FOR_EACH (touch, task->touches)
        if (prefers_other_lanes(&touch, row, lanes))
            return;
    for (Touch *touch = task->touches.at; touch < task->touches.at + task->touches.count; touch++) {
        int position = strided_position(touch, lanes);
        if (position >= 0 && position_in(&touch->index, row) < 0 && is_known(&touch->index) &&
            touch->index.at[position] == lanes->symbol &&
            touch->value->shape.dims[position] == lanes->extent)
            touch->storage = packed_copy(l, touch->value, position);
    }
}
