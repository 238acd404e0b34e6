/* Lowers a contraction to calls of the runtime's matrix product. Each of its axes plays one of four
 * roles. Axes of one role that are adjacent in all three arrays are merged; the rest become loops.
 */
#include "loops/lowering.h"

enum { BATCH, ROWS, COLUMNS, DEPTH, ROLES, MATRICES = 3 };

typedef struct {
    const Task *task;
    const Tile *tile;
    Access elements[MATRICES]; /* of a, b and c, in terms of the axes' symbols */
    const Size *extents[ROLES], *strides[ROLES][MATRICES];
    VEC(const TaskAxis *) looped;
    Map positions;
} Matrices;

static const Size *stride_along(const Access *element, const TaskAxis *axis)
{
    const Size *slope, *rest;
    const Size *offset = access_offset(axis->symbol->cx, element);
    if (!size_split_linear(offset, size_as_atom(axis->symbol), &slope, &rest))
        BUG("a matrix is not strided");
    return slope;
}

static int role_of(const Task *task, const TaskAxis *axis)
{
    if (axis->folded)
        return DEPTH;
    FoldSpace space = fold_space(task->op);
    int label = 0;
    while (task->fold_point[label] != axis->symbol)
        label++;
    return axes_find(&space.labels[0], label) < 0   ? COLUMNS
           : axes_find(&space.labels[1], label) < 0 ? ROWS
                                                    : BATCH;
}

/* Axes are offered from the innermost outwards. */
static void assign_axis(Context *cx, Matrices *m, const TaskAxis *axis)
{
    if (fixed_position(m->tile, axis)) {
        map_put(cx, &m->positions, size_as_atom(axis->symbol), fixed_position(m->tile, axis));
        return;
    }
    int role = role_of(m->task, axis);
    bool is_tiled = m->tile && axis->symbol == m->tile->row;
    const Size *extent = is_tiled ? m->tile->count : axis->extent, *strides[MATRICES];
    bool is_first = size_is(m->extents[role], 1), merges = true;
    for (int i = 0; i < MATRICES; i++) {
        strides[i] = stride_along(&m->elements[i], axis);
        merges &= strides[i] == size_mul(m->strides[role][i], m->extents[role]);
    }
    if (!is_first && !merges && !size_is(extent, 1)) {
        vec_push(cx, &m->looped, axis);
        return;
    }
    for (int i = 0; is_first && i < MATRICES; i++)
        m->strides[role][i] = strides[i];
    m->extents[role] = size_mul(m->extents[role], extent);
    map_put(cx, &m->positions, size_as_atom(axis->symbol),
            is_tiled ? m->tile->begin : size_const(cx, 0));
}

static const Size *position_of(void *positions, const Atom *symbol)
{
    return map_get(positions, symbol);
}

static void call_product(const LoopBuilder *b, Matrices *m, bool accumulate)
{
    static const int roles[MATRICES][3] = {
        {BATCH, ROWS, DEPTH}, {BATCH, DEPTH, COLUMNS}, {BATCH, ROWS, COLUMNS}};
    Product *product =
        MAKE(b->cx, Product, .accumulate = accumulate, .strong = m->task->op->attributes.strong);
    Access first[MATRICES];
    for (int i = 0; i < MATRICES; i++) {
        first[i] = m->elements[i];
        first[i].index = index_substitute(&first[i].index, position_of, &m->positions);
        for (int k = 0; k < 3; k++)
            product->strides[i][k] = m->strides[roles[i][k]][i];
    }
    for (int role = 0; role < ROLES; role++)
        product->extents[role] = m->extents[role];
    loop_append(b, loop_new(b, (Stmt){.kind = STMT_PRODUCT,
                                      .dtype = first[0].buffer->dtype,
                                      .accesses = {first, MATRICES, 0},
                                      .product = product}));
}

/* A product of depth 0 clears c, for the loops over the rest of the depth to add to. */
static void clear_result(const LoopBuilder *b, Matrices *m, int folded_loops)
{
    for (int i = 0; i < folded_loops; i++)
        map_put(b->cx, &m->positions, size_as_atom(m->looped.at[i]->symbol), size_const(b->cx, 0));
    Matrices empty = *m;
    empty.extents[DEPTH] = size_const(b->cx, 0);
    call_product(b, &empty, false);
}

static void lower_loops(const LoopBuilder *b, Matrices *m, int remaining, bool accumulate)
{
    if (remaining == 0) {
        call_product(b, m, accumulate);
        return;
    }
    const TaskAxis *axis = m->looped.at[remaining - 1];
    if (axis->folded && !accumulate)
        clear_result(b, m, remaining);
    Stmt *stmt = open_axis(b, axis, m->tile);
    stmt->loop->independent = !axis->folded;
    map_put(b->cx, &m->positions, size_as_atom(axis->symbol), stmt->loop->counter->size);
    LoopBuilder inside = loop_inside(b, stmt, 0);
    lower_loops(&inside, m, remaining - 1, accumulate || axis->folded);
    loop_append(b, stmt);
}

void lower_product(Lowering *l, const LoopBuilder *b, const Task *task, const Tile *tile)
{
    Matrices m = {.task = task, .tile = tile};
    FoldSpace space = fold_space(task->op);
    for (int side = 0; side < 2; side++) {
        Index index = fold_operand_index(&space, side, task->fold_point);
        m.elements[side] = element_address(l, task->sources.at[side], &index);
    }
    Storage *target = task->target.storage;
    m.elements[2] = storage_element(l, target, &target->value->shape, &task->target.index);
    for (int role = 0; role < ROLES; role++) {
        m.extents[role] = size_const(b->cx, 1);
        for (int i = 0; i < MATRICES; i++)
            m.strides[role][i] = size_const(b->cx, 0);
    }
    for (int i = task->axes.count - 1; i >= 0; i--)
        assign_axis(b->cx, &m, &task->axes.at[i]);
    lower_loops(b, &m, m.looped.count, false);
}
