/* A tangent has the form of its primal's shape. A control op gets a tangent for exactly those of
 * its carried values and results that the activity flow reaches. */
#include "transform/jvp.h"

#include "ir/loop.h"
#include "transform/flow.h"
#include "transform/lambda.h"
#include "transform/linear.h"
#include "transform/slopes.h"

typedef struct {
    Transformer *transformer;
    JvpPurpose purpose;
    const Flow *active;
    Renamer renamer;
    Map tangents; /* by value of the source */
} Jvp;

static Value *tangent_of(const Cloner *c, const Value *old)
{
    return map_get(&((const Jvp *)c->state)->tangents, old);
}

static Values tangents_of(const Cloner *c, Values old)
{
    Values tangents = {0};
    FOR_EACH (value, old)
        vec_push(c->cx, &tangents, tangent_of(c, value));
    return tangents;
}

static bool has_any(Values tangents)
{
    FOR_EACH (tangent, tangents)
        if (tangent)
            return true;
    return false;
}

static Value *tangent_or_zeros(const Cloner *c, Builder *b, Value *old)
{
    Value *tangent = tangent_of(c, old);
    return tangent ? tangent : ir_full_like(b, clone_value(c, old), 0);
}

/* The primal is already bound. */
static void set_tangent(Cloner *c, Builder *b, Value *old, Value *tangent)
{
    if (!linear_is_zero(tangent))
        map_put(c->cx, &((Jvp *)c->state)->tangents, old,
                ir_cast_shape(b, tangent, &clone_value(c, old)->shape));
}

static Values active_among(const Cloner *c, Values old)
{
    return flow_select(((const Jvp *)c->state)->active, old, true);
}

/* ---- Branches and loops ---- */

static void jvp_if(Cloner *c, Builder *b, const Op *op)
{
    Values active = active_among(c, op->results);
    Region *branches[2];
    for (int r = 0; r < 2; r++) {
        Builder inside = ir_begin(b);
        Values yields = clone_ops(c, &inside, op->regions[r]);
        FOR_EACH (result, active)
            vec_push(c->cx, &yields,
                     tangent_or_zeros(c, &inside, op->regions[r]->yields.at[result->index]));
        branches[r] = ir_end(&inside, yields);
    }
    Values results = ir_if(b, clone_value(c, op->operands.at[0]), branches[0], branches[1]);
    clone_bind_all(c, op->results, results);
    for (int i = 0; i < active.count; i++)
        set_tangent(c, b, active.at[i], results.at[op->results.count + i]);
}

static void jvp_loop(Cloner *c, Builder *b, const Op *op)
{
    const Region *body = op->regions[0];
    int carried_count = loop_carried(op).count;
    Loop loop = loop_begin_copy(c, b, op, NULL);
    FOR_EACH (param, active_among(c, loop_carried(op))) {
        Value *initial = tangent_or_zeros(c, b, op->operands.at[param->index - 1]);
        set_tangent(c, &loop.body, param,
                    loop_carry_shaped(&loop, initial, &clone_value(c, param)->shape));
    }
    clone_ops(c, &loop.body, body);

    Values active = active_among(c, op->results), yielded = {0};
    FOR_EACH (result, active) {
        int i = result->index;
        vec_push(c->cx, &yielded, tangent_or_zeros(c, &loop.body, body->yields.at[i]));
        if (i < carried_count)
            loop_next(&loop, tangent_of(c, body->params.at[i + 1]), vec_last(yielded));
        else
            (i < op->attributes.summed ? loop_sum : loop_stack)(&loop, vec_last(yielded));
    }
    loop_end_copy(&loop, c, op, NULL);

    for (int k = 0; k < active.count; k++) {
        int i = active.at[k]->index;
        Value *tangent = i < carried_count
                             ? loop_final(&loop, tangent_of(c, body->params.at[i + 1]))
                         : i < op->attributes.summed ? loop_summed(&loop, yielded.at[k])
                                                     : loop_stacked(&loop, yielded.at[k]);
        set_tangent(c, b, active.at[k], tangent);
    }
}

/* ---- Calls ---- */

