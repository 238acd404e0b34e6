/* What a trip computes from the values that it passes on, the next often computes again from the
 * same values, as when a `while` tests f(x) and its body uses f(x). Such a number is carried too.
 */
#include "optimize/passes.h"

typedef struct {
    Context *cx;
    Map next;    /* from a number to the value of the same trip that it will equal in the next */
    Map readers; /* from a value to the elementwise ops that read it */
    bool changed;
} Reuse;

static bool is_formula(const Op *op)
{
    return op_is_elementwise(op->kind) && op->results.at[0]->shape.rank == 0 &&
           dtype_is_float(op->results.at[0]->dtype);
}

static bool is_constant(const Value *value)
{
    return value->op && value->op->kind == OP_CONST;
}

static Value *next_of(const Reuse *r, const Region *body, Value *value)
{
    return is_constant(value) || value->region != body ? value : map_get(&r->next, value);
}

static bool is_next(const Reuse *r, const Op *op, const Op *other, bool swaps)
{
    int count = op->operands.count;
    bool same = other->kind == op->kind && other->operands.count == count &&
                other->attributes.callee == op->attributes.callee &&
                other->results.at[0]->dtype == op->results.at[0]->dtype;
    for (int i = 0; same && i < count; i++)
        same = other->operands.at[swaps ? count - 1 - i : i] ==
               next_of(r, op->parent, op->operands.at[i]);
    return same;
}

static Value *find_next(const Reuse *r, const Op *op)
{
    const Ops *readers = NULL;
    FOR_EACH (operand, op->operands)
        if (!readers && operand->region == op->parent && map_get(&r->next, operand))
            readers = map_get(&r->readers, map_get(&r->next, operand));
    bool commutes = op->kind == OP_ADD || op->kind == OP_MUL;
    for (int i = 0; readers && i < readers->count; i++) {
        const Op *other = readers->at[i];
        if (other != op && other->parent == op->parent &&
            (is_next(r, op, other, false) || (commutes && is_next(r, op, other, true))))
            return other->results.at[0];
    }
    return NULL;
}

/* The ops of the body that the trip before has run already, in order. */
static Ops find_repeated(Reuse *r, const Op *loop)
{
    const Region *body = loop->regions[0];
    Ops repeated = {0};
    FOR_EACH (param, loop_carried(loop))
        map_put(r->cx, &r->next, param, body->yields.at[param->index - 1]);
    FOR_EACH (op, body->ops) {
        for (int i = 0; is_formula(op) && i < op->operands.count; i++) {
            Ops *readers = map_get(&r->readers, op->operands.at[i]);
            if (!readers)
                map_put(r->cx, &r->readers, op->operands.at[i], readers = NEW(r->cx, Ops));
            vec_push(r->cx, readers, op);
        }
    }
    FOR_EACH (op, body->ops) {
        Value *next = is_formula(op) ? find_next(r, op) : NULL;
        if (next) {
            map_put(r->cx, &r->next, op->results.at[0], next);
            vec_push(r->cx, &repeated, op);
        }
    }
    return repeated;
}

/* Their values in the first trip. */
static Values compute_before(Cloner *c, Builder b, const Op *loop, Ops repeated)
{
    Values initial = {0};
    FOR_EACH (param, loop_carried(loop))
        clone_bind(c, param, clone_value(c, loop->operands.at[param->index - 1]));
    FOR_EACH (op, repeated) {
        b.origin = op->origin;
        FOR_EACH (operand, op->operands)
            if (is_constant(operand) && operand->region == op->parent)
                clone_op(c, &b, operand->op);
        vec_push(b.cx, &initial, clone_op(c, &b, op).at[0]);
    }
    return initial;
}

/* A repeated op that only other such ops read is left as dead code. */
static bool rewrite(Cloner *c, Builder *b, const Op *op)
{
    Reuse *r = c->state;
    if (op->results.count == 1 && map_get(&r->next, op->results.at[0]))
        return true;
    Ops repeated = op->kind == OP_FOR || op->kind == OP_WHILE ? find_repeated(r, op) : (Ops){0};
    if (!repeated.count)
        return false;
    Values initial = compute_before(c, *b, op, repeated);
    Loop loop = loop_begin_copy(c, b, op, NULL);
    for (int i = 0; i < repeated.count; i++)
        clone_bind(c, repeated.at[i]->results.at[0], loop_carry(&loop, initial.at[i], 0));
    clone_ops(c, &loop.body, op->regions[0]);
    FOR_EACH (formula, repeated) {
        Value *result = formula->results.at[0];
        loop_next(&loop, clone_value(c, result), clone_value(c, map_get(&r->next, result)));
    }
    loop_end_copy(&loop, c, op, NULL);
    return r->changed = true;
}

const Function *reuse_across_trips(Context *cx, const Function *function)
{
    Reuse r = {.cx = cx};
    if (!has_loop(function->body))
        return function;
    const Function *rewritten =
        clone_function(&(Cloner){.cx = cx, .rewrite = rewrite, .state = &r}, function);
    return r.changed ? rewritten : function;
}
