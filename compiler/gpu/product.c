/* Matrix products as loops, which on the host run only if the library declines. If the result has
 * many tiles, each is a trip. Otherwise a trip is a small square, whose depth threads can share. */
#include "gpu/gpu.h"

enum { SQUARE = 4 };

Access gpu_matrix_element(const Stmt *stmt, int matrix, const Size *batch, const Size *row,
                          const Size *column)
{
    const Access *first = &stmt->accesses.at[matrix];
    const Size *const *strides = stmt->product->strides[matrix];
    const Size *offset = size_add(access_offset(row->cx, first), size_mul(batch, strides[0]));
    offset = size_add(offset, size_add(size_mul(row, strides[1]), size_mul(column, strides[2])));
    return gpu_element(first->buffer, offset);
}

void gpu_write_product(const LoopBuilder *b, const Stmt *stmt, const Access *element, Stmt *total)
{
    if (stmt->product->accumulate)
        loop_combine(b, element, OP_ADD, STMTS(total));
    else
        loop_store(b, element, total);
}

/* ---- Parts of the result ---- */

/* Some rows and columns of one matrix of the batch. */
typedef struct {
    const Stmt *stmt;
    int side;
    const Size *batch, *rows[SQUARE], *columns[SQUARE];
    Access totals[SQUARE][SQUARE];
} Square;

static void sum_square(const LoopBuilder *b, Square *s, bool repairs)
{
    const Stmt *stmt = s->stmt;
    Stmt *depth = loop_open_range(b, stmt->product->extents[PRODUCT_DEPTH]);
    depth->loop->independent = !repairs;
    depth->loop->is_rare = depth->loop->stays_rolled = repairs;
    LoopBuilder inside = loop_inside(b, depth, 0);
    const Size *k = depth->loop->counter->size;
    Stmt *left[SQUARE], *right[SQUARE];
    for (int i = 0; i < s->side; i++) {
        Access a = gpu_matrix_element(stmt, MATRIX_A, s->batch, s->rows[i], k);
        Access other = gpu_matrix_element(stmt, MATRIX_B, s->batch, k, s->columns[i]);
        left[i] = loop_load(&inside, &a);
        right[i] = loop_load(&inside, &other);
    }
    for (int i = 0; i < s->side; i++) {
        for (int j = 0; j < s->side; j++) {
            Access *total = &s->totals[i][j];
            *total = loop_variable(b, loop_constant(b, stmt->dtype, (Scalar){0}));
            vec_push(b->cx, &depth->loop->reductions, (Reduction){*total, .combiner = OP_ADD});
            if (stmt->product->strong)
                loop_combine(&inside, total, OP_ADD,
                             STMTS(loop_binary(&inside, OP_STRONG_MUL, left[i], right[j])));
            else
                loop_combine(&inside, total, OP_FMA, STMTS(left[i], right[j]));
        }
    }
    loop_append(b, depth);
}

static void write_total(const LoopBuilder *b, const Square *s, int i, int j)
{
    Access c = gpu_matrix_element(s->stmt, MATRIX_C, s->batch, s->rows[i], s->columns[j]);
    gpu_write_product(b, s->stmt, &c, loop_load(b, &s->totals[i][j]));
}

/* The rows of a square are a quarter of the matrix apart, as are its columns, so that adjacent
 * threads touch adjacent elements. Those beyond the edge repeat the last, and are not written. */
static void compute_square(const LoopBuilder *b, Square *s, const Size *const *steps)
{
    Stmt *inside[2][SQUARE];
    for (int axis = 0; axis < 2; axis++) {
        const Size **at = axis ? s->columns : s->rows;
        const Size *extent = s->stmt->product->extents[PRODUCT_ROWS + axis];
        inside[axis][0] = loop_constant(b, DT_BOOL, (Scalar){.i = 1});
        for (int i = 1; i < s->side; i++) {
            const Size *wanted = size_add(at[0], size_scale(steps[PRODUCT_ROWS + axis], i));
            inside[axis][i] = loop_on_sizes(b, OP_LT, wanted, extent);
            at[i] = gpu_count(b->cx, loop_on_sizes(b, OP_MIN, wanted, size_offset(extent, -1)));
        }
    }
    sum_square(b, s, false);
    for (int i = 0; i < s->side; i++) {
        for (int j = 0; j < s->side; j++) {
            Stmt *exists = loop_open_if(b, loop_binary(b, OP_AND, inside[0][i], inside[1][j]));
            LoopBuilder then = loop_inside(b, exists, 0);
            write_total(&then, s, i, j);
            loop_append(b, exists);
        }
    }
}

