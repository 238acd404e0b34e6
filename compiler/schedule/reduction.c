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

Reduction redirect_reduction(Stmt *loop, int index, Buffer *buffer)
{
    Reduction old = loop->loop->reductions.at[index];
    Redirection redirection = {old.place, buffer};
    redirect(&redirection, loop);
    block_walk(loop->blocks[0], redirect, &redirection);
    return old;
}

static Access temporary_like(const LoopBuilder *b, const Access *place, DType dtype)
{
    Shape shape = place_shape(place);
    return loop_temporary(b, dtype, &shape);
}

Reduction privatize_reduction(const LoopBuilder *b, Stmt *loop, int index)
{
    const Access *place = &loop->loop->reductions.at[index].place;
    return redirect_reduction(loop, index, temporary_like(b, place, place->buffer->dtype).buffer);
}

/* ---- Wide sums: an f32 sum is kept in f64, and an f64 sum with the sum of its rounding errors
 * ---- */

enum { NARROW, TOTAL, ERROR, MOST_SUM_PLACES };

typedef struct {
    Access places[MOST_SUM_PLACES];
    int count;
} WideSum;

static void clear_wide(const LoopBuilder *b, const Access *sum, void *wide)
{
    for (int i = TOTAL; i < ((const WideSum *)wide)->count; i++)
        loop_store(b, &sum[i], loop_constant(b, DT_F64, (Scalar){0}));
}

/* Knuth's two-sum: the error of an addition is itself a float, and can be found exactly. */
static void add_to_wide(const LoopBuilder *b, const Access *sum, Stmt *term)
{
    if (term->dtype == DT_F32) {
        loop_combine(b, &sum[TOTAL], OP_ADD,
                     STMTS(loop_compute(b, OP_CONVERT, DT_F64, STMTS(term))));
        return;
    }
    Stmt *old = loop_load(b, &sum[TOTAL]), *total = loop_binary(b, OP_ADD, old, term);
    Stmt *from_term = loop_binary(b, OP_SUB, total, old);
    Stmt *lost_of_old = loop_binary(b, OP_SUB, old, loop_binary(b, OP_SUB, total, from_term));
    loop_store(b, &sum[TOTAL], total);
    loop_combine(
        b, &sum[ERROR], OP_ADD,
        STMTS(loop_binary(b, OP_ADD, lost_of_old, loop_binary(b, OP_SUB, term, from_term))));
}

static void add_run(const LoopBuilder *b, const Access *sum, void *wide)
{
    (void)wide;
    add_to_wide(b, sum, loop_load(b, &sum[NARROW]));
}

/* The error is NaN once the total is infinite, and is then left out. */
static void add_to_narrow(const LoopBuilder *b, const Access *sum, void *wide)
{
    Stmt *total = loop_load(b, &sum[TOTAL]);
    if (((const WideSum *)wide)->count > ERROR) {
        Stmt *error = loop_load(b, &sum[ERROR]),
             *infinity = loop_constant(b, DT_F64, (Scalar){.f = INFINITY});
        Stmt *is_finite =
            loop_binary(b, OP_LT, loop_compute(b, OP_ABS, DT_F64, STMTS(error)), infinity);
        total = loop_select(b, is_finite, loop_binary(b, OP_ADD, total, error), total);
    }
    loop_combine(b, &sum[NARROW], OP_ADD,
                 STMTS(loop_compute(b, OP_CONVERT, sum[NARROW].buffer->dtype, STMTS(total))));
}

static Stmt *over_wide(const LoopBuilder *b, WideSum *sum,
                       void (*body)(const LoopBuilder *, const Access *, void *))
{
    return loop_over_elements(b, sum->places, sum->count, body, sum);
}

static WideSum declare_wide(const LoopBuilder *b, const Access *narrow)
{
    WideSum sum = {{*narrow}, narrow->buffer->dtype == DT_F32 ? ERROR : MOST_SUM_PLACES};
    for (int i = TOTAL; i < sum.count; i++)
        sum.places[i] = temporary_like(b, narrow, DT_F64);
    return sum;
}

