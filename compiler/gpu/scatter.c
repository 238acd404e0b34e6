/* Makes loops parallel whose trips meet only at scattered elements of one array. Threads then meet
 * in integer atomics, whose outcome does not depend on the order in which they arrive.
 *
 * - Integers are added directly.
 * - Floats are added in fixed point. A first run of the loop finds the largest exponent among each
 *   element's terms. A second adds the terms as integers on that scale, with more bits than the
 *   floats have. Each total is rounded once, and added to its element.
 * - Of several stores to an element the last wins. Two runs find its number, and a third makes it.
 */
#include "gpu/gpu.h"

#include <math.h>

enum {
    MANTISSA_BITS = 52,
    TOP_EXPONENT = 2047, /* of infinities and NaNs */
    HIGH_BITS = 28,      /* below the point, which leaves room for 2^32 terms */
    LOW_BITS = 31,       /* in the second word that an f64 gets */
    FALLING_SHIFT = 32, /* where the terms that may be -inf are counted; those for +inf are below */
};

static void atomically(const LoopBuilder *b, Access element, Buffer *buffer, OpKind op, Stmt *term)
{
    element.buffer = buffer;
    gpu_on_memory(b, GPU_ATOMIC, &element, NULL, STMTS(term))->op = op;
}

static Stmt *load_from(const LoopBuilder *b, Access element, Buffer *buffer)
{
    element.buffer = buffer;
    return loop_load(b, &element);
}

static Stmt *converted(const LoopBuilder *b, Stmt *x, DType dtype)
{
    return loop_compute(b, OP_CONVERT, dtype, STMTS(x));
}

static Stmt *real(const LoopBuilder *b, double value)
{
    return loop_constant(b, DT_F64, (Scalar){.f = value});
}

/* ---- Sums ---- */

typedef struct {
    Access target;
    Access exponents, high, low; /* of the target's shape, where its type needs them */
} Sum;

/* The power of two that brings terms with this exponent below 4. */
static Stmt *scale_for(const LoopBuilder *b, Stmt *exponent)
{
    Stmt *field = loop_binary(b, OP_SUB, gpu_int(b, TOP_EXPONENT), converted(b, exponent, DT_I64));
    return loop_compute(b, OP_BITCAST, DT_F64,
                        STMTS(gpu_with_int(b, OP_SHL, field, MANTISSA_BITS)));
}

static Stmt *is_top(const LoopBuilder *b, Stmt *exponent)
{
    return gpu_with_int(b, OP_EQ, converted(b, exponent, DT_I64), TOP_EXPONENT);
}

static void measure_term(const LoopBuilder *b, const Sum *sum, const Access *element, Stmt *term)
{
    Stmt *bits = loop_compute(b, OP_BITCAST, DT_I64, STMTS(converted(b, term, DT_F64)));
    Stmt *exponent =
        gpu_with_int(b, OP_AND, gpu_with_int(b, OP_SHR, bits, MANTISSA_BITS), TOP_EXPONENT);
    atomically(b, *element, sum->exponents.buffer, OP_MAX,
               converted(b, gpu_with_int(b, OP_MAX, exponent, 1), DT_I32));
}

