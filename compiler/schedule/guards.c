#include "schedule/guards.h"

#include "loops/build.h"

enum {
    MOST_GUARDS = 48,
    STEEPEST = 1024, /* so that a size cannot wrap and come back within one vector */
};

/* ---- Sizes and conditions under the guards ---- */

static const Size *linear_form(void *guards, const Atom *symbol)
{
    return map_get(&((const Guards *)guards)->linear, symbol->definition);
}

/* Replaces the clamps that are known not to act. */
static const Size *without_clamps(const Guards *guards, const Size *size)
{
    FOR_EACH (clamp, guards->clamps) {
        const Size *slope, *rest;
        if (size_split_linear(size, clamp.atom, &slope, &rest))
            size = size_add(size_mul(slope, clamp.value), rest);
    }
    return size;
}

const Size *guarded_size(const Guards *guards, const Size *size)
{
    if (!guards)
        return size;
    size = without_clamps(guards, size);
    return guards->linear.count ? size_substitute(size, linear_form, (void *)guards) : size;
}

bool guards_decide(const Guards *guards, const Stmt *condition)
{
    if (!varies(guards->variation, condition))
        return true;
    FOR_EACH (guard, guards->all)
        if (guard.condition == condition)
            return true;
    OpKind op = condition->op;
    return condition->kind == STMT_COMPUTE && condition->dtype == DT_BOOL &&
           (op == OP_AND || op == OP_OR || op == OP_NOT) &&
           guards_decide(guards, condition->operands.at[0]) &&
           guards_decide(guards, vec_last(condition->operands));
}

bool diverges_under(const Guards *guards, const Variation *v, const Stmt *stmt)
{
    if (!guards || stmt->kind == STMT_WHILE)
        return diverges(v, stmt);
    return stmt->loop ? size_varies(v, guarded_size(guards, stmt->loop->count))
                      : !guards_decide(guards, stmt->operands.at[0]);
}

static bool split_at_slope(const Size *size, const Atom *counter, int64_t *slope, const Size **rest)
{
    const Size *factor;
    return size_split_linear(size, counter, &factor, rest) && size_is_const(factor, slope) &&
           *slope >= -STEEPEST && *slope <= STEEPEST;
}

/* Puts the counters of inner loops where they make the size least, and adds to `slack` how much
 * greater they can make it. NULL if it then still depends on more than the lanes' counter. */
static const Size *least_within(const Guards *guards, const Size *size, const Size **slack)
{
    const Variation *v = guards->variation;
    int64_t slope;
    const Size *rest;
    FOR_EACH (symbol, size->symbols) {
        const Loop *loop = map_get(&guards->inner_loops, symbol->definition);
        if (!loop)
            continue;
        if (!split_at_slope(size, symbol, &slope, &rest))
            return NULL;
        const Size *span = size_scale(size_offset(guarded_size(guards, loop->count), -1), slope);
        size = size_add(rest, size_scale(loop->begin, slope));
        size = slope < 0 ? size_add(size, span) : size;
        *slack = slope < 0 ? size_sub(*slack, span) : size_add(*slack, span);
    }
    bool is_linear = split_at_slope(size, size_as_atom(v->counter->size), &slope, &rest);
    return is_linear && !block_defines_size(v->body, rest) ? size : NULL;
}

/* ---- Adding guards ---- */

static bool add_guard(Guards *guards, Guard guard)
{
    for (Guard *known = guards->all.at; known < guards->all.at + guards->all.count; known++) {
        if (guard.condition && known->condition == guard.condition) {
            known->must_hold |= guard.must_hold;
            return true;
        }
    }
    if (!guard.left || !guard.right || guards->all.count >= MOST_GUARDS)
        return false;
    /* `j < i`, where j is an inner counter, changes within nearly every vector. */
    const Block *body = guards->variation->body;
    bool compares_counters =
        block_defines_size(body, guard.left) && block_defines_size(body, guard.right);
    guard.slack = size_const(guards->variation->cx, 0);
    const Size *lowered = least_within(guards, size_scale(guard.left, -1), &guard.slack);
    guard.right = least_within(guards, guard.right, &guard.slack);
    if (!lowered || !guard.right || (compares_counters && !size_is(guard.slack, 0)))
        return false;
    guard.left = size_scale(lowered, -1);
    vec_push(guards->variation->cx, &guards->all, guard);
    return true;
}

static bool assume(Guards *guards, const Size *left, OpKind comparison, const Size *right)
{
    return add_guard(guards, (Guard){comparison, left, right, .must_hold = true});
}

/* The value as a size under the guards so far, or NULL. */
static const Size *known_size(const Guards *guards, Stmt *value)
{
    const Variation *v = guards->variation;
    if (value->dtype != DT_I64)
        return NULL;
    if (!block_contains(v->body, value->block))
        return loop_size_of(v->cx, value);
    const Size *size = map_get(&guards->linear, value);
    size = size ? size : map_get(&guards->sums, value);
    return size || !value->size ? size : guarded_size(guards, value->size);
}

