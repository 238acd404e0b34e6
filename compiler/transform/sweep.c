#include "transform/sweep.h"

Sweep sweep_enter(Sweep *outer, Builder *b, const Op *op, int r, Primals primals)
{
    return (Sweep){.mixed = outer->mixed,
                   .renamer = outer->renamer,
                   .zero = outer->zero,
                   .region = op->regions[r],
                   .plan = plan_of(&outer->mixed->planner, op, r),
                   .outer = outer,
                   .b = b,
                   .primals = primals};
}

static const Origin *origin_of(Sweep *s, const Op *op)
{
    return renamer_apply(s->renamer, mixed_origin(s->mixed, op->origin));
}

/* ---- Primal values ---- */

void sweep_bind(Sweep *s, const Value *old, Value *value)
{
    map_put(s->b->cx, &s->primals.values, old, value);
}

/* A result that was saved stays so, since the op may be wanted for its tape alone. */
static void replay(Sweep *s, const Op *op)
{
    Context *cx = s->b->cx;
    ASSERT(op && !(s->plan && plan_has(s->plan, op)));
    Map uses = {0};
    FOR_EACH (used, ir_uses(cx, op))
        if (!sweep_is_linear(s, used))
            map_put(cx, &uses, used, sweep_primal(s, used));
    Builder b = {cx, s->b->region, origin_of(s, op)};
    Primals replayed = tape_replay(s->mixed, &b, op, uses);
    FOR_EACH (result, op->results)
        if (!map_get(&s->primals.values, result))
            sweep_bind(s, result, map_get(&replayed.values, result));
    if (op->regions[0])
        map_put(cx, &s->primals.tapes, op, map_get(&replayed.tapes, op));
}

Value *sweep_primal(Sweep *s, Value *old)
{
    for (; s; s = s->outer) {
        if (!map_get(&s->primals.values, old) && s->region == old->region)
            replay(s, old->op);
        Value *value = map_get(&s->primals.values, old);
        if (value)
            return value;
    }
    return old;
}

Values sweep_primals(Sweep *s, Values old)
{
    Values values = {0};
    FOR_EACH (value, old)
        vec_push(s->b->cx, &values, sweep_primal(s, value));
    return values;
}

static const Size *primal_symbol(void *sweep, const Atom *symbol)
{
    Sweep *s = sweep;
    return ir_size_of(s->b->cx, sweep_primal(s, symbol->value));
}

const Size *sweep_size(Sweep *s, const Size *old)
{
    return old ? size_substitute(old, primal_symbol, s) : NULL;
}

Shape sweep_shape(Sweep *s, const Value *old)
{
    Shape shape = old->shape;
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = sweep_size(s, shape.dims[axis]);
    return shape;
}

Window sweep_window(Sweep *s, const Window *old)
{
    Window window = *old;
    for (WindowAxis *axis = window.axes; axis < window.axes + window.rank; axis++) {
        axis->start = sweep_size(s, axis->start);
        axis->step = sweep_size(s, axis->step);
        axis->length = sweep_size(s, axis->length);
    }
    return window;
}

const Tape *sweep_tape(Sweep *s, const Op *op)
{
    if (!map_get(&s->primals.tapes, op))
        replay(s, op);
    return map_get(&s->primals.tapes, op);
}

/* ---- Cotangents ---- */

bool sweep_is_linear(const Sweep *s, const Value *old)
{
    return flow_reaches(s->mixed->planner.linear, old);
}

Adjoint *sweep_adjoint(Sweep *s, const Value *old)
{
    Adjoint *adjoint = map_get(&s->adjoints, old);
    if (!adjoint) {
        adjoint = NEW(s->b->cx, Adjoint);
        map_put(s->b->cx, &s->adjoints, old, adjoint);
    }
    return adjoint;
}

void sweep_add(Sweep *s, const Value *old, Value *term)
{
    if (sweep_is_linear(s, old))
        adjoint_add(s->b, sweep_adjoint(s, old), term);
}

static bool has_cotangent(const Sweep *s, const Value *old)
{
    const Adjoint *adjoint = map_get(&s->adjoints, old);
    return adjoint && !adjoint_is_zero(adjoint);
}

Value *sweep_total(Sweep *s, const Value *old)
{
    Shape shape = sweep_shape(s, old);
    if (!has_cotangent(s, old))
        return ir_splat(s->b, ir_convert(s->b, s->zero, old->dtype), &shape);
    return adjoint_total(s->b, sweep_adjoint(s, old), old->dtype, &shape);
}

Value *sweep_total_if_any(Sweep *s, const Value *old)
{
    return has_cotangent(s, old) ? sweep_total(s, old) : NULL;
}

/* ---- The walk ---- */

static Value *undone(Sweep *s, const Op *link)
{
    Value *array = sweep_primal(s, link->results.at[0]);
    Values log = sweep_tape(s, link)->values;
    if (link->kind == OP_UPDATE) {
        Window window = sweep_window(s, link->attributes.window);
        return ir_update(s->b, array, &window, log.at[0], false);
    }
    if (link->kind == OP_SCATTER) {
        Values indexes = sweep_primals(s, values_slice(link->operands, 2, link->operands.count));
        return ir_scatter(s->b, array, indexes, log.at[0], false);
    }
    Shape shape = sweep_shape(s, link->operands.at[0]);
    Window prefix = window_whole(s->b->cx, &shape);
    if (link->kind == OP_CONCAT)
        return ir_slice(s->b, array, &prefix);
    return (link->kind == OP_RESHAPE ? ir_reshape : ir_cast_shape)(s->b, array, &shape);
}

void sweep_run(Sweep *s)
{
    const Origin *outer = s->b->origin;
    FOR_EACH_REVERSED (op, s->region->ops) {
        bool is_link = s->plan && plan_has(s->plan, op), is_wanted = is_link;
        FOR_EACH (result, op->results)
            is_wanted |= has_cotangent(s, result);
        if (!is_wanted)
            continue;
        s->b->origin = origin_of(s, op);
        if (op->kind == OP_IF)
            transpose_if(s, op);
        else if (op->kind == OP_MAP)
            transpose_map(s, op);
        else if (op->regions[0])
            transpose_loop(s, op);
        else if (op->kind == OP_CALL)
            transpose_call(s, op);
        else if (is_link)
            sweep_bind(s, op->operands.at[0], undone(s, op));
        else
            transpose_plain(s, op);
    }
    s->b->origin = outer;
}