static void add_term(const LoopBuilder *b, const Sum *sum, const Access *element, Stmt *term)
{
    Stmt *x = converted(b, term, DT_F64), *exponent = load_from(b, *element, sum->exponents.buffer);
    Stmt *fixed = loop_binary(b, OP_MUL, loop_binary(b, OP_MUL, x, scale_for(b, exponent)),
                              real(b, ldexp(1, HIGH_BITS)));
    Stmt *whole = loop_compute(b, OP_RINT, DT_F64, STMTS(fixed)), *zero = gpu_int(b, 0);
    Stmt *rising = loop_select(b, loop_binary(b, OP_LT, x, real(b, INFINITY)), zero, gpu_int(b, 1));
    Stmt *falling = loop_select(b, loop_binary(b, OP_LT, real(b, -INFINITY), x), zero,
                                gpu_int(b, (int64_t)1 << FALLING_SHIFT));
    atomically(b, *element, sum->high.buffer, OP_ADD,
               loop_select(b, is_top(b, exponent), loop_binary(b, OP_OR, rising, falling),
                           converted(b, whole, DT_I64)));
    if (!sum->low.buffer)
        return;
    Stmt *rest =
        loop_binary(b, OP_MUL, loop_binary(b, OP_SUB, fixed, whole), real(b, ldexp(1, LOW_BITS)));
    atomically(b, *element, sum->low.buffer, OP_ADD,
               converted(b, loop_compute(b, OP_RINT, DT_F64, STMTS(rest)), DT_I64));
}

static void clear_sum(const LoopBuilder *b, const Access *elements, void *count)
{
    for (int i = 1; i < *(int *)count; i++)
        loop_store(b, &elements[i], loop_constant(b, elements[i].buffer->dtype, (Scalar){0}));
}

static void finish_sum(const LoopBuilder *b, const Access *elements, void *count)
{
    Stmt *exponent = loop_load(b, &elements[1]), *high = loop_load(b, &elements[2]);
    Stmt *total = converted(b, high, DT_F64);
    if (*(int *)count > 3)
        total = loop_compute(b, OP_FMA, DT_F64,
                             STMTS(converted(b, loop_load(b, &elements[3]), DT_F64),
                                   real(b, ldexp(1, -LOW_BITS)), total));
    total = loop_binary(b, OP_MUL, total, real(b, ldexp(1, -HIGH_BITS)));
    total = loop_binary(b, OP_DIV, total, scale_for(b, exponent));

    Stmt *rises = gpu_with_int(b, OP_AND, high, ((int64_t)1 << FALLING_SHIFT) - 1);
    Stmt *falls = gpu_with_int(b, OP_SHR, high, FALLING_SHIFT);
    Stmt *infinite = loop_binary(
        b, OP_ADD, loop_select(b, converted(b, rises, DT_BOOL), real(b, INFINITY), real(b, 0)),
        loop_select(b, converted(b, falls, DT_BOOL), real(b, -INFINITY), real(b, 0)));
    total = loop_select(b, is_top(b, exponent), infinite, total);
    Stmt *old = loop_load(b, elements);
    total = converted(b, loop_binary(b, OP_ADD, converted(b, old, DT_F64), total), old->dtype);
    loop_store(b, elements, loop_select(b, converted(b, exponent, DT_BOOL), total, old));
}

static int over_sum(const LoopBuilder *b, const Sum *sum,
                    void (*body)(const LoopBuilder *, const Access *, void *))
{
    int count = sum->low.buffer ? 4 : 3;
    loop_over_elements(b, (Access[]){sum->target, sum->exponents, sum->high, sum->low}, count, body,
                       &count);
    return count;
}

typedef struct {
    Context *cx;
    const Block *body;
    Map sums; /* by the buffer that the loop's additions name */
    bool measures;
} Run;

/* The run that measures has no other effect outside the loop. */
static void rewrite_run(const Run *run, Stmt *loop, Block *block)
{
    int kept = 0;
    for (int i = 0; loop && i < loop->loop->reductions.count; i++) {
        const Buffer *buffer = loop->loop->reductions.at[i].place.buffer;
        if (!map_get(&run->sums, buffer) &&
            (!run->measures || block_contains(run->body, buffer->scope)))
            loop->loop->reductions.at[kept++] = loop->loop->reductions.at[i];
    }
    if (loop)
        loop->loop->reductions.count = kept;
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(run->cx, block, stmt);
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            rewrite_run(run, stmt->loop ? stmt : NULL, stmt->blocks[i]);
        const Access *element = gpu_writes_element(stmt) ? stmt->accesses.at : NULL;
        const Sum *sum = element ? map_get(&run->sums, element->buffer) : NULL;
        if (sum && sum->high.buffer)
            (run->measures ? measure_term : add_term)(&b, sum, element, stmt->operands.at[0]);
        else if (sum && !run->measures)
            atomically(&b, *element, element->buffer, OP_ADD, stmt->operands.at[0]);
        else if (!element || !run->measures || block_contains(run->body, element->buffer->scope))
            loop_append(&b, stmt);
    }
}