static bool add_condition(Guards *guards, const Stmt *condition, bool must_hold)
{
    if (condition->kind != STMT_COMPUTE || !varies(guards->variation, condition))
        return false;
    Stmt *x = condition->operands.at[0], *y = vec_last(condition->operands);
    if (condition->op == OP_AND)
        return add_condition(guards, x, must_hold) + add_condition(guards, y, must_hold) == 2;
    if (condition->op == OP_OR || condition->op == OP_NOT)
        return add_condition(guards, x, false) + add_condition(guards, y, false) == 2 && !must_hold;
    bool is_equality = condition->op == OP_EQ || condition->op == OP_NE;
    return op_info(condition->op)->class == CLASS_COMPARISON &&
           (!is_equality || !must_hold || condition->op == OP_NE) &&
           add_guard(guards, (Guard){condition->op, known_size(guards, x), known_size(guards, y),
                                     .condition = condition, .must_hold = must_hold});
}

/* ---- Wrapped and clamped indexes ---- */

/* `i % n` is i, nearly everywhere. */
static const Size *unwrapped(Guards *guards, const Stmt *stmt)
{
    const Size *zero = size_const(guards->variation->cx, 0);
    Stmt **operands = stmt->operands.at;
    const Size *index = known_size(guards, operands[0]), *period = known_size(guards, operands[1]);
    const Size *last = size_as_atom(guards->variation->counter->size)->high;
    /* Where the counter runs far past the period, the guards would seldom hold. */
    bool spans_one_period = index && period && last && !size_is_const(period, NULL) &&
                            size_is_const(size_sub(size_if_positive(period), last), NULL);
    return spans_one_period && assume(guards, zero, OP_LE, index) &&
                   assume(guards, index, OP_LT, period)
               ? index
               : NULL;
}

/* Whether a size stays about as it is however long the loop is. */
static bool is_near_zero(const Size *size, const Size *last)
{
    FOR_EACH (symbol, last->symbols)
        if (size_uses(size, symbol))
            return false;
    return true;
}

/* For sizes that cross near one end of the loop: 1 if x is below y on most trips, and -1 if it is
 * above. Otherwise 0. */
static int usual_order(const Guards *guards, const Size *x, const Size *y)
{
    const Atom *counter = size_as_atom(guards->variation->counter->size);
    const Size *at_start;
    int64_t slope;
    if (!x || !y || !counter->high || !split_at_slope(size_sub(y, x), counter, &slope, &at_start))
        return 0;
    const Size *at_end = size_add(at_start, size_scale(counter->high, slope));
    bool crosses_early = is_near_zero(at_start, counter->high);
    if (!slope || crosses_early == is_near_zero(at_end, counter->high))
        return 0;
    return (slope > 0) == crosses_early ? 1 : -1;
}

/* Which of two sizes is the greater or the lesser under a new guard, or NULL. */
static const Size *unclamped(Guards *guards, OpKind extreme, const Size *x, const Size *y)
{
    int order = usual_order(guards, x, y);
    const Size *lesser = order > 0 ? x : y, *greater = order > 0 ? y : x;
    if (!order || !assume(guards, lesser, OP_LE, greater))
        return NULL;
    return extreme == OP_MAX ? greater : lesser;
}

/* The side that a select takes away from the ends of the loop, as in `j - 1 if j > 0 else 0`. */
static const Size *usual_choice(Guards *guards, const Stmt *select)
{
    const Stmt *test = select->operands.at[0];
    if (test->kind != STMT_COMPUTE || (test->op != OP_LT && test->op != OP_LE))
        return NULL;
    const Size *x = known_size(guards, test->operands.at[0]),
               *y = known_size(guards, test->operands.at[1]);
    int order = stmt_wraps_index(select) ? 1 : usual_order(guards, x, y);
    const Size *choice = order ? known_size(guards, select->operands.at[order > 0 ? 1 : 2]) : NULL;
    if (choice && order > 0)
        return add_condition(guards, test, true) ? choice : NULL;
    return choice && assume(guards, y, test->op == OP_LT ? OP_LE : OP_LT, x) ? choice : NULL;
}

static void find_clamps(Guards *guards, const Size *size)
{
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        const Atom *atom = term->factors[term->degree - 1];
        const Size *whole = size_atom(size->cx, atom);
        if (atom->kind != ATOM_POSITIVE_PART || !size_varies(guards->variation, whole) ||
            without_clamps(guards, whole) != whole)
            continue;
        find_clamps(guards, atom->left);
        const Size *loss = guarded_size(guards, atom->loss);
        const Size *greater = unclamped(guards, OP_MAX, guarded_size(guards, atom->gain), loss);
        if (greater)
            vec_push(size->cx, &guards->clamps, (Clamp){atom, size_sub(greater, loss)});
    }
}

