/* Rewrites of a loop's reductions: private copies, and sums that stay accurate at any length. */
#include "schedule/schedule.h"

#include <math.h>

typedef struct {
    Access from;
    Buffer *to;
} Redirection;

static void redirect_access(const Redirection *r, Access *access)
{
    if (access->buffer != r->from.buffer)
        return;
    Access inner = {.buffer = r->to};
    for (int axis = r->from.index.rank; axis < access->shape.rank; axis++) {
        inner.shape.dims[inner.shape.rank++] = access->shape.dims[axis];
        if (axis < access->index.rank)
            inner = place_at(&inner, access->index.at[axis]);
    }
    *access = inner;
}

static void redirect(void *redirection, Stmt *stmt)
{
    for (int i = 0; i < stmt->accesses.count; i++)
        redirect_access(redirection, &stmt->accesses.at[i]);
    for (int i = 0; stmt->loop && i < stmt->loop->reductions.count; i++)
        redirect_access(redirection, &stmt->loop->reductions.at[i].place);
}

static Access temporary_like(const LoopBuilder *b, const Access *place)
{
    Shape shape = place_shape(place);
    return loop_temporary(b, place->buffer->dtype, &shape);
}

Reduction privatize_reduction(const LoopBuilder *b, Stmt *loop, int index)
{
    Reduction old = loop->loop->reductions.at[index];
    Redirection redirection = {old.place, temporary_like(b, &old.place).buffer};
    redirect(&redirection, loop);
    block_walk(loop->blocks[0], redirect, &redirection);
    return old;
}

/* ---- Accurate sums ---- */

enum { RUN, TOTAL, ERROR, TARGET, SUM_PLACES };

/* Knuth's two-sum: the error of an addition is itself a float, and can be found exactly. */
static void add_run(const LoopBuilder *b, const Access *sum, void *state)
{
    (void)state;
    Stmt *old = loop_load(b, &sum[TOTAL]), *run = loop_load(b, &sum[RUN]);
    Stmt *total = loop_binary(b, OP_ADD, old, run);
    Stmt *from_run = loop_binary(b, OP_SUB, total, old);
    Stmt *lost_of_old = loop_binary(b, OP_SUB, old, loop_binary(b, OP_SUB, total, from_run));
    Stmt *error = loop_binary(b, OP_ADD, lost_of_old, loop_binary(b, OP_SUB, run, from_run));
    loop_store(b, &sum[TOTAL], total);
    loop_combine(b, &sum[ERROR], OP_ADD, STMTS(error));
}

/* The error is NaN once the total is infinite, and is then left out. */
static void add_error(const LoopBuilder *b, const Access *sum, void *state)
{
    (void)state;
    Stmt *total = loop_load(b, &sum[TOTAL]), *error = loop_load(b, &sum[ERROR]);
    Stmt *infinity = loop_constant(b, error->dtype, (Scalar){.f = INFINITY});
    Stmt *is_finite =
        loop_binary(b, OP_LT, loop_compute(b, OP_ABS, error->dtype, STMTS(error)), infinity);
    loop_store(b, &sum[TOTAL],
               loop_select(b, is_finite, loop_binary(b, OP_ADD, total, error), total));
}

static bool needs_runs(const Reduction *reduction)
{
    return reduction->accurate && reduction->combiner == OP_ADD &&
           dtype_is_float(reduction->place.buffer->dtype);
}

void append_with_accurate_sums(const LoopBuilder *b, Stmt *stmt,
                               void (*finish)(void *state, Stmt *loop), void *state)
{
    Context *cx = b->cx;
    Loop *loop = stmt->loop;
    const Size *zero = size_const(cx, 0), *one = size_const(cx, 1);
    const Size *run_length = size_const(cx, loop->lanes ? 64 * loop->lanes * loop->unroll : 128);
    VEC(int) chosen = {0};
    for (int i = 0; i < loop->reductions.count; i++)
        if (needs_runs(&loop->reductions.at[i]))
            vec_push(cx, &chosen, i);
    if (chosen.count == 0 || size_proves_le(loop->count, run_length)) {
        loop_append(b, stmt);
        return;
    }

    /* There is always a first run, whose total needs no adding. */
    const Size *runs =
        size_offset(size_floordiv(size_positive_part(size_offset(loop->count, -1)), run_length), 1);
    Stmt *outer = loop_open_for(b, zero, runs, NULL);
    LoopBuilder inside = loop_inside(b, outer, 0);
    Access sums[chosen.count][SUM_PLACES];
    for (int i = 0; i < chosen.count; i++) {
        Access *sum = sums[i];
        sum[TARGET] = privatize_reduction(b, stmt, chosen.at[i]).place;
        sum[RUN] = loop->reductions.at[chosen.at[i]].place;
        sum[TOTAL] = temporary_like(b, &sum[RUN]);
        sum[ERROR] = temporary_like(b, &sum[RUN]);
        finish(state, loop_fill(&inside, &sum[RUN], (Scalar){0}));
    }
    const Size *done = size_mul(outer->loop->counter->size, run_length);
    Stmt *count = loop_on_sizes(&inside, OP_MIN, size_sub(loop->count, done), run_length);
    loop->begin = size_add(loop->begin, done);
    loop->count = loop_bounded_size(cx, count, zero, run_length);
    loop_append(&inside, stmt);

    Stmt *is_first =
        loop_open_if(&inside, loop_on_sizes(&inside, OP_LT, outer->loop->counter->size, one));
    Stmt *had_several = loop_open_if(b, loop_on_sizes(b, OP_LT, one, runs));
    LoopBuilder first = loop_inside(b, is_first, 0), later = loop_inside(b, is_first, 1);
    LoopBuilder correct = loop_inside(b, had_several, 0);
    for (int i = 0; i < chosen.count; i++) {
        finish(state, loop_copy(&first, &sums[i][TOTAL], &sums[i][RUN]));
        finish(state, loop_fill(&first, &sums[i][ERROR], (Scalar){0}));
        finish(state, loop_over_elements(&later, sums[i], TARGET, add_run, NULL));
        finish(state, loop_over_elements(&correct, sums[i], TARGET, add_error, NULL));
    }
    loop_append(&inside, is_first);
    loop_append(b, outer);
    loop_append(b, had_several);
    for (int i = 0; i < chosen.count; i++) {
        finish(state, loop_combine_places(b, &sums[i][TARGET], OP_ADD, &sums[i][TOTAL]));
        for (int place = 0; place < TARGET; place++)
            loop_release(b, &sums[i][place]);
    }
}
