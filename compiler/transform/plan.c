/* Finds the threads. */
#include "transform/plan.h"

#include "ir/loop.h"

bool plan_has(const Plan *plan, const void *op_or_value)
{
    return map_get(&plan->linked, op_or_value);
}

bool plan_is_mixed(const Planner *planner, const Op *op)
{
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
        if (flow_reaches_any(planner->linear, op->regions[r]->captures))
            return true;
    return flow_reaches_any(planner->linear, op->operands);
}

bool window_is_most_of(const Window *window, const Shape *shape)
{
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        int64_t dim, missing;
        const Size *length = axis->step ? axis->length : size_const(axis->start->cx, 1);
        const Size *rest = size_sub(size_if_positive(shape->dims[k]), size_if_positive(length));
        if (!size_is_const(rest, &missing) ||
            (size_is_const(shape->dims[k], &dim) && 2 * missing > dim))
            return false;
    }
    return true;
}

Value *plan_previous(Planner *planner, const Value *version)
{
    const Op *op = version->op;
    Value *array = op && op->operands.count ? op->operands.at[0] : NULL;
    switch (op ? (int)op->kind : -1) {
    case OP_UPDATE: return window_is_most_of(op->attributes.window, &array->shape) ? NULL : array;
    case OP_CONCAT: return op->attributes.axis == 0 ? array : NULL;
    case OP_SCATTER:
    case OP_RESHAPE:
    case OP_CAST_SHAPE: return array;
    case OP_IF:
    case OP_FOR:
    case OP_WHILE:
        FOR_EACH (thread, plan_of(planner, op, 0)->threads)
            if (thread.result == version->index)
                return op->kind == OP_IF ? thread.start : op->operands.at[thread.result];
        return NULL;
    default: return NULL;
    }
}

/* From each value that the region uses to the last op that does, or to the region if it yields it.
 */
static Map last_users(Context *cx, const Region *region)
{
    Map users = {0};
    FOR_EACH (op, region->ops)
        FOR_EACH (used, ir_uses(cx, op))
            map_put(cx, &users, used, op);
    FOR_EACH (yield, region->yields)
        map_put(cx, &users, yield, region);
    return users;
}

/* Whether the link needs `version` for more than to change it. */
static bool also_reads(const Op *link, const Value *version)
{
    int uses = 0;
    FOR_EACH (operand, link->operands)
        uses += operand == version;
    bool is_loop = link->kind == OP_FOR || link->kind == OP_WHILE;
    return uses > 1 || (is_loop && values_find(link->regions[0]->captures, version) >= 0);
}

/* The versions that lead to a yield, last first, from a value that no op of the region defines.
 * Empty if there is no such chain, or an old version outlives its link. */
static Values chain_to(Planner *planner, const Region *region, const Map *users, int result)
{
    Values versions = {0};
    Value *version = region->yields.at[result];
    if (flow_reaches(planner->linear, version))
        return NO_VALUES;
    vec_push(planner->cx, &versions, version);
    while (version->op && version->region == region) {
        Value *previous = plan_previous(planner, version);
        if (!previous || shape_is_small(&previous->shape) ||
            map_get(users, previous) != version->op || also_reads(version->op, previous))
            return NO_VALUES;
        vec_push(planner->cx, &versions, version = previous);
    }
    return versions;
}

static void add_thread(Context *cx, Plan *plan, Values versions, int result)
{
    vec_push(cx, &plan->threads, (Thread){vec_last(versions), result});
    FOR_EACH (version, versions) {
        map_put(cx, &plan->linked, version, version);
        if (version != vec_last(versions))
            map_put(cx, &plan->linked, version->op, version->op);
    }
}

static void thread_loop(Planner *planner, const Op *op, Plan *plan)
{
    const Region *body = op->regions[0];
    Map users = last_users(planner->cx, body);
    FOR_EACH (param, loop_carried(op)) {
        Values versions = chain_to(planner, body, &users, param->index - 1);
        if (versions.count && vec_last(versions) == param)
            add_thread(planner->cx, plan, versions, param->index - 1);
    }
}

static bool starts_thread(const Plan *plan, const Value *value)
{
    FOR_EACH (thread, plan->threads)
        if (thread.start == value)
            return true;
    return false;
}

/* Where the branches come from different arrays, the newer is taken to be the one that the loops
 * around them change. The other branch replaces it, and has a thread with no versions. */
static void thread_branches(Planner *planner, const Op *op, Plan plans[2])
{
    Map users[] = {last_users(planner->cx, op->regions[0]),
                   last_users(planner->cx, op->regions[1])};
    FOR_EACH (result, flow_select(planner->linear, op->results, false)) {
        Values chains[2];
        Value *start = NULL;
        for (int r = 0; r < 2; r++) {
            chains[r] = chain_to(planner, op->regions[r], &users[r], result->index);
            if (chains[r].count && (!start || vec_last(chains[r])->id > start->id))
                start = vec_last(chains[r]);
        }
        if (!start || shape_is_small(&start->shape) || starts_thread(&plans[0], start))
            continue;
        for (int r = 0; r < 2; r++) {
            if (chains[r].count && vec_last(chains[r]) == start)
                add_thread(planner->cx, &plans[r], chains[r], result->index);
            else
                vec_push(planner->cx, &plans[r].threads, (Thread){start, result->index});
        }
    }
}

const Plan *plan_of(Planner *planner, const Op *op, int r)
{
    Plan *plans = map_get(&planner->plans, op);
    if (plans)
        return &plans[r];
    plans = NEW_ARRAY(planner->cx, Plan, COUNT_OF(op->regions));
    (op->kind == OP_IF ? thread_branches : thread_loop)(planner, op, plans);
    for (int k = 0; k < COUNT_OF(op->regions) && op->regions[k]; k++) {
        FOR_EACH (inner, op->regions[k]->ops)
            if (plan_has(&plans[k], inner))
                vec_push(planner->cx, &plans[k].links, inner);
        plans[k].saved = plan_choose_saved(planner, &plans[k], op->regions[k]);
    }
    map_put(planner->cx, &planner->plans, op, plans);
    return &plans[r];
}
