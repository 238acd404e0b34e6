/* A recurrence runs a trip at a time, but the elementary functions around it need not. Those that
 * do not depend on it move to a map before the loop; those that only feed totals and rows move to a
 * map after it. Inside a map the lanes are already in use, so loops there stay whole. */
#include "optimize/passes.h"

typedef struct {
    Context *cx;
    const Op *loop;
    const Region *body;
    Map dependent;            /* values that depend on a carried one */
    Map needed;               /* values that the recurrence needs */
    Values totals;            /* the carried parameters that are only added to */
    ValueSet early, crossing; /* what the first map hands to the loop, and the loop to the second */
    bool has_late_work;
} Split;

static bool uses_any(Context *cx, const Op *op, const Map *values)
{
    FOR_EACH (used, ir_uses(cx, op))
        if (map_get(values, used))
            return true;
    return false;
}

static void add_all(Context *cx, Map *set, Values values)
{
    FOR_EACH (value, values)
        map_put(cx, set, value, value);
}

static bool is_needed(const Split *s, const Op *op)
{
    FOR_EACH (result, op->results)
        if (map_get(&s->needed, result))
            return true;
    return false;
}

static Value *next_of(const Split *s, const Value *param)
{
    return s->body->yields.at[param->index - 1];
}

static void find_recurrence(Split *s)
{
    Tally uses = {.cx = s->cx};
    tally_uses(&uses, s->body);
    FOR_EACH (param, loop_carried(s->loop)) {
        Value *next = next_of(s, param);
        bool adds = ir_defined_by(next, OP_ADD) ||
                    (ir_defined_by(next, OP_SUB) && next->op->operands.at[0] == param);
        if (adds && !param->shape.rank && dtype_is_float(param->dtype) &&
            values_find(next->op->operands, param) >= 0 &&
            next->op->operands.at[0] != next->op->operands.at[1] && *tally_of(&uses, param) == 1 &&
            *tally_of(&uses, next) == 1)
            vec_push(s->cx, &s->totals, param);
        else
            add_all(s->cx, &s->needed, VALUES(param, next));
    }
    add_all(s->cx, &s->dependent, loop_carried(s->loop));
    FOR_EACH (op, s->body->ops)
        if (uses_any(s->cx, op, &s->dependent))
            add_all(s->cx, &s->dependent, op->results);
    FOR_EACH_REVERSED (op, s->body->ops)
        if (is_needed(s, op))
            add_all(s->cx, &s->needed, values_concat(s->cx, op->results, ir_uses(s->cx, op)));
}

static bool is_stackable(const Value *value)
{
    return shape_const_elements(&value->shape) >= 0 && shape_is_tiny(&value->shape);
}

static void note_crossing(Split *s, Values used)
{
    FOR_EACH (value, used)
        if (map_get(&s->needed, value) && map_get(&s->dependent, value))
            value_set_add(&s->crossing, value);
}

/* Whether to split. What is stacked must be small, and the loop no longer than some array. */
static bool plan_split(Split *s)
{
    bool walks_array = false;
    FOR_EACH (op, s->body->ops) {
        Window swept;
        walks_array |= op->kind == OP_SLICE &&
                       swept_window(s->cx, s->loop, op->attributes.window, &swept) >= 0;
        bool is_costly = op->kind == OP_APPLY && is_stackable(op->results.at[0]);
        if (!is_needed(s, op)) {
            s->has_late_work |= is_costly;
            note_crossing(s, ir_uses(s->cx, op));
        } else if (is_costly && !map_get(&s->dependent, op->results.at[0])) {
            value_set_add(&s->early, op->results.at[0]);
        }
    }
    note_crossing(s, values_slice(s->body->yields, carried_count(s->loop), s->body->yields.count));
    FOR_EACH (value, s->crossing.values)
        s->has_late_work &= is_stackable(value);
    return walks_array && (s->has_late_work || s->early.values.count);
}

/* ---- Building the parts. Each gets all the ops that it can have, and dead ones are dropped later.
 * ---- */

static Cloner begin_part(const Split *s, Loop *part)
{
    Cloner c = {.cx = s->cx};
    clone_bind(&c, counter_of(s->loop), loop_counter(part));
    return c;
}

static void bind_rows(Cloner *c, Loop *part, Values values, Values stacks)
{
    for (int i = 0; i < values.count; i++) {
        Window row = window_at(c->cx, &stacks.at[i]->shape, 0, loop_counter(part)->size);
        clone_bind(c, values.at[i], ir_slice(&part->body, stacks.at[i], &row));
    }
}

