/* A rough model of time. It picks the loop of a nest that gets the vector lanes, inner or outer,
 * and tells the threads how much work there is. */
#include "schedule/guards.h"
#include "schedule/records.h"
#include "schedule/schedule.h"

enum { GUESSED_TRIPS = 64, GUESSED_WHILE_TRIPS = 16, GUESSED_RAGGED_TRIPS = 8 };

static double division_cost(const Stmt *divisor)
{
    if (divisor->kind != STMT_CONSTANT)
        return 6;
    return divisor->constant.i > 0 && __builtin_popcountll(divisor->constant.u) == 1 ? 0.5 : 4;
}

/* In cycles, for one scalar or one register. */
static double own_cost(const Stmt *stmt)
{
    switch (stmt->kind) {
    case STMT_CONSTANT:
    case STMT_PARAMETER:
    case STMT_COUNTER:
    case STMT_DECLARE:
    case STMT_POINT:
    case STMT_MOVE: return 0;
    case STMT_APPLY: return 10 + (block_length(stmt->callee->body) < 60 ? 0 : 10);
    case STMT_COMPUTE:
        if (stmt->op == OP_DIV || stmt->op == OP_STRONG_DIV || stmt->op == OP_SQRT)
            return 4;
        return stmt->op == OP_FLOORDIV || stmt->op == OP_MOD ? division_cost(stmt->operands.at[1])
                                                             : 0.5;
    case STMT_INDEX:
    case STMT_LOAD: return 0.5;
    case STMT_STORE:
    case STMT_COMBINE:
    case STMT_IF:
    case STMT_GPU_VALUE:
    case STMT_GPU_EFFECT:
    case STMT_CHECK: return 1;
    case STMT_FOR:
    case STMT_WHILE: return 2;
    case STMT_ALLOCATE:
    case STMT_GROW:
    case STMT_FREE: return 10;
    case STMT_PRODUCT:
    case STMT_PRINT: return 200;
    }
    return 0;
}

static double guess_trips(const Loop *loop)
{
    if (!loop->count)
        return GUESSED_WHILE_TRIPS;
    /* A count that is read from an array is that of a ragged row, and those tend to be short. */
    FOR_EACH (symbol, loop->count->symbols)
        if (symbol->definition->kind == STMT_LOAD &&
            symbol->definition->accesses.at[0].index.rank && symbol->definition->block->parent)
            return GUESSED_RAGGED_TRIPS;
    return size_is_const(loop->count, NULL) ? (double)loop->count->constant : GUESSED_TRIPS;
}

/* ---- Lanes ---- */

typedef struct {
    const Processor *processor;
    const Variation *variation;
    const Guards *guards;
    int widest_float, widest_in_memory; /* in bytes */
    int64_t private_bytes;              /* on the stack, for each lane */
    bool has_loops, has_applies, computes_i64;
    int lanes;
} Candidate;

static const Size *stride_of(const Candidate *c, const Access *access)
{
    return lane_stride(c->variation,
                       guarded_size(c->guards, access_offset(c->variation->cx, access)));
}

static void measure(void *state, Stmt *stmt)
{
    Candidate *c = state;
    c->has_loops |= stmt->loop != NULL;
    c->has_applies |= stmt->kind == STMT_APPLY;
    const Buffer *declared = stmt->kind == STMT_DECLARE ? stmt->accesses.at[0].buffer : NULL;
    if (declared && declared->kind == BUFFER_LOCAL && varies(c->variation, declared))
        c->private_bytes += declared->elements * dtype_bytes(declared->dtype);
    int bytes = dtype_bytes(stmt->dtype);
    bool in_memory =
        stmt->accesses.count && stmt->accesses.at[0].shape.rank && stride_of(c, stmt->accesses.at);
    if (dtype_is_float(stmt->dtype) && varies(c->variation, stmt) && bytes > c->widest_float)
        c->widest_float = bytes;
    if (in_memory && (!stmt_has_value(stmt) || varies(c->variation, stmt)) &&
        bytes > c->widest_in_memory)
        c->widest_in_memory = bytes;
    c->computes_i64 |= stmt->kind == STMT_COMPUTE && bytes == 8 && varies(c->variation, stmt);
    /* Narrow elements that are computed with as Python's integers. */
    if (stmt->kind == STMT_COMPUTE && varies(c->variation, stmt) && stmt->op == OP_CONVERT &&
        stmt->size && stmt_fits_bits(stmt, 31) && c->widest_in_memory < 4)
        c->widest_in_memory = 4;
}

static double registers(const Candidate *c, DType dtype)
{
    double count = (double)c->lanes * dtype_bytes(dtype) / c->processor->vector_bytes;
    return count < 1 ? 1 : count;
}

