/* Keeps a trip's rows in registers.
 *
 * If all the spread loops of a trip have one length, and that is short enough, each thread deals
 * with the same few vectors in all of them. The loops are then unrolled. Temporaries become
 * registers, so no barrier guards them, and each input row is loaded once, at the start of the
 * trip, so that all its loads are in flight together. */
#include "gpu/gpu.h"
#include "schedule/variation.h"

enum {
    MOST_VECTORS = 4,
    MOST_BYTES = 448, /* that one thread holds */
    MOST_BYTES_IN_WIDE_BLOCK = 256,
    SPARE_REGISTERS = 32, /* beside the rows; left alone, ptxas takes so many that few blocks fit */
    FEWEST_REGISTERS = 64,
    REGISTERS_FOR_PARTIALS = 16,
    MOST_STATEMENTS = 400, /* in the spread loops, before they are unrolled */
};

/* The accesses that walk along one stretch of a buffer. */
typedef struct {
    Access first;
    Stmts uses;
    Buffer *registers; /* or NULL */
} Row;

typedef struct {
    GpuKernel *kernel;
    const Block *trip;
    const Size *extent;
    VEC(Row *) rows;
    Map is_in_row; /* statements */
    Map irregular; /* buffers that are touched in some other way too */
    Footprint footprint;
    bool has_partial_rows;
} Rows;

/* ---- Finding rows ---- */

static void add_to_row(Rows *r, Stmt *stmt, const Access *first)
{
    Context *cx = r->kernel->cx;
    Row *found = NULL;
    FOR_EACH (row, r->rows)
        if (row->first.buffer == first->buffer && row->first.index.at[0] == first->index.at[0])
            found = row;
    if (!found)
        vec_push(cx, &r->rows, found = MAKE(cx, Row, .first = *first));
    vec_push(cx, &found->uses, stmt);
    map_put(cx, &r->is_in_row, stmt, stmt);
}

static bool find_rows(Rows *r, const Stmt *loop)
{
    Context *cx = r->kernel->cx;
    if (loop->block != r->trip || loop->loop->count != r->extent ||
        !size_is(loop->loop->begin, 0) || !gpu_suits_lanes(cx, loop))
        return false;
    FOR_EACH (stmt, loop->blocks[0]->stmts) {
        Access first;
        if (gpu_step_of(loop, stmt, &first) == 1)
            add_to_row(r, stmt, &first);
    }
    return true;
}

static void note_irregular(void *state, Stmt *stmt)
{
    Rows *r = state;
    bool is_harmless = stmt->kind == STMT_DECLARE || stmt->kind == STMT_ALLOCATE ||
                       stmt->kind == STMT_FREE || map_get(&r->is_in_row, stmt);
    for (int i = 0; !is_harmless && i < stmt->accesses.count; i++)
        map_put(r->kernel->cx, &r->irregular, stmt->accesses.at[i].buffer, stmt);
}

/* ---- Choosing ---- */

static bool stands_alone(const Rows *r, const Row *row)
{
    if (map_get(&r->irregular, row->first.buffer))
        return false;
    FOR_EACH (other, r->rows) {
        const Size *apart = size_sub(other->first.index.at[0], row->first.index.at[0]);
        if (other != row && other->first.buffer == row->first.buffer &&
            !size_proves_le(r->extent, apart) && !size_proves_le(r->extent, size_scale(apart, -1)))
            return false;
    }
    return true;
}

/* A row that is the same for all trips is left to the cache. */
static bool is_worth_loading(const Rows *r, const Row *row)
{
    bool moves = false, is_loaded = false;
    FOR_EACH (symbol, row->first.index.at[0]->symbols) {
        bool is_counter = symbol->definition->kind == STMT_COUNTER;
        if (block_contains(r->trip, symbol->definition->block) && !is_counter)
            return false;
        moves |= is_counter && !gpu_host_knows(r->kernel, symbol);
    }
    FOR_EACH (use, row->uses) {
        if (use->kind == STMT_COMBINE)
            return false;
        is_loaded |= use->kind == STMT_LOAD;
    }
    return moves && is_loaded &&
           (!map_get(&r->footprint.written, row->first.buffer) || stands_alone(r, row));
}