static const char *tangent_key(const Cloner *c, const Op *call, const char *how)
{
    Text key = {0};
    text_printf(c->cx, &key, "%s %d ", how, ((const Jvp *)c->state)->purpose);
    FOR_EACH (operand, call->operands)
        text_append(c->cx, &key, tangent_of(c, operand) ? "1" : "0", 1);
    return text_string(&key);
}

/* Parameters: the callee's, then the operands' tangents that are not zero. Yields: the callee's,
 * then a tangent for each active result. */
static Function *differentiated_callee(const Cloner *c, const Op *call)
{
    const Jvp *j = c->state;
    const Function *callee = call->attributes.callee;
    const char *key = flow_call_key(j->active, call, tangent_key(c, call, "jvp"));
    Function *made = derived_find(j->transformer, callee, key);
    if (made)
        return made;

    Builder outside = lambda_outside(c->cx, callee);
    const Region *body = lambda_prepare(&outside, callee->body);
    Builder b = lambda_begin_copy(&(Cloner){.cx = c->cx}, &outside, body);
    Values primals = values_concat(c->cx, b.region->params, NO_VALUES), tangents = {0}, pushed;
    FOR_EACH (primal, primals)
        vec_push(c->cx, &tangents,
                 tangent_of(c, call->operands.at[primal->index])
                     ? ir_param(&b, primal->dtype, &primal->shape)
                     : NULL);
    Values yields =
        jvp_emit(j->transformer, &b, NULL, j->purpose, body, primals, tangents, &pushed);
    FOR_EACH (result, active_among(c, call->results)) {
        Value *tangent = pushed.at[result->index];
        vec_push(c->cx, &yields, tangent ? tangent : ir_full_like(&b, yields.at[result->index], 0));
    }
    made = lambda_as_function(&outside, lambda_end(&outside, &b, yields), callee, "jvp");
    derived_keep(j->transformer, callee, key, made);
    return made;
}

static void jvp_call(Cloner *c, Builder *b, const Op *op)
{
    Values arguments = clone_values(c, op->operands), active = active_among(c, op->results);
    FOR_EACH (tangent, tangents_of(c, op->operands))
        if (tangent)
            vec_push(c->cx, &arguments, tangent);
    Values results = ir_call(b, differentiated_callee(c, op), arguments);
    clone_bind_all(c, op->results, results);
    for (int i = 0; i < active.count; i++)
        set_tangent(c, b, active.at[i], results.at[op->results.count + i]);
}

/* Misuse is reported at the transform's call, with a note at the function's. */
static _Noreturn void refuse_call(const Cloner *c, const Builder *b, const char *kind,
                                  const char *hint, const char *message)
{
    const Origin *root = ((const Jvp *)c->state)->renamer.root;
    Diagnostic *d = diag_new(c->cx, kind, root ? root : b->origin, "%s", message);
    if (root)
        diag_note(c->cx, d, origin_user(b->origin)->span, "it is called here");
    d->hint = hint;
    diag_raise(c->cx, d);
}

static void check_rule_applies(const Cloner *c, const Builder *b, const Op *op)
{
    const Function *callee = op->attributes.callee;
    const CustomRule *rule = callee->rule;
    if (rule->is_reverse_only && ((const Jvp *)c->state)->purpose == JVP_FORWARD)
        refuse_call(c, b, "forward-through-custom-vjp",
                    "use grad, vjp or jacrev, or give it a rule with custom_jvp",
                    string_printf(c->cx,
                                  "forward mode cannot go through `%s`, which is a custom_vjp",
                                  callee->name));
    if (has_any(tangents_of(c, values_slice(op->operands, 0, rule->closed_over))))
        refuse_call(c, b, "custom-rule-closure",
                    "pass that value as an argument, and give it a term in the rule",
                    string_printf(c->cx,
                                  "`%s` has a custom rule, so it cannot be differentiated with "
                                  "respect to a value that it closes over",
                                  callee->name));
    if (rule->refusal)
        diag_raise(c->cx, rule->refusal);
}

/* The operands that a rule takes tangents for. */
static Values differentiable_operands(const Op *call)
{
    return values_slice(call->operands, call->attributes.callee->rule->closed_over,
                        call->operands.count);
}

