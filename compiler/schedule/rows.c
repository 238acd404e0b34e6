/* Lanes along a row suit long rows that are read in order. These rewrites of the loop over the rows
 * deal with the other cases: rows that are short at run time, rows that are each folded to a
 * number, and rows that are another array's columns. */

#include "loops/copy.h"
#include "schedule/cpu.h"
#include "schedule/variation.h"

/* The body's only loop, if that has the lanes, has none inside it, and is as long in each row. */
static Stmt *loop_along_row(const Stmt *rows)
{
    Stmt *along = NULL;
    FOR_EACH (stmt, rows->blocks[0]->stmts) {
        if (stmt->blocks[0] && (along || !stmt->loop || !stmt->loop->lanes))
            return NULL;
        along = stmt->loop ? stmt : along;
    }
    if (!along || block_defines_size(rows->blocks[0], along->loop->count) ||
        block_defines_size(rows->blocks[0], along->loop->begin))
        return NULL;
    FOR_EACH (stmt, along->blocks[0]->stmts)
        if (stmt->loop)
            return NULL;
    return along;
}

/* ---- Short rows ---- */

/* Finds one of the loops with lanes in a block. False unless all have the same count and are plain,
 * and the loops around them run in order. A branch means a stencil, whose rows are seldom short. */
static bool find_loops_along_row(const Block *block, const Loop **along)
{
    FOR_EACH (stmt, block->stmts) {
        const Loop *loop = stmt->loop;
        if (loop && loop->lanes) {
            FOR_EACH (inner, stmt->blocks[0]->stmts)
                if (inner->blocks[0])
                    return false;
            if (*along && (*along)->count != loop->count)
                return false;
            *along = loop;
            continue;
        }
        if (loop && (loop->independent || !loop->count))
            return false;
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            if (!find_loops_along_row(stmt->blocks[i], along))
                return false;
    }
    return true;
}

static void run_plainly(void *state, Stmt *stmt)
{
    (void)state;
    if (!stmt->loop || !stmt->loop->lanes)
        return;
    stmt->loop->lanes = 0;
    for (int i = 0; i < stmt->loop->reductions.count; i++)
        stmt->loop->reductions.at[i].accurate = false;
}

Stmt *split_off_short_rows(const LoopBuilder *b, Stmt *rows)
{
    enum { SHORT_ROW = 12, LONGEST_BODY = 60 };
    Context *cx = b->cx;
    const Loop *along = NULL;
    Loop *loop = rows->loop;
    if (!find_loops_along_row(rows->blocks[0], &along) || !along ||
        size_is_const(along->count, NULL) || block_defines_size(rows->blocks[0], along->count) ||
        block_length(rows->blocks[0]) > LONGEST_BODY ||
        size_proves_lt(loop->count, size_const(cx, along->lanes)) ||
        !variation_of_loop(cx, rows)->feasible)
        return NULL;
    /* A square has no more rows than columns. */
    if (size_as_atom(loop->counter->size)->high == size_as_atom(along->counter->size)->high)
        return NULL;

    const Size *zero = size_const(cx, 0), *lanes = size_const(cx, along->lanes);
    int longest = along->lanes < SHORT_ROW / 2 ? 2 * along->lanes - 1 : SHORT_ROW;
    Stmt *is_short = loop_on_sizes(b, OP_LE, along->count, size_const(cx, longest));
    Stmt *vectors = loop_select(b, is_short, loop_index(b, size_floordiv(loop->count, lanes)),
                                loop_index(b, zero));
    const Size *taken = size_mul(loop_bounded_size(cx, vectors, zero, loop->count), lanes);

    Stmt *copy = copy_detached(&(Copier){.cx = cx}, b, rows);
    *copy->loop = (Loop){copy->loop->counter,
                         loop->begin,
                         taken,
                         .independent = true,
                         .reductions = copy->loop->reductions,
                         .lanes = along->lanes,
                         .unroll = 1};
    block_walk(copy->blocks[0], run_plainly, NULL);
    loop->begin = size_add(loop->begin, taken);
    loop->count =
        loop_bounded_size(cx, loop_index(b, size_sub(loop->count, taken)), zero, loop->count);
    return copy;
}

/* ---- Folded rows ---- */

enum { JAMMED_ROWS = 4 };

/* Whether it does no harm to do a row twice, and little but fold it. */
static bool can_jam(const Stmt *rows, const Stmt *along)
{
    enum { LONGEST_BODY = 8 };
    if (rows->loop->reductions.count || along->loop->reductions.count != 1 ||
        block_length(along->blocks[0]) > LONGEST_BODY ||
        size_proves_lt(rows->loop->count, size_const(rows->loop->count->cx, 2 * JAMMED_ROWS)))
        return false;
    const Buffer *total = along->loop->reductions.at[0].place.buffer, *target = NULL;
    FOR_EACH_REVERSED (stmt, rows->blocks[0]->stmts) {
        const Buffer *buffer = stmt->accesses.count ? stmt->accesses.at[0].buffer : NULL;
        if (!buffer || buffer == total)
            continue;
        if (stmt->kind == STMT_STORE && !target)
            target = buffer;
        else if (stmt->kind != STMT_LOAD || buffer == target)
            return false;
    }
    FOR_EACH (stmt, along->blocks[0]->stmts) {
        const Buffer *buffer = stmt->accesses.count ? stmt->accesses.at[0].buffer : NULL;
        if (stmt->kind == STMT_APPLY || (buffer && buffer == target) ||
            (!stmt_has_value(stmt) && buffer != total))
            return false;
    }
    return target && total->scope == rows->blocks[0];
}

