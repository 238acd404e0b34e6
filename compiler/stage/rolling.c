/* What a loop carries is found by staging its body until nothing more is learnt. The first pass
 * sees every cell as it is before the loop. Each later one sees parameters for what earlier passes
 * changed, in forms that cover both the start of the loop and the end of a trip. */
#include "stage/rolling.h"

#include "stage/array.h"
#include "stage/branch.h"
#include "stage/broadcast.h"
#include "stage/convert.h"
#include "stage/list.h"

enum { MOST_PASSES = 50 };

/* What a loop changed when the one around it was last staged. Starting from that, a nest of loops
 * takes a number of passes that is quadratic in its depth, not exponential. */
typedef struct Memory {
    Span span;
    VEC(Cell *) changed;
    VEC(struct Memory *) inner; /* the loops within, in the order of a pass */
    int next;
} Memory;

/* A run-time loop whose body is being staged. */
typedef struct Trip {
    const Atom *counter;
    bool is_short;
    int conditions;       /* st->at.conditions at the top of the body */
    int64_t epoch, began; /* the clock at the start of the loop, and of this pass */
    Memory *memory;
    const struct Trip *outer;
} Trip;

void prefer_unrolling(Stager *st, const Size *size)
{
    for (const Trip *trip = st->at.trip; trip; trip = trip->outer)
        if (trip->is_short && size_uses(size, trip->counter))
            refuse(st, "not-constant", NULL, "this needs the loop's counter at compile time");
}

void prefer_constant(Stager *st, Object *number)
{
    if (number->kind == OBJ_SCALAR && number->weak && number->value->dtype == DT_I64)
        prefer_unrolling(st, ir_size_of(st->cx, number->value));
}

bool may_be_a_later_trip(const Stager *st)
{
    return st->at.trip &&
           st->at.conditions > st->at.trip->conditions - (st->at.trip->outer != NULL);
}

bool loop_has_at_most(const Loop *loop, int64_t trips)
{
    return loop->count && size_is_const(loop->count, NULL) && loop->count->constant <= trips;
}

static Value *has_stopped(Stager *st, const Loop *loop)
{
    return loop->stop ? truth_of(st, loop->stop->content) : ir_bool(&st->at.b, false);
}

void loop_clear_stop(Stager *st, const Loop *loop)
{
    if (loop->stop)
        cell_set(st, loop->stop, object_bool(st, false));
}

static Object *test_unless_stopped(Stager *st, void *state, bool stopped)
{
    const Loop *loop = state;
    return stopped ? object_bool(st, false) : object_number(st, loop->test(st, loop->state));
}

Value *loop_goes_on(Stager *st, const Loop *loop, const Size *next)
{
    Builder *b = &st->at.b;
    Value *stopped = has_stopped(st, loop);
    if (!loop->count)
        return truth_of(st, branch_value(st, stopped, test_unless_stopped, (void *)loop));
    return ir_binary(b, OP_AND, ir_unary(b, OP_NOT, stopped),
                     sizes_ordered(st, size_offset(next, 1), loop->count));
}

/* ---- Passes over the body ---- */

static void carry(Stager *st, Rolling *r, Cell *cell, Form *form)
{
    vec_push(st->cx, &r->cells, cell);
    vec_push(st->cx, &r->forms, form);
    map_put(st->cx, &r->is_changed, cell, cell);
}

static bool is_plain_value(const Form *form)
{
    return form->kind == FORM_NUMBER || form->kind == FORM_ELEMENTS;
}

static bool is_from_earlier_pass(const Stager *st, const Cell *cell)
{
    for (const Trip *trip = st->at.trip; trip; trip = trip->outer)
        if (cell->birth >= trip->epoch && cell->birth < trip->began)
            return true;
    return false;
}

static void recall(Stager *st, Rolling *r)
{
    Memory *outer = st->at.trip ? st->at.trip->memory : NEW(st->cx, Memory);
    Span span = st->at.b.origin->span;
    if (outer->next < outer->inner.count && !span_equal(outer->inner.at[outer->next]->span, span))
        outer->inner.count = outer->next;
    if (outer->next == outer->inner.count)
        vec_push(st->cx, &outer->inner, MAKE(st->cx, Memory, .span = span));
    r->memory = outer->inner.at[outer->next++];
    FOR_EACH (cell, r->memory->changed) {
        /* A storage that now has sharers may be updated only through them. */
        if (is_from_earlier_pass(st, cell) || cell->sharers)
            continue;
        Form *form = form_of_cell(st, &(Path){0, r->mark.epoch, NULL}, cell);
        form->same = NULL;
        if (is_plain_value(form))
            carry(st, r, cell, form);
    }
}

static void remember_changes(Stager *st, const Rolling *r)
{
    r->memory->changed.count = 0;
    for (int i = 0; i < r->cells.count; i++)
        if (is_plain_value(r->forms.at[i]) && !r->forms.at[i]->same)
            vec_push(st->cx, &r->memory->changed, r->cells.at[i]);
}