/* The library and the tiles know nothing of strong products, which differ only where those give
 * NaN. */
static void repair_element(const LoopBuilder *b, Square *s, const Size *const *steps)
{
    (void)steps;
    Access c = gpu_matrix_element(s->stmt, MATRIX_C, s->batch, s->rows[0], s->columns[0]);
    Stmt *value = loop_load(b, &c), *is_nan = loop_open_if(b, loop_binary(b, OP_NE, value, value));
    LoopBuilder then = loop_inside(b, is_nan, 0);
    sum_square(&then, s, true);
    write_total(&then, s, 0, 0);
    loop_append(b, is_nan);
}

static void compute_tile(const LoopBuilder *b, Square *s, const Size *const *steps)
{
    (void)steps;
    const Size *zero = size_const(b->cx, 0), *side = size_const(b->cx, GPU_TILE);
    const Size *row = size_mul(s->rows[0], side), *column = size_mul(s->columns[0], side);
    Stmt *tile = copy_open(&(Copier){.cx = b->cx}, b, s->stmt);
    for (int matrix = MATRIX_A; matrix <= MATRIX_C; matrix++)
        tile->accesses.at[matrix] =
            gpu_matrix_element(s->stmt, matrix, s->batch, matrix == MATRIX_B ? zero : row,
                               matrix == MATRIX_A ? zero : column);
    const Size **extents = tile->product->extents;
    extents[PRODUCT_BATCH] = size_const(b->cx, 1);
    extents[PRODUCT_ROWS] = size_min(size_sub(extents[PRODUCT_ROWS], row), side);
    extents[PRODUCT_COLUMNS] = size_min(size_sub(extents[PRODUCT_COLUMNS], column), side);
    loop_append(b, tile);
}

static void for_each_square(const LoopBuilder *b, const Stmt *stmt, int side,
                            void (*body)(const LoopBuilder *, Square *, const Size *const *))
{
    Square s = {stmt, .side = side};
    const Size *steps[PRODUCT_DEPTH], **positions[] = {&s.batch, s.rows, s.columns};
    LoopBuilder levels[PRODUCT_DEPTH + 1] = {*b};
    Stmt *loops[PRODUCT_DEPTH];
    for (int axis = 0; axis < PRODUCT_DEPTH; axis++) {
        steps[axis] = size_ceildiv(stmt->product->extents[axis],
                                   size_const(b->cx, axis == PRODUCT_BATCH ? 1 : side));
        loops[axis] = loop_open_range(&levels[axis], steps[axis]);
        *positions[axis] = loops[axis]->loop->counter->size;
        levels[axis + 1] = loop_inside(&levels[axis], loops[axis], 0);
    }
    body(&levels[PRODUCT_DEPTH], &s, steps);
    for (int axis = PRODUCT_DEPTH - 1; axis >= 0; axis--)
        loop_append(&levels[axis], loops[axis]);
}

/* ---- On the host ---- */

/* Parallel loops around one product, or just the product. */
typedef struct {
    Stmts loops;
    Stmt *product;
    const Size *trips;
} Batch;

static bool find_batch(Context *cx, Stmt *stmt, Batch *batch)
{
    *batch = (Batch){.product = stmt, .trips = size_const(cx, 1)};
    for (; batch->product->loop; batch->product = batch->product->blocks[0]->stmts.at[0]) {
        const Loop *loop = batch->product->loop;
        if (!loop->independent || batch->product->blocks[0]->stmts.count != 1 ||
            block_defines_size(stmt->blocks[0], loop->count))
            return false;
        vec_push(cx, &batch->loops, batch->product);
        batch->trips = size_mul(batch->trips, loop->count);
    }
    for (int axis = 0; batch->loops.count && batch->product->product && axis <= PRODUCT_DEPTH;
         axis++)
        if (block_defines_size(stmt->blocks[0], batch->product->product->extents[axis]))
            return false;
    return gpu_is_product(batch->product);
}

/* Appends a copy of the loops. Returns one of the product, and points `b` at where it belongs. */
static Stmt *open_batch(LoopBuilder *b, const Batch *batch)
{
    Copier copier = {.cx = b->cx};
    FOR_EACH (loop, batch->loops)
        *b = loop_inside(b, loop_append(b, copy_open(&copier, b, loop)), 0);
    return copy_open(&copier, b, batch->product);
}