/* Sets the kernel's lanes and vectors, and gives registers to rows. */
static bool choose_rows(Rows *r)
{
    GpuKernel *k = r->kernel;
    int lanes = GPU_MOST_LANES, bytes = 0;
    FOR_EACH (row, r->rows) {
        const Buffer *buffer = row->first.buffer;
        bool is_slot = gpu_slot_of(k, buffer);
        if (is_slot ? !stands_alone(r, row) || block_defines_size(k->code, row->first.index.at[0])
                    : !gpu_is_global(buffer))
            return false;
        lanes = gpu_lanes_for(buffer->dtype) < lanes ? gpu_lanes_for(buffer->dtype) : lanes;
        if (is_slot || is_worth_loading(r, row)) {
            row->registers =
                loop_buffer(k->cx, (Buffer){.kind = BUFFER_LOCAL, .dtype = buffer->dtype});
            bytes += dtype_bytes(buffer->dtype);
        }
    }
    int vectors = MOST_VECTORS;
    while (vectors * lanes * bytes > MOST_BYTES)
        vectors /= 2;
    k->held = (Holding){lanes, vectors, .extent = r->extent};
    k->most_shift = GPU_BLOCK_SHIFT + (vectors * lanes * bytes <= MOST_BYTES_IN_WIDE_BLOCK);
    int wanted = vectors * lanes * bytes / 4 + SPARE_REGISTERS;
    k->held.most_registers = (wanted < FEWEST_REGISTERS ? FEWEST_REGISTERS : wanted) +
                             (r->has_partial_rows ? REGISTERS_FOR_PARTIALS : 0);
    return bytes && vectors;
}

/* ---- The host's test ---- */

/* The part of each term that the host knows must be a multiple of the lanes. */
static Stmt *or_with_terms(const GpuKernel *k, const LoopBuilder *b, Stmt *bits, const Size *offset)
{
    bits = gpu_with_int(b, OP_OR, bits, offset->constant);
    for (const Term *term = offset->terms; term < offset->terms + offset->term_count; term++) {
        const Size *known = size_const(k->cx, term->coefficient);
        for (int i = 0; i < term->degree; i++) {
            const Size *factor = size_atom(k->cx, term->factors[i]);
            bool is_known = true;
            FOR_EACH (symbol, factor->symbols)
                is_known &= gpu_host_knows(k, symbol);
            known = is_known ? size_mul(known, factor) : known;
        }
        bits = loop_binary(b, OP_OR, bits, loop_index(b, known));
    }
    return bits;
}

static Stmt *test_rows(const Rows *r, const LoopBuilder *b)
{
    const GpuKernel *k = r->kernel;
    int lanes = k->held.lanes;
    Stmt *bits = loop_index(b, r->extent);
    Stmt *holds = gpu_with_int(b, OP_LE, bits, (int64_t)lanes * k->held.vectors << k->most_shift);
    FOR_EACH (row, r->rows) {
        Buffer *buffer = row->first.buffer;
        if (gpu_slot_of(k, buffer))
            continue;
        bits = or_with_terms(k, b, bits, row->first.index.at[0]);
        holds =
            loop_binary(b, OP_AND, holds, gpu_is_aligned(b, &(Access){.buffer = buffer}, lanes));
    }
    Stmt *whole = gpu_with_int(b, OP_EQ, gpu_with_int(b, OP_AND, bits, lanes - 1), 0);
    return loop_binary(b, OP_AND, holds, whole);
}

/* ---- Rewriting ---- */

