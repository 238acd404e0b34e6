#include "transform/lambda.h"

#include "ir/loop.h"
#include "ir/prune.h"
#include "transform/unwritten.h"

/* ---- Copies ---- */

Builder lambda_begin_copy(Cloner *c, const Builder *outer, const Region *lambda)
{
    Builder b = ir_begin(outer);
    FOR_EACH (param, lambda->params)
        clone_param(c, &b, param);
    return b;
}

Region *lambda_end(const Builder *outer, Builder *inner, Values yields)
{
    return ir_prune(outer, ir_end(inner, yields));
}

Values lambda_inline(Builder *b, const Region *lambda, Values arguments)
{
    return clone_inline(&(Cloner){.cx = b->cx}, b, lambda, arguments);
}

static const Origin *as_called(Cloner *c, const Origin *origin)
{
    return origin_inlined(c->cx, origin, c->state);
}

Values lambda_inline_call(Builder *b, const Region *body, Values arguments)
{
    Cloner c = {.cx = b->cx, .relocate = as_called, .state = (void *)b->origin};
    return clone_inline(&c, b, body, arguments);
}

bool rewrite_without_effects(Cloner *c, Builder *b, const Op *op)
{
    if (op->kind != OP_CALL || !(op->effects & EFFECT_PRINT))
        return op_info(op->kind)->class == CLASS_EFFECT;
    Cloner callee = {.cx = c->cx, .rewrite = rewrite_without_effects};
    Function *silent = clone_function(&callee, op->attributes.callee);
    clone_bind_all(c, op->results, ir_call(b, silent, clone_values(c, op->operands)));
    return true;
}

/* ---- Functions ---- */

Builder lambda_outside(Context *cx, const Function *function)
{
    return (Builder){.cx = cx, .origin = function->origin};
}

Function *lambda_as_function(const Builder *outside, const Region *lambda, const Function *source,
                             const char *transform)
{
    Cloner c = {.cx = outside->cx};
    Builder b = lambda_begin_copy(&c, outside, lambda);
    const char *name = string_printf(c.cx, "%s(%s)", transform, source->name);
    Function *function = ir_end_function(&b, name, clone_ops(&c, &b, lambda));
    function->is_checkpoint = source->is_checkpoint;
    return function;
}

static const char *derived_key(Context *cx, const Function *function, const char *how)
{
    return string_printf(cx, "%p %s", (const void *)function, how);
}

void *derived_find(const Transformer *t, const Function *function, const char *how)
{
    return map_get_string(&t->derived, derived_key(t->cx, function, how));
}

void derived_keep(Transformer *t, const Function *function, const char *how, const void *made)
{
    map_put_string(t->cx, &t->derived, derived_key(t->cx, function, how), made);
}

const Origin *renamer_apply(Renamer *r, const Origin *origin)
{
    const Origin *renamed = map_get(&r->renamed, origin);
    if (!renamed) {
        renamed = origin_transformed(r->cx, origin, r->root, r->transform);
        map_put(r->cx, &r->renamed, origin, renamed);
    }
    return renamed;
}

/* ---- Closing ---- */

/* Such a value is made again inside a function, where it can still be folded. */
static bool is_remade(const Value *value)
{
    if (ir_defined_by(value, OP_BROADCAST))
        return ir_defined_by(value->op->operands.at[0], OP_CONST);
    return ir_defined_by(value, OP_CONST) || ir_defined_by(value, OP_SIZE);
}

static void add_to_environment(void *set, Value *value)
{
    if (is_remade(value)) {
        ir_visit_uses(value->op, add_to_environment, set);
        return;
    }
    for (int axis = 0; axis < value->shape.rank; axis++)
        FOR_EACH (symbol, value->shape.dims[axis]->symbols)
            value_set_add(set, symbol->value);
    value_set_add(set, value);
}

Values lambda_environment(Context *cx, const Region *const lambdas[], int count)
{
    ValueSet environment = {.cx = cx};
    for (int i = 0; i < count; i++)
        FOR_EACH (captured, lambdas[i]->captures)
            add_to_environment(&environment, captured);
    return environment.values;
}

static void remake(Cloner *c, Builder *b, const Value *value)
{
    if (!is_remade(value))
        return;
    FOR_EACH (operand, value->op->operands)
        remake(c, b, operand);
    clone_op(c, b, value->op);
}

/* The origin without the calls from `c->state` outwards. */
static const Origin *as_relative(Cloner *c, const Origin *origin)
{
    const Origin *call = c->state;
    bool is_outermost = origin == call || !origin->caller || origin->caller == call;
    return origin_new(c->cx, origin->span, origin->function,
                      is_outermost ? NULL : as_relative(c, origin->caller));
}

