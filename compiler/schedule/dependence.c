/* Proves that the trips of a loop are independent: wherever one trip writes a buffer from outside
 * the loop, no other trip can touch the same element. Their order is then free. */
#include "loops/copy.h"
#include "schedule/schedule.h"

typedef struct {
    const Access *access;
    bool writes;
    bool adds;

    bool is_anywhere; /* a matrix product's operand, whose index is only where it starts */
} Use;

typedef struct {
    Context *cx;
    const Stmt *loop;
    VEC(Use) uses;
    bool has_recurrence; /* an inner loop that is not independent */
    bool has_loop, is_ordered;
} Uses;

static void collect(void *state, Stmt *stmt)
{
    Uses *u = state;
    u->is_ordered |= stmt->kind == STMT_PRINT;
    u->has_loop |= stmt->loop || stmt->product;
    u->has_recurrence |= stmt->loop && !stmt->loop->independent;
    for (int i = 0; i < stmt->accesses.count; i++) {
        const Access *access = &stmt->accesses.at[i];
        if (block_contains(u->loop->blocks[0], access->buffer->scope) ||
            loop_reduces(u->loop->loop, access->buffer))
            continue;
        bool is_product = stmt->kind == STMT_PRODUCT;
        u->is_ordered |= stmt->kind != STMT_LOAD && stmt->kind != STMT_STORE &&
                         stmt->kind != STMT_COMBINE && !is_product;
        vec_push(u->cx, &u->uses,
                 (Use){access, is_product ? i == 2 : stmt->kind != STMT_LOAD,
                       stmt->kind == STMT_COMBINE && stmt->op == OP_ADD, is_product && i < 2});
    }
}

bool accesses_share_axis(Context *cx, const Access *a, const Access *b, int axis)
{
    if (axis >= a->index.rank || axis >= b->index.rank)
        return false;
    Shape rest[] = {a->shape, b->shape};
    for (int k = 0; k <= axis; k++) {
        if (a->shape.dims[k] != b->shape.dims[k] && k > 0)
            return false;
        rest[0].dims[k] = rest[1].dims[k] = size_const(cx, 1);
    }
    return shape_elements(cx, &rest[0]) == shape_elements(cx, &rest[1]);
}

/* Whether two indexes can be equal only on the same trip. */
static bool tied_to_trip(const Stmt *loop, const Size *a, const Size *b)
{
    const Block *body = loop->blocks[0];
    const Atom *counter = size_as_atom(loop->loop->counter->size);
    const Size *slope, *other_slope, *rests[2];
    if (!size_split_linear(a, counter, &slope, &rests[0]) ||
        !size_split_linear(b, counter, &other_slope, &rests[1]) || slope != other_slope ||
        block_defines_size(body, slope))
        return false;
    if (a == b && !block_defines_size(body, rests[0]))
        return size_proves_different(slope, size_const(a->cx, 0));
    for (int i = 0; i < 2; i++)
        if (!size_proves_nonnegative(rests[i]) || !size_proves_lt(rests[i], slope))
            return false;
    return true;
}

/* Whether two indexes differ whichever trip each is on. */
static bool always_differ(const Stmt *loop, const Size *a, const Size *b)
{
    const Block *body = loop->blocks[0];
    if (!block_defines_size(body, a) || !block_defines_size(body, b))
        return size_proves_different(a, b);
    const Atom *counter = size_as_atom(loop->loop->counter->size);
    const Size *slope, *rest;
    if (a == b || !size_split_linear(b, counter, &slope, &rest) || block_defines_size(body, rest) ||
        block_defines_size(body, slope))
        return false;

    const Size *other = size_symbol(a->cx, (Atom){.low = counter->low, .high = counter->high});
    return size_proves_different(a, size_replace(b, counter, other));
}

static bool never_collide(const Uses *u, const Use *a, const Use *b)
{
    for (int axis = 0; axis < a->access->index.rank && !b->is_anywhere; axis++) {
        if (!accesses_share_axis(u->cx, a->access, b->access, axis))
            continue;
        const Size *x = a->access->index.at[axis], *y = b->access->index.at[axis];
        if (tied_to_trip(u->loop, x, y) || always_differ(u->loop, x, y))
            return true;
    }
    return false;
}