/* The rule's body, without the terms for the tangents that are zero at this call. */
static const Region *specialised_rule(const Cloner *c, const Op *call)
{
    Transformer *t = ((const Jvp *)c->state)->transformer;
    const Function *rule = call->attributes.callee->rule->function;
    const char *key = tangent_key(c, call, "rule");
    const Region *body = derived_find(t, rule, key);
    if (body)
        return body;
    Builder outside = lambda_outside(c->cx, rule);
    body = lambda_prepare(&outside, rule->body);
    Values vectors = values_slice(body->params, call->operands.count, body->params.count);
    Values operands = differentiable_operands(call), zeros = {0};
    for (int i = 0; i < operands.count; i++)
        if (!tangent_of(c, operands.at[i]))
            vec_push(c->cx, &zeros, vectors.at[i]);
    body = linear_without_zeros(t, &outside, body, vectors, zeros);
    derived_keep(t, rule, key, body);
    return body;
}

static void jvp_by_rule(Cloner *c, Builder *b, const Op *op)
{
    check_rule_applies(c, b, op);
    Values arguments = clone_values(c, op->operands);
    FOR_EACH (operand, differentiable_operands(op))
        vec_push(c->cx, &arguments, tangent_or_zeros(c, b, operand));
    Values yields = lambda_inline_call(b, specialised_rule(c, op), arguments);

    int next_tangent = op->attributes.callee->rule->result_count;
    FOR_EACH (result, values_slice(op->results, 0, next_tangent)) {
        for (int axis = 0; axis < result->shape.rank; axis++) {
            const Atom *size = size_as_atom(result->shape.dims[axis]);
            if (size && size->value && size->value->op == op)
                clone_bind(c, size->value, ir_size(b, yields.at[result->index]->shape.dims[axis]));
        }
        Shape shape = clone_shape(c, &result->shape);
        clone_bind(c, result, ir_cast_shape(b, yields.at[result->index], &shape));
        if (dtype_is_float(result->dtype))
            set_tangent(c, b, result, yields.at[next_tangent++]);
    }
}

/* ---- Any op ---- */

static void jvp_plain(Cloner *c, Builder *b, const Op *op)
{
    Op primal = {.kind = op->kind,
                 .operands = clone_values(c, op->operands),
                 .attributes = clone_attributes(c, &op->attributes)};
    Value *result = clone_op(c, b, op).at[0];
    set_tangent(c, b, op->results.at[0],
                slope_tangent(b, &primal, result, tangents_of(c, op->operands)));
}

static bool jvp_op(Cloner *c, Builder *b, const Op *op)
{
    const Jvp *j = c->state;
    bool has_input = op->regions[0] || has_any(tangents_of(c, op->operands));
    if (!has_input || !flow_reaches_any(j->active, op->results))
        return false;
    if (op->kind == OP_IF)
        jvp_if(c, b, op);
    else if (op->regions[0])
        jvp_loop(c, b, op);
    else if (op->kind == OP_CALL)
        (op->attributes.callee->rule ? jvp_by_rule : jvp_call)(c, b, op);
    else
        jvp_plain(c, b, op);
    return true;
}

static const Origin *name_jvp(Cloner *c, const Origin *origin)
{
    return renamer_apply(&((Jvp *)c->state)->renamer, origin);
}

Values jvp_emit(Transformer *t, Builder *b, const Origin *root, JvpPurpose purpose,
                const Region *lambda, Values primals, Values tangents, Values *result_tangents)
{
    Jvp j = {.transformer = t, .purpose = purpose, .renamer = {t->cx, root, "jvp", {0}}};
    Cloner c = {.cx = t->cx, .rewrite = jvp_op, .relocate = root ? name_jvp : NULL, .state = &j};
    Values seeds = {0};
    clone_bind_all(&c, lambda->params, primals);
    FOR_EACH (param, lambda->params) {
        set_tangent(&c, b, param, tangents.at[param->index]);
        if (tangent_of(&c, param))
            vec_push(t->cx, &seeds, param);
    }
    j.active = flow_from(t, FLOW_ACTIVE, lambda, seeds);
    Values yields = clone_inline(&c, b, lambda, primals);
    *result_tangents = tangents_of(&c, lambda->yields);
    return yields;
}