Function *lambda_close(const Builder *b, const Region *lambda, Values environment, const char *name)
{
    Cloner c = {.cx = b->cx, .relocate = as_relative, .state = (void *)b->origin};
    Builder inside = ir_begin_function(c.cx, as_relative(&c, b->origin));
    FOR_EACH (value, environment) {
        bool is_size = value->size && size_proves_nonnegative(value->size);
        if (is_size)
            clone_bind(&c, value, ir_size_param(&inside, NULL));
        else
            clone_param(&c, &inside, value);
    }
    FOR_EACH (param, lambda->params)
        clone_param(&c, &inside, param);
    FOR_EACH (captured, lambda->captures)
        remake(&c, &inside, captured);
    return ir_end_function(&inside, name, clone_ops(&c, &inside, lambda));
}

/* ---- Preparing ---- */

typedef struct {
    Map loop_bodies;    /* the regions under construction that are */
    const Region *root; /* of the copy */
    const Origin *call; /* that is being inlined, or NULL */
} Preparation;

static bool is_view(const Op *op)
{
    return op->kind == OP_SLICE || op->kind == OP_TRANSPOSE || op->kind == OP_RESHAPE;
}

static bool is_straight_and_total(const Function *function)
{
    FOR_EACH (op, function->body->ops)
        if (op->effects || op->regions[0] || ir_is_partial(op))
            return false;
    return true;
}

static bool may_move(Context *cx, const Op *op)
{
    if (op->kind == OP_RESHAPE)
        return size_proves_equal(shape_elements(cx, &op->operands.at[0]->shape),
                                 shape_elements(cx, &op->attributes.shape));
    if (op->kind == OP_CALL)
        return is_straight_and_total(op->attributes.callee);
    bool is_scalar = op->kind == OP_SIZE || op->kind == OP_CONST;
    return (is_scalar || is_view(op) || op_is_elementwise(op->kind)) && !ir_is_partial(op);
}

/* A broadcast stays where it is, so that no large invariant is made of small ones. A repeated
 * scalar is made again wherever it is wanted. */
static bool needs_region(const Cloner *c, const Op *op, const Region *region)
{
    FOR_EACH (used, clone_values(c, ir_uses(c->cx, op)))
        if ((ir_repeated_scalar(used) ? ir_repeated_scalar(used) : used)->region == region)
            return true;
    return false;
}

static bool hoist(Cloner *c, const Builder *b, const Op *op)
{
    const Preparation *p = c->state;
    Builder outer = *b;
    for (Region *region = b->region; region != p->root; region = region->parent) {
        bool is_loop = map_get(&p->loop_bodies, region);
        if (!(is_loop || is_view(op)) || needs_region(c, op, region))
            break;
        if (is_loop)
            outer.region = region->parent;
    }
    if (outer.region == b->region)
        return false;
    FOR_EACH (operand, op->operands) {
        const Value *copy = clone_value(c, operand);
        if (ir_repeated_scalar(copy))
            clone_bind(c, operand, ir_splat(&outer, ir_repeated_scalar(copy), &copy->shape));
    }
    clone_op(c, &outer, op);
    return true;
}

static const Origin *relocate_inlined(Cloner *c, const Origin *origin)
{
    const Preparation *p = c->state;
    return p->call ? origin_inlined(c->cx, origin, p->call) : origin;
}

static bool prepare_op(Cloner *c, Builder *b, const Op *op)
{
    Preparation *p = c->state;
    const Function *callee = op->kind == OP_CALL ? op->attributes.callee : NULL;
    if (callee && !callee->rule && !callee->is_checkpoint) {
        const Origin *outer = p->call;
        p->call = b->origin;
        clone_bind_all(c, op->results,
                       clone_inline(c, b, callee->body, clone_values(c, op->operands)));
        p->call = outer;
        return true;
    }
    if (op->regions[0] && op->kind != OP_IF) {
        Loop loop = loop_begin_copy(c, b, op, NULL);
        map_put(c->cx, &p->loop_bodies, loop.body.region, op);
        clone_ops(c, &loop.body, op->regions[0]);
        loop_end_copy(&loop, c, op, NULL);
        return true;
    }
    return b->region != p->root && may_move(c->cx, op) && hoist(c, b, op);
}

Region *lambda_prepare(const Builder *outer, const Region *lambda)
{
    Preparation p = {0};
    Cloner c = {.cx = outer->cx, .rewrite = prepare_op, .relocate = relocate_inlined, .state = &p};
    Builder b = lambda_begin_copy(&c, outer, lambda);
    p.root = b.region;
    return hoist_unwritten_reads(outer, lambda_end(outer, &b, clone_ops(&c, &b, lambda)));
}