static double vector_access_cost(const Candidate *c, const Stmt *stmt)
{
    const Access *access = stmt->accesses.at;
    const Size *stride = stride_of(c, access);
    double whole = own_cost(stmt) * registers(c, stmt->dtype);
    if (lanes_may_collide(c->variation, stmt))
        return stride && size_is(stride, 0) ? 5 : 4 * c->lanes;
    if (varies(c->variation, access->buffer) ? stride && size_is(stride, 0)
                                             : stride && size_is_const(stride, NULL) &&
                                                   stride->constant >= -1 && stride->constant <= 1)
        return whole;
    if (find_record(c->variation, stmt, &(Record){0}))
        return whole * 2;
    if (stmt->kind == STMT_LOAD && stride && size_is_const(stride, NULL) && stride->constant > 0 &&
        stride->constant <= 4)
        return whole * 2 * (double)stride->constant;
    return (own_cost(stmt) + (stride ? 0.3 : 0.6)) * c->lanes;
}

static double vector_compute_cost(const Candidate *c, const Stmt *stmt)
{
    enum { THROUGH_FLOATS = 3 };
    DType from = stmt->operands.at[0]->dtype, integer = dtype_is_float(from) ? stmt->dtype : from;
    if ((stmt->op == OP_FLOORDIV || stmt->op == OP_MOD) &&
        stmt->operands.at[1]->kind != STMT_CONSTANT)
        return own_cost(stmt) * registers(c, DT_F64);
    if (stmt->op != OP_CONVERT || c->processor->has_masks ||
        size_is_tame(stmt->operands.at[0]->size) ||
        dtype_is_float(from) == dtype_is_float(stmt->dtype) || dtype_bytes(integer) < 8)
        return own_cost(stmt) * registers(c, stmt->dtype);
    return integer == DT_I64 ? THROUGH_FLOATS * registers(c, DT_F64) : c->lanes;
}

/* All lanes of an inner loop wait for the slowest. A search by trial division is most uneven. */
static double waiting_factor(const Candidate *c, const Stmt *loop)
{
    if (!diverges_under(c->guards, c->variation, loop))
        return 1;
    FOR_EACH (stmt, loop->blocks[0]->stmts)
        if (stmt->kind == STMT_COMPUTE && stmt->op == OP_MOD &&
            stmt->operands.at[1]->kind != STMT_CONSTANT)
            return 4;
    return 1.5;
}

/* Of a block, for one vector of trips. */
static double vector_cost(const Candidate *c, const Block *block)
{
    double cost = 0;
    FOR_EACH (stmt, block->stmts) {
        if (stmt->kind == STMT_LOAD || stmt->kind == STMT_STORE || stmt->kind == STMT_COMBINE)
            cost += vector_access_cost(c, stmt);
        else if (guards_decide(c->guards, stmt) || map_get(&c->guards->linear, stmt) ||
                 map_get(&c->guards->sums, stmt))
            cost += own_cost(stmt);
        else if (stmt->kind == STMT_COMPUTE)
            cost += vector_compute_cost(c, stmt);
        else
            cost += own_cost(stmt) * registers(c, stmt->dtype);
        if (stmt->loop)
            cost += guess_trips(stmt->loop) * (1 + vector_cost(c, stmt->blocks[0])) *
                    waiting_factor(c, stmt);
        else if (stmt->kind == STMT_IF)
            cost += (vector_cost(c, stmt->blocks[0]) + vector_cost(c, stmt->blocks[1])) *
                    (diverges_under(c->guards, c->variation, stmt) ? 1 : 0.5);
    }
    return cost;
}

/* More registers at once hide the latency of a short body, or of a recurrence. */
static int choose_unroll(const Candidate *c, const Stmt *stmt)
{
    int length = block_length(stmt->blocks[0]);
    int reductions = stmt->loop->reductions.count;
    int unroll = length <= 16 && reductions == 1 ? 4 : length <= 64 && reductions <= 4 ? 2 : 1;
    if (c->has_loops)
        unroll = length <= 8 ? 4 : length <= 300 ? 2 : 1;
    if (c->has_applies && length <= 40)
        unroll = 4;

    while (unroll > 1 && guess_trips(stmt->loop) < c->lanes * unroll)
        unroll /= 2;
    return unroll;
}

static void drop_lanes(void *state, Stmt *stmt)
{
    (void)state;
    if (stmt->loop) {
        stmt->loop->lanes = 0;
        stmt->loop->remark = "runs within the lanes of an outer loop";
    }
}

static double choose_in_loop(Context *cx, Stmt *stmt, const Processor *processor);

/* Each of these two returns the cost with its choices made. */
static double choose_in_block(Context *cx, const Block *block, const Processor *processor)
{
    double cost = 0;
    FOR_EACH (stmt, block->stmts) {
        /* There are twice as many units for scalar integers as for vectors. */
        bool is_integer =
            (stmt->kind == STMT_COMPUTE || stmt->kind == STMT_INDEX || stmt->kind == STMT_CHECK) &&
            !dtype_is_float(stmt->dtype);
        cost += own_cost(stmt) / (is_integer && own_cost(stmt) <= 1 ? 2 : 1);
        if (stmt->loop)
            cost += choose_in_loop(cx, stmt, processor);
        else if (stmt->kind == STMT_IF)
            cost += 1 + (choose_in_block(cx, stmt->blocks[0], processor) +
                         choose_in_block(cx, stmt->blocks[1], processor)) /
                            2;
    }
    return cost;
}

