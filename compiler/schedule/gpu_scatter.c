/* Makes loops parallel whose trips meet only at scattered elements of one array. Threads then meet
 * in integer atomics, whose outcome does not depend on the order in which they arrive.
 *
 * - Integers are added directly.
 * - Floats are added in fixed point. A first run of the loop finds the largest exponent among each
 *   element's terms. A second adds the terms as integers on that scale, with more bits than the
 *   floats have. Each total is rounded once, and added to its element.
 * - Additions to one element wait for each other, so a small array has copies that trips take in
 * turn.
 * - Of several stores to an element the last wins. Two runs find its number, and a third makes it.
 */
#include "schedule/gpu.h"

#include <math.h>

enum {
    MANTISSA_BITS = 52,
    TOP_EXPONENT = 2047, /* of infinities and NaNs */
    HIGH_BITS = 28,      /* below the point, which leaves room for 2^32 terms */
    LOW_BITS = 31,       /* in the second word that an f64 gets */
    COPIES_SHIFT = 17,   /* all copies of a small array have about 2^17 elements, */
    TERMS_SHIFT = 3,     /* unless each would then get fewer than 2^3 terms */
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
    const Size *elements, *copies;
    Access exponents, high, low; /* for all copies. Integers have only `high`, or else none */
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

static void clear_words(const LoopBuilder *b, const Access *words, void *count)
{
    for (int i = 0; i < *(int *)count; i++)
        loop_store(b, &words[i], loop_constant(b, words[i].buffer->dtype, (Scalar){0}));
}

static int count_words(const Sum *sum)
{
    return 1 + !!sum->exponents.buffer + !!sum->low.buffer;
}

/* Of one copy of an element, as an f64. */
static Stmt *fixed_total(const LoopBuilder *b, const Sum *sum, const Access *word, Stmt *exponent)
{
    Stmt *high = loop_load(b, word), *total = converted(b, high, DT_F64);
    if (sum->low.buffer)
        total = loop_compute(b, OP_FMA, DT_F64,
                             STMTS(converted(b, load_from(b, *word, sum->low.buffer), DT_F64),
                                   real(b, ldexp(1, -LOW_BITS)), total));
    total = loop_binary(b, OP_MUL, total, real(b, ldexp(1, -HIGH_BITS)));
    total = loop_binary(b, OP_DIV, total, scale_for(b, exponent));

    Stmt *rises = gpu_with_int(b, OP_AND, high, ((int64_t)1 << FALLING_SHIFT) - 1);
    Stmt *falls = gpu_with_int(b, OP_SHR, high, FALLING_SHIFT);
    Stmt *infinite = loop_binary(
        b, OP_ADD, loop_select(b, converted(b, rises, DT_BOOL), real(b, INFINITY), real(b, 0)),
        loop_select(b, converted(b, falls, DT_BOOL), real(b, -INFINITY), real(b, 0)));
    return loop_select(b, is_top(b, exponent), infinite, total);
}

/* A float that got no term keeps its bits, even those of -0.0. */
static void finish_element(const LoopBuilder *b, const Sum *sum, const Size *at)
{
    DType dtype = sum->target.buffer->dtype, wide = sum->exponents.buffer ? DT_F64 : dtype;
    Access total = loop_variable(b, loop_constant(b, wide, (Scalar){0}));
    Access largest = loop_variable(b, loop_constant(b, DT_I32, (Scalar){.i = wide != DT_F64}));
    Stmt *copies = loop_open_range(b, sum->copies);
    vec_push(b->cx, &copies->loop->reductions, (Reduction){total, OP_ADD, .accurate = true});
    LoopBuilder each = loop_inside(b, copies, 0);
    Access word =
        place_at(&sum->high, size_add(size_mul(copies->loop->counter->size, sum->elements), at));
    if (sum->exponents.buffer) {
        Stmt *exponent = load_from(&each, word, sum->exponents.buffer);
        vec_push(b->cx, &copies->loop->reductions, (Reduction){largest, .combiner = OP_MAX});
        loop_combine(&each, &largest, OP_MAX, STMTS(exponent));
        loop_combine(&each, &total, OP_ADD, STMTS(fixed_total(&each, sum, &word, exponent)));
    } else {
        loop_combine(&each, &total, OP_ADD, STMTS(loop_load(&each, &word)));
    }
    loop_append(b, copies);
    Access flat = place_flat(b->cx, &sum->target), element = place_at(&flat, at);
    Stmt *old = loop_load(b, &element);
    Stmt *new = loop_binary(b, OP_ADD, converted(b, old, wide), loop_load(b, &total));
    Stmt *has_terms = converted(b, loop_load(b, &largest), DT_BOOL);
    loop_store(b, &element, loop_select(b, has_terms, converted(b, new, dtype), old));
}

static void finish_sum(const LoopBuilder *b, const Sum *sum)
{
    Stmt *elements = loop_open_range(b, sum->elements);
    LoopBuilder inside = loop_inside(b, elements, 0);
    finish_element(&inside, sum, elements->loop->counter->size);
    loop_append(b, elements);
    const Access *words[] = {&sum->high, &sum->exponents, &sum->low};
    for (int i = 0; i < count_words(sum); i++)
        loop_release(b, words[i]);
}

/* A power of two. */
static Stmt *count_copies(const LoopBuilder *b, const Stmt *loop, const Reduction *reduction)
{
    Shape shape = place_shape(&reduction->place);
    Stmt *trips = gpu_log2(b, gpu_with_int(b, OP_MAX, loop_index(b, loop->loop->count), 1));
    Stmt *all = gpu_int(b, COPIES_SHIFT);
    if (!gpu_block_contains(loop->blocks[0], gpu_is_long_loop))
        all = loop_binary(b, OP_MIN, all, gpu_with_int(b, OP_SUB, trips, TERMS_SHIFT));
    Stmt *each = gpu_with_int(b, OP_MAX, loop_index(b, shape_elements(b->cx, &shape)), 1);
    Stmt *shift = loop_binary(b, OP_MIN, loop_binary(b, OP_SUB, all, gpu_log2(b, each)), trips);
    return loop_binary(b, OP_SHL, gpu_int(b, 1), gpu_with_int(b, OP_MAX, shift, 0));
}

/* Points the reduction at cleared words of its own. */
static void begin_sum(const LoopBuilder *b, Sum *sum, Stmt *loop, int index)
{
    DType dtype = sum->target.buffer->dtype;
    Shape shape = place_shape(&sum->target);
    sum->elements = shape_elements(b->cx, &shape);
    sum->copies = loop_bounded_size(b->cx, count_copies(b, loop, &loop->loop->reductions.at[index]),
                                    size_const(b->cx, 1), NULL);
    shape = (Shape){1, {size_mul(sum->copies, sum->elements)}};
    sum->high = loop_temporary(b, dtype_is_float(dtype) ? DT_I64 : dtype, &shape);
    if (dtype_is_float(dtype))
        sum->exponents = loop_temporary(b, DT_I32, &shape);
    if (dtype == DT_F64)
        sum->low = loop_temporary(b, DT_I64, &shape);
    int count = count_words(sum);
    loop_over_elements(b, (Access[]){sum->high, sum->exponents, sum->low}, count, clear_words,
                       &count);
    redirect_reduction(loop, index, sum->high.buffer);
}

typedef struct {
    Context *cx;
    const Stmt *loop;
    Map sums; /* by the buffer that the loop's additions name */
    bool measures;
} Run;

static bool is_inside(const Run *run, const Buffer *buffer)
{
    return block_contains(run->loop->blocks[0], buffer->scope);
}

static void append_term(const Run *run, const LoopBuilder *b, const Sum *sum, const Stmt *addition)
{
    Access element = addition->accesses.at[0];
    if (sum->high.buffer) {
        Stmt *last = loop_index(b, size_offset(sum->copies, -1));
        const Size *copy = gpu_count(b->cx, loop_binary(b, OP_AND, run->loop->loop->counter, last));
        element = place_at(&sum->high,
                           size_add(size_mul(copy, sum->elements), access_offset(b->cx, &element)));
    }
    if (sum->exponents.buffer)
        (run->measures ? measure_term : add_term)(b, sum, &element, addition->operands.at[0]);
    else if (!run->measures)
        atomically(b, element, element.buffer, OP_ADD, addition->operands.at[0]);
}

/* The run that measures has no other effect outside the loop. */
static void rewrite_run(const Run *run, Stmt *loop, Block *block)
{
    int kept = 0;
    for (int i = 0; loop && i < loop->loop->reductions.count; i++) {
        const Buffer *buffer = loop->loop->reductions.at[i].place.buffer;
        if (!map_get(&run->sums, buffer) && (!run->measures || is_inside(run, buffer)))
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
        if (sum)
            append_term(run, &b, sum, stmt);
        else if (!element || !run->measures || is_inside(run, element->buffer))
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

/* Without `has_copies`, integers are added where they are. */
static void append_runs(const LoopBuilder *b, Stmt *loop, bool has_copies)
{
    Run run = {b->cx, .loop = loop};
    VEC(Sum *) unfinished = {0};
    bool has_floats = false;
    for (int i = 0; i < loop->loop->reductions.count; i++) {
        const Reduction *reduction = &loop->loop->reductions.at[i];
        if (!is_scattered(reduction))
            continue;
        Sum *sum = MAKE(b->cx, Sum, .target = reduction->place);
        bool is_float = dtype_is_float(sum->target.buffer->dtype);
        if (is_float || has_copies) {
            begin_sum(b, sum, loop, i);
            vec_push(b->cx, &unfinished, sum);
        }
        has_floats |= is_float;
        map_put(b->cx, &run.sums, reduction->place.buffer, sum);
    }
    if (has_floats) {
        Stmt *first = copy_stmt(&(Copier){.cx = b->cx}, b, loop);
        rewrite_run(&(Run){b->cx, first, run.sums, true}, first, first->blocks[0]);
    }
    rewrite_run(&run, loop, loop->blocks[0]);
    loop_append(b, loop);
    FOR_EACH (sum, unfinished)
        finish_sum(b, sum);
}

/* A loop that adds only integers has a second version, for arrays too large to need copies. */
static void append_summing(const LoopBuilder *b, Stmt *loop)
{
    Stmt *are_small = loop_constant(b, DT_BOOL, (Scalar){.i = 1});
    FOR_EACH (reduction, loop->loop->reductions) {
        if (!is_scattered(&reduction))
            continue;
        if (dtype_is_float(reduction.place.buffer->dtype)) {
            append_runs(b, loop, false);
            return;
        }
        Stmt *has_copies = loop_binary(b, OP_LT, gpu_int(b, 1), count_copies(b, loop, &reduction));
        are_small = loop_binary(b, OP_AND, are_small, has_copies);
    }
    Stmt *branch = loop_open_if(b, are_small);
    LoopBuilder small = loop_inside(b, branch, 0), large = loop_inside(b, branch, 1);
    append_runs(&small, copy_detached(&(Copier){.cx = b->cx}, &small, loop), true);
    append_runs(&large, loop, false);
    loop_append(b, branch);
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