static void for_each_in_batch(LoopBuilder b, const Batch *batch, int side,
                              void (*body)(const LoopBuilder *, Square *, const Size *const *))
{
    const Stmt *product = open_batch(&b, batch);
    for_each_square(&b, product, side, body);
}

/* Its answer is the same for each product of a batch. Many small ones are not worth a call each. */
static Stmt *offer_to_library(const LoopBuilder *b, const Batch *batch)
{
    enum { TERMS_FOR_A_CALL = 1 << 27 };
    const Size *terms = size_const(b->cx, 1);
    for (int axis = 0; axis <= PRODUCT_DEPTH; axis++)
        terms = size_mul(terms, batch->product->product->extents[axis]);
    Access is_done = loop_variable(b, loop_constant(b, DT_BOOL, (Scalar){0}));
    Stmt *branch = loop_open_if(
        b, loop_binary(b, OP_OR, gpu_with_int(b, OP_LE, loop_index(b, batch->trips), GPU_FEW),
                       loop_on_sizes(b, OP_LE, size_const(b->cx, TERMS_FOR_A_CALL), terms)));
    LoopBuilder inside = loop_inside(b, branch, 0);
    Stmt *offer = open_batch(&inside, batch);
    offer->kind = STMT_GPU_VALUE;
    offer->gpu = GPU_PRODUCT;
    offer->dtype = DT_BOOL;
    loop_store(&inside, &is_done, loop_append(&inside, offer));
    loop_append(b, branch);
    return loop_load(b, &is_done);
}

static Stmt *has_many_tiles(const LoopBuilder *b, const Batch *batch)
{
    enum { NARROWEST = 12, FEWEST = 32 };
    const Size *const *extents = batch->product->product->extents;
    const Size *tiles = size_mul(batch->trips, extents[PRODUCT_BATCH]);
    for (int axis = PRODUCT_ROWS; axis <= PRODUCT_COLUMNS; axis++)
        tiles = size_mul(tiles, size_ceildiv(extents[axis], size_const(b->cx, GPU_TILE)));
    return loop_binary(b, OP_AND, loop_on_sizes(b, OP_LE, size_const(b->cx, FEWEST), tiles),
                       loop_on_sizes(b, OP_LE, size_const(b->cx, NARROWEST),
                                     size_min(extents[PRODUCT_ROWS], extents[PRODUCT_COLUMNS])));
}

static void expand_on_host(const LoopBuilder *b, const Batch *batch)
{
    const Product *product = batch->product->product;
    if (product->strong && product->accumulate) {
        for_each_in_batch(*b, batch, SQUARE, compute_square);
        return;
    }
    bool has_constant = false;
    FOR_EACH (access, batch->product->accesses)
        has_constant |= access.buffer->kind == BUFFER_CONSTANT;
    Stmt *is_done =
        has_constant ? loop_constant(b, DT_BOOL, (Scalar){0}) : offer_to_library(b, batch);
    Stmt *is_large = loop_open_if(b, loop_binary(b, OP_OR, is_done, has_many_tiles(b, batch)));
    LoopBuilder large = loop_inside(b, is_large, 0);
    Stmt *branch = loop_open_if(&large, is_done);
    for_each_in_batch(loop_inside(&large, branch, 1), batch, GPU_TILE, compute_tile);
    loop_append(&large, branch);
    if (product->strong)
        for_each_in_batch(large, batch, 1, repair_element);
    for_each_in_batch(loop_inside(b, is_large, 1), batch, SQUARE, compute_square);
    loop_append(b, is_large);
}

static bool prints(const Stmt *stmt)
{
    return stmt->kind == STMT_PRINT;
}

/* A parallel loop of products alone is left to the host, and any other takes them into its kernel.
 */
void gpu_expand_products(Context *cx, Block *block, bool on_host)
{
    FOR_EACH (stmt, gpu_take_statements(block)) {
        LoopBuilder b = gpu_builder_for(cx, block, stmt);
        Batch batch;
        if (on_host && find_batch(cx, stmt, &batch)) {
            expand_on_host(&b, &batch);
            continue;
        }
        bool is_kernel = gpu_is_parallel(stmt) && gpu_contains(stmt, gpu_writes_element) &&
                         !gpu_contains(stmt, prints);
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            gpu_expand_products(cx, stmt->blocks[i], on_host && !is_kernel);
        if (gpu_is_product(stmt))
            for_each_square(&b, stmt, 1, compute_square);
        else
            loop_append(&b, stmt);
    }
}