static bool is_scattered(const Reduction *reduction)
{
    return !reduction->accurate && !reduction_fits_registers(reduction);
}

static bool can_run_twice(Context *cx, const Stmt *loop)
{
    Footprint footprint = {0};
    footprint_add(cx, &footprint, loop);
    FOR_EACH (buffer, footprint.all)
        if (map_get(&footprint.written, buffer) && map_get(&footprint.read, buffer) &&
            !block_contains(loop->blocks[0], buffer->scope))
            return false;
    return true;
}

static void append_summing(const LoopBuilder *b, Stmt *loop)
{
    Run run = {b->cx, .body = loop->blocks[0]};
    VEC(Sum *) floats = {0};
    for (int i = 0; i < loop->loop->reductions.count; i++) {
        const Reduction *reduction = &loop->loop->reductions.at[i];
        if (!is_scattered(reduction))
            continue;
        Sum *sum = MAKE(b->cx, Sum, .target = reduction->place);
        DType dtype = sum->target.buffer->dtype;
        if (dtype_is_float(dtype)) {
            Shape shape = place_shape(&sum->target);
            sum->exponents = loop_temporary(b, DT_I32, &shape);
            sum->high = loop_temporary(b, DT_I64, &shape);
            sum->low = dtype == DT_F64 ? loop_temporary(b, DT_I64, &shape) : sum->low;
            over_sum(b, sum, clear_sum);
            redirect_reduction(loop, i, sum->high.buffer);
            vec_push(b->cx, &floats, sum);
        }
        map_put(b->cx, &run.sums, reduction->place.buffer, sum);
    }
    if (floats.count) {
        Stmt *first = copy_stmt(&(Copier){.cx = b->cx}, b, loop);
        rewrite_run(&(Run){b->cx, first->blocks[0], run.sums, true}, first, first->blocks[0]);
    }
    rewrite_run(&run, loop, loop->blocks[0]);
    loop_append(b, loop);
    FOR_EACH (sum, floats) {
        int count = over_sum(b, sum, finish_sum);
        const Access *places[] = {&sum->exponents, &sum->high, &sum->low};
        for (int i = 0; i < count - 1; i++)
            loop_release(b, places[i]);
    }
}

/* ---- Stores ---- */

/* Whether all that the block does to memory from outside `body` is one store, which is set. */
static bool find_store(const Block *body, const Block *block, Stmt **store)
{
    FOR_EACH (stmt, block->stmts) {
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            if (!find_store(body, stmt->blocks[i], store))
                return false;
        if (stmt->kind == STMT_PRINT || stmt->product)
            return false;
        if (!stmt->accesses.count || stmt->kind == STMT_LOAD ||
            block_contains(body, stmt->accesses.at[0].buffer->scope))
            continue;
        if (stmt->kind != STMT_STORE || (*store && *store != stmt))
            return false;
        *store = stmt;
    }
    return true;
}

/* The loops from `outermost` down to the store, if each could be independent but for that. */
static bool find_path(Context *cx, const Stmt *outermost, Stmt *stmt, Stmt *store, Stmts *path)
{
    if (stmt->loop &&
        (stmt->kind != STMT_FOR || !find_store(stmt->blocks[0], stmt->blocks[0], &store) ||
         block_defines_size(outermost->blocks[0], stmt->loop->count)))
        return false;
    if (stmt->loop)
        vec_push(cx, path, stmt);
    for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
        FOR_EACH (inner, stmt->blocks[i]->stmts)
            for (int k = 0; k < COUNT_OF(inner->blocks) && inner->blocks[k]; k++)
                if (block_contains(inner->blocks[k], store->block))
                    return find_path(cx, outermost, inner, store, path);
    return true;
}

