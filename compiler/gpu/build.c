/* Short forms for the GPU schedule: statements to build, and questions to ask of them. */
#include "gpu/gpu.h"

Stmt *gpu_value(const LoopBuilder *b, GpuOp op, DType dtype, Stmts operands)
{
    Stmt value = {.kind = STMT_GPU_VALUE, .gpu = op, .dtype = dtype, .operands = operands};
    return loop_append(b, loop_new(b, value));
}

void gpu_effect(const LoopBuilder *b, GpuOp op, Stmts operands)
{
    loop_append(b, loop_new(b, (Stmt){.kind = STMT_GPU_EFFECT, .gpu = op, .operands = operands}));
}

Stmt *gpu_on_memory(const LoopBuilder *b, GpuOp op, const Access *first, const Access *second,
                    Stmts operands)
{
    Access accesses[] = {*first, second ? *second : *first};
    return loop_append(
        b, loop_new(b, (Stmt){.kind = op == GPU_ALIGNED ? STMT_GPU_VALUE : STMT_GPU_EFFECT,
                              .gpu = op,
                              .dtype = DT_BOOL,
                              .operands = operands,
                              .accesses = {accesses, second ? 2 : 1, 0}}));
}

/* ---- Integers ---- */

Stmt *gpu_int(const LoopBuilder *b, int64_t value)
{
    return loop_constant(b, DT_I64, (Scalar){.i = value});
}

Stmt *gpu_with_int(const LoopBuilder *b, OpKind op, Stmt *x, int64_t y)
{
    return loop_binary(b, op, x, gpu_int(b, y));
}

Stmt *gpu_log2(const LoopBuilder *b, Stmt *n)
{
    if (n->kind != STMT_CONSTANT)
        return gpu_value(b, GPU_LOG2, DT_I64, STMTS(n));
    return gpu_int(b, n->constant.i > 1 ? 64 - __builtin_clzll(n->constant.u - 1) : 0);
}

Stmt *gpu_shift_up(const LoopBuilder *b, Stmt *x, Stmt *shift)
{
    if (shift->kind == STMT_CONSTANT && shift->constant.i == 0)
        return x;
    Stmt *down = loop_binary(b, OP_SHR, gpu_with_int(b, OP_SUB, x, 1), shift);
    return gpu_with_int(b, OP_ADD, down, 1);
}

Stmt *gpu_quotient(const LoopBuilder *b, Stmt *x, Stmt *y)
{
    Stmt *dividend = loop_compute(b, OP_CONVERT, DT_U64, STMTS(x));
    Stmt *divisor = loop_compute(b, OP_CONVERT, DT_U64, STMTS(y));
    Stmt *quotient = loop_binary(b, OP_FLOORDIV, dividend, divisor);
    return loop_compute(b, OP_CONVERT, DT_I64, STMTS(quotient));
}

const Size *gpu_count(Context *cx, Stmt *value)
{
    return loop_bounded_size(cx, value, size_const(cx, 0), NULL);
}

/* ---- Lanes ---- */

int gpu_lanes_for(DType dtype)
{
    enum { WIDEST_ACCESS = 16 };
    int lanes = WIDEST_ACCESS / dtype_bytes(dtype);
    return lanes < GPU_MOST_LANES ? lanes : GPU_MOST_LANES;
}

Stmt *gpu_is_aligned(const LoopBuilder *b, const Access *first, int lanes)
{
    Stmt *bytes = gpu_int(b, lanes * dtype_bytes(first->buffer->dtype));
    return gpu_on_memory(b, GPU_ALIGNED, first, NULL, STMTS(bytes));
}

Stmt *gpu_open_vector(const LoopBuilder *b, int lanes)
{
    Stmt *stmt = loop_open_range(b, size_const(b->cx, lanes));
    stmt->loop->lanes = lanes;
    stmt->loop->unroll = 1;
    stmt->loop->is_aligned = true;
    return stmt;
}