static double choose_in_loop(Context *cx, Stmt *stmt, const Processor *processor)
{
    enum { SHORTEST_RECURRENCE = 4, FOLD_LANES = 8, SET_UP = 4, MOST_STACK_BYTES = 1 << 18 };
    Loop *loop = stmt->loop;
    double trips = guess_trips(loop), trip = 1 + choose_in_block(cx, stmt->blocks[0], processor);
    if ((!loop->independent || loop->reductions.count) && trip < SHORTEST_RECURRENCE)
        trip = SHORTEST_RECURRENCE;
    if (!loop->independent || trips <= 4)
        return trips * trip;
    Candidate c = {.processor = processor, .variation = variation_of_loop(cx, stmt)};
    loop->remark =
        c.variation->feasible
            ? "lanes gain more elsewhere, or nothing here"
            : "no lanes: it prints, multiplies large matrices, or has arrays whose size varies";
    if (!c.variation->feasible)
        return trips * trip;

    c.guards = guards_of_loop(c.variation);
    block_walk(stmt->blocks[0], measure, &c);
    int bytes = c.widest_float       ? c.widest_float
                : c.widest_in_memory ? c.widest_in_memory
                : c.computes_i64     ? 8
                                     : 4;
    c.lanes = processor->vector_bytes / (bytes < 2 ? 2 : bytes);
    if (c.private_bytes * c.lanes > MOST_STACK_BYTES)
        return trips * trip;
    /* An unknown count also ends in a masked vector, and a branch that is hard to predict. */
    double vectors =
        (double)(int64_t)((trips + c.lanes - 1) / c.lanes) + !size_is_const(loop->count, NULL);
    double cost = SET_UP +
                  FOLD_LANES * (loop->reductions.count - c.variation->shared_totals.count) +
                  vectors * (1 + vector_cost(&c, stmt->blocks[0]));
    if (cost * 1.2 > trips * trip)
        return trips * trip;
    block_walk(stmt->blocks[0], drop_lanes, NULL);
    loop->lanes = c.lanes;
    loop->unroll = choose_unroll(&c, stmt);
    return cost;
}

void choose_lanes(Context *cx, Stmt *loop, const Processor *processor)
{
    choose_in_loop(cx, loop, processor);
}

/* ---- Work ---- */

typedef struct {
    const Block *body;
    bool is_first_trip; /* otherwise the last */
} Moment;

static const Size *symbol_at(void *state, const Atom *symbol)
{
    const Moment *moment = state;
    if (!block_contains(moment->body, symbol->definition->block))
        return NULL;
    if (moment->is_first_trip && symbol->definition->kind == STMT_COUNTER)
        return symbol->low;
    return symbol->high && !size_is_const(symbol->high, NULL)
               ? size_substitute(symbol->high, symbol_at, state)
               : NULL;
}

/* A stand-in for a size that the body defines, from sizes that it does not. A size that is small on
 * the first trip is taken to grow. */
static const Size *bound_before(const Block *body, const Size *size)
{
    const Size *guess = size_const(size->cx, GUESSED_WHILE_TRIPS);
    const Size *bound = size_substitute(size, symbol_at, &(Moment){body, true});
    if (size_proves_le(bound, guess))
        bound = size_substitute(size, symbol_at, &(Moment){body, false});
    return block_defines_size(body, bound) || size_proves_le(bound, size_const(size->cx, 0))
               ? guess
               : bound;
}

static const Size *work_of_block(Context *cx, const Block *body, const Block *block, int lanes)
{
    enum { MOST_TERMS = 24 };
    double own = 0;
    const Size *work = size_const(cx, 0);
    FOR_EACH (stmt, block->stmts) {
        own += own_cost(stmt);
        const Size *inner = size_const(cx, stmt->product ? 1 : 0);
        for (int i = 0; stmt->product && i < COUNT_OF(stmt->product->extents); i++)
            inner = size_mul(inner, bound_before(body, stmt->product->extents[i]));
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++) {
            int width = stmt->loop && stmt->loop->lanes ? stmt->loop->lanes : lanes;
            inner = size_add(inner, work_of_block(cx, body, stmt->blocks[i], width));
        }
        if (stmt->loop)
            inner = stmt->loop->count ? size_mul(inner, bound_before(body, stmt->loop->count))
                                      : size_scale(inner, GUESSED_WHILE_TRIPS);
        if (work->term_count + inner->term_count <= MOST_TERMS)
            work = size_add(work, inner);
    }
    return size_offset(work, 1 + (int64_t)(16 * own / lanes));
}

const Size *work_per_trip(Context *cx, const Stmt *loop)
{
    return work_of_block(cx, loop->blocks[0], loop->blocks[0],
                         loop->loop->lanes ? loop->loop->lanes : 1);
}
