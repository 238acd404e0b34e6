/* After `if done: break`, each carried value is a choice between its old value and its new one.
 * Only the loop's results need that choice, since no trip follows a break. Without it a trip need
 * not wait for the test in the one before, and a counter is seen to be one. */
#include "optimize/passes.h"

typedef struct {
    Map holds;   /* conditions that are true whenever the loop goes on */
    Map settled; /* values of the body, to what they are then */
    Builder *b;
} Going;

static void learn(Going *g, Value *condition)
{
    map_put(g->b->cx, &g->holds, condition, condition);
    if (ir_defined_by(condition, OP_AND))
        FOR_EACH (part, condition->op->operands)
            learn(g, part);
}

/* A scalar, given that the loop goes on. */
static Value *settled(Going *g, Value *value)
{
    const Op *op = value->op;
    if (!op || value->region != g->b->region || value->shape.rank || !op_is_elementwise(op->kind))
        return value;
    Value *result = map_get(&g->settled, value), **operands = op->operands.at;
    if (result)
        return result;
    g->b->origin = op->origin;
    if (op->kind == OP_SELECT && map_get(&g->holds, operands[0])) {
        result = settled(g, operands[1]);
    } else if (op->kind == OP_SELECT && map_get(&g->holds, ir_unary(g->b, OP_NOT, operands[0]))) {
        result = settled(g, operands[2]);
    } else {
        Op copy = {.kind = op->kind, .attributes = op->attributes};
        FOR_EACH (operand, op->operands)
            vec_push(g->b->cx, &copy.operands, settled(g, operand));
        g->b->origin = op->origin;
        result = ir_build(g->b, &copy).at[0];
    }
    map_put(g->b->cx, &g->settled, value, result);
    return result;
}

static bool is_choice(const Op *loop, const Value *param)
{
    return param->shape.rank == 0 && !ir_is_size_param(param) &&
           ir_defined_by(loop->regions[0]->yields.at[param->index - 1], OP_SELECT);
}

/* Each such value is carried twice: for the next trip, and for the results. */
static bool look_past_breaks(Builder *b, const Op *op, Values *results)
{
    if (op->kind != OP_WHILE || !ir_defined_by(vec_last(op->regions[0]->yields), OP_AND))
        return false;
    Cloner c = {.cx = b->cx};
    Loop loop = loop_begin(b, OP_WHILE, NULL);
    loop.start = vec_last(op->operands);
    clone_bind(&c, counter_of(op), loop_counter(&loop));
    Values carried = loop_carried(op), finals = {0};
    FOR_EACH (param, carried) {
        if (axes_sized_in(op->regions[0], param))
            return false;
        Value *initial = op->operands.at[param->index - 1];
        clone_bind(&c, param, loop_carry_shaped(&loop, initial, &param->shape));
        vec_push(b->cx, &finals,
                 is_choice(op, param) ? loop_carry(&loop, initial, 0) : clone_value(&c, param));
    }
    Values yields = clone_ops(&c, &loop.body, op->regions[0]);
    Going going = {.b = &loop.body};
    learn(&going, vec_last(yields));
    bool changed = false;
    for (int i = 0; i < carried.count; i++) {
        loop_next(&loop, finals.at[i], yields.at[i]);
        if (!is_choice(op, carried.at[i]))
            continue;
        loop_next(&loop, clone_value(&c, carried.at[i]), settled(&going, yields.at[i]));
        changed |= settled(&going, yields.at[i]) != yields.at[i];
    }
    if (!changed)
        return false;
    loop.again = settled(&going, vec_last(yields));
    loop_end(&loop);
    FOR_EACH (final, finals)
        vec_push(b->cx, results, loop_final(&loop, final));
    vec_push(b->cx, results, loop_trips(&loop));
    return true;
}

const Function *simplify_breaks(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, look_past_breaks);
}
