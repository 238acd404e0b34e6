/* Decides comparisons of integers from the branches and checks that lead to them. Under
 * `if i > 0`, x[i - 1] neither wraps around nor needs a check of its lower bound. */
#include "ir/element.h"
#include "optimize/passes.h"

enum { FACTS_TRIED = 24, DEEPEST_CONDITION = 6 };

typedef struct {
    Context *cx;
    VEC(const Size *) facts; /* each is at least 0 */
    bool changed;
} Knowledge;

/* right - left for a comparison of i64 scalars that have not wrapped, else NULL. */
static const Size *gap_of(Context *cx, OpKind kind, Values operands)
{
    if (op_info(kind)->class != CLASS_COMPARISON || operands.at[0]->dtype != DT_I64 ||
        operands.at[0]->shape.rank > 0)
        return NULL;
    const Size *left = ir_exact_size(cx, operands.at[0], NULL);
    const Size *right = ir_exact_size(cx, operands.at[1], NULL);
    return left && right ? size_offset(size_sub(right, left), -(kind == OP_LT)) : NULL;
}

/* Is at least 0 exactly where `gap` is not. */
static const Size *opposite(const Size *gap)
{
    return size_offset(size_scale(gap, -1), -1);
}

static bool shares_symbol(const Size *a, const Size *b)
{
    FOR_EACH (symbol, a->symbols)
        if (size_uses(b, symbol))
            return true;
    return false;
}

static bool is_known(const Knowledge *k, const Size *gap)
{
    for (int i = k->facts.count - 1; i >= 0 && i >= k->facts.count - FACTS_TRIED; i--)
        if (shares_symbol(gap, k->facts.at[i]) && size_proves_le(k->facts.at[i], gap))
            return true;
    return size_proves_nonnegative(gap);
}

static void learn(Knowledge *k, const Value *condition, bool holds, int depth)
{
    const Op *op = condition->op;
    if (!op || condition->shape.rank > 0 || depth > DEEPEST_CONDITION)
        return;
    if (op->kind == OP_NOT || op->kind == (holds ? OP_AND : OP_OR))
        FOR_EACH (operand, op->operands)
            learn(k, operand, holds != (op->kind == OP_NOT), depth + 1);
    const Size *gap = gap_of(k->cx, op->kind, op->operands);
    if (!gap)
        return;
    if (op->kind == OP_LT || op->kind == OP_LE) {
        vec_push(k->cx, &k->facts, holds ? gap : opposite(gap));
        return;
    }
    const Size *sides[] = {gap, size_scale(gap, -1)};
    for (int i = 0; i < COUNT_OF(sides); i++) {
        if (holds == (op->kind == OP_EQ))
            vec_push(k->cx, &k->facts, sides[i]);
        else if (is_known(k, sides[i]))
            vec_push(k->cx, &k->facts, size_offset(sides[i], -1));
    }
}

static void clone_branches(Cloner *c, Builder *b, const Op *op)
{
    Knowledge *k = c->state;
    Value *condition = clone_value(c, op->operands.at[0]);
    Region *branches[2];
    for (int r = 0, known = k->facts.count; r < 2; r++) {
        Builder inside = ir_begin(b);
        learn(k, condition, r == 0, 0);
        branches[r] = ir_end(&inside, clone_ops(c, &inside, op->regions[r]));
        k->facts.count = known;
    }
    clone_bind_all(c, op->results, ir_if(b, condition, branches[0], branches[1]));
}

/* The value of a comparison as a constant, or NULL if it is not known. */
static Value *verdict(Cloner *c, Builder *b, const Op *op)
{
    Knowledge *k = c->state;
    bool orders = op && (op->kind == OP_LT || op->kind == OP_LE);
    const Size *gap = orders ? gap_of(k->cx, op->kind, clone_values(c, op->operands)) : NULL;
    bool holds = gap && is_known(k, gap);
    if (!holds && !(gap && is_known(k, opposite(gap))))
        return NULL;
    k->changed = true;
    return ir_bool(b, holds);
}

static bool decide(Cloner *c, Builder *b, const Op *op)
{
    Value *known = verdict(c, b, op);
    if (known)
        clone_bind(c, op->results.at[0], known);
    return known != NULL;
}

/* Equal comparisons are one op, so a branch's own condition is used inside it. */
static bool decide_operands(Cloner *c, Builder *b, const Op *op)
{
    Values operands = clone_values(c, op->operands);
    bool any = false;
    for (int i = 0; i < operands.count; i++) {
        Value *known = verdict(c, b, op->operands.at[i]->op);
        operands.at[i] = known ? known : operands.at[i];
        any |= known != NULL;
    }
    if (any)
        clone_bind(c, op->results.at[0], ir_elementwise(b, op->kind, operands));
    return any;
}

static bool rewrite(Cloner *c, Builder *b, const Op *op)
{
    Knowledge *k = c->state;
    int known = k->facts.count;
    switch (op->kind) {
    case OP_LT:
    case OP_LE: return known > 0 && decide(c, b, op);
    case OP_AND:
    case OP_SELECT: return known > 0 && decide_operands(c, b, op);
    case OP_CHECK: learn(k, clone_value(c, op->operands.at[0]), true, 0); return false;
    case OP_IF: clone_branches(c, b, op); return true;
    default:
        clone_op(c, b, op);
        k->facts.count = known;
        return true;
    }
}

const Function *use_known_bounds(Context *cx, const Function *function)
{
    if (!has_loop(function->body))
        return function;
    Knowledge k = {.cx = cx};
    Cloner c = {.cx = cx, .rewrite = rewrite, .state = &k};
    const Function *decided = clone_function(&c, function);
    return k.changed ? decided : function;
}