static bool depends_on_data(const Stmt *loop, const Size *index)
{
    FOR_EACH (symbol, index->symbols)
        if (symbol->definition->kind != STMT_COUNTER &&
            block_contains(loop->blocks[0], symbol->definition->block))
            return true;
    return false;
}

/* Whether the loop only ever adds to the buffer, at one element or at scattered ones; and then the
 * place that holds them. Regular additions to an array are left to the loops inside, if those are
 * independent. */
static bool find_total(const Uses *u, const Access *first, Access *place)
{
    const Block *body = u->loop->blocks[0];
    bool is_scattered = false;
    *place = *first;
    FOR_EACH (use, u->uses) {
        const Access *access = use.access;
        if (access->buffer != first->buffer)
            continue;
        if (!use.adds || !shape_equal(&access->shape, &first->shape))
            return false;
        for (int axis = access->index.rank - 1; axis >= 0; axis--) {
            const Size *at = access->index.at[axis];
            if (block_defines_size(body, access->shape.dims[axis]))
                return false;
            /* The place is written even if no trip gets past its checks. */
            if (axis < place->index.rank &&
                (at != first->index.at[axis] || block_defines_size(body, at) ||
                 !size_proves_nonnegative(at) || !size_proves_lt(at, access->shape.dims[axis])))
                place->index.rank = axis;
            is_scattered |= depends_on_data(u->loop, at);
        }
    }
    return is_scattered || u->has_recurrence || place->index.rank == place->shape.rank;
}

static bool prove_independent(Context *cx, Stmt *stmt)
{
    enum { MOST_PAIRS = 1 << 14 };
    Uses u = {.cx = cx, .loop = stmt};
    block_walk(stmt->blocks[0], collect, &u);
    stmt->loop->remark = "in order: it prints, or replaces or grows an array";
    if (u.is_ordered)
        return false;
    Loop proved = *stmt->loop;
    proved.reductions.capacity = 0;
    int pairs = 0;
    FOR_EACH (write, u.uses) {
        const Buffer *buffer = write.access->buffer;
        for (int i = 0; write.writes && i < u.uses.count && !loop_reduces(&proved, buffer); i++) {
            if (u.uses.at[i].access->buffer != buffer ||
                (++pairs < MOST_PAIRS && never_collide(&u, &write, &u.uses.at[i])))
                continue;
            Reduction total = {.combiner = OP_ADD};
            stmt->loop->remark = write.access->shape.rank
                                     ? "in order: a trip may touch an element that another writes"
                                     : "in order: each trip needs a value from the one before";
            if (!find_total(&u, write.access, &total.place))
                return false;
            vec_push(cx, &proved.reductions, total);
        }
    }
    proved.independent = true;
    proved.remark = NULL;
    *stmt->loop = proved;
    return true;
}

/* ---- Overlaps ---- */

/* Where a use is on trip 0, and its step: 1, -1 or 0. */
static const Size *start_of(const Uses *u, const Use *use, int64_t *step)
{
    const Size *slope, *start;
    bool is_regular =
        size_split_linear(access_offset(u->cx, use->access),
                          size_as_atom(u->loop->loop->counter->size), &slope, &start) &&
        size_is_const(slope, step) && *step >= -1 && *step <= 1;
    return is_regular && !block_defines_size(u->loop->blocks[0], start) ? start : NULL;
}

static bool add_overlap(const Uses *u, const Use *first, const Use *second, Overlaps *overlaps)
{
    int64_t steps[2];
    const Size *starts[] = {start_of(u, first, &steps[0]), start_of(u, second, &steps[1])};
    if (!starts[0] || !starts[1] || !steps[1])
        return false;
    const Size *lead = size_scale(size_sub(starts[0], starts[1]), steps[1]);
    if (steps[0] == steps[1]) {
        vec_push(u->cx, &overlaps->leads, lead);
        return true;
    }
    bool is_only_turn = !steps[0] && !first->writes && (!overlaps->turn || overlaps->turn == lead);
    overlaps->turn = lead;
    return is_only_turn;
}