/* Makes each addition to the narrow place, at any depth, an addition to the wide sum. */
static void widen_additions(Context *cx, Block *block, const WideSum *sum)
{
    Stmts stmts = block->stmts;
    *block = (Block){.parent = block->parent};
    FOR_EACH (stmt, stmts) {
        LoopBuilder b = {cx, block, stmt->origin, stmt->kernel};
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            widen_additions(cx, stmt->blocks[i], sum);
        if (stmt->kind != STMT_COMBINE ||
            stmt->accesses.at[0].buffer != sum->places[NARROW].buffer) {
            loop_append(&b, stmt);
            continue;
        }
        Access elements[MOST_SUM_PLACES];
        for (int i = TOTAL; i < sum->count; i++) {
            elements[i] = stmt->accesses.at[0];
            redirect_access(&(Redirection){sum->places[NARROW], sum->places[i].buffer},
                            &elements[i]);
        }
        add_to_wide(&b, elements, stmt->operands.at[0]);
    }
}

/* Cuts a loop into runs, each of which is summed plainly and then added to the wide sums. */
static Stmt *in_runs(const LoopBuilder *b, Stmt *stmt, const Size *length, const int *chosen,
                     WideSum *sums, int count)
{
    Loop *loop = stmt->loop;
    const Size *zero = size_const(b->cx, 0);
    Stmt *outer = loop_open_for(b, zero, size_ceildiv(loop->count, length), NULL);
    LoopBuilder inside = loop_inside(b, outer, 0);
    WideSum runs[count];
    for (int i = 0; i < count; i++) {
        privatize_reduction(&inside, stmt, chosen[i]);
        runs[i] = sums[i];
        runs[i].places[NARROW] = loop->reductions.at[chosen[i]].place;
        loop_fill(&inside, &runs[i].places[NARROW], (Scalar){0});
    }
    const Size *done = size_mul(outer->loop->counter->size, length);
    Stmt *trips = loop_on_sizes(&inside, OP_MIN, size_sub(loop->count, done), length);
    loop->begin = size_add(loop->begin, done);
    loop->count = loop_bounded_size(b->cx, trips, zero, length);
    loop_append(&inside, stmt);
    for (int i = 0; i < count; i++) {
        over_wide(&inside, &runs[i], add_run);
        loop_release(&inside, &runs[i].places[NARROW]);
    }
    return outer;
}

bool reduction_fits_registers(const Reduction *reduction)
{
    enum { MOST_ELEMENTS = 16 };
    Shape shape = place_shape(&reduction->place);
    int64_t elements = shape_const_elements(&shape);
    return elements >= 0 && elements <= MOST_ELEMENTS;
}

bool reduction_needs_care(const Reduction *reduction)
{
    return reduction->accurate && reduction->combiner == OP_ADD &&
           dtype_is_float(reduction->place.buffer->dtype);
}

int trips_per_run(const Loop *loop)
{
    return loop->lanes ? 64 * loop->lanes * (loop->unroll ? loop->unroll : 1) : 128;
}

/* Whether the buffer is a reduction of a loop on lanes, in or at the statement. */
static bool lanes_combine_into(const Stmt *stmt, const Buffer *buffer)
{
    if (stmt->loop && stmt->loop->lanes)
        return loop_reduces(stmt->loop, buffer);
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        FOR_EACH (inner, stmt->blocks[i]->stmts)
            if (lanes_combine_into(inner, buffer))
                return true;
    return false;
}

/* Sums in registers or on lanes are widened once per run. Otherwise a trip adds to each element
 * about once, and each addition is. */
void append_with_accurate_sums(const LoopBuilder *b, Stmt *stmt,
                               void (*finish)(void *state, Stmt *loop), void *state)
{
    Loop *loop = stmt->loop;
    const Size *run_length = size_const(b->cx, trips_per_run(loop));
    WideSum sums[loop->reductions.count + 1];
    int chosen[loop->reductions.count + 1], count = 0, in_registers = 0;
    for (int large = 0; large < 2 && loop->count && !size_proves_le(loop->count, run_length);
         large++) {
        in_registers = count;
        for (int i = 0; i < loop->reductions.count; i++) {
            const Reduction *r = &loop->reductions.at[i];
            if (!reduction_needs_care(r) ||
                (reduction_fits_registers(r) || lanes_combine_into(stmt, r->place.buffer)) == large)
                continue;
            chosen[count] = i;
            sums[count] = declare_wide(b, &r->place);
            finish(state, over_wide(b, &sums[count], clear_wide));
            if (large)
                widen_additions(b->cx, stmt->blocks[0], &sums[count]);
            count++;
        }
    }
    loop_append(b, in_registers ? in_runs(b, stmt, run_length, chosen, sums, in_registers) : stmt);
    for (int i = 0; i < count; i++) {
        finish(state, over_wide(b, &sums[i], add_to_narrow));
        for (int place = TOTAL; place < sums[i].count; place++)
            loop_release(b, &sums[i].places[place]);
    }
}