static void stage_trip(Stager *st, void *state)
{
    Rolling *r = state;
    const Loop *loop = r->loop;
    st->at = r->inside;
    Supply parameters = {.makes_parameters = true};
    r->arrivals = (Objects){0};
    FOR_EACH (form, r->forms)
        vec_push(st->cx, &r->arrivals, form_build(st, form, &parameters));
    for (int i = 0; i < r->cells.count; i++)
        cell_set(st, r->cells.at[i], r->arrivals.at[i]);
    links_build(st, r->links, &parameters);

    const Size *counter = ir_size_of(st->cx, st->at.b.region->params.at[0]);
    loop_clear_stop(st, loop);
    loop->trip(st, counter, loop->state);
    bool stopped, is_counted = loop->count && is_known(has_stopped(st, loop), &stopped) && !stopped;
    r->goes_on = is_counted ? NULL : loop_goes_on(st, loop, size_offset(counter, 1));
}

/* Leaves the cells as the trip does. */
static void run_pass(Stager *st, Rolling *r)
{
    r->pass++;
    r->memory->next = 0;
    r->links = links_find(st, r->forms, r->mark.epoch, 0);
    r->inside = r->outer;
    r->inside.b = ir_begin_loop(&r->outer.b, r->loop->count);
    r->inside.epoch = r->mark.epoch;
    r->inside.conditions++;
    r->inside.trip =
        MAKE(st->cx, Trip, size_as_atom(ir_size_of(st->cx, r->inside.b.region->params.at[0])),
             loop_has_at_most(r->loop, SHORT_LOOP), r->inside.conditions, r->mark.epoch,
             ++st->clock, r->memory, r->outer.trip);
    Diagnostic *raised = attempt(st, stage_trip, r);
    if (raised && is_dead_end(raised) && loop_has_at_most(r->loop, INT64_MAX))
        refuse(st, "not-constant", NULL, "only unrolling can tell which trip fails");
    if (raised && !is_dead_end(raised))
        diag_raise(st->cx, raised);
    r->is_dead = raised != NULL;
    st->at = r->inside;
    st->at.conditions = 0; /* a fault in merging is a refusal */
    if (r->is_dead)
        r->goes_on = r->loop->count ? NULL : ir_bool(&st->at.b, false);
}

/* Widens the forms to cover the end of this pass, and returns whether they changed. */
static bool learn(Stager *st, Rolling *r)
{
    Changes changes = journal_changes(st, r->mark);
    journal_undo(st, r->mark);
    FOR_EACH (change, changes) {
        if (change.content != change.cell->content && !map_get(&r->is_changed, change.cell))
            carry(st, r, change.cell,
                  form_of_cell(st, &(Path){0, r->mark.epoch, NULL}, change.cell));
    }
    journal_redo(st, changes);

    Path path = {r->pass, r->mark.epoch, r->inside.b.region};
    bool changed = false;
    for (int i = 0; i < r->cells.count; i++) {
        Cell *cell = r->cells.at[i];
        changed |= form_widen(st, &r->forms.at[i], form_of_cell(st, &path, cell),
                              cell_description(st, cell));
    }
    return changed ||
           links_weight(links_find(st, r->forms, r->mark.epoch, 0)) != links_weight(r->links);
}

void rolling_settle(Stager *st, Rolling *r)
{
    recall(st, r);
    for (;;) {
        run_pass(st, r);
        if (r->is_dead || !learn(st, r))
            break;
        if (r->pass == MOST_PASSES)
            refuse(st, "conflicting-paths", "carry arrays of one rank from trip to trip",
                   "what this loop carries takes a new form on every trip");
        journal_undo(st, r->mark);
        st->at = r->outer;
    }
    remember_changes(st, r);
}

void rolling_refuse_ragged_rows(Stager *st, const Rolling *r)
{
    const Size *slope, *rest;
    FOR_EACH (cell, r->cells) {
        if (!cell->content || cell->content->kind != OBJ_ITEMS || !cell->content->rows)
            continue;
        FOR_EACH (item, cell->content->items) {
            Shape shape = item->kind == OBJ_ARRAY ? array_shape(st, item) : SCALAR_SHAPE;
            for (int axis = 0; axis < shape.rank; axis++)
                if (size_split_linear(shape.dims[axis], r->inside.trip->counter, &slope, &rest) &&
                    !size_is(slope, 0))
                    refuse(st, "unequal-rows", "join the parts as you go, with np.concatenate",
                           "%s grows at run time, so its items must have one shape, but their size "
                           "changes from trip to trip",
                           cell_description(st, cell));
        }
    }
}

/* ---- Emitting ---- */

/* The rows that a list had as the trip began, if it has only gained one item since. */
static const Rows *rows_before_one_append(const Rolling *r, int i)
{
    const Form *form = r->forms.at[i];
    if (r->goes_on || r->is_dead || form->kind != FORM_ROWS || form->same || form->shape.dims[0] ||
        form_has_varying_size(form->parts.at[0]))
        return NULL;
    const Object *content = r->cells.at[i]->content;
    return content->rows == r->arrivals.at[i]->rows && content->items.count == 1 ? content->rows
                                                                                 : NULL;
}

