#include "transform/transform.h"

#include "transform/jvp.h"
#include "transform/linear.h"
#include "transform/narrow.h"
#include "transform/sweep.h"

/* The mixed lambda of `f` at `primals`. It has a parameter for each tangent that is not NULL. It
 * yields what `f` does, then the tangent of each float among the first `differentiated` of those.
 */
static Region *with_tangents(Transformer *t, const Builder *b, JvpPurpose purpose, const Region *f,
                             Values primals, Values tangents, int differentiated)
{
    const Region *prepared = lambda_prepare(b, f);
    Builder mixed = ir_begin(b);
    Values params = {0}, pushed;
    for (int i = 0; i < primals.count; i++)
        vec_push(t->cx, &params,
                 tangents.at[i] ? ir_param(&mixed, primals.at[i]->dtype, &primals.at[i]->shape)
                                : NULL);
    Values yields = jvp_emit(t, &mixed, b->origin, purpose, prepared, primals, params, &pushed);
    for (int i = 0; i < differentiated; i++)
        if (dtype_is_float(yields.at[i]->dtype))
            vec_push(t->cx, &yields,
                     pushed.at[i] ? pushed.at[i] : ir_full_like(&mixed, yields.at[i], 0));
    return lambda_end(b, &mixed, yields);
}

static Value *add_zero_param(Builder *linear)
{
    return ir_param(linear, DT_F64, &SCALAR_SHAPE);
}

/* ---- Forward mode ---- */

Values transform_jvp(Transformer *t, Builder *b, const Region *f, Values primals, Values tangents,
                     Values *result_tangents)
{
    int count = f->yields.count;
    Values pattern = {0}, vectors = {0};
    FOR_EACH (tangent, tangents) {
        vec_push(t->cx, &pattern, linear_is_zero(tangent) ? NULL : tangent);
        if (vec_last(pattern))
            vec_push(t->cx, &vectors, tangent);
    }
    const Region *mixed = with_tangents(t, b, JVP_FORWARD, f, primals, pattern, count);
    Values yields = linear_inline(t, b, mixed, vectors);
    *result_tangents = values_slice(yields, count, yields.count);
    return values_slice(yields, 0, count);
}

Values transform_linearize(Transformer *t, Builder *b, const Region *f, Values primals,
                           int differentiated, Region **pushforward)
{
    const Region *mixed = with_tangents(t, b, JVP_FORWARD, f, primals, primals, differentiated);
    Values results = lambda_inline(b, f, primals);
    Cloner c = {.cx = t->cx, .rewrite = rewrite_without_effects};
    Builder linear = lambda_begin_copy(&c, b, mixed);
    add_zero_param(&linear);
    Values yields = clone_ops(&c, &linear, mixed);
    *pushforward = lambda_end(b, &linear, values_slice(yields, results.count, yields.count));
    return results;
}

/* ---- Reverse mode ---- */

static void require_linear(const Builder *b, const Flow *linear, const Region *mixed,
                           int primal_count, const char *hint)
{
    const Op *op = flow_first_nonlinear(linear, mixed);
    if (!op && !flow_reaches_any(linear, values_slice(mixed->yields, 0, primal_count)))
        return;
    Diagnostic *d = diag_new(b->cx, "not-linear", b->origin, "%s",
                             op ? "this cannot be transposed, because it is not linear"
                                : "a custom rule computes its result from its tangents");
    if (op)
        diag_note(b->cx, d, origin_user(op->origin)->span, "the step that is not linear is here");
    diag_hint(b->cx, d, "%s", hint);
    diag_raise(b->cx, d);
}

/* Emits the primal part of a mixed lambda, and returns its first `primal_count` yields. The others
 * are linear in the parameters, and `*transposed` is that map's transpose. */
static Values reverse(Transformer *t, Builder *b, const Region *mixed, int primal_count,
                      const char *hint, Region **transposed)
{
    mixed = narrow_mapped_reads(b, mixed, flow_from(t, FLOW_DEPENDENT, mixed, mixed->params));
    Mixed program = {.planner = {t->cx, flow_from(t, FLOW_DEPENDENT, mixed, mixed->params), {0}}};
    require_linear(b, program.planner.linear, mixed, primal_count, hint);
    Primals primals = tape_record(&program, b, mixed);

    Builder backward = ir_begin(b);
    Renamer renamer = {t->cx, b->origin, "transpose", {0}};
    Sweep s = {&program, &renamer, .region = mixed, .b = &backward, .primals = primals};
    Values outputs = values_slice(mixed->yields, primal_count, mixed->yields.count), cts = {0};
    FOR_EACH (output, outputs) {
        Shape shape = sweep_shape(&s, output);
        sweep_add(&s, output, ir_param(&backward, output->dtype, &shape));
    }
    s.zero = add_zero_param(&backward);
    sweep_run(&s);
    FOR_EACH (param, mixed->params)
        vec_push(t->cx, &cts, sweep_total(&s, param));
    *transposed = lambda_end(b, &backward, cts);
    return sweep_primals(&s, values_slice(mixed->yields, 0, primal_count));
}

Values transform_vjp(Transformer *t, Builder *b, const Region *f, Values primals,
                     int differentiated, Region **pullback)
{
    const Region *mixed = with_tangents(t, b, JVP_FOR_REVERSE, f, primals, primals, differentiated);
    return reverse(t, b, mixed, f->yields.count,
                   "a custom_jvp rule may only add its tangents, and scale them by other values",
                   pullback);
}

Region *transform_transpose(Transformer *t, Builder *b, const Region *f)
{
    Region *transposed;
    reverse(t, b, lambda_prepare(b, f), 0, "use vjp for a function that is not linear",
            &transposed);
    return transposed;
}

Values transform_apply_linear(Transformer *t, Builder *b, const Region *linear, Values vectors)
{
    Values zeros = {0};
    vectors = values_concat(t->cx, vectors, VALUES(ir_full(b, DT_F64, &SCALAR_SHAPE, 0)));
    FOR_EACH (param, linear->params)
        if (linear_is_zero(vectors.at[param->index]))
            vec_push(t->cx, &zeros, param);
    if (zeros.count > 1)
        linear = linear_without_zeros(t, b, linear, linear->params, zeros);
    return linear_inline(t, b, linear, vectors);
}
