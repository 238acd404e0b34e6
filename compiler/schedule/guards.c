#include "schedule/guards.h"

#include "loops/build.h"

enum { MOST_GUARDS = 24 };

static const Size *linear_form(void *guards, const Atom *symbol)
{
    return map_get(&((const Guards *)guards)->linear, symbol->definition);
}

const Size *guarded_size(const Guards *guards, const Size *size)
{
    return guards && guards->linear.count ? size_substitute(size, linear_form, (void *)guards)
                                          : size;
}

/* The value as a size in the counter and what is known before the loop, or NULL. */
static const Size *known_size(const Guards *guards, Stmt *value)
{
    enum { STEEPEST = 1024 }; /* so that it cannot wrap and come back within one vector */
    const Variation *v = guards->variation;
    if (value->dtype != DT_I64)
        return NULL;
    if (!block_contains(v->body, value->block))
        return loop_size_of(v->cx, value);
    const Size *size = map_get(&guards->linear, value), *slope, *rest;
    size = size || !value->size ? size : guarded_size(guards, value->size);
    bool is_linear = size &&
                     size_split_linear(size, size_as_atom(v->counter->size), &slope, &rest) &&
                     size_is_const(slope, NULL) && slope->constant >= -STEEPEST &&
                     slope->constant <= STEEPEST && !block_defines_size(v->body, rest);
    return is_linear ? size : NULL;
}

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
    vec_push(guards->variation->cx, &guards->all, guard);
    return true;
}

static bool add_condition(Guards *guards, const Stmt *condition, bool must_hold)
{
    if (condition->kind != STMT_COMPUTE || !varies(guards->variation, condition))
        return false;
    Stmt *x = condition->operands.at[0], *y = vec_last(condition->operands);
    if (condition->op == OP_AND)
        return add_condition(guards, x, must_hold) + add_condition(guards, y, must_hold) == 2;
    bool is_equality = condition->op == OP_EQ || condition->op == OP_NE;
    return op_info(condition->op)->class == CLASS_COMPARISON &&
           (!is_equality || !must_hold || condition->op == OP_NE) &&
           add_guard(guards, (Guard){condition->op, known_size(guards, x), known_size(guards, y),
                                     condition, must_hold});
}

/* `i if 0 <= i else i + n` and `i % n` are both i, nearly everywhere. */
static const Size *unwrapped(Guards *guards, const Stmt *stmt)
{
    const Size *zero = size_const(guards->variation->cx, 0);
    Stmt **operands = stmt->operands.at;
    if (stmt->op == OP_SELECT) {
        const Size *index = known_size(guards, operands[1]);
        return stmt_wraps_index(stmt) && index && add_condition(guards, operands[0], true) ? index
                                                                                           : NULL;
    }
    const Size *index = known_size(guards, operands[0]), *period = known_size(guards, operands[1]);
    const Size *last = size_as_atom(guards->variation->counter->size)->high;
    /* Where the counter runs far past the period, the guards would seldom hold. */
    bool spans_one_period = index && period && last && !size_is_const(period, NULL) &&
                            size_is_const(size_sub(size_if_positive(period), last), NULL);
    return spans_one_period && add_guard(guards, (Guard){OP_LE, zero, index, NULL, true}) &&
                   add_guard(guards, (Guard){OP_LT, index, period, NULL, true})
               ? index
               : NULL;
}

static void find_guards(void *state, Stmt *stmt)
{
    Guards *guards = state;
    if (stmt->kind == STMT_CHECK || stmt->kind == STMT_IF) {
        const Stmt *condition = stmt->operands.at[0];
        bool is_usual =
            !stmt->blocks[1] || (!stmt->blocks[1]->stmts.count && condition->op != OP_EQ);
        add_condition(guards, condition, is_usual);
    } else if (stmt->kind == STMT_COMPUTE && (stmt->op == OP_SELECT || stmt->op == OP_MOD) &&
               varies(guards->variation, stmt)) {
        const Size *index = unwrapped(guards, stmt);
        if (index)
            map_put(guards->variation->cx, &guards->linear, stmt, index);
        else if (stmt->op == OP_SELECT)
            add_condition(guards, stmt->operands.at[0], false);
    }
}

const Guards *guards_of_loop(const Variation *v)
{
    Guards *guards = MAKE(v->cx, Guards, .variation = v);
    block_walk(v->body, find_guards, guards);
    return guards;
}
