/* A carried value is live as a whole or not at all: its
 * parameter, its yield, its initial value and its result. Results and parameters that are only
 * another value under a new name are replaced by that value first. */
#include "ir/prune.h"

#include "ir/loop.h"

typedef struct {
    Context *cx;
    const Region *root;
    Map owners;  /* of regions */
    Map same_as; /* a value to the earlier one that it always equals */
    Map live;    /* values and ops */
    Values pending;
} Liveness;

static Value *resolved(const Liveness *l, Value *value)
{
    for (Value *same; (same = map_get(&l->same_as, value));)
        value = same;
    return value;
}

static Value *yield_of(const Liveness *l, const Op *op, int region, int index)
{
    return resolved(l, op->regions[region]->yields.at[index]);
}

/* ---- Values under other names ---- */

static void find_in_loop(Liveness *l, const Op *loop)
{
    int carried = loop_carried(loop).count;
    for (int i = 0; i < carried; i++) {
        Value *param = loop_carried(loop).at[i], *initial = resolved(l, loop->operands.at[i]);
        if (yield_of(l, loop, 0, i) == param || yield_of(l, loop, 0, i) == initial) {
            map_put(l->cx, &l->same_as, param, initial);
            map_put(l->cx, &l->same_as, loop->results.at[i], initial);
        }
    }
    Map stacks = {0};
    for (int i = carried + loop->attributes.summed; i < loop->results.count; i++) {
        Value *earlier = map_get(&stacks, yield_of(l, loop, 0, i));
        if (earlier)
            map_put(l->cx, &l->same_as, loop->results.at[i], earlier);
        else
            map_put(l->cx, &stacks, yield_of(l, loop, 0, i), loop->results.at[i]);
    }
}

static void find_equal_values(Liveness *l, const Region *region)
{
    FOR_EACH (op, region->ops) {
        for (int k = 0; k < 2 && op->regions[k]; k++) {
            map_put(l->cx, &l->owners, op->regions[k], op);
            find_equal_values(l, op->regions[k]);
        }
        if (op->regions[0] && op->kind != OP_IF)
            find_in_loop(l, op);
        for (int i = 0; op->kind == OP_IF && i < op->results.count; i++)
            if (yield_of(l, op, 0, i) == yield_of(l, op, 1, i))
                map_put(l->cx, &l->same_as, op->results.at[i], yield_of(l, op, 0, i));
    }
}

/* ---- Marking ---- */

static bool is_live(const Liveness *l, const void *value_or_op)
{
    return map_get(&l->live, value_or_op);
}

static void mark(void *liveness, Value *value)
{
    Liveness *l = liveness;
    value = resolved(l, value);
    if (!is_live(l, value) && ir_region_defines(l->root, value)) {
        map_put(l->cx, &l->live, value, value);
        vec_push(l->cx, &l->pending, value);
    }
}

static void mark_size(Liveness *l, const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        mark(l, symbol->value);
}

static void mark_op(Liveness *l, const Op *op)
{
    if (is_live(l, op))
        return;
    map_put(l->cx, &l->live, op, op);
    if (!op->regions[0]) {
        ir_visit_uses(op, mark, l);
    } else if (op->attributes.size) {
        mark_size(l, op->attributes.size);
    } else {
        mark(l, vec_last(op->operands));
        if (op->kind == OP_WHILE)
            mark(l, vec_last(op->results));
    }
}

static void mark_effects(Liveness *l, const Region *region)
{
    FOR_EACH (op, region->ops) {
        if (op->effects)
            mark_op(l, op);
        for (int k = 0; k < 2 && op->effects && op->regions[k]; k++)
            mark_effects(l, op->regions[k]);
    }
}

static void mark_sources(Liveness *l, const Value *value)
{
    for (int k = 0; k < value->shape.rank; k++)
        mark_size(l, value->shape.dims[k]);
    const Op *op = value->op;
    if (!op) {
        const Op *loop = map_get(&l->owners, value->region);
        if (loop && value->index > 0)
            mark(l, loop->results.at[value->index - 1]);
        return;
    }
    mark_op(l, op);
    for (int k = 0; k < 2 && op->regions[k]; k++)
        mark(l, op->regions[k]->yields.at[value->index]);
    if (op->regions[0] && value->index < loop_carried(op).count) {
        mark(l, op->operands.at[value->index]);
        mark(l, loop_carried(op).at[value->index]);
    }
}

/* ---- Sweeping ---- */

static bool is_all_live(const Liveness *l, const Region *region)
{
    FOR_EACH (op, region->ops) {
        if (!is_live(l, op))
            return false;
        FOR_EACH (result, op->results)
            if (!is_live(l, result))
                return false;
        for (int k = 0; k < 2 && op->regions[k]; k++)
            if (!is_all_live(l, op->regions[k]))
                return false;
    }
    return true;
}

static void bind_equal_values(Cloner *c, Values values)
{
    FOR_EACH (value, values)
        if (resolved(c->state, value) != value)
            clone_bind(c, value, clone_value(c, resolved(c->state, value)));
}

static void sweep_branches(Cloner *c, Builder *b, const Op *op)
{
    Values wanted = {0};
    FOR_EACH (result, op->results)
        if (is_live(c->state, result))
            vec_push(c->cx, &wanted, result);
    Region *branches[2];
    for (int k = 0; k < 2; k++) {
        Builder inside = ir_begin(b);
        Values all = clone_ops(c, &inside, op->regions[k]), yields = {0};
        FOR_EACH (result, wanted)
            vec_push(c->cx, &yields, all.at[result->index]);
        branches[k] = ir_end(&inside, yields);
    }
    clone_bind_all(c, wanted,
                   ir_if(b, clone_value(c, op->operands.at[0]), branches[0], branches[1]));
}

static bool keeps(const void *liveness, const Value *value)
{
    return is_live(liveness, value);
}

static void sweep_loop(Cloner *c, Builder *b, const Op *op)
{
    LoopFilter filter = {keeps, c->state};
    bind_equal_values(c, loop_carried(op));
    Loop loop = loop_begin_copy(c, b, op, &filter);
    clone_ops(c, &loop.body, op->regions[0]);
    loop_end_copy(&loop, c, op, &filter);
}

static bool sweep_op(Cloner *c, Builder *b, const Op *op)
{
    if (!op->regions[0])
        return !is_live(c->state, op);
    if (is_live(c->state, op))
        (op->kind == OP_IF ? sweep_branches : sweep_loop)(c, b, op);
    bind_equal_values(c, op->results);
    return true;
}

static Cloner sweeper(Context *cx, const Region *root)
{
    Liveness *l = MAKE(cx, Liveness, .cx = cx, .root = root);
    find_equal_values(l, root);
    mark_effects(l, root);
    FOR_EACH (yield, root->yields)
        mark(l, yield);
    while (l->pending.count > 0)
        mark_sources(l, l->pending.at[--l->pending.count]);
    return (Cloner){.cx = cx, .rewrite = sweep_op, .state = l};
}

Region *ir_prune(const Builder *outer, const Region *region)
{
    Cloner c = sweeper(outer->cx, region);
    Builder b = ir_begin(outer);
    FOR_EACH (param, region->params)
        clone_param(&c, &b, param);
    return ir_end(&b, clone_ops(&c, &b, region));
}

const Function *ir_prune_function(Context *cx, const Function *function)
{
    Cloner c = sweeper(cx, function->body);
    return is_all_live(c.state, function->body) ? function : clone_function(&c, function);
}
