#include "ir/clone.h"

void clone_bind(Cloner *c, const Value *old, Value *replacement)
{
    map_put(c->cx, &c->values, old, replacement);
}

void clone_bind_all(Cloner *c, Values old, Values replacements)
{
    ASSERT(replacements.count >= old.count);
    for (int i = 0; i < old.count; i++)
        clone_bind(c, old.at[i], replacements.at[i]);
}

Value *clone_value(const Cloner *c, Value *old)
{
    Value *replacement = map_get(&c->values, old);
    return replacement ? replacement : old;
}

Values clone_values(const Cloner *c, Values old)
{
    Values copies = values_concat(c->cx, old, NO_VALUES);
    for (int i = 0; i < copies.count; i++)
        copies.at[i] = clone_value(c, copies.at[i]);
    return copies;
}

static const Size *replace_symbol(void *state, const Atom *symbol)
{
    const Cloner *c = state;
    Value *replacement = map_get(&c->values, symbol->value);
    return replacement ? ir_size_of(c->cx, replacement) : NULL;
}

const Size *clone_size(const Cloner *c, const Size *old)
{
    return old ? size_substitute(old, replace_symbol, (void *)c) : NULL;
}

Shape clone_shape(const Cloner *c, const Shape *old)
{
    Shape shape = {.rank = old->rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = clone_size(c, old->dims[axis]);
    return shape;
}

Window clone_window(const Cloner *c, const Window *old)
{
    Window window = {.rank = old->rank};
    for (int k = 0; k < window.rank; k++) {
        const WindowAxis *axis = &old->axes[k];
        window.axes[k] = (WindowAxis){clone_size(c, axis->start), clone_size(c, axis->step),
                                      clone_size(c, axis->length)};
    }
    return window;
}

Attributes clone_attributes(const Cloner *c, const Attributes *old)
{
    Attributes attributes = *old;
    attributes.shape = clone_shape(c, &old->shape);
    attributes.size = clone_size(c, old->size);
    if (old->window) {
        Window window = clone_window(c, old->window);
        attributes.window = context_copy(c->cx, &window, sizeof window);
    }
    return attributes;
}

Value *clone_param(Cloner *c, Builder *b, const Value *old)
{
    Shape shape = clone_shape(c, &old->shape);
    Value *param = ir_param_like(b, old, &shape);
    clone_bind(c, old, param);
    return param;
}

Builder clone_begin_loop(Cloner *c, const Builder *b, const Op *loop)
{
    Builder body = ir_begin_loop(b, clone_size(c, loop->attributes.size));
    clone_bind(c, loop->regions[0]->params.at[0], body.region->params.at[0]);
    return body;
}

/* Copies the parameters that `b` lacks and then the ops, and returns the yields. */
static Values clone_contents(Cloner *c, Builder *b, const Region *region)
{
    FOR_EACH (param, values_slice(region->params, b->region->params.count, region->params.count))
        clone_param(c, b, param);
    return clone_ops(c, b, region);
}

Values clone_op(Cloner *c, Builder *b, const Op *op)
{
    Op copy = {.kind = op->kind,
               .operands = clone_values(c, op->operands),
               .attributes = clone_attributes(c, &op->attributes)};
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++) {
        Builder inside = op->kind == OP_IF ? ir_begin(b) : clone_begin_loop(c, b, op);
        copy.regions[r] = ir_end(&inside, clone_contents(c, &inside, op->regions[r]));
    }
    Values results = ir_build(b, &copy);
    clone_bind_all(c, op->results, results);
    return results;
}

Values clone_ops(Cloner *c, Builder *b, const Region *region)
{
    const Origin *outer = b->origin;
    FOR_EACH (op, region->ops) {
        b->origin = c->relocate ? c->relocate(c, op->origin) : op->origin;
        if (!c->rewrite || !c->rewrite(c, b, op))
            clone_op(c, b, op);
    }
    b->origin = outer;
    return clone_values(c, region->yields);
}

Values clone_inline(Cloner *c, Builder *b, const Region *region, Values arguments)
{
    ASSERT(arguments.count == region->params.count);
    clone_bind_all(c, region->params, arguments);
    FOR_EACH (param, region->params) {
        Shape shape = clone_shape(c, &param->shape);
        clone_bind(c, param, ir_cast_shape(b, arguments.at[param->index], &shape));
    }
    return clone_ops(c, b, region);
}

Function *clone_function(Cloner *c, const Function *function)
{
    Builder b = ir_begin_function(c->cx, function->origin);
    Function *copy = ir_end_function(&b, function->name, clone_contents(c, &b, function->body));
    copy->rule = function->rule;
    copy->is_checkpoint = function->is_checkpoint;
    return copy;
}