/* Clones the ops whose results are neither bound already nor left out. */
static void clone_part(const Split *s, Cloner *c, Loop *part,
                       bool (*left_out)(const Split *, const Op *))
{
    FOR_EACH (op, s->body->ops) {
        part->body.origin = op->origin;
        if (!left_out(s, op) && !(op->results.count == 1 && map_get(&c->values, op->results.at[0])))
            clone_op(c, &part->body, op);
    }
}

static bool is_dependent(const Split *s, const Op *op)
{
    return map_get(&s->dependent, op->results.at[0]) != NULL;
}

static bool is_late(const Split *s, const Op *op)
{
    return s->has_late_work && !is_needed(s, op);
}

static bool is_recurrent(const Split *s, const Op *op)
{
    return is_needed(s, op) && is_dependent(s, op);
}

/* Stacks the values, ends the part, and gives the stacks. */
static Values end_part(Cloner *c, Loop *part, Values values)
{
    Values rows = clone_values(c, values), stacks = {0};
    FOR_EACH (row, rows)
        loop_stack(part, row);
    loop_end(part);
    FOR_EACH (row, rows)
        vec_push(c->cx, &stacks, loop_stacked(part, row));
    return stacks;
}

static Values build_split(const Split *s, Builder *b)
{
    const Size *count = s->loop->attributes.size;
    Values carried = loop_carried(s->loop),
           rows = values_slice(s->body->yields, carried.count, s->body->yields.count);
    Loop before = loop_begin(b, OP_MAP, count);
    Cloner c = begin_part(s, &before);
    clone_part(s, &c, &before, is_dependent);
    Values early = end_part(&c, &before, s->early.values);

    Loop loop = loop_begin(b, OP_FOR, count);
    c = begin_part(s, &loop);
    FOR_EACH (param, carried)
        clone_bind(&c, param, loop_carry(&loop, s->loop->operands.at[param->index - 1], 0));
    bind_rows(&c, &loop, s->early.values, early);
    clone_part(s, &c, &loop, is_late);
    FOR_EACH (param, carried)
        if (!s->has_late_work || values_find(s->totals, param) < 0)
            loop_next(&loop, clone_value(&c, param), clone_value(&c, next_of(s, param)));
    Values stacks = end_part(&c, &loop, s->has_late_work ? s->crossing.values : rows),
           results = {0};
    FOR_EACH (param, carried)
        vec_push(s->cx, &results, loop_final(&loop, clone_value(&c, param)));
    if (!s->has_late_work)
        return values_concat(s->cx, results, stacks);

    Loop after = loop_begin(b, OP_MAP, count);
    c = begin_part(s, &after);
    bind_rows(&c, &after, s->early.values, early);
    bind_rows(&c, &after, s->crossing.values, stacks);
    FOR_EACH (total, s->totals)
        clone_bind(&c, total, ir_full_like(&after.body, total, -0.0));
    clone_part(s, &c, &after, is_recurrent);
    FOR_EACH (total, s->totals)
        loop_sum(&after, clone_value(&c, next_of(s, total)));
    stacks = end_part(&c, &after, rows);
    FOR_EACH (total, s->totals) {
        Value **result = &results.at[total->index - 1];
        *result =
            ir_binary(b, OP_ADD, *result, loop_summed(&after, clone_value(&c, next_of(s, total))));
    }
    return values_concat(s->cx, results, stacks);
}

static bool split_loop(Builder *b, const Op *loop, Values *results)
{
    enum { FEWEST_TRIPS = 32 };
    Split s = {b->cx, loop, loop->regions[0], .early.cx = b->cx, .crossing.cx = b->cx};
    if (loop->kind != OP_FOR || s.body->effects ||
        size_proves_lt(loop->attributes.size, size_const(b->cx, FEWEST_TRIPS)))
        return false;
    FOR_EACH (param, loop_carried(loop))
        if (axes_sized_in(s.body, param))
            return false;
    find_recurrence(&s);
    if (s.totals.count == carried_count(loop) || !plan_split(&s))
        return false;
    *results = build_split(&s, b);
    return true;
}

const Function *distribute_loops(Context *cx, const Function *function)
{
    return rewrite_loops_outside_maps(cx, function, split_loop);
}