/* The size that an i64 is under new guards, or NULL. */
static const Size *straightened(Guards *guards, const Stmt *stmt)
{
    Stmt **operands = stmt->operands.at;
    if (stmt->op == OP_MIN || stmt->op == OP_MAX) {
        const Size *x = known_size(guards, operands[0]);
        return unclamped(guards, stmt->op, x, known_size(guards, operands[1]));
    }
    if (stmt->op == OP_SELECT)
        return usual_choice(guards, stmt);
    return stmt->op == OP_MOD ? unwrapped(guards, stmt) : NULL;
}

static void note_sum(Guards *guards, const Stmt *stmt)
{
    enum { MOST_TERMS = 6 };
    const Size *x = known_size(guards, stmt->operands.at[0]),
               *y = known_size(guards, stmt->operands.at[1]);
    if (x && y && x->term_count + y->term_count <= MOST_TERMS)
        map_put(x->cx, &guards->sums, stmt, (stmt->op == OP_ADD ? size_add : size_sub)(x, y));
}

/* ---- Accesses under masks ---- */

static bool require(Guards *guards, const Size *left, OpKind comparison, const Size *right)
{
    bool is_proved = size_proves_le(size_offset(left, comparison == OP_LT), right);
    return is_proved || assume(guards, left, comparison, right);
}

static void require_in_bounds(void *state, Stmt *stmt)
{
    Guards *guards = state;
    const Variation *v = guards->variation;
    const Access *access = stmt->accesses.at;
    bool is_element =
        stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE || stmt->kind == STMT_COMBINE;
    if (!is_element || varies(v, access->buffer) || map_get(&guards->in_bounds, access))
        return;
    const Size *zero = size_const(v->cx, 0);
    for (int axis = 0; axis < access->index.rank; axis++) {
        const Size *at = guarded_size(guards, access->index.at[axis]), *slack = zero;
        if (size_varies(v, at) &&
            !(least_within(guards, at, &slack) && require(guards, zero, OP_LE, at) &&
              require(guards, at, OP_LT, access->shape.dims[axis])))
            return;
    }
    map_put(v->cx, &guards->in_bounds, access, access);
}

static void find_masked_accesses(void *state, Stmt *stmt)
{
    Guards *guards = state;
    if (stmt->kind == STMT_IF && diverges_under(guards, guards->variation, stmt))
        stmt_walk(stmt, require_in_bounds, guards);
}

/* ---- The loop ---- */

static void find_guards(void *state, Stmt *stmt)
{
    Guards *guards = state;
    const Variation *v = guards->variation;
    if (stmt->kind == STMT_INDEX)
        find_clamps(guards, stmt->size);
    FOR_EACH (access, stmt->accesses)
        for (int axis = 0; axis < access.index.rank; axis++)
            find_clamps(guards, access.index.at[axis]);

    if (stmt->kind == STMT_FOR) {
        const Loop *loop = stmt->loop;
        find_clamps(guards, loop->count);
        if (!block_defines_size(v->body, loop->begin) &&
            !block_defines_size(v->body, guarded_size(guards, loop->count)))
            map_put(v->cx, &guards->inner_loops, loop->counter, loop);
    } else if (stmt->kind == STMT_CHECK || stmt->kind == STMT_IF) {
        const Stmt *condition = stmt->operands.at[0];
        bool is_usual =
            !stmt->blocks[1] || (!stmt->blocks[1]->stmts.count && condition->op != OP_EQ);
        add_condition(guards, condition, is_usual);
    } else if (stmt->kind == STMT_COMPUTE && (stmt->op == OP_ADD || stmt->op == OP_SUB)) {
        note_sum(guards, stmt);
    } else if (stmt->kind == STMT_COMPUTE && varies(v, stmt)) {
        const Size *index = straightened(guards, stmt);
        if (index)
            map_put(v->cx, &guards->linear, stmt, index);
        else if (stmt->op == OP_SELECT)
            add_condition(guards, stmt->operands.at[0], false);
    }
}

const Size *guard_gap(const Guard *guard)
{
    if (guard->comparison != OP_LT && guard->comparison != OP_LE)
        return NULL;
    const Size *gap = size_offset(size_sub(guard->right, guard->left), guard->comparison == OP_LE);
    return size_is_tame(gap) ? gap : NULL;
}

static bool implies(const Guard *first, const Guard *second)
{
    int64_t margin;
    return first != second && first->must_hold && !first->is_implied && guard_gap(first) &&
           guard_gap(second) &&
           size_is_const(size_sub(guard_gap(second), guard_gap(first)), &margin) && margin >= 0;
}

const Guards *guards_of_loop(const Variation *v)
{
    Guards *guards = MAKE(v->cx, Guards, .variation = v);
    block_walk(v->body, find_guards, guards);
    block_walk(v->body, find_masked_accesses, guards);
    Guard *end = guards->all.at + guards->all.count;
    for (Guard *guard = guards->all.at; guard < end; guard++)
        for (const Guard *other = guards->all.at; other < end && !guard->is_implied; other++)
            guard->is_implied = implies(other, guard);
    return guards;
}