static Stmt *open_row_loop(GpuKernel *k, const LoopBuilder *b)
{
    Stmt *loop = loop_open_range(b, k->held.extent);
    vec_push(k->cx, &k->spread_loops, loop);
    return loop;
}

static void copy_row(const Stmt *loop, const LoopBuilder *b, const Row *row, bool to_registers)
{
    LoopBuilder inside = loop_inside(b, loop, 0);
    const Size *at = loop->loop->counter->size;
    Access memory = gpu_element(row->first.buffer, size_add(row->first.index.at[0], at));
    Access held = gpu_element(row->registers, at);
    loop_store(&inside, to_registers ? &held : &memory,
               loop_load(&inside, to_registers ? &memory : &held));
}

/* A store to an array that outlasts the kernel goes to memory as well. */
static void use_registers(const Rows *r, const Stmt *loop)
{
    GpuKernel *k = r->kernel;
    FOR_EACH (stmt, gpu_take_statements(loop->blocks[0])) {
        LoopBuilder b = gpu_builder_for(k->cx, loop->blocks[0], stmt);
        FOR_EACH (row, r->rows) {
            FOR_EACH (use, row->uses) {
                if (use != stmt || !row->registers)
                    continue;
                if (stmt->kind == STMT_STORE && !gpu_slot_of(k, row->first.buffer))
                    loop_store(&b, stmt->accesses.at, stmt->operands.at[0]);
                stmt->accesses.at[0] = gpu_element(row->registers, loop->loop->counter->size);
            }
        }
        loop_append(&b, stmt);
    }
}

/* A partial array is cleared before the first trip, and goes to its slot after the last. */
static void hold_partial(GpuKernel *k, const LoopBuilder *b, const Row *row, OpKind combiner)
{
    LoopBuilder before = *b, after = *b;
    before.block = k->held.before;
    after.block = k->held.after;
    gpu_declare_at(&before, row->registers, NULL);
    Stmt *clear = open_row_loop(k, &before), *save = open_row_loop(k, &after);
    LoopBuilder inside = loop_inside(&before, clear, 0);
    Access held = gpu_element(row->registers, clear->loop->counter->size);
    DType dtype = row->registers->dtype;
    loop_store(&inside, &held, loop_constant(&inside, dtype, op_identity(combiner, dtype)));
    loop_append(&before, clear);
    copy_row(save, &after, row, false);
    loop_append(&after, save);
}

static void rewrite(const Rows *r, Block *trip, const Stmt *outermost)
{
    GpuKernel *k = r->kernel;
    FOR_EACH (loop, k->spread_loops)
        use_registers(r, loop);
    Stmts rest = gpu_take_statements(trip);
    LoopBuilder b = gpu_builder_for(k->cx, trip, outermost);
    k->held.before = MAKE(k->cx, Block, .parent = (Block *)k->code);
    k->held.after = MAKE(k->cx, Block, .parent = (Block *)k->code);
    Stmt *load = open_row_loop(k, &b);
    FOR_EACH (row, r->rows) {
        if (!row->registers)
            continue;
        row->registers->elements = k->held.lanes * k->held.vectors;
        map_put(k->cx, &k->held.registers, row->registers, row);
        const Reduction *partial = gpu_reduction_of(outermost, row->first.buffer);
        Slot *slot = map_get(&k->slot_of, row->first.buffer);
        if (partial) {
            slot->is_held = slot->elements == r->extent;
            hold_partial(k, &b, row, partial->combiner);
            continue;
        }
        gpu_declare_at(&b, row->registers, NULL);
        if (slot)
            slot->elements = size_const(k->cx, 0);
        else if (row->uses.at[0]->kind == STMT_LOAD)
            copy_row(load, &b, row, true);
    }
    loop_append(&b, load);
    FOR_EACH (stmt, rest)
        loop_append(&b, stmt);
}

