/* Chooses how a loop is staged. It stays a loop if it can. One of constant count is unrolled if
 * that fails, since its body may need the counter, and is run at compile time if it reads no
 * run-time value and only computes Python numbers. */
#include "stage/loop.h"

#include "stage/branch.h"
#include "stage/convert.h"
#include "stage/overflow.h"
#include "stage/rolling.h"

enum {
    SHORT_LIST = MAX_RANK,    /* unrolled to keep items apart and sizes known */
    LONGEST_EXACT_LOOP = 256, /* unrolled if its constants would otherwise wrap */
    MOST_PEELED_TRIPS = 2,
    MOST_GUARDED_TRIPS = 200, /* of a `while` that is unrolled under run-time conditions */
    TRIAL_STEPS = 1000 * 1000,
};

/* ---- Unrolling ---- */

typedef struct {
    const Loop *loop;
    int64_t next;        /* the trip about to run */
    int guards;          /* how many run-time conditions it is under */
    Diagnostic *refusal; /* why this is not a run-time loop; NULL on trial */
    bool is_peeling;     /* only the first trips can be unrolled */
} Unrolling;

static Diagnostic *try_rolled(Stager *st, Rolling *r);

/* A loop's trips from `first` on. */
typedef struct {
    const Loop *whole;
    int64_t first;
} Remainder;

static void remaining_trip(Stager *st, const Size *counter, void *state)
{
    const Remainder *rest = state;
    rest->whole->trip(st, size_offset(counter, rest->first), rest->whole->state);
}

/* What changes its form on the first trips, as `total = 0` does when an array is added to it, may
 * keep it from then on. Returns whether the rest of the loop is now staged. */
static bool try_rolling_rest(Stager *st, const Unrolling *u)
{
    if (!u->refusal || !string_equal(u->refusal->kind, "conflicting-paths") ||
        u->next > MOST_PEELED_TRIPS)
        return false;
    Loop rest = *u->loop;
    Remainder remainder = {u->loop, u->next};
    if (rest.count) {
        rest.count = size_positive_part(size_offset(rest.count, -u->next));
        rest.trip = remaining_trip;
        rest.state = &remainder;
    }
    return !loop_has_at_most(&rest, SHORT_LIST) &&
           !try_rolled(st, &(Rolling){.loop = &rest, .starts = ir_bool(&st->at.b, true)});
}

/* Runs trip `next`, which is known to run, and all after it. */
static void unroll_from(Stager *st, void *state, bool taken)
{
    Unrolling u = *(Unrolling *)state;
    const Loop *loop = u.loop;
    Value *more = NULL;
    for (bool known = true; taken && known;) {
        loop_clear_stop(st, loop);
        spend(st, 1);
        if (u.next && try_rolling_rest(st, &u))
            return;
        if (u.is_peeling && u.next == MOST_PEELED_TRIPS)
            diag_raise(st->cx, u.refusal);
        loop->trip(st, size_const(st->cx, u.next++), loop->state);
        if (loop->unrolls ? u.next >= loop->most : loop_has_at_most(loop, u.next))
            return;
        if (!loop->stop && loop_has_at_most(loop, INT64_MAX))
            continue;
        more = loop_goes_on(st, loop, size_const(st->cx, u.next));
        known = is_known(more, &taken);
        taken |= !known;
    }
    if (!taken)
        return;
    if (!u.refusal && !loop->unrolls && st->at.deadline)
        refuse(st, "limit", NULL, "this loop depends on run-time values");
    if (!loop->count && !try_rolled(st, &(Rolling){.loop = loop, .starts = more}))
        return;
    if (!loop->count && ++u.guards > MOST_GUARDED_TRIPS)
        diag_raise(st->cx, u.refusal);
    branch(st, more, unroll_from, &u);
}

/* ---- Choosing ---- */

static bool any_part(const Form *form, bool (*test)(const Form *form))
{
    bool found = !form->same && test(form);
    FOR_EACH (part, form->parts)
        found = found || (!form->same && any_part(part, test));
    return found;
}

