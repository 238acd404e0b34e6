/* The transposes of branches, sequential loops and calls.
 *
 * The cotangent of a value that a region captures goes into the reversed region as it stands and
 * comes out increased, so that a term for one element is added in place at any depth. */
#include "ir/loop.h"
#include "transform/sweep.h"

static Values linear_among(const Sweep *s, Values old)
{
    return flow_select(s->mixed->planner.linear, old, true);
}

static void replace_cotangent(Sweep *s, const Value *old, Value *total)
{
    *sweep_adjoint(s, old) = (Adjoint){.dense = total};
}

/* An array that only the op threads, and not the region around it, is still there as it was. */
static void restore_version(Sweep *s, const Op *op, Thread thread, Value *restored)
{
    const Value *last = op->results.at[thread.result];
    if (s->plan && plan_has(s->plan, last) && plan_has(s->plan, op))
        sweep_bind(s, plan_previous(&s->mixed->planner, last), restored);
}

/* ---- Branches ---- */

static Region *reversed_branch(Sweep *s, const Op *op, int r, Values captured)
{
    const Tape *tape = tape_is_needed(s->mixed, op) ? sweep_tape(s, op) : NULL;
    Builder b = ir_begin(s->b);
    Sweep inner =
        sweep_enter(s, &b, op, r, tape ? tape_read_branch(s->mixed, op, tape, r) : (Primals){0});
    Values old_yields = op->regions[r]->yields, yields = {0};
    FOR_EACH (thread, inner.plan->threads)
        if (plan_has(inner.plan, thread.start))
            sweep_bind(&inner, old_yields.at[thread.result],
                       sweep_primal(s, op->results.at[thread.result]));
    FOR_EACH (value, captured)
        sweep_add(&inner, value, sweep_total_if_any(s, value));
    FOR_EACH (result, linear_among(s, op->results))
        sweep_add(&inner, old_yields.at[result->index], sweep_total_if_any(s, result));
    sweep_run(&inner);

    FOR_EACH (value, captured)
        vec_push(b.cx, &yields, sweep_total(&inner, value));
    FOR_EACH (thread, inner.plan->threads) {
        Shape shape = sweep_shape(s, thread.start);
        vec_push(b.cx, &yields, ir_cast_shape(&b, sweep_primal(&inner, thread.start), &shape));
    }
    return ir_end(&b, yields);
}

void transpose_if(Sweep *s, const Op *op)
{
    Values captured = linear_among(s, ir_uses(s->b->cx, op));
    Region *then = reversed_branch(s, op, 0, captured);
    Region *otherwise = reversed_branch(s, op, 1, captured);
    Value *const *next = ir_if(s->b, sweep_primal(s, op->operands.at[0]), then, otherwise).at;
    FOR_EACH (value, captured)
        replace_cotangent(s, value, *next++);
    FOR_EACH (thread, plan_of(&s->mixed->planner, op, 0)->threads)
        restore_version(s, op, thread, *next++);
}

/* ---- Loops ---- */

void transpose_rows(Sweep *inner, const Op *op, const Size *trip)
{
    Values others = values_slice(op->results, loop_carried(op).count, op->results.count);
    FOR_EACH (result, linear_among(inner, others)) {
        Value *ct = sweep_total_if_any(inner->outer, result);
        if (ct && result->index >= op->attributes.summed) {
            Window row = window_at(inner->b->cx, &ct->shape, 0, trip);
            ct = ir_slice(inner->b, ct, &row);
        }
        sweep_add(inner, inner->region->yields.at[result->index], ct);
    }
}

/* Trips that add to neighbouring elements would each wait for the one before. So the terms of such
 * a stencil are taken out of the adjoint and stacked, to be added after the loop. */
static Adjoint take_stencil(Loop *loop, Adjoint *adjoint)
{
    Context *cx = loop->body.cx;
    Adjoint stencil = {0}, rest = {.dense = adjoint->dense};
    WindowAxis along;
    bool overlaps = false;
    FOR_EACH (patch, adjoint->patches) {
        int axis = patch_moving_axis(&patch, loop, &along);
        FOR_EACH (other, stencil.patches) {
            if (axis < 0 || patch_moving_axis(&other, loop, &(WindowAxis){0}) != axis)
                continue;
            const Size *gap =
                size_sub(patch.window->axes[axis].start, other.window->axes[axis].start);
            overlaps |= size_is_const(gap, NULL) && gap->constant &&
                        gap->constant % along.step->constant == 0;
        }
        vec_push(cx, axis < 0 ? &rest.patches : &stencil.patches, patch);
    }
    if (!overlaps)
        return (Adjoint){0};
    *adjoint = rest;
    FOR_EACH (patch, stencil.patches)
        loop_stack(loop, patch.part);
    return stencil;
}

static void add_stencil(Builder *b, Adjoint *adjoint, const Loop *loop, const Adjoint *stencil)
{
    FOR_EACH (patch, stencil->patches) {
        Window window = *patch.window;
        WindowAxis along;
        int axis = patch_moving_axis(&patch, loop, &along), place = 0;
        window.axes[axis] = along;
        for (int k = 0; k < axis; k++)
            place += window.axes[k].step != NULL;
        Value *rows = loop_stacked(loop, patch.part);
        adjoint_add_window(b, adjoint, &window, ir_move_axis(b, rows, 0, place));
    }
}