bool find_overlaps(Context *cx, const Stmt *loop, Overlaps *overlaps)
{
    Uses u = {.cx = cx, .loop = loop};
    block_walk(loop->blocks[0], collect, &u);
    if (u.is_ordered || u.has_loop)
        return false;
    for (const Use *second = u.uses.at; second < u.uses.at + u.uses.count; second++)
        for (const Use *first = u.uses.at; first <= second; first++)
            if (first->access->buffer == second->access->buffer &&
                (first->writes || second->writes) && !never_collide(&u, first, second) &&
                !add_overlap(&u, first, second, overlaps))
                return false;
    return true;
}

/* ---- Direction ---- */

typedef struct {
    const Atom *counter;
    Atoms around;   /* the counters of the loops that it is in */
    int64_t rising; /* accesses that step to the next element, less those that step back */
    bool must_stay;
} Direction;

/* Whether no loop comes back to these elements, so that they may have to be fetched from memory. */
static bool is_streamed(const Direction *d, const Access *access)
{
    const Size *offset = access_offset(access->index.at[0]->cx, access);
    FOR_EACH (counter, d->around)
        if (!size_uses(offset, counter))
            return false;
    return d->around.count > 0;
}

/* A check must report the first trip that fails. A stream whose rows fall while their elements rise
 * defeats the prefetcher, which costs more than reversing vectors does. */
static void add_direction(void *state, Stmt *stmt)
{
    Direction *d = state;
    d->must_stay |= stmt->kind == STMT_CHECK;
    if (stmt->kind == STMT_STORE && stmt->operands.at[0]->kind == STMT_CONSTANT)
        return;
    FOR_EACH (access, stmt->accesses) {
        const Size *slope, *rest;
        if (!access.index.rank ||
            !size_split_linear(access.index.at[access.index.rank - 1], d->counter, &slope, &rest))
            continue;
        d->rising += size_is(slope, 1) - size_is(slope, -1);
        d->must_stay |= size_is(slope, -1) && is_streamed(d, &access);
    }
}

/* A loop that walks down memory, as those of reverse mode do, would have to reverse every vector
 * that it loads or stores. So it is replaced by one that takes its trips from last to first. */
static Stmt *rising_version(Context *cx, Stmt *stmt, Atoms around)
{
    const Loop *loop = stmt->loop;
    Direction d = {.counter = size_as_atom(loop->counter->size), .around = around};
    block_walk(stmt->blocks[0], add_direction, &d);
    if (d.rising >= 0 || d.must_stay || !size_is(loop->begin, 0))
        return stmt;
    Copier c = {.cx = cx}, mirror = {.cx = cx, .outer = &c};
    LoopBuilder b = {cx, stmt->block, stmt->origin, stmt->kernel};
    Stmt *copy = copy_open(&c, &b, stmt);
    LoopBuilder body = loop_inside(&b, copy, 0);
    const Size *last = size_offset(size_if_positive(loop->count), -1);
    copier_bind_counter(&mirror, &body, stmt, size_sub(last, copy->loop->counter->size));
    copy_block(&mirror, &body, stmt->blocks[0]);
    return copy_close(&c, copy);
}

static void find_in_block(Context *cx, const Block *block, Atoms *around)
{
    for (Stmt **at = block->stmts.at; at < block->stmts.at + block->stmts.count; at++) {
        Stmt *stmt = *at;
        int depth = around->count;
        if (stmt->loop)
            vec_push(cx, around, size_as_atom(stmt->loop->counter->size));
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            find_in_block(cx, stmt->blocks[i], around);
        around->count = depth;
        if (stmt->kind == STMT_FOR && !stmt->loop->independent && prove_independent(cx, stmt))
            *at = rising_version(cx, stmt, *around);
    }
}

void find_independent_loops(Context *cx, const Block *block)
{
    find_in_block(cx, block, &(Atoms){0});
}
