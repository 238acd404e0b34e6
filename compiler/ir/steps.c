#include "ir/steps.h"

static Slot *slot_of(Planner *p, const Value *value)
{
    Slot *slot = map_get(&p->slots, value);
    if (!slot) {
        slot = MAKE(p->cx, Slot, .value = value);
        map_put(p->cx, &p->slots, value, slot);
    }
    return slot;
}

static Slots slots_of(Planner *p, Values values)
{
    Slots slots = {0};
    FOR_EACH (value, values)
        vec_push(p->cx, &slots, slot_of(p, value));
    return slots;
}

/* Moves those of `values` that are still owned from `owned` to the result. */
static Values give_up(Planner *p, Map *owned, Values values)
{
    Values given = {0};
    FOR_EACH (value, values) {
        if (value->shape.rank > 0 && map_get(owned, value)) {
            map_put(p->cx, owned, value, NULL);
            vec_push(p->cx, &given, value);
        }
    }
    return given;
}

static Plan *plan_region(Planner *p, const Region *region, Values inherited);

static Plan *plan_function(Planner *p, const Function *function)
{
    Plan *plan = map_get(&p->plans, function);
    if (!plan) {
        plan = plan_region(p, function->body, NO_VALUES);
        map_put(p->cx, &p->plans, function, plan);
    }
    return plan;
}

static Step plan_step(Planner *p, const Op *op, Map *owned)
{
    Step step = {.op = op,
                 .operands = slots_of(p, op->operands),
                 .results = slots_of(p, op->results),
                 .inputs = NEW_ARRAY(p->cx, Held, op->operands.count + 1),
                 .outputs = NEW_ARRAY(p->cx, Held, op->results.count + 1),
                 .arrays = NEW_ARRAY(p->cx, Array, op->operands.count)};
    Values after = give_up(p, owned, op->results), captured = {0};
    for (int k = 0; k < 2 && op->regions[k]; k++)
        captured = values_concat(p->cx, captured, give_up(p, owned, op->regions[k]->captures));
    /* A branch runs once, so it takes over the arrays that die in it. */
    for (int k = 0; k < 2 && op->regions[k]; k++)
        step.plans[k] = plan_region(p, op->regions[k], op->kind == OP_IF ? captured : NO_VALUES);
    if (op->attributes.callee)
        step.plans[0] = plan_function(p, op->attributes.callee);
    step.drop_after = slots_of(p, values_concat(p->cx, after, captured));
    step.drop_before = slots_of(p, give_up(p, owned, op->operands));
    return step;
}

static Plan *plan_region(Planner *p, const Region *region, Values inherited)
{
    Values incoming = values_concat(p->cx, region->params, inherited);
    Map owned = {0};
    FOR_EACH (value, incoming)
        map_put(p->cx, &owned, value, value);
    FOR_EACH (op, region->ops)
        FOR_EACH (value, op->results)
            map_put(p->cx, &owned, value, value);

    Plan *plan = MAKE(p->cx, Plan, .params = slots_of(p, region->params),
                      .yields = slots_of(p, region->yields));
    plan->drop_last = slots_of(p, give_up(p, &owned, region->yields));
    FOR_EACH_REVERSED (op, region->ops)
        vec_push(p->cx, &plan->steps, plan_step(p, op, &owned));
    plan->drop_first = slots_of(p, give_up(p, &owned, incoming));
    return plan;
}

Plan *steps_plan(Planner *p, const Region *region)
{
    return plan_region(p, region, NO_VALUES);
}
