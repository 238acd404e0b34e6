#include "loops/plan.h"

Binding *binding_of(Planner *planner, const Value *value)
{
    Binding *binding = map_get(&planner->bindings, value);
    if (!binding) {
        binding = NEW(planner->cx, Binding);
        map_put(planner->cx, &planner->bindings, value, binding);
    }
    return binding;
}

Decision *decision_of(const Plan *plan, const Value *value)
{
    return map_get(&plan->decisions, value);
}

/* An array of pairs that fusion did not shrink is better computed again by each reader. */
static bool reconsider(const Plan *plan)
{
    bool changed = false;
    FOR_EACH (storage, plan->storages) {
        Decision *decision = decision_of(plan, storage->value);
        if (decision && decision->expands && !decision->recompute && !storage->elided &&
            storage->tile_axis < 0)
            changed = decision->recompute = true;
    }
    return changed;
}

Plan *plan_region(Planner *planner, const Region *region, const Origin *origin, Values owned,
                  bool may_tile)
{
    enum { MOST_ATTEMPTS = 24 };
    Plan *plan = MAKE(planner->cx, Plan, .planner = planner, .region = region, .origin = origin,
                      .owned = owned, .may_tile = may_tile);
    int attempts = 0;
    do {
        plan_materialize(plan);
        plan_tasks(plan);
        plan_fuse(plan);
    } while (++attempts < MOST_ATTEMPTS && reconsider(plan));
    return plan;
}

bool touch_is_total(const Task *task, const Touch *touch)
{
    if (!touch->writes || (task->kind != TASK_FOLD && task->kind != TASK_MAP))
        return false;
    return task->kind == TASK_FOLD ? task->axes.at[0].folded
                                   : touch->storage->value->index < task->op->attributes.summed;
}
