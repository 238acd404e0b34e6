/* Proves that the trips of a loop are independent: wherever one trip writes a buffer from outside
 * the loop, no other trip can touch the same element. */
#include "schedule/schedule.h"

typedef struct {
    const Access *access;
    bool writes;
    bool is_anywhere; /* a matrix product's operand, whose index is only where it starts */
} Use;

typedef struct {
    Context *cx;
    const Stmt *loop;
    VEC(Use) uses;
    bool is_ordered;
} Uses;

static bool is_reduced(const Loop *loop, const Buffer *buffer)
{
    FOR_EACH (reduction, loop->reductions)
        if (reduction.place.buffer == buffer)
            return true;
    return false;
}

static void collect(void *state, Stmt *stmt)
{
    Uses *u = state;
    u->is_ordered |= stmt->kind == STMT_PRINT;
    for (int i = 0; i < stmt->accesses.count; i++) {
        const Access *access = &stmt->accesses.at[i];
        if (block_contains(u->loop->blocks[0], access->buffer->scope) ||
            is_reduced(u->loop->loop, access->buffer))
            continue;
        bool is_product = stmt->kind == STMT_PRODUCT;
        u->is_ordered |= stmt->kind != STMT_LOAD && stmt->kind != STMT_STORE &&
                         stmt->kind != STMT_COMBINE && !is_product;
        vec_push(u->cx, &u->uses,
                 (Use){access, is_product ? i == 2 : stmt->kind != STMT_LOAD, is_product && i < 2});
    }
}

/* Whether an index along the axis means the same subarray in both accesses. */
static bool share_axis(Context *cx, const Access *a, const Access *b, int axis)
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

static bool never_collide(const Uses *u, const Use *a, const Use *b)
{
    const Block *body = u->loop->blocks[0];
    for (int axis = 0; axis < a->access->index.rank && !b->is_anywhere; axis++) {
        if (!share_axis(u->cx, a->access, b->access, axis))
            continue;
        const Size *x = a->access->index.at[axis], *y = b->access->index.at[axis];
        bool one_is_fixed = !block_defines_size(body, x) || !block_defines_size(body, y);
        if (tied_to_trip(u->loop, x, y) || (one_is_fixed && size_proves_different(x, y)))
            return true;
    }
    return false;
}

static void examine(void *cx, Stmt *stmt)
{
    enum { MOST_PAIRS = 1 << 14 };
    if (stmt->kind != STMT_FOR || stmt->loop->independent)
        return;
    Uses u = {.cx = cx, .loop = stmt};
    block_walk(stmt->blocks[0], collect, &u);
    if (u.is_ordered)
        return;
    int pairs = 0;
    FOR_EACH (write, u.uses) {
        for (int i = 0; write.writes && i < u.uses.count; i++)
            if (u.uses.at[i].access->buffer == write.access->buffer &&
                (++pairs > MOST_PAIRS || !never_collide(&u, &write, &u.uses.at[i])))
                return;
    }
    stmt->loop->independent = true;
}

void find_independent_loops(Context *cx, const Block *block)
{
    block_walk(block, examine, cx);
}