int64_t gpu_step_of(const Stmt *loop, const Stmt *stmt, Access *first)
{
    const Size *counter = loop->loop->counter->size, *slope, *rest;
    const Access *access = stmt->accesses.at;
    if ((stmt->kind != STMT_LOAD && stmt->kind != STMT_STORE && stmt->kind != STMT_COMBINE) ||
        block_contains(loop->blocks[0], access->buffer->scope) ||
        gpu_reduction_of(loop, access->buffer) ||
        !size_split_linear(access_offset(counter->cx, access), size_as_atom(counter), &slope,
                           &rest) ||
        !size_is_const(slope, NULL) || block_defines_size(loop->blocks[0], rest))
        return 0;
    *first = gpu_element(access->buffer, rest);
    return slope->constant;
}

/* ---- Blocks ---- */

void gpu_inherit_reductions(Context *cx, Stmt *loop, const Stmt *from)
{
    FOR_EACH (reduction, from->loop->reductions)
        vec_push(cx, &loop->loop->reductions, reduction);
}

Access gpu_begin_total(const LoopBuilder *b, const Reduction *reduction)
{
    DType dtype = reduction->place.buffer->dtype;
    return loop_variable(b, loop_constant(b, dtype, op_identity(reduction->combiner, dtype)));
}

void gpu_finish_element(const LoopBuilder *b, const Reduction *reduction, const Access *element,
                        Stmt *total)
{
    if (reduction->starts_afresh)
        loop_store(b, element, total);
    else
        loop_combine(b, element, reduction->combiner, STMTS(total));
}

Access gpu_element(Buffer *buffer, const Size *offset)
{
    return (Access){buffer, {1, {size_const(offset->cx, 0)}}, {1, {offset}}};
}

void gpu_declare_at(const LoopBuilder *b, Buffer *buffer, const Access *at)
{
    Access whole = {.buffer = buffer};
    buffer->scope = b->block;
    loop_append(b, loop_new(b, (Stmt){.kind = STMT_DECLARE,
                                      .dtype = buffer->dtype,
                                      .accesses = {&whole, 1, 0}}));
    if (at)
        loop_transfer(b, STMT_POINT, &whole, at);
}

Stmts gpu_take_statements(Block *block)
{
    Stmts stmts = block->stmts;
    *block = (Block){.parent = block->parent};
    return stmts;
}

LoopBuilder gpu_aside(const LoopBuilder *b)
{
    LoopBuilder aside = *b;
    aside.block = MAKE(b->cx, Block, .parent = b->block);
    return aside;
}

void gpu_adopt(const LoopBuilder *b, const Stmt *stmt)
{
    if (stmt->kind == STMT_DECLARE)
        stmt->accesses.at[0].buffer->scope = b->block;
}

LoopBuilder gpu_builder_for(Context *cx, Block *block, const Stmt *stmt)
{
    return (LoopBuilder){cx, block, stmt->origin, stmt->kernel};
}

void gpu_copy_nest(Copier *copier, const LoopBuilder *b, Stmts loops)
{
    for (int i = 0; i < loops.count; i++)
        FOR_EACH (stmt, loops.at[i]->blocks[0]->stmts)
            if (i + 1 == loops.count || stmt != loops.at[i + 1])
                copy_stmt(copier, b, stmt);
}

/* The counter becomes a sum, and keeps its symbol. */
void gpu_inline_trip(const LoopBuilder *b, Stmt *loop, Stmt *offset)
{
    Stmt *counter = loop->loop->counter;
    vec_push(b->cx, &counter->operands, loop_index(b, loop->loop->begin));
    vec_push(b->cx, &counter->operands, offset);
    counter->kind = STMT_COMPUTE;
    counter->op = OP_ADD;
    loop_append(b, counter);
    FOR_EACH (stmt, gpu_take_statements(loop->blocks[0])) {
        gpu_adopt(b, stmt);
        loop_append(b, stmt);
    }
}

/* ---- Questions ---- */

bool gpu_contains(const Stmt *stmt, bool (*test)(const Stmt *stmt))
{
    return test(stmt) || (stmt->blocks[0] && gpu_block_contains(stmt->blocks[0], test)) ||
           (stmt->blocks[1] && gpu_block_contains(stmt->blocks[1], test));
}

