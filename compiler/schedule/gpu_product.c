/* Matrix products as loops. On the host the loops run only if the library declines, and each of
 * their trips keeps a square of the result in registers. */
#include "schedule/gpu.h"

enum { BATCH, ROWS, COLUMNS, DEPTH };
enum { A, B, C };
enum { SQUARE = 4 };

static Access matrix_element(const Stmt *stmt, int matrix, const Size *batch, const Size *row,
                             const Size *column)
{
    const Access *first = &stmt->accesses.at[matrix];
    const Size *const *strides = stmt->product->strides[matrix];
    const Size *offset = size_add(access_offset(row->cx, first), size_mul(batch, strides[0]));
    offset = size_add(offset, size_add(size_mul(row, strides[1]), size_mul(column, strides[2])));
    return gpu_element(first->buffer, offset);
}

/* Some rows and columns of one matrix of the batch. */
typedef struct {
    const Stmt *stmt;
    int side;
    const Size *batch, *rows[SQUARE], *columns[SQUARE];
    Access totals[SQUARE][SQUARE];
} Square;

static void sum_square(const LoopBuilder *b, Square *s, bool in_parallel)
{
    const Stmt *stmt = s->stmt;
    Stmt *depth = loop_open_range(b, stmt->product->extents[DEPTH]);
    depth->loop->independent = in_parallel;
    LoopBuilder inside = loop_inside(b, depth, 0);
    const Size *k = depth->loop->counter->size;
    Stmt *left[SQUARE], *right[SQUARE];
    for (int i = 0; i < s->side; i++) {
        Access a = matrix_element(stmt, A, s->batch, s->rows[i], k);
        Access other = matrix_element(stmt, B, s->batch, k, s->columns[i]);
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
    Access c = matrix_element(s->stmt, C, s->batch, s->rows[i], s->columns[j]);
    if (s->stmt->product->accumulate)
        loop_combine(b, &c, OP_ADD, STMTS(loop_load(b, &s->totals[i][j])));
    else
        loop_store(b, &c, loop_load(b, &s->totals[i][j]));
}

/* The rows of a square are a quarter of the matrix apart, as are its columns, so that adjacent
 * threads touch adjacent elements. Those beyond the edge repeat the last, and are not written. */
static void compute_square(const LoopBuilder *b, Square *s, const Size *const *steps)
{
    Stmt *inside[2][SQUARE];
    for (int axis = 0; axis < 2; axis++) {
        const Size **at = axis ? s->columns : s->rows;
        const Size *extent = s->stmt->product->extents[ROWS + axis];
        inside[axis][0] = loop_constant(b, DT_BOOL, (Scalar){.i = 1});
        for (int i = 1; i < s->side; i++) {
            const Size *wanted = size_add(at[0], size_scale(steps[ROWS + axis], i));
            inside[axis][i] = loop_on_sizes(b, OP_LT, wanted, extent);
            at[i] = gpu_count(b->cx, loop_on_sizes(b, OP_MIN, wanted, size_offset(extent, -1)));
        }
    }
    sum_square(b, s, true);
    for (int i = 0; i < s->side; i++) {
        for (int j = 0; j < s->side; j++) {
            Stmt *exists = loop_open_if(b, loop_binary(b, OP_AND, inside[0][i], inside[1][j]));
            LoopBuilder then = loop_inside(b, exists, 0);
            write_total(&then, s, i, j);
            loop_append(b, exists);
        }
    }
}

/* The library knows nothing of strong products, which differ only where it gives NaN. */
static void repair_element(const LoopBuilder *b, Square *s, const Size *const *steps)
{
    (void)steps;
    Access c = matrix_element(s->stmt, C, s->batch, s->rows[0], s->columns[0]);
    Stmt *value = loop_load(b, &c), *is_nan = loop_open_if(b, loop_binary(b, OP_NE, value, value));
    LoopBuilder then = loop_inside(b, is_nan, 0);
    sum_square(&then, s, false);
    write_total(&then, s, 0, 0);
    loop_append(b, is_nan);
}

static void for_each_square(const LoopBuilder *b, const Stmt *stmt, int side,
                            void (*body)(const LoopBuilder *, Square *, const Size *const *))
{
    Square s = {stmt, .side = side};
    const Size *steps[DEPTH], **positions[] = {&s.batch, s.rows, s.columns};
    LoopBuilder levels[DEPTH + 1] = {*b};
    Stmt *loops[DEPTH];
    for (int axis = 0; axis < DEPTH; axis++) {
        steps[axis] =
            size_ceildiv(stmt->product->extents[axis], size_const(b->cx, axis == BATCH ? 1 : side));
        loops[axis] = loop_open_range(&levels[axis], steps[axis]);
        *positions[axis] = loops[axis]->loop->counter->size;
        levels[axis + 1] = loop_inside(&levels[axis], loops[axis], 0);
    }
    body(&levels[DEPTH], &s, steps);
    for (int axis = DEPTH - 1; axis >= 0; axis--)
        loop_append(&levels[axis], loops[axis]);
}

static void expand_on_host(const LoopBuilder *b, Stmt *stmt)
{
    bool suits_library = !(stmt->product->strong && stmt->product->accumulate);
    FOR_EACH (access, stmt->accesses)
        suits_library &= access.buffer->kind != BUFFER_CONSTANT;
    if (!suits_library) {
        for_each_square(b, stmt, SQUARE, compute_square);
        return;
    }
    Stmt *offer = loop_append(b, loop_new(b, *stmt));
    offer->kind = STMT_GPU_VALUE;
    offer->gpu = GPU_PRODUCT;
    offer->dtype = DT_BOOL;
    Stmt *branch = loop_open_if(b, offer);
    LoopBuilder taken = loop_inside(b, branch, 0), declined = loop_inside(b, branch, 1);
    if (stmt->product->strong)
        for_each_square(&taken, stmt, 1, repair_element);
    for_each_square(&declined, stmt, SQUARE, compute_square);
    loop_append(b, branch);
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
        bool is_kernel = gpu_is_parallel(stmt) && gpu_contains(stmt, gpu_writes_element) &&
                         !gpu_contains(stmt, prints);
        for (int i = 0; i < COUNT_OF(stmt->blocks) && stmt->blocks[i]; i++)
            gpu_expand_products(cx, stmt->blocks[i], on_host && !is_kernel);
        if (stmt->kind != STMT_PRODUCT)
            loop_append(&b, stmt);
        else if (on_host)
            expand_on_host(&b, stmt);
        else
            for_each_square(&b, stmt, 1, compute_square);
    }
}
