#include "ir/prune.h"

#include "ir/loop.h"

typedef struct {
    Context *cx;
    const Region *root;
    Map live;       /* values and ops */
    Map owners;     /* region to its op */
    Values pending; /* live values whose needs are not yet marked */
} Liveness;

static bool is_live(const void *state, const Value *value)
{
    return map_get(&((const Liveness *)state)->live, value);
}

static void mark(void *state, Value *value)
{
    Liveness *l = state;
    if (is_live(l, value))
        return;
    map_put(l->cx, &l->live, value, value);
    if (ir_region_defines(l->root, value))
        vec_push(l->cx, &l->pending, value);
}

static void mark_size(Liveness *l, const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        mark(l, symbol->value);
}

/* Marks what the op needs whichever of its results are live. */
static void mark_op(Liveness *l, const Op *op)
{
    if (map_get(&l->live, op))
        return;
    map_put(l->cx, &l->live, op, op);
    if (!op->regions[0]) {
        ir_visit_uses(op, mark, l);
        return;
    }
    if (op->kind == OP_IF || op->kind == OP_WHILE)
        mark(l, vec_last(op->operands));
    else
        mark_size(l, op->attributes.size);
    if (op->kind == OP_WHILE)
        mark(l, vec_last(op->regions[0]->yields));
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++) {
        map_put(l->cx, &l->owners, op->regions[r], op);
        FOR_EACH (inner, op->regions[r]->ops)
            if (inner->effects)
                mark_op(l, inner);
    }
}

static void mark_needs(Liveness *l, const Value *value)
{
    for (int axis = 0; axis < value->shape.rank; axis++)
        mark_size(l, value->shape.dims[axis]);
    const Op *op = value->op;
    if (!op) {
        const Op *loop = map_get(&l->owners, value->region);
        if (loop && value->index > 0) {
            mark(l, loop->operands.at[value->index - 1]);
            mark(l, value->region->yields.at[value->index - 1]);
        }
        return;
    }
    mark_op(l, op);
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++) {
        const Region *region = op->regions[r];
        bool is_carried = value->index + 1 < region->params.count;
        mark(l, is_carried ? region->params.at[value->index + 1] : region->yields.at[value->index]);
    }
}

static void copy_branches(Cloner *c, Builder *b, const Op *op)
{
    Values kept = {0};
    FOR_EACH (result, op->results)
        if (is_live(c->state, result))
            vec_push(c->cx, &kept, result);
    Region *branches[2];
    for (int r = 0; r < 2; r++) {
        Builder inside = ir_begin(b);
        Values all = clone_ops(c, &inside, op->regions[r]), yields = {0};
        FOR_EACH (result, kept)
            vec_push(c->cx, &yields, all.at[result->index]);
        branches[r] = ir_end(&inside, yields);
    }
    clone_bind_all(c, kept, ir_if(b, clone_value(c, op->operands.at[0]), branches[0], branches[1]));
}

static bool copy_live_part(Cloner *c, Builder *b, const Op *op)
{
    const Liveness *l = c->state;
    if (!map_get(&l->live, op))
        return true;
    if (op->kind == OP_IF) {
        copy_branches(c, b, op);
    } else if (op->regions[0]) {
        LoopFilter filter = {is_live, l};
        Loop loop = loop_begin_copy(c, b, op, &filter);
        clone_ops(c, &loop.body, op->regions[0]);
        loop_end_copy(&loop, c, op, &filter);
    }
    return op->regions[0] != NULL;
}

Region *ir_prune(const Builder *outer, const Region *region)
{
    Liveness l = {.cx = outer->cx, .root = region};
    FOR_EACH (yield, region->yields)
        mark(&l, yield);
    FOR_EACH (op, region->ops)
        if (op->effects)
            mark_op(&l, op);
    while (l.pending.count)
        mark_needs(&l, l.pending.at[--l.pending.count]);

    Cloner c = {.cx = l.cx, .rewrite = copy_live_part, .state = &l};
    Builder b = ir_begin(outer);
    FOR_EACH (param, region->params)
        clone_param(&c, &b, param);
    return ir_end(&b, clone_ops(&c, &b, region));
}