static bool any_form(const Rolling *r, bool (*test)(const Form *form))
{
    FOR_EACH (form, r->forms)
        if (any_part(form, test))
            return true;
    return false;
}

static bool is_numpy_value(const Form *form)
{
    return form->kind == FORM_ARRAY || form->kind == FORM_ELEMENTS ||
           (form->kind == FORM_NUMBER && !form->weak);
}

static bool is_lost(const Form *form)
{
    return form->kind == FORM_CONFLICT && !is_alias_refusal(form->conflict);
}

/* Rows of anything but floats may be sizes, axes or parameters, which are more use as items. */
static bool is_list_of_parts(const Form *form)
{
    if (form->kind != FORM_ROWS || form->shape.dims[0])
        return false;
    return form->parts.at[0]->kind != FORM_NUMBER || !dtype_is_float(form->parts.at[0]->dtype);
}

static bool changes_size(const Form *form)
{
    return form->kind == FORM_ARRAY && form_has_varying_size(form);
}

static bool may_be_ragged(const Form *form)
{
    return form->kind == FORM_ROWS && form_has_varying_size(form->parts.at[0]);
}

static bool is_constant_value(const Value *value)
{
    return ir_defined_by(value, OP_CONST) ||
           (ir_is_splat(value, NULL) && shape_const_elements(&value->shape) >= 0);
}

static bool computes_only_constants(const Rolling *r, const Rolled *rolled)
{
    bool constant = (r->loop->count ? loop_has_at_most(r->loop, TRIAL_STEPS / 4)
                                    : is_constant_value(r->starts)) &&
                    !(rolled->body->effects & EFFECT_PRINT) && !any_form(r, is_numpy_value);
    FOR_EACH (value, rolled->initial)
        constant = constant && is_constant_value(value);
    FOR_EACH (value, rolled->body->captures)
        constant = constant && is_constant_value(value);
    return constant;
}

static void run_trial(Stager *st, void *state)
{
    Rolling *r = state;
    const Ops *ops = &st->at.b.region->ops;
    int before = ops->count;
    st->at.epoch = r->mark.epoch;
    st->at.deadline = r->deadline = st->steps + TRIAL_STEPS;
    unroll_from(st, &(Unrolling){.loop = r->loop}, true);
    for (int i = before; i < ops->count; i++)
        if (ops->at[i]->kind != OP_CONST)
            refuse(st, "limit", NULL, "this loop does not fold");
}

/* Runs the loop at compile time unless that takes too long, and says whether it did. */
static bool try_constant(Stager *st, Rolling *r)
{
    Diagnostic *raised = attempt(st, run_trial, r);
    st->at = r->outer;
    if (raised && !is_limit(raised))
        diag_raise(st->cx, raised);
    if (raised && st->clock < 0 && !r->loop->count && st->steps > r->deadline)
        refuse(st, "limit", "if it does end, move it into an entry",
               "this loop does not end within %d steps at compile time", TRIAL_STEPS);
    if (raised)
        journal_undo(st, r->mark);
    else
        journal_keep(st, r->mark);
    return !raised;
}

static void roll(Stager *st, void *state)
{
    Rolling *r = state;
    rolling_settle(st, r);
    if ((loop_has_at_most(r->loop, SHORT_LOOP) &&
         (any_form(r, is_lost) || any_form(r, may_be_ragged))) ||
        (loop_has_at_most(r->loop, SHORT_LIST) &&
         (any_form(r, is_list_of_parts) || any_form(r, changes_size))))
        refuse(st, "not-constant", NULL, "this loop's results are needed at compile time");
    if (any_form(r, may_be_ragged))
        rolling_refuse_ragged_rows(st, r);
    Rolled rolled = rolling_finish_body(st, r);
    if (loop_has_at_most(r->loop, LONGEST_EXACT_LOOP) &&
        loop_overflows(st->cx, rolled.body, rolled.initial, r->loop->count->constant))
        refuse(st, "not-constant", NULL, "this loop computes constants beyond the range of i64");
    bool always;
    if (r->goes_on && is_known(r->goes_on, &always) && always && !rolled.body->effects &&
        !st->at.conditions && is_constant_value(r->starts))
        refuse(st, "limit", "leave it with `break` or `return`", "this loop never ends");
    if (!computes_only_constants(r, &rolled) || !try_constant(st, r))
        rolling_emit(st, r, &rolled);
}