static void append_jammed(Copier *copiers, const LoopBuilder *b, const Stmt *along)
{
    Stmt *jammed = copy_open(&copiers[0], b, along);
    LoopBuilder inside = loop_inside(b, jammed, 0);
    jammed->loop->unroll = jammed->loop->unroll > 2 ? 2 : 1;
    for (Copier *c = copiers; c < copiers + JAMMED_ROWS; c++) {
        if (c != copiers) {
            copier_bind(c, along->loop->counter, jammed->loop->counter);
            Reduction reduction = along->loop->reductions.at[0];
            reduction.place = copied_access(c, &reduction.place);
            vec_push(b->cx, &jammed->loop->reductions, reduction);
        }
        copy_block(c, &inside, along->blocks[0]);
    }
    loop_append(b, jammed);
}

/* Several rows go through one inner loop, and share its overhead and what they all load. Past the
 * end, the last row is repeated. */
static Stmt *jammed_rows(const LoopBuilder *b, const Stmt *rows, const Stmt *along)
{
    Context *cx = b->cx;
    const Loop *loop = rows->loop;
    Stmt *groups = loop_open_range(b, size_ceildiv(loop->count, size_const(cx, JAMMED_ROWS)));
    LoopBuilder inside = loop_inside(b, groups, 0);
    const Size *first = size_add(loop->begin, size_scale(groups->loop->counter->size, JAMMED_ROWS));
    const Size *last = size_offset(size_add(loop->begin, loop->count), -1);
    Copier copiers[JAMMED_ROWS];
    for (int i = 0; i < JAMMED_ROWS; i++) {
        copiers[i] = (Copier){.cx = cx};
        copier_bind(&copiers[i], loop->counter,
                    loop_on_sizes(&inside, OP_MIN, size_offset(first, i), last));
    }
    FOR_EACH (stmt, rows->blocks[0]->stmts) {
        if (stmt == along)
            append_jammed(copiers, &inside, along);
        for (int i = 0; stmt != along && i < JAMMED_ROWS; i++)
            copy_stmt(&copiers[i], &inside, stmt);
    }
    return groups;
}

/* ---- Transposed rows ---- */

static const Size *stride_in(const Stmt *loop, const Access *access)
{
    const Size *slope, *rest, *counter = loop->loop->counter->size;
    return size_split_linear(access_offset(counter->cx, access), size_as_atom(counter), &slope,
                             &rest)
               ? slope
               : NULL;
}

/* The bytes between the elements of an access that walks down a column, or NULL if none does. */
static const Size *column_step(const Stmt *rows, const Stmt *along)
{
    FOR_EACH (stmt, along->blocks[0]->stmts) {
        FOR_EACH (access, stmt->accesses) {
            const Size *across = stride_in(rows, &access), *step = stride_in(along, &access);
            if (across && step && size_is(across, 1) &&
                !size_proves_le(step, size_const(step->cx, 16)))
                return size_scale(step, dtype_bytes(access.buffer->dtype));
        }
    }
    return NULL;
}

/* All rows go through one narrow band of columns at a time, whose cache lines last from row to row.
 */
static Stmt *in_bands(const LoopBuilder *b, Stmt *rows, const Stmt *along, const Size *step)
{
    enum { SAME_SETS = 2048 }; /* lines that are a multiple of this apart compete for the cache */
    Loop *loop = along->loop;
    const Size *zero = size_const(b->cx, 0),
               *narrow = size_const(b->cx, loop->lanes * loop->unroll);
    const Size *wide = size_scale(narrow, 4);
    Stmt *competes = loop_on_sizes(b, OP_EQ, size_mod(step, size_const(b->cx, SAME_SETS)), zero);
    const Size *width = loop_bounded_size(
        b->cx, loop_select(b, competes, loop_index(b, narrow), loop_index(b, wide)), narrow, wide);
    Stmt *bands = loop_open_for(b, zero, size_ceildiv(loop->count, width), NULL);
    LoopBuilder inside = loop_inside(b, bands, 0);
    const Size *done = size_mul(bands->loop->counter->size, width);
    Stmt *count = loop_on_sizes(&inside, OP_MIN, size_sub(loop->count, done), width);
    loop->begin = size_add(loop->begin, done);
    loop->count = loop_bounded_size(b->cx, count, zero, width);
    rows->loop->independent = false; /* it has had its turn */
    loop_append(&inside, rows);
    return bands;
}

Stmt *reorder_rows(const LoopBuilder *b, Stmt *rows)
{
    const Stmt *along = loop_along_row(rows);
    if (!along || size_is(rows->loop->count, 1))
        return rows;
    if (can_jam(rows, along))
        return jammed_rows(b, rows, along);
    bool only_loops = !rows->loop->reductions.count && !along->loop->reductions.count;
    FOR_EACH (stmt, rows->blocks[0]->stmts)
        only_loops &= stmt == along || (stmt_has_value(stmt) && stmt->kind != STMT_LOAD);
    const Size *step = only_loops ? column_step(rows, along) : NULL;
    return step && !block_defines_size(rows->blocks[0], step) ? in_bands(b, rows, along, step)
                                                              : rows;
}