/* Also serves for a map whose trips must share their accumulators. */
void transpose_loop(Sweep *s, const Op *op)
{
    Context *cx = s->b->cx;
    const Region *body = op->regions[0];
    const Tape *tape = tape_is_needed(s->mixed, op) ? sweep_tape(s, op) : NULL;
    const Size *count = op->kind == OP_WHILE ? ir_size_of(cx, tape_trips(tape))
                                             : sweep_size(s, op->attributes.size);
    Loop loop = loop_begin(s->b, OP_FOR, count);
    const Size *trip = size_sub(last_index(count), loop_counter(&loop)->size);
    Primals kept = tape ? tape_read_trip(s->mixed, &loop.body, op, tape, trip) : (Primals){0};
    Sweep inner = sweep_enter(s, &loop.body, op, 0, kept);
    sweep_bind(&inner, body->params.at[0], ir_size(&loop.body, trip));

    Map carriers = {0}; /* by the parameter or captured value that each stands for */
    Values captured = linear_among(s, body->captures), carried = linear_among(s, loop_carried(op));
    FOR_EACH (thread, inner.plan->threads) {
        Value *last = sweep_primal(s, op->results.at[thread.result]);
        Value *carrier = loop_carry(&loop, last, axes_sized_in(body, thread.start));
        sweep_bind(&inner, body->yields.at[thread.result], carrier);
        map_put(cx, &carriers, thread.start, carrier);
    }
    FOR_EACH (value, values_concat(cx, captured, carried)) {
        bool is_carried = value->region == body;
        Value *after = sweep_total(s, is_carried ? op->results.at[value->index - 1] : value);
        Value *carrier = loop_carry(&loop, after, axes_sized_in(body, value));
        sweep_add(&inner, is_carried ? body->yields.at[value->index - 1] : value, carrier);
        map_put(cx, &carriers, value, carrier);
    }
    transpose_rows(&inner, op, trip);
    sweep_run(&inner);

    VEC(Adjoint) stencils = {0};
    FOR_EACH (value, captured)
        vec_push(cx, &stencils, take_stencil(&loop, sweep_adjoint(&inner, value)));
    FOR_EACH (thread, inner.plan->threads)
        loop_next(&loop, map_get(&carriers, thread.start), sweep_primal(&inner, thread.start));
    FOR_EACH (value, values_concat(cx, captured, carried))
        loop_next(&loop, map_get(&carriers, value), sweep_total(&inner, value));
    loop_end(&loop);

    FOR_EACH (thread, inner.plan->threads)
        restore_version(s, op, thread, loop_final(&loop, map_get(&carriers, thread.start)));
    for (int i = 0; i < captured.count; i++) {
        replace_cotangent(s, captured.at[i], loop_final(&loop, map_get(&carriers, captured.at[i])));
        add_stencil(s->b, sweep_adjoint(s, captured.at[i]), &loop, &stencils.at[i]);
    }
    FOR_EACH (param, carried)
        sweep_add(s, op->operands.at[param->index - 1],
                  loop_final(&loop, map_get(&carriers, param)));
}

/* ---- Calls ---- */

static void transpose_by_rule(Sweep *s, const Op *op)
{
    const CustomRule *rule = op->attributes.callee->rule;
    int first = op->operands.count - rule->linear_count;
    Values arguments = sweep_primals(s, values_slice(op->operands, 0, first));
    FOR_EACH (result, op->results)
        vec_push(s->b->cx, &arguments, sweep_total(s, result));
    Values cts = lambda_inline_call(s->b, rule->function->body, arguments);
    for (int i = 0; i < rule->linear_count; i++)
        sweep_add(s, op->operands.at[first + i], cts.at[i]);
}

/* Whether the region being built has run the call already, so that running it again would only
 * find the same ops and keep their results alive. */
static bool has_run_here(const Sweep *s, const Op *call)
{
    FOR_EACH (result, call->results)
        if (map_get(&s->primals.values, result) &&
            !(s->plan && values_find(s->plan->saved, result) >= 0))
            return true;
    return false;
}

void transpose_call(Sweep *s, const Op *op)
{
    const Function *callee = op->attributes.callee;
    if (callee->rule && callee->rule->kind == RULE_TRANSPOSE) {
        transpose_by_rule(s, op);
        return;
    }
    Mixed mixed = mixed_callee(s->mixed, op);
    Sweep inner = {&mixed, s->renamer, s->zero, callee->body, .b = s->b};
    bool needs_barrier = callee->is_checkpoint && has_run_here(s, op);
    FOR_EACH (param, callee->body->params) {
        Value *operand = op->operands.at[param->index];
        if (sweep_is_linear(s, operand)) {
            *sweep_adjoint(&inner, param) = *sweep_adjoint(s, operand);
            replace_cotangent(s, operand, NULL);
        } else {
            Value *primal = sweep_primal(s, operand);
            if (needs_barrier && dtype_is_float(primal->dtype))
                primal = ir_unary(s->b, OP_BARRIER, primal);
            sweep_bind(&inner, param, primal);
        }
    }
    FOR_EACH (result, linear_among(s, op->results))
        sweep_add(&inner, callee->body->yields.at[result->index], sweep_total_if_any(s, result));
    sweep_run(&inner);

    FOR_EACH (param, linear_among(&inner, callee->body->params)) {
        const Adjoint *found = sweep_adjoint(&inner, param);
        const Value *operand = op->operands.at[param->index];
        sweep_add(s, operand, found->dense);
        FOR_EACH (patch, found->patches)
            adjoint_add_patch(s->b, sweep_adjoint(s, operand), patch);
    }
}
