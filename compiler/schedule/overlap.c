/* Lanes run each statement for several trips before the next statement. That is right for a loop
 * whose trips are not independent, as long as no trip needs what a later statement did on a trip
 * shortly before. So `v[j] = v[j] + v[j + 1]` can have lanes, although it cannot have threads. */
#include "loops/copy.h"
#include "schedule/cpu.h"

/* Whether vectors of `width` trips keep every pair of accesses in order. */
static Stmt *keeps_order(const LoopBuilder *b, const Overlaps *overlaps, int width)
{
    Stmt *all = loop_constant(b, DT_BOOL, (Scalar){.i = 1});
    FOR_EACH (lead, overlaps->leads) {
        if (size_proves_nonnegative(lead))
            continue;
        Stmt *ahead = loop_on_sizes(b, OP_LE, size_const(b->cx, 0), lead);
        Stmt *far_behind = loop_on_sizes(b, OP_LE, lead, size_const(b->cx, -width));
        all = loop_binary(b, OP_AND, all, loop_binary(b, OP_OR, ahead, far_behind));
    }
    return all;
}

/* Runs the trips up to and including `turn`, and then the rest. */
static Stmt *in_two_parts(const LoopBuilder *b, Stmt *stmt, const Size *turn)
{
    Context *cx = b->cx;
    Loop *loop = stmt->loop;
    const Size *zero = size_const(cx, 0), *one = size_const(cx, 1);
    Stmt *clamped =
        loop_on_sizes(b, OP_MIN, size_offset(size_sub(turn, loop->begin), 1), loop->count);
    const Size *first =
        loop_bounded_size(cx, loop_binary(b, OP_MAX, clamped, loop_index(b, zero)), zero, NULL);
    Stmt *parts = loop_open_for(b, zero, size_const(cx, 2), one);
    parts->loop->stays_rolled = true;
    LoopBuilder inside = loop_inside(b, parts, 0);
    const Size *part = parts->loop->counter->size;
    Stmt *is_first = loop_on_sizes(&inside, OP_LT, part, one),
         *rest = loop_index(&inside, size_sub(loop->count, first));
    loop->begin = size_add(loop->begin, size_mul(part, first));
    loop->count = loop_bounded_size(
        cx, loop_select(&inside, is_first, loop_index(&inside, first), rest), zero, loop->count);
    loop_append(&inside, stmt);
    return parts;
}

bool append_overlapping(Scheduler *s, const LoopBuilder *b, Stmt *stmt)
{
    enum { LONGEST = 60 };
    Overlaps overlaps = {0};
    if (stmt->kind != STMT_FOR || block_length(stmt->blocks[0]) > LONGEST ||
        !find_overlaps(s->cx, stmt, &overlaps))
        return false;
    Stmt *copy = copy_detached(&(Copier){.cx = s->cx}, b, stmt);
    Loop *loop = copy->loop;
    loop->independent = true;
    choose_lanes(s->cx, copy, s->processor);
    loop->independent = false;
    if (!loop->lanes)
        return false;
    Stmt *is_safe = keeps_order(b, &overlaps, loop->lanes * loop->unroll);
    if (is_safe->kind == STMT_CONSTANT && !is_safe->constant.i)
        return false;
    Stmt *branch = loop_open_if(b, is_safe);
    LoopBuilder then = loop_inside(b, branch, 0), otherwise = loop_inside(b, branch, 1);
    loop_append(&then, overlaps.turn ? in_two_parts(&then, copy, overlaps.turn) : copy);
    if (is_safe->kind != STMT_CONSTANT)
        loop_append(&otherwise, stmt);
    loop_append(b, branch);
    return true;
}