static bool uses_rows(Values used, const Rows *rows)
{
    bool found = values_find(used, size_as_atom(rows->count)->value) >= 0;
    FOR_EACH (column, rows->columns)
        found = found || values_find(used, column) >= 0;
    return found;
}

/* Drops the parameters of rows that nothing in the body uses. */
static void drop_parameters(Region *body, const Rows *rows)
{
    int first = size_as_atom(rows->count)->value->index, dropped = 1 + rows->columns.count;
    body->params.count -= dropped;
    for (int i = first; i < body->params.count; i++) {
        body->params.at[i] = body->params.at[i + dropped];
        body->params.at[i]->index = i;
    }
}

/* The values for a list's form: its rows from before the loop, and then the stacked ones. */
static Values appended_rows(Stager *st, const Rolling *r, int i, Values *stacked)
{
    Object *before = r->cells.at[i]->content;
    Values values = {0};
    vec_push(st->cx, &values,
             ir_size(&st->at.b, size_add(content_length(st, before), r->loop->count)));
    FOR_EACH (earlier, form_gather_columns(st, r->forms.at[i], before)) {
        Value *later = stacked->at[0];
        *stacked = values_slice(*stacked, 1, stacked->count);
        vec_push(st->cx, &values,
                 size_is(earlier->shape.dims[0], 0)
                     ? later
                     : ir_concat(&st->at.b, VALUES(earlier, later), 0));
    }
    return values;
}

/* A list that gains one item on each trip, and is not
 * otherwise used, is not carried: its new rows are the loop's stacked results. */
Rolled rolling_finish_body(Stager *st, Rolling *r)
{
    Rolled rolled = {.stacked = NEW_ARRAY(st->cx, bool, r->cells.count)};
    Values *gathered = NEW_ARRAY(st->cx, Values, r->cells.count), yields = {0}, rows = {0};
    ValueSet used = {.cx = st->cx};
    for (int i = 0; i < r->cells.count; i++) {
        Object *content = r->is_dead ? st->dead : live_content(st, r->cells.at[i]);
        rolled.stacked[i] = rows_before_one_append(r, i);
        if (rolled.stacked[i])
            form_gather(st, r->forms.at[i]->parts.at[0], content->items.at[0], &gathered[i]);
        else
            form_gather(st, r->forms.at[i], content, &gathered[i]);
        FOR_EACH (value, gathered[i])
            value_set_add(&used, value);
    }
    FOR_EACH (op, st->at.b.region->ops)
        ir_visit_uses(op, value_set_add, &used);
    for (int i = 0; i < r->cells.count; i++) {
        Object *content = r->cells.at[i]->content;
        if (rolled.stacked[i] && uses_rows(used.values, content->rows)) {
            rolled.stacked[i] = false;
            gathered[i] = NO_VALUES;
            form_gather(st, r->forms.at[i], content, &gathered[i]);
        }
        if (rolled.stacked[i])
            drop_parameters(st->at.b.region, content->rows);
        FOR_EACH (value, gathered[i])
            vec_push(st->cx, rolled.stacked[i] ? &rows : &yields, value);
    }
    links_gather(st, r->links, r->pass, &yields);
    rolled.body =
        ir_end(&st->at.b, values_concat(st->cx, yields, r->goes_on ? VALUES(r->goes_on) : rows));
    journal_undo(st, r->mark);
    st->at = r->outer;
    for (int i = 0; i < r->cells.count; i++)
        if (!rolled.stacked[i])
            form_gather(st, r->forms.at[i], live_content(st, r->cells.at[i]), &rolled.initial);
    links_gather(st, r->links, 0, &rolled.initial);
    return rolled;
}

void rolling_emit(Stager *st, Rolling *r, const Rolled *rolled)
{
    Builder *b = &st->at.b;
    Values results = r->goes_on ? ir_while(b, r->starts, rolled->initial, rolled->body)
                                : ir_for(b, r->loop->count, rolled->initial, rolled->body);
    Values stacked = values_slice(results, rolled->initial.count, results.count);
    Supply supply = {.values = results};
    Objects merged = {0};
    for (int i = 0; i < r->cells.count; i++) {
        if (rolled->stacked[i])
            supply.values = values_concat(st->cx, appended_rows(st, r, i, &stacked), supply.values);
        vec_push(st->cx, &merged, form_build(st, r->forms.at[i], &supply));
    }
    for (int i = 0; i < r->cells.count; i++)
        cell_set(st, r->cells.at[i], merged.at[i]);
    /* After a trip that is sure to run, what only the start of the loop shares is not shared. */
    bool starts, skips_start = !st->tracks_identity && is_known(r->starts, &starts) && starts;
    links_build(st, skips_start ? links_find(st, r->forms, r->mark.epoch, 1) : r->links, &supply);
}
