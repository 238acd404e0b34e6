#include "loops/loop_ir.h"

bool stmt_has_value(const Stmt *stmt)
{
    return stmt->kind <= STMT_LOAD;
}

bool stmt_wraps_index(const Stmt *stmt)
{
    if (stmt->kind != STMT_COMPUTE || stmt->op != OP_SELECT ||
        stmt->operands.at[2]->kind == STMT_CONSTANT)
        return false;
    const Stmt *test = stmt->operands.at[0];
    return test->kind == STMT_COMPUTE && test->op == OP_LE &&
           test->operands.at[1] == stmt->operands.at[1] && test->operands.at[0]->size &&
           size_is(test->operands.at[0]->size, 0);
}

bool loop_reduces(const Loop *loop, const Buffer *buffer)
{
    FOR_EACH (reduction, loop->reductions)
        if (reduction.place.buffer == buffer)
            return true;
    return false;
}

bool block_contains(const Block *outer, const Block *inner)
{
    while (inner && inner != outer)
        inner = inner->parent;
    return inner != NULL;
}

bool block_defines_size(const Block *block, const Size *size)
{
    FOR_EACH (symbol, size->symbols)
        if (block_contains(block, symbol->definition->block))
            return true;
    return false;
}

bool block_writes(const Block *block, const Buffer *buffer)
{
    FOR_EACH (stmt, block->stmts) {
        FOR_EACH (access, stmt->accesses)
            if (stmt->kind != STMT_LOAD && access.buffer == buffer)
                return true;
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            if (block_writes(stmt->blocks[i], buffer))
                return true;
    }
    return false;
}

void block_walk(const Block *block, void (*visit)(void *state, Stmt *stmt), void *state)
{
    FOR_EACH (stmt, block->stmts)
        stmt_walk(stmt, visit, state);
}

void stmt_walk(Stmt *stmt, void (*visit)(void *state, Stmt *stmt), void *state)
{
    visit(state, stmt);
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        block_walk(stmt->blocks[i], visit, state);
}

static void count_one(void *count, Stmt *stmt)
{
    *(int *)count += stmt->kind != STMT_CONSTANT;
}

int block_length(const Block *block)
{
    int count = 0;
    block_walk(block, count_one, &count);
    return count;
}

static void visit_sizes(const Size *const *sizes, int count, void (*visit)(void *, Stmt *),
                        void *state)
{
    for (int i = 0; i < count; i++)
        if (sizes[i])
            FOR_EACH (symbol, sizes[i]->symbols)
                visit(state, symbol->definition);
}

void stmt_visit_inputs(const Stmt *stmt, void (*visit)(void *state, Stmt *input), void *state)
{
    FOR_EACH (operand, stmt->operands)
        visit(state, operand);
    if (stmt->kind == STMT_INDEX)
        visit_sizes(&stmt->size, 1, visit, state);
    for (int i = 0; i < stmt->accesses.count; i++) {
        const Access *access = &stmt->accesses.at[i];
        visit_sizes(access->shape.dims, access->shape.rank, visit, state);
        visit_sizes(access->index.at, access->index.rank, visit, state);
    }
    if (stmt->loop) {
        const Size *sizes[] = {stmt->loop->begin, stmt->loop->count};
        visit_sizes(sizes, COUNT_OF(sizes), visit, state);
        if (stmt->loop->again)
            visit(state, stmt->loop->again);
    }
    if (stmt->product) {
        visit_sizes(stmt->product->extents, COUNT_OF(stmt->product->extents), visit, state);
        for (int m = 0; m < COUNT_OF(stmt->product->strides); m++)
            visit_sizes(stmt->product->strides[m], COUNT_OF(stmt->product->strides[m]), visit,
                        state);
    }
}

typedef struct {
    Context *cx;
    const Block *body;
    LoopParams *params;
    Map seen;
} Captures;

static void capture(Captures *c, LoopParam param, const Block *home)
{
    const void *key = param.scalar ? (const void *)param.scalar : param.buffer;
    if (!block_contains(c->body, home) && !map_get(&c->seen, key)) {
        map_put(c->cx, &c->seen, key, key);
        vec_push(c->cx, c->params, param);
    }
}

static void capture_value(void *captures, Stmt *value)
{
    if (value->kind != STMT_CONSTANT)
        capture(captures, (LoopParam){.scalar = value}, value->block);
    if (value->kind == STMT_INDEX) /* guards may read it as a size */
        stmt_visit_inputs(value, capture_value, captures);
}

static void capture_inputs(void *captures, Stmt *stmt)
{
    stmt_visit_inputs(stmt, capture_value, captures);
    FOR_EACH (access, stmt->accesses)
        if (access.buffer->kind != BUFFER_CONSTANT)
            capture(captures, (LoopParam){.buffer = access.buffer}, access.buffer->scope);
}

void block_add_captures(Context *cx, const Block *block, LoopParams *params)
{
    block_walk(block, capture_inputs, &(Captures){cx, block, .params = params});
}

typedef struct {
    Context *cx;
    Map used;
} Sweep;

static void mark_used(void *state, Stmt *input)
{
    Sweep *sweep = state;
    map_put(sweep->cx, &sweep->used, input, input);
}

static void sweep_block(Sweep *sweep, Block *block)
{
    int first_kept = block->stmts.count;
    FOR_EACH_REVERSED (stmt, block->stmts) {
        if (stmt_has_value(stmt) && !map_get(&sweep->used, stmt))
            continue;
        block->stmts.at[--first_kept] = stmt;
        stmt_visit_inputs(stmt, mark_used, sweep);
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            sweep_block(sweep, stmt->blocks[i]);
    }
    if (first_kept)
        block->stmts = (Stmts){block->stmts.at + first_kept, block->stmts.count - first_kept, 0};
    block->known = (Map){0};
}

void loop_sweep(Context *cx, LoopFunction *function)
{
    Sweep sweep = {.cx = cx};
    if (function->result)
        mark_used(&sweep, function->result);
    sweep_block(&sweep, function->body);
}

Shape place_shape(const Access *place)
{
    Shape shape = {0};
    for (int axis = place->index.rank; axis < place->shape.rank; axis++)
        shape.dims[shape.rank++] = place->shape.dims[axis];
    return shape;
}

Access place_reshaped(const Access *place, const Shape *shape)
{
    Access reshaped = *place;
    reshaped.shape.rank = place->index.rank;
    for (int axis = 0; axis < shape->rank; axis++)
        reshaped.shape = shape_insert(&reshaped.shape, reshaped.shape.rank, shape->dims[axis]);
    return reshaped;
}

Access place_flat(Context *cx, const Access *place)
{
    Shape shape = place_shape(place);
    return place_reshaped(place, &(Shape){1, {shape_elements(cx, &shape)}});
}

Access place_at(const Access *place, const Size *index)
{
    Access inner = *place;
    inner.index.at[inner.index.rank++] = index;
    return inner;
}

bool place_is_movable(const Access *place)
{
    return place->buffer->kind == BUFFER_HEAP && place->index.rank == 0;
}

bool place_is_whole_result(const Access *place)
{
    return place->buffer->kind == BUFFER_RESULT && place->index.rank == 0;
}

const Size *access_offset(Context *cx, const Access *access)
{
    const Size *offset = size_const(cx, 0);
    for (int axis = 0; axis < access->shape.rank; axis++) {
        offset = size_mul(offset, access->shape.dims[axis]);
        if (axis < access->index.rank)
            offset = size_add(offset, access->index.at[axis]);
    }
    return offset;
}