/* Stages a run-time loop, or changes nothing and returns the refusal. */
static Diagnostic *try_rolled(Stager *st, Rolling *r)
{
    r->mark = journal_mark(st);
    r->outer = st->at;
    Diagnostic *refusal = attempt(st, roll, r);
    if (refusal && (is_limit(refusal) || is_dead_end(refusal)))
        diag_raise(st->cx, refusal);
    if (refusal)
        journal_undo(st, r->mark);
    return refusal;
}

static void unroll_all(Stager *st, void *unrolling)
{
    unroll_from(st, unrolling, true);
}

/* ---- Numbers that become arrays, as in `total = 0` and then `total += row` ---- */

typedef struct {
    Unrolling unrolling;
    VEC(Cell *) seeds; /* the variables that start as constants, and change form */
} Peeling;

static void peel(Stager *st, void *state, bool starts)
{
    Peeling *p = state;
    if (starts) {
        unroll_from(st, &p->unrolling, true);
        return;
    }
    FOR_EACH (seed, p->seeds) {
        seed->absence = string_printf(st->cx,
                                      "`%s` is still a number, because the loop that makes it an "
                                      "array had no trips; start it from np.zeros",
                                      seed->name);
        cell_set(st, seed, NULL);
    }
}

/* Stages the first trips by themselves, if that is what keeps a loop from rolling. */
static bool try_peeling(Stager *st, const Rolling *r, Diagnostic *refusal)
{
    Peeling p = {.unrolling = {.loop = r->loop, .refusal = refusal, .is_peeling = true}};
    for (int i = 0; i < r->cells.count; i++) {
        Cell *cell = r->cells.at[i];
        if (form_conflict(r->forms.at[i]) && cell->owner && cell->content &&
            is_constant_number(cell->content))
            vec_push(st->cx, &p.seeds, cell);
    }
    if (!p.seeds.count || !string_equal(refusal->kind, "conflicting-paths"))
        return false;
    branch(st, r->starts, peel, &p);
    return true;
}

void loop_run(Stager *st, const Loop *loop)
{
    Value *starts = loop_goes_on(st, loop, size_const(st->cx, 0));
    bool truth, known = is_known(starts, &truth);
    if (known && !truth)
        return;
    bool can_unroll = loop->count ? loop_has_at_most(loop, INT64_MAX) : known;
    Unrolling u = {.loop = loop};
    if (!loop->unrolls && !(can_unroll && st->at.deadline) && !loop_has_at_most(loop, 1)) {
        Rolling r = {.loop = loop, .starts = starts};
        u.refusal = try_rolled(st, &r);
        if (!u.refusal || (!can_unroll && try_peeling(st, &r, u.refusal)))
            return;
        /* Tracking identities may yet keep a long loop whole. */
        if (!can_unroll || (is_alias_refusal(u.refusal) && !st->tracks_identity &&
                            !loop_has_at_most(loop, SHORT_LOOP)))
            diag_raise(st->cx, u.refusal);
    }
    if (!u.refusal) {
        branch(st, starts, unroll_from, &u);
        return;
    }
    Diagnostic *raised = attempt(st, unroll_all, &u);
    if (raised && is_limit(raised) && !raised->notes.count && u.refusal->origin)
        diag_note(st->cx, raised, origin_user(u.refusal->origin)->span,
                  "a loop is being unrolled because %s", u.refusal->message);
    if (raised)
        diag_raise(st->cx, raised);
}