bool gpu_block_contains(const Block *block, bool (*test)(const Stmt *stmt))
{
    FOR_EACH (stmt, block->stmts)
        if (gpu_contains(stmt, test))
            return true;
    return false;
}

static void add_callee(void *weight, Stmt *stmt)
{
    *(int *)weight += stmt->callee ? gpu_weight(stmt->callee->body) : 0;
}

int gpu_weight(const Block *block)
{
    int weight = block_length(block);
    block_walk(block, add_callee, &weight);
    return weight;
}

bool gpu_writes_element(const Stmt *stmt)
{
    return stmt->kind == STMT_STORE || stmt->kind == STMT_COMBINE || stmt->gpu == GPU_ATOMIC;
}

bool gpu_is_long_loop(const Stmt *stmt)
{
    return stmt->loop && !stmt->loop->is_rare && !gpu_is_few(stmt->loop->count);
}

bool gpu_is_lifetime(const Stmt *stmt)
{
    return stmt->kind == STMT_ALLOCATE || stmt->kind == STMT_GROW || stmt->kind == STMT_MOVE ||
           stmt->kind == STMT_FREE;
}

bool gpu_is_check(const Stmt *stmt)
{
    return stmt->kind == STMT_CHECK;
}

bool gpu_is_product(const Stmt *stmt)
{
    return stmt->kind == STMT_PRODUCT;
}

bool gpu_is_heavy(const Stmt *stmt)
{
    return gpu_is_long_loop(stmt) || gpu_is_lifetime(stmt) || gpu_is_product(stmt);
}

bool gpu_runs_along(const Size *offset, const Stmt *loop)
{
    const Size *slope, *rest;
    return size_split_linear(offset, size_as_atom(loop->loop->counter->size), &slope, &rest) &&
           size_is(slope, 1);
}

bool gpu_is_few(const Size *count)
{
    return count && size_proves_le(count, size_const(count->cx, GPU_FEW));
}

bool gpu_is_parallel(const Stmt *stmt)
{
    return gpu_is_long_loop(stmt) && stmt->loop->independent;
}

bool gpu_is_small(const Access *place)
{
    Shape shape = place_shape(place);
    int64_t elements = shape_const_elements(&shape);
    return elements >= 0 && elements <= GPU_FEW;
}

bool gpu_has_large_reduction(const Stmt *loop)
{
    FOR_EACH (reduction, loop->loop->reductions)
        if (!gpu_is_small(&reduction.place))
            return true;
    return false;
}

const Reduction *gpu_reduction_of(const Stmt *loop, const Buffer *buffer)
{
    for (int i = 0; i < loop->loop->reductions.count; i++)
        if (loop->loop->reductions.at[i].place.buffer == buffer)
            return &loop->loop->reductions.at[i];
    return NULL;
}

bool gpu_is_global(const Buffer *buffer)
{
    return buffer->on_device && buffer->kind != BUFFER_LOCAL;
}

/* ---- Footprints ---- */

void footprint_add(Context *cx, Footprint *footprint, const Stmt *stmt)
{
    for (int i = 0; i < stmt->accesses.count && stmt->kind != STMT_DECLARE; i++) {
        const Buffer *buffer = stmt->accesses.at[i].buffer;
        if (!map_get(&footprint->read, buffer) && !map_get(&footprint->written, buffer))
            vec_push(cx, &footprint->all, buffer);
        bool reads = (stmt->product && i < 2) || stmt->kind == STMT_LOAD ||
                     stmt->gpu == GPU_ALIGNED || stmt->gpu == GPU_PREFETCH;
        map_put(cx, reads ? &footprint->read : &footprint->written, buffer, buffer);
    }
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        FOR_EACH (inner, stmt->blocks[i]->stmts)
            footprint_add(cx, footprint, inner);
}

bool footprints_conflict(const Footprint *a, const Footprint *b)
{
    FOR_EACH (buffer, a->all)
        if (map_get(&b->written, buffer) ||
            (map_get(&a->written, buffer) && map_get(&b->read, buffer)))
            return true;
    return false;
}