enum { CLEAR, COMPETE, STORE, STORING_RUNS };

static void append_storing_run(const LoopBuilder *b, const Stmt *original, Buffer *winners, int run)
{
    Stmt *loop = copy_stmt(&(Copier){.cx = b->cx}, b, original), *store = NULL;
    Stmts path = {0};
    find_store(loop->blocks[0], loop->blocks[0], &store);
    find_path(b->cx, loop, loop, store, &path);
    const Size *number = size_const(b->cx, 0);
    FOR_EACH (stmt, path) {
        const Loop *level = stmt->loop;
        number =
            size_add(size_mul(number, level->count), size_sub(level->counter->size, level->begin));
        stmt->loop->independent = true;
    }
    LoopBuilder own = gpu_builder_for(b->cx, store->block, store);
    FOR_EACH (stmt, gpu_take_statements(own.block)) {
        if (stmt != store) {
            loop_append(&own, stmt);
        } else if (run == CLEAR) {
            store->accesses.at[0].buffer = winners;
            loop_store(&own, store->accesses.at, gpu_int(&own, -1));
        } else if (run == COMPETE) {
            atomically(&own, store->accesses.at[0], winners, OP_MAX, loop_index(&own, number));
        } else {
            Stmt *winner = load_from(&own, store->accesses.at[0], winners);
            Stmt *wins =
                loop_open_if(&own, loop_binary(&own, OP_EQ, winner, loop_index(&own, number)));
            LoopBuilder then = loop_inside(&own, wins, 0);
            loop_append(&then, store);
            loop_append(&own, wins);
        }
    }
}

static bool try_storing(const LoopBuilder *b, Stmt *loop)
{
    Stmt *store = NULL;
    if (!find_store(loop->blocks[0], loop->blocks[0], &store) || !store ||
        !can_run_twice(b->cx, loop) || !find_path(b->cx, loop, loop, store, &(Stmts){0}))
        return false;
    const Shape *shape = &store->accesses.at[0].shape;
    if (block_defines_size(loop->blocks[0], shape_elements(b->cx, shape)))
        return false;
    Access winners = loop_declare_heap(b, DT_I64, shape);
    loop_allocate(b, &winners);
    for (int run = 0; run < STORING_RUNS; run++)
        append_storing_run(b, loop, winners.buffer, run);
    loop_release(b, &winners);
    return true;
}

/* ---- Choosing ---- */

static bool has_scattered_sum(const Stmt *loop)
{
    FOR_EACH (reduction, loop->loop->reductions)
        if (is_scattered(&reduction))
            return true;
    return false;
}

/* A loop that holds nothing parallel would run in one kernel, and is not taken apart. */
void gpu_parallelize_scatters(Context *cx, Block *block)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(cx, block, stmt);
        bool is_long = stmt->kind == STMT_FOR &&
                       !size_proves_le(stmt->loop->count, size_const(cx, GPU_MOST_TRIPS_IN_BLOCK));
        if (is_long && stmt->loop->independent && has_scattered_sum(stmt) &&
            can_run_twice(cx, stmt) && !gpu_contains(stmt, gpu_is_product)) {
            append_summing(&b, stmt);
            continue;
        }
        /* Otherwise each thread would need a copy of the whole array. */
        if (is_long && has_scattered_sum(stmt))
            stmt->loop->independent = false;
        if (is_long && !stmt->loop->independent && try_storing(&b, stmt))
            continue;
        if (!stmt->loop || (!gpu_is_parallel(stmt) && gpu_contains(stmt, gpu_is_parallel)))
            for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
                gpu_parallelize_scatters(cx, stmt->blocks[i]);
        loop_append(&b, stmt);
    }
}
