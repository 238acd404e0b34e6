/* Once derivatives have been taken, calls and stop_gradient have done their work. */
#include "optimize/passes.h"

typedef struct {
    Function *(*prepare)(void *state, const Function *applied);
    void *state;
    const Origin *call; /* NULL outside any call */
} Inliner;

static const Origin *relocate(Cloner *c, const Origin *origin)
{
    const Inliner *inliner = c->state;
    return origin && inliner->call ? origin_inlined(c->cx, origin, inliner->call) : origin;
}

static bool inline_op(Cloner *c, Builder *b, const Op *op);

static Cloner inlining_cloner(Context *cx, Inliner *inliner)
{
    return (Cloner){.cx = cx, .rewrite = inline_op, .relocate = relocate, .state = inliner};
}

static bool inline_op(Cloner *c, Builder *b, const Op *op)
{
    if (op->kind != OP_CALL && op->kind != OP_APPLY && op->kind != OP_STOP_GRADIENT)
        return false;
    Inliner inliner = *(Inliner *)c->state;
    Values values = clone_values(c, op->operands);
    if (op->kind == OP_CALL) {
        inliner.call = b->origin;
        Cloner inner = inlining_cloner(c->cx, &inliner);
        values = clone_inline(&inner, b, op->attributes.callee->body, values);
    } else if (op->kind == OP_APPLY) {
        values.at[0] = ir_apply(b, inliner.prepare(inliner.state, op->attributes.callee), values);
    }
    clone_bind_all(c, op->results, values);
    return true;
}

Function *inline_calls(Context *cx, const Function *function,
                       Function *(*prepare)(void *state, const Function *applied), void *state)
{
    Inliner inliner = {.prepare = prepare, .state = state};
    Cloner c = inlining_cloner(cx, &inliner);
    return clone_function(&c, function);
}
