/* What the user wrote as one operation may be many ops: a library routine, or a slope and its
 * product. Those may make a NaN and select it away, so elementwise ops from one place are judged
 * together, by the values that leave them. */
#include "transform/trap_nan.h"

#include "ir/clone.h"

#include <string.h>

typedef struct {
    Map escapes;   /* values that something other than their own operation reads */
    Map inherited; /* for each of the rest: where an input of that operation is NaN */
} Trapper;

static bool is_same_operation(const Op *a, const Op *b)
{
    Span first = origin_user(a->origin)->span, second = origin_user(b->origin)->span;
    return a->parent == b->parent && op_is_elementwise(a->kind) && op_is_elementwise(b->kind) &&
           first.source == second.source && first.begin == second.begin && first.end == second.end;
}

static void find_escapes(Context *cx, Map *escapes, const Region *region)
{
    FOR_EACH (op, region->ops) {
        FOR_EACH (operand, op->operands)
            if (!operand->op || !is_same_operation(operand->op, op))
                map_put(cx, escapes, operand, operand);
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            find_escapes(cx, escapes, op->regions[r]);
    }
    FOR_EACH (yield, region->yields)
        map_put(cx, escapes, yield, yield);
}

static Value *is_nan(Builder *b, Value *x)
{
    return ir_binary(b, OP_NE, x, x);
}

static Value *has_nan(Builder *b, Value *x)
{
    return ir_reduce(b, OP_OR, is_nan(b, x), axes_range(0, x->shape.rank));
}

/* The elements that an update or scatter writes. */
static Value *written(const Cloner *c, Builder *b, const Op *op, Value *array)
{
    if (op->kind == OP_SCATTER)
        return ir_gather(b, array,
                         clone_values(c, values_slice(op->operands, 2, op->operands.count)));
    Window window = clone_window(c, op->attributes.window);
    return ir_slice(b, array, &window);
}

/* Where the op may give NaN because it was given one. NULL if it cannot make one. */
static Value *inherited_nans(const Cloner *c, Builder *b, const Op *op)
{
    const Trapper *t = c->state;
    const Attributes *a = &op->attributes;
    Value *const *x = clone_values(c, op->operands).at;
    if (op->kind == OP_REDUCE)
        return ir_reduce(b, OP_OR, is_nan(b, x[0]), a->axes);
    if (op->kind == OP_CONTRACT)
        return ir_binary(b, OP_OR, has_nan(b, x[0]), has_nan(b, x[1]));
    if (a->accumulate)
        return ir_binary(b, OP_OR, is_nan(b, written(c, b, op, x[0])), has_nan(b, x[1]));
    if (!op_is_elementwise(op->kind))
        return NULL;
    Value *inherited = ir_bool(b, false);
    FOR_EACH (operand, op->operands) {
        Value *within = map_get(&t->inherited, operand);
        if (dtype_is_float(operand->dtype))
            inherited = ir_binary(b, OP_OR, inherited,
                                  within ? within : is_nan(b, clone_value(c, operand)));
    }
    return inherited;
}

/* In derivative code, the name stack tells which transform it comes from. */
static const char *message_for(Context *cx, const Op *op)
{
    const char *stack = origin_name_stack(cx, op->origin);
    return strchr(stack, '(') ? string_printf(cx, "this operation makes a NaN, in %s", stack)
                              : "this operation makes a NaN";
}

static bool trap_op(Cloner *c, Builder *b, const Op *op)
{
    Trapper *t = c->state;
    if (op->regions[0] || op->results.count != 1 || !dtype_is_float(op->results.at[0]->dtype))
        return false;
    Value *inherited = inherited_nans(c, b, op), *result = clone_op(c, b, op).at[0];
    if (inherited && !map_get(&t->escapes, op->results.at[0])) {
        map_put(c->cx, &t->inherited, op->results.at[0], inherited);
    } else if (inherited) {
        Value *made = op->attributes.accumulate ? written(c, b, op, result) : result;
        ir_check(b, ir_binary(b, OP_OR, ir_binary(b, OP_EQ, made, made), inherited), FAULT_VALUE,
                 message_for(c->cx, op), NO_VALUES);
    }
    return true;
}

Function *trap_nans(Context *cx, const Function *function)
{
    Trapper t = {0};
    find_escapes(cx, &t.escapes, function->body);
    return clone_function(&(Cloner){.cx = cx, .rewrite = trap_op, .state = &t}, function);
}
