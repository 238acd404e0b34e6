/* An update is done in place only if nothing reads the old array afterwards. So an update that has
 * later readers waits for them, with all that depends on it. Ops only ever move later, and effects
 * not at all, so every partial op stays after its checks. */
#include "optimize/passes.h"

typedef struct {
    Context *cx;
    Tally readers; /* the ops not yet placed that use each value */
    Map is_waiting;
    Ops waiting, placed;
    int first_waiting;
} Scheduler;

static bool has_other_readers(Scheduler *s, const Value *array)
{
    return *tally_of(&s->readers, array) > 1;
}

/* Whether waiting could let the op overwrite an array. */
static bool awaits_readers(Scheduler *s, const Op *op)
{
    FOR_EACH (array, overwritten_by(s->cx, op))
        if (has_other_readers(s, array) && !ir_is_splat(array, NULL))
            return true;
    return false;
}

static void place(Scheduler *s, Op *op)
{
    FOR_EACH (used, ir_uses(s->cx, op))
        --*tally_of(&s->readers, used);
    map_put(s->cx, &s->is_waiting, op, NULL);
    vec_push(s->cx, &s->placed, op);
}

static Op *longest_waiting(const Scheduler *s)
{
    return s->first_waiting < s->waiting.count ? s->waiting.at[s->first_waiting] : NULL;
}

static void release_one(Scheduler *s)
{
    place(s, s->waiting.at[s->first_waiting++]);
}

static bool must_wait(Scheduler *s, const Op *op)
{
    FOR_EACH (used, ir_uses(s->cx, op))
        if (used->op && map_get(&s->is_waiting, used->op))
            return true;
    return awaits_readers(s, op);
}

static bool reads_target_of(Scheduler *s, const Op *reader, const Op *writer)
{
    Values used = ir_uses(s->cx, reader);
    FOR_EACH (array, overwritten_by(s->cx, writer))
        if (values_find(used, array) >= 0)
            return true;
    return false;
}

static void schedule_op(Scheduler *s, Op *op)
{
    /* Nothing is gained by waiting for a reader that waits too. */
    while (longest_waiting(s) && must_wait(s, op) &&
           (op->effects || reads_target_of(s, op, longest_waiting(s))))
        release_one(s);
    if (!op->effects && must_wait(s, op)) {
        map_put(s->cx, &s->is_waiting, op, op);
        vec_push(s->cx, &s->waiting, op);
    } else {
        place(s, op);
    }
    while (longest_waiting(s) && !awaits_readers(s, longest_waiting(s)))
        release_one(s);
}

/* Maps each op to the one that should take its place, where they differ. */
static void schedule_region(Context *cx, const Region *region, Map *orders)
{
    Scheduler s = {.cx = cx, .readers.cx = cx};
    FOR_EACH (op, region->ops) {
        FOR_EACH (used, ir_uses(cx, op))
            ++*tally_of(&s.readers, used);
        for (int k = 0; k < 2 && op->regions[k]; k++)
            schedule_region(cx, op->regions[k], orders);
    }
    FOR_EACH (op, region->ops)
        schedule_op(&s, op);
    while (longest_waiting(&s))
        release_one(&s);
    for (int i = 0; i < region->ops.count; i++)
        if (s.placed.at[i] != region->ops.at[i])
            map_put(cx, orders, region->ops.at[i], s.placed.at[i]);
}

static bool clone_in_order(Cloner *c, Builder *b, const Op *op)
{
    const Op *instead = map_get(c->state, op);
    if (instead) {
        b->origin = instead->origin;
        clone_op(c, b, instead);
    }
    return instead != NULL;
}

const Function *order_reads_first(Context *cx, const Function *function)
{
    Map orders = {0};
    schedule_region(cx, function->body, &orders);
    if (orders.count == 0)
        return function;
    return clone_function(&(Cloner){.cx = cx, .rewrite = clone_in_order, .state = &orders},
                          function);
}