Stmt *gpu_hold_rows(GpuKernel *k, const LoopBuilder *host, const Stmt *outermost, Block *trip)
{
    if (gpu_contains(outermost, gpu_is_check))
        return NULL;
    Rows r = {k, trip, .extent = k->spread_loops.at[0]->loop->count};
    int length = 0;
    FOR_EACH (loop, k->spread_loops) {
        length += block_length(loop->blocks[0]);
        if (length > MOST_STATEMENTS || !find_rows(&r, loop))
            return NULL;
    }
    block_walk(trip, note_irregular, &r);
    footprint_add(k->cx, &r.footprint, outermost);
    r.has_partial_rows = gpu_has_large_reduction(outermost);
    bool reuses = k->spread_loops.count > 1 || r.has_partial_rows;
    if (!reuses || block_defines_size(k->code, r.extent) || !choose_rows(&r))
        return NULL;
    Stmt *test = test_rows(&r, host);
    if (test->kind == STMT_CONSTANT && !test->constant.i)
        return NULL;
    rewrite(&r, trip, outermost);
    return test;
}

/* ---- Unrolling ---- */

/* Each lane has a total of its own for each variable that the loop combines into. */
static void append_vector(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop, int number,
                          const Size *vector, const Map *totals)
{
    int count = k->held.lanes;
    Stmt *lanes = gpu_open_vector(b, count);
    LoopBuilder inside = loop_inside(b, lanes, 0);
    const Size *lane = lanes->loop->counter->size;
    Copier copier = {.cx = k->cx};
    copier_bind_counter(&copier, &inside, loop, size_add(size_scale(vector, count), lane));
    FOR_EACH (stmt, loop->blocks[0]->stmts) {
        Access *access = copy_stmt(&copier, &inside, stmt)->accesses.at;
        Buffer *total = stmt->accesses.count ? map_get(totals, access->buffer) : NULL;
        if (total)
            *access = gpu_element(total, lane);
        else if (stmt->accesses.count && map_get(&k->held.registers, access->buffer))
            *access = gpu_element(access->buffer, size_offset(lane, number * count));
    }
    FOR_EACH (reduction, loop->loop->reductions)
        if (!map_get(totals, reduction.place.buffer))
            vec_push(k->cx, &lanes->loop->reductions, reduction);
    loop_append(b, lanes);
}

void gpu_spread_held(const GpuKernel *k, const LoopBuilder *b, const Stmt *loop)
{
    const Shape shape = {1, {size_const(k->cx, k->held.lanes)}};
    Map totals = {0};
    FOR_EACH (reduction, loop->loop->reductions) {
        DType dtype = reduction.place.buffer->dtype;
        if (reduction.place.shape.rank)
            continue;
        Access total = loop_temporary(b, dtype, &shape);
        loop_fill(b, &total, op_identity(reduction.combiner, dtype));
        map_put(k->cx, &totals, reduction.place.buffer, total.buffer);
    }
    Stmt *extent = gpu_with_int(b, OP_AND, loop_index(b, k->held.extent), UINT16_MAX);
    Stmt *vectors = gpu_with_int(b, OP_SHR, extent, __builtin_ctz((unsigned)k->held.lanes));
    for (int i = 0; i < k->held.vectors; i++) {
        Stmt *vector =
            loop_binary(b, OP_OR, k->member, loop_binary(b, OP_SHL, gpu_int(b, i), k->shift));
        Stmt *exists = loop_open_if(b, loop_binary(b, OP_LT, vector, vectors));
        LoopBuilder then = loop_inside(b, exists, 0);
        append_vector(k, &then, loop, i, gpu_count(k->cx, vector), &totals);
        loop_append(b, exists);
    }
    FOR_EACH (reduction, loop->loop->reductions) {
        Buffer *total = map_get(&totals, reduction.place.buffer);
        for (int lane = 0; total && lane < k->held.lanes; lane++) {
            Access element = gpu_element(total, size_const(k->cx, lane));
            loop_combine(b, &reduction.place, reduction.combiner, STMTS(loop_load(b, &element)));
        }
    }
}
