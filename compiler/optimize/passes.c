#include "optimize/passes.h"

bool is_loop(const Op *op)
{
    return op->kind == OP_FOR || op->kind == OP_WHILE || op->kind == OP_MAP;
}

int carried_count(const Op *loop)
{
    return loop->regions[0]->params.count - 1;
}

Value *counter_of(const Op *loop)
{
    return loop->regions[0]->params.at[0];
}

Value *loop_runs(Builder *b, const Op *loop)
{
    if (loop->kind == OP_WHILE)
        return vec_last(loop->operands);
    return ir_binary(b, OP_LT, ir_int(b, 0), ir_size(b, loop->attributes.size));
}

int swept_window(Context *cx, const Op *loop, const Window *window, Window *swept)
{
    const Region *body = loop->regions[0];
    const Atom *counter = size_as_atom(ir_size_of(cx, counter_of(loop)));
    int place = -1;
    *swept = *window;
    for (int k = 0, ranges = 0; k < window->rank; ranges += window->axes[k++].step != NULL) {
        const WindowAxis *axis = &window->axes[k];
        const Size *slope, *rest;
        if (!ir_region_defines_size(body, axis->start))
            continue;
        if (place >= 0 || axis->step || !size_split_linear(axis->start, counter, &slope, &rest) ||
            !size_is_const(slope, NULL) || ir_region_defines_size(body, rest))
            return -1;
        swept->axes[k] = (WindowAxis){rest, slope, loop->attributes.size};
        place = ranges;
    }
    return place;
}

typedef struct {
    LoopRule rule;
    bool changed;
    bool skips_maps;
} LoopRewriter;

static bool becomes_rows(const Op *loop, int index, const Map *stacked)
{
    return stacked && index < carried_count(loop) && map_get(stacked, loop_carried(loop).at[index]);
}

static Op draft_loop(Cloner *c, Builder *b, const Op *loop, const Map *stacked)
{
    Op draft = {.kind = loop->kind, .attributes = clone_attributes(c, &loop->attributes)};
    Builder body = clone_begin_loop(c, b, loop);
    for (int i = 0; i < loop->operands.count; i++) {
        if (becomes_rows(loop, i, stacked))
            continue;
        vec_push(b->cx, &draft.operands, clone_value(c, loop->operands.at[i]));
        if (i < carried_count(loop))
            clone_param(c, &body, loop_carried(loop).at[i]);
    }
    Values all = clone_ops(c, &body, loop->regions[0]), kept = {0}, rows = {0};
    for (int i = 0; i < all.count; i++)
        vec_push(b->cx, becomes_rows(loop, i, stacked) ? &rows : &kept, all.at[i]);
    draft.regions[0] = ir_end(&body, values_concat(b->cx, kept, rows));
    return draft;
}

Values rebuild_loop(Cloner *c, Builder *b, const Op *loop, const Map *stacked)
{
    Op draft = draft_loop(c, b, loop, stacked);
    Values built = ir_build(b, &draft), results = {0};
    int next_kept = 0, next_rows = built.count - (carried_count(loop) - carried_count(&draft));
    for (int i = 0; i < built.count; i++)
        vec_push(b->cx, &results,
                 built.at[becomes_rows(loop, i, stacked) ? next_rows++ : next_kept++]);
    return results;
}

static bool offer_loop(Cloner *c, Builder *b, const Op *op)
{
    LoopRewriter *rewriter = c->state;
    if (!is_loop(op))
        return false;
    if (op->kind == OP_MAP && rewriter->skips_maps) {
        c->rewrite = NULL;
        clone_op(c, b, op);
        c->rewrite = offer_loop;
        return true;
    }
    Op draft = draft_loop(c, b, op, NULL);
    Values results = {0};
    if (rewriter->rule(b, &draft, &results))
        rewriter->changed = true;
    else
        results = ir_build(b, &draft);
    clone_bind_all(c, op->results, results);
    return true;
}

bool has_loop(const Region *region)
{
    FOR_EACH (op, region->ops)
        if (is_loop(op) ||
            (op->kind == OP_IF && (has_loop(op->regions[0]) || has_loop(op->regions[1]))))
            return true;
    return false;
}

static const Function *rewrite_with(Context *cx, const Function *function, LoopRewriter rewriter)
{
    if (!has_loop(function->body))
        return function;

    Cloner c = {.cx = cx, .rewrite = offer_loop, .state = &rewriter};
    const Function *rewritten = clone_function(&c, function);
    return rewriter.changed ? rewritten : function;
}

const Function *rewrite_loops(Context *cx, const Function *function, LoopRule rule)
{
    return rewrite_with(cx, function, (LoopRewriter){.rule = rule});
}

const Function *rewrite_loops_outside_maps(Context *cx, const Function *function, LoopRule rule)
{
    return rewrite_with(cx, function, (LoopRewriter){.rule = rule, .skips_maps = true});
}

bool shape_is_tiny(const Shape *shape)
{
    enum { MOST_ELEMENTS = 16 };
    for (int k = 0; k < shape->rank; k++)
        if (!size_proves_le(shape->dims[k], size_const(shape->dims[k]->cx, MOST_ELEMENTS)))
            return false;
    return shape_const_elements(shape) <= MOST_ELEMENTS;
}

bool is_view(const Op *op)
{
    switch (op->kind) {
    case OP_IOTA:
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_RESHAPE:
    case OP_CAST_SHAPE:
    case OP_SLICE: return op->results.at[0]->shape.rank > 0;
    default: return false;
    }
}

Values overwritten_by(Context *cx, const Op *op)
{
    Values candidates = NO_VALUES, arrays = {0};
    if (op->kind == OP_UPDATE || op->kind == OP_SCATTER ||
        (op->kind == OP_CONCAT && op->attributes.axis == 0))
        candidates = values_slice(op->operands, 0, 1);
    else if (is_loop(op))
        candidates = op->operands;
    for (int k = 0; k < 2 && op->kind == OP_IF; k++)
        FOR_EACH (inner, op->regions[k]->ops)
            FOR_EACH (array, overwritten_by(cx, inner))
                if (array->region != op->regions[k])
                    vec_push(cx, &candidates, array);
    FOR_EACH (candidate, candidates)
        if (candidate->shape.rank > 0)
            vec_push(cx, &arrays, candidate);
    return arrays;
}

int *tally_of(Tally *tally, const Value *value)
{
    int *number = map_get(&tally->numbers, value);
    if (!number) {
        number = NEW(tally->cx, int);
        map_put(tally->cx, &tally->numbers, value, number);
    }
    return number;
}

static void count_use(void *tally, Value *used)
{
    ++*tally_of(tally, used);
}

void tally_uses(Tally *tally, const Region *region)
{
    FOR_EACH (op, region->ops)
        ir_visit_uses(op, count_use, tally);
    FOR_EACH (yield, region->yields)
        count_use(tally, yield);
}
