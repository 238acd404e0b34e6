/* Matrix products: which kernel to use, what to pack, and how to share the work among threads.
 *
 * An output's bits depend on the kernel, on the depth of a block and on how k is split. Those
 * follow from sizes and strides alone. The threads decide only how the outputs are dealt out. */
#include "core/product.h"

#include "dsl.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Sizes for a first-level cache of 32 KiB and a second-level one of 512 KiB, or more. */
    SMALL_BYTES = 16 << 10,    /* an operand that is read in place, or packed on the stack */
    DENSE_STRIDE_BYTES = 256,  /* a stride that the processor's prefetchers follow well */
    B_BLOCK_BYTES = 256 << 10, /* the part of b that is reused by every strip of a */
    OUTER_DEPTH = 384,         /* the terms that a tile sums before it adds to c */
    STREAMING_DEPTH = 16,      /* the same where b is read once: the rows followed at a time */
    INNER_DEPTH_BYTES = 8 << 10,
    ROW_GROUP = 48, /* the rows of a that are packed at once; a multiple of every tile's height */

    /* Work is counted in vector multiply-adds, of which a cycle does about two. */
    WORK_PER_TASK = 16 << 10,
    TASKS_PER_THREAD = 4,
    /* A c this small has too few blocks for the threads, so its sums are split as well. */
    FEW_OUTPUTS = 96 * 96,
    LEAST_PART_DEPTH = 512,
    MOST_PARTS = 32,

    LEAST_SYMMETRIC_DEPTH = 128,
    MIRRORED_ROWS = 32,
};

typedef struct {
    const dsl_product_kernels *kernels;
    const char *location;
    dsl_product product;
    bool is_inner, packs_a, packs_b;
    int64_t depth, width; /* of a block of b */
    /* A task computes this much of c. */
    int64_t task_matrices, task_rows, task_columns;
    int64_t last_k; /* of the last matrix, which is shorter when the batch is a split sum */
} Plan;

static int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}

/* `unit` is a power of two. */
static int64_t round_up(int64_t a, int64_t unit)
{
    return (a + unit - 1) & -unit;
}

/* The length of `count` nearly equal parts of `total`, as a multiple of `unit`. */
static int64_t part_length(int64_t total, int64_t count, int64_t unit)
{
    return divide_up(total, count * unit) * unit;
}

/* The length of as few nearly equal parts as keep within `limit`, a multiple of `unit`. */
static int64_t block_length(int64_t total, int64_t limit, int64_t unit)
{
    return total <= limit ? total : part_length(total, divide_up(total, limit), unit);
}

static dsl_matrix moved(const Plan *plan, dsl_matrix x, int64_t matrix, int64_t row, int64_t column)
{
    int64_t offset = matrix * x.batch_stride + row * x.row_stride + column * x.column_stride;
    x.data = (char *)x.data + offset * plan->kernels->element_bytes;
    return x;
}

/* Choosing a method */

/* Gives axes of one element the strides that kernels like, and makes one tall matrix of a batch
 * that shares its b. */
static void simplify(dsl_product *p)
{
    if (p->batch > 1 && p->m == 1 && p->b.batch_stride == 0) {
        p->a.row_stride = p->a.batch_stride;
        p->c.row_stride = p->c.batch_stride;
    }
    if (p->b.batch_stride == 0 && p->a.batch_stride == p->m * p->a.row_stride &&
        p->c.batch_stride == p->m * p->c.row_stride) {
        p->m *= p->batch;
        p->batch = 1;
    }
    if (p->m == 1)
        p->a.row_stride = p->c.row_stride = 1;
    if (p->n == 1)
        p->b.column_stride = p->c.column_stride = 1;
    if (p->k == 1)
        p->a.column_stride = p->b.row_stride = 1;
}

/* Rough cycles for one matrix of the batch, by each kernel. */
static double outer_cost(const dsl_product *p, int lanes)
{
    double m = (double)p->m, n = (double)p->n, k = (double)p->k;
    double vectors = p->n <= lanes ? 1.5 : (double)round_up(p->n, lanes) / lanes;
    double cost = k * (m * vectors / 2 < 4 ? 4 : m * vectors / 2);
    if (p->a.column_stride != 1)
        cost += m * k / 4;
    if (p->b.column_stride != 1)
        cost += k * n * (p->b.row_stride == 1 && p->n >= lanes ? 0.25 : 1.5);
    if (p->c.column_stride != 1)
        cost += m * n * 2 * (1 + k / OUTER_DEPTH);
    return cost;
}

static double inner_cost(const dsl_product *p, int lanes)
{
    double m = (double)p->m, n = (double)p->n, k = (double)p->k;
    if (p->a.column_stride != 1)
        return __builtin_inf();
    return m * n * (0.7 * k / lanes + 5) + (p->b.row_stride == 1 ? 0 : 1.5 * k * n);
}

/* Takes the cheaper kernel, on the product or on its transpose. */
static void choose_kernel(Plan *plan)
{
    int lanes = plan->kernels->lanes;
    const dsl_product forms[] = {plan->product, dsl_flipped(&plan->product)};
    double best = __builtin_inf();
    for (int i = 0; i < 2; i++) {
        double outer = outer_cost(&forms[i], lanes), inner = inner_cost(&forms[i], lanes);
        double cost = inner < outer ? inner : outer;
        if (cost < best) {
            best = cost;
            plan->product = forms[i];
            plan->is_inner = inner < outer;
        }
    }
}

/* Whether a tile that steps along k by `stride` would skip through much memory. */
static bool is_scattered(const Plan *plan, int64_t stride)
{
    int64_t bytes = llabs(stride) * plan->kernels->element_bytes;
    return bytes > DENSE_STRIDE_BYTES && bytes * least(plan->product.k, OUTER_DEPTH) > SMALL_BYTES;
}

static void choose_blocks(Plan *plan)
{
    const dsl_product *p = &plan->product;
    const dsl_product_kernels *kernels = plan->kernels;
    int64_t depth_limit = OUTER_DEPTH;
    if (plan->is_inner) {
        plan->packs_b = p->b.row_stride != 1;
        depth_limit = INNER_DEPTH_BYTES / kernels->element_bytes;
    } else {
        plan->packs_a = is_scattered(plan, p->a.column_stride);
        plan->packs_b = p->b.column_stride != 1 || is_scattered(plan, p->b.row_stride);
        /* Few rows would not repay the packing. */
        if (plan->packs_b && p->m <= 2 * DSL_OUTER_ROWS && p->b.column_stride == 1 &&
            p->c.column_stride == 1) {
            plan->packs_b = false;
            depth_limit = STREAMING_DEPTH;
        }
    }
    plan->depth = block_length(p->k, depth_limit, 16);
    plan->width = p->n;
    int64_t column_bytes = plan->depth * kernels->element_bytes;
    if (p->n * column_bytes > B_BLOCK_BYTES)
        plan->width = round_up(B_BLOCK_BYTES / column_bytes, kernels->panel_columns);
}

/* Running */

/* Packed rows are an odd number of cache lines apart, so that they fall in different sets. */
static int64_t packed_row_length(const Plan *plan)
{
    int64_t line = 64 / plan->kernels->element_bytes;
    return round_up(plan->depth, line) | line;
}

static int64_t packed_b_bytes(const Plan *plan, int64_t columns)
{
    if (!plan->packs_b)
        return 0;
    int64_t elements = plan->is_inner
                           ? columns * packed_row_length(plan)
                           : plan->depth * round_up(columns, plan->kernels->panel_columns);
    return round_up(elements * plan->kernels->element_bytes, 64);
}

static int64_t packed_a_bytes(const Plan *plan)
{
    return plan->packs_a ? ROW_GROUP * packed_row_length(plan) * plan->kernels->element_bytes : 0;
}

static dsl_matrix pack_by_rows(const Plan *plan, void *space, dsl_matrix x, int64_t rows, int64_t k)
{
    int64_t length = packed_row_length(plan);
    plan->kernels->pack(space, length, &x, rows, k);
    return (dsl_matrix){space, 0, length, 1};
}

static void multiply_block(const Plan *plan, dsl_block *block, char *a_space, char *b_space)
{
    const dsl_product_kernels *kernels = plan->kernels;
    if (plan->is_inner) {
        if (plan->packs_b)
            block->b = dsl_transposed(
                pack_by_rows(plan, b_space, dsl_transposed(block->b), block->n, block->k));
        kernels->inner(block);
        return;
    }
    block->panel_stride = kernels->panel_columns;
    if (plan->packs_b) {
        kernels->pack(b_space, kernels->panel_columns, &block->b, block->k, block->n);
        block->b = (dsl_matrix){b_space, 0, kernels->panel_columns, 1};
        block->panel_stride *= block->k;
    }
    if (!plan->packs_a) {
        kernels->outer(block);
        return;
    }
    for (int64_t row = 0; row < block->m; row += ROW_GROUP) {
        dsl_block group = *block;
        group.m = least(ROW_GROUP, block->m - row);
        if (block->flags & DSL_PRODUCT_LOWER && block->diagonal + row + group.m <= 0)
            continue;
        group.a = pack_by_rows(plan, a_space, moved(plan, block->a, 0, row, 0), group.m, block->k);
        group.c = moved(plan, block->c, 0, row, 0);
        group.diagonal += row;
        kernels->outer(&group);
    }
}

/* The outputs that one task computes, from the first of each axis. */
typedef struct {
    int64_t matrix, row, column;
    int64_t matrices, rows, columns;
} Share;

static int multiply_share(dsl_worker *worker, const Plan *plan, Share share)
{
    const dsl_product *p = &plan->product;
    int64_t width = block_length(share.columns, plan->width, plan->kernels->panel_columns);
    int64_t a_bytes = packed_a_bytes(plan), bytes = a_bytes + packed_b_bytes(plan, width);
    _Alignas(64) char stack[SMALL_BYTES];
    char *space = bytes <= SMALL_BYTES ? stack : dsl_alloc(worker, bytes, plan->location);
    if (!space)
        return DSL_MEMORY_ERROR;

    int64_t end = share.column + share.columns;
    if (p->flags & DSL_PRODUCT_LOWER)
        end = least(end, share.row + share.rows);
    for (int64_t matrix = share.matrix; matrix < share.matrix + share.matrices; matrix++) {
        int64_t k = matrix == p->batch - 1 ? plan->last_k : p->k;
        for (int64_t column = share.column; column < end; column += width)
            for (int64_t term = 0; term < k; term += plan->depth) {
                dsl_block block = {
                    .a = moved(plan, p->a, matrix, share.row, term),
                    .b = moved(plan, p->b, matrix, term, column),
                    .c = moved(plan, p->c, matrix, share.row, column),
                    .m = share.rows,
                    .n = least(width, end - column),
                    .k = least(plan->depth, k - term),
                    .flags = term ? p->flags | DSL_PRODUCT_ACCUMULATE : p->flags,
                    .diagonal = share.row - column,
                };
                multiply_block(plan, &block, space, space + a_bytes);
            }
    }
    if (space != stack)
        dsl_free(worker, space);
    return DSL_OK;
}

static int run_task(dsl_worker *worker, void *captures, int64_t task)
{
    const Plan *plan = captures;
    const dsl_product *p = &plan->product;
    int64_t across = divide_up(p->n, plan->task_columns), down = divide_up(p->m, plan->task_rows);
    Share share = {
        .matrix = task / across / down * plan->task_matrices,
        .row = task / across % down * plan->task_rows,
        .column = task % across * plan->task_columns,
    };
    share.matrices = least(plan->task_matrices, p->batch - share.matrix);
    share.rows = least(plan->task_rows, p->m - share.row);
    share.columns = least(plan->task_columns, p->n - share.column);
    return multiply_share(worker, plan, share);
}

/* How many tasks the product is worth. Reading an operand counts as work too. */
static int64_t affordable_tasks(const Plan *plan)
{
    const dsl_product *p = &plan->product;
    double m = (double)p->m, n = (double)p->n, k = (double)p->k;
    double work = (m * n * (k + 4) + 4 * k * (m + n)) / plan->kernels->lanes + 64;
    double tasks = (double)p->batch * work / WORK_PER_TASK;
    return tasks < 1e9 ? (int64_t)tasks : 1000000000;
}

/* Cuts each matrix into about `count` blocks. Each cut repeats the reading of a or the packing of
 * b, so the blocks are kept near square. */
static void cut_matrices(Plan *plan, int64_t count)
{
    const dsl_product *p = &plan->product;
    const int64_t row_unit = 2 * DSL_OUTER_ROWS, column_unit = plan->kernels->panel_columns;
    int64_t down = 1, across = 1;
    while (down * across < count) {
        bool can_cut_rows = p->m > down * row_unit, can_cut_columns = p->n > across * column_unit;
        if (can_cut_columns && (!can_cut_rows || p->n * down >= p->m * across))
            across *= 2;
        else if (can_cut_rows)
            down *= 2;
        else
            break;
    }
    plan->task_rows = part_length(p->m, down, row_unit);
    plan->task_columns = part_length(p->n, across, column_unit);
}

static int run(dsl_worker *worker, Plan *plan)
{
    const dsl_product *p = &plan->product;
    choose_blocks(plan);
    int64_t tasks = affordable_tasks(plan), threads = tasks > 1 ? dsl_thread_count(worker) : 1;
    if (threads == 1)
        return multiply_share(worker, plan, (Share){0, 0, 0, p->batch, p->m, p->n});
    /* More tasks than threads balance the load, once they are too large to mind the cuts. */
    tasks = least(tasks, threads * least(1 + tasks / threads / 64, TASKS_PER_THREAD));
    plan->task_matrices = p->batch < 2 * tasks ? 1 : divide_up(p->batch, tasks);
    cut_matrices(plan, divide_up(tasks, p->batch));
    return dsl_parallel(worker, run_task, plan,
                        divide_up(p->batch, plan->task_matrices) *
                            divide_up(p->m, plan->task_rows) * divide_up(p->n, plan->task_columns));
}

/* Long sums */

/* c = the sum of `count` dense matrices, as a row of ones times each row's versions. */
static void add_parts(const Plan *plan, dsl_matrix c, void *parts, int64_t count)
{
    const dsl_product *p = &plan->product;
    for (int64_t row = 0; row < p->m; row++)
        plan->kernels->outer(&(dsl_block){
            .a = {(void *)plan->kernels->one, 0, 0, 0},
            .b = moved(plan, (dsl_matrix){parts, p->n, p->m * p->n, 1}, row, 0, 0),
            .c = moved(plan, c, 0, row, 0),
            .panel_stride = plan->kernels->panel_columns,
            .m = 1,
            .n = p->n,
            .k = count,
            .flags = p->flags & DSL_PRODUCT_ACCUMULATE,
        });
}

/* Computes each matrix as a batch of products over parts of k, and adds those in order. */
static int run_in_parts(dsl_worker *worker, const Plan *whole, int64_t count)
{
    const dsl_product *p = &whole->product;
    int64_t length = part_length(p->k, count, 16);
    count = divide_up(p->k, length);
    void *parts =
        dsl_alloc(worker, count * p->m * p->n * whole->kernels->element_bytes, whole->location);
    if (!parts)
        return DSL_MEMORY_ERROR;
    for (int64_t matrix = 0; matrix < p->batch; matrix++) {
        Plan plan = *whole;
        plan.product = (dsl_product){
            .a = moved(whole, p->a, matrix, 0, 0),
            .b = moved(whole, p->b, matrix, 0, 0),
            .c = {parts, p->m * p->n, p->n, 1},
            .batch = count,
            .m = p->m,
            .n = p->n,
            .k = length,
            .flags = p->flags & ~DSL_PRODUCT_ACCUMULATE,
        };
        plan.product.a.batch_stride = length * p->a.column_stride;
        plan.product.b.batch_stride = length * p->b.row_stride;
        plan.last_k = p->k - (count - 1) * length;
        int status = run(worker, &plan);
        if (status)
            return status;
        add_parts(whole, moved(whole, p->c, matrix, 0, 0), parts, count);
    }
    dsl_free(worker, parts);
    return DSL_OK;
}

static int run_whole_or_in_parts(dsl_worker *worker, Plan *plan)
{
    const dsl_product *p = &plan->product;
    if (p->k >= 2 * LEAST_PART_DEPTH && p->batch < 4 && p->m * p->n <= FEW_OUTPUTS) {
        int64_t parts =
            least(least(p->k / LEAST_PART_DEPTH, MOST_PARTS), affordable_tasks(plan) / p->batch);
        if (parts > 1)
            return run_in_parts(worker, plan, parts);
    }
    return run(worker, plan);
}

/* Symmetric products */

/* Whether b is the transpose of a, and the sums are long enough to outweigh mirroring them. */
static bool is_symmetric(const dsl_product *p)
{
    return p->a.data == p->b.data && p->a.row_stride == p->b.column_stride &&
           p->a.column_stride == p->b.row_stride && p->batch == 1 && p->m == p->n &&
           p->m >= MIRRORED_ROWS && p->k >= LEAST_SYMMETRIC_DEPTH &&
           !(p->flags & DSL_PRODUCT_ACCUMULATE);
}

/* Copies one band of rows from below the diagonal to above it. */
static int mirror_band(dsl_worker *worker, void *captures, int64_t band)
{
    (void)worker;
    const Plan *plan = captures;
    dsl_matrix c = plan->product.c;
    int64_t first = band * MIRRORED_ROWS, end = least(first + MIRRORED_ROWS, plan->product.m);
    for (int64_t j = 0; j < end; j++) {
        for (int64_t i = j < first ? first : j + 1; i < end; i++) {
            int64_t to = j * c.row_stride + i * c.column_stride,
                    from = i * c.row_stride + j * c.column_stride;
            if (plan->kernels->element_bytes == sizeof(float))
                ((float *)c.data)[to] = ((float *)c.data)[from];
            else
                ((double *)c.data)[to] = ((double *)c.data)[from];
        }
    }
    return DSL_OK;
}

/* Entries */

static void clear(const Plan *plan)
{
    const dsl_product *p = &plan->product;
    for (int64_t matrix = 0; matrix < p->batch; matrix++)
        for (int64_t i = 0; i < p->m; i++)
            for (int64_t j = 0; j < p->n; j++)
                memset(moved(plan, p->c, matrix, i, j).data, 0, plan->kernels->element_bytes);
}

/* Whether planning would take about as long as the outer kernel does on the operands as they are.
 */
static bool is_tiny(const dsl_product *p)
{
    return p->batch == 1 && p->b.column_stride == 1 && p->c.column_stride == 1 &&
           (uint64_t)((p->m - 1) | (p->n - 1) | (p->k - 1)) < 32;
}

static __attribute__((noinline)) int plan_and_run(const dsl_product_kernels *kernels,
                                                  dsl_worker *worker, const dsl_product *product,
                                                  const char *location)
{
    Plan plan = {kernels, location, *product, .last_k = product->k};
    const dsl_product *p = &plan.product;
    if (p->batch == 0 || p->m == 0 || p->n == 0)
        return DSL_OK;
    if (p->k == 0) {
        if (!(p->flags & DSL_PRODUCT_ACCUMULATE))
            clear(&plan);
        return DSL_OK;
    }
    simplify(&plan.product);
    choose_kernel(&plan);
    if (!is_symmetric(p))
        return run_whole_or_in_parts(worker, &plan);
    plan.product.flags |= DSL_PRODUCT_LOWER;
    int status = run_whole_or_in_parts(worker, &plan);
    return status ? status
                  : dsl_parallel(worker, mirror_band, &plan, divide_up(p->m, MIRRORED_ROWS));
}

int dsl_product_with(const dsl_product_kernels *kernels, dsl_worker *worker,
                     const dsl_product *product, const char *location)
{
    const dsl_product *p = product;
    if (!is_tiny(p))
        return plan_and_run(kernels, worker, p, location);
    kernels->outer(
        &(dsl_block){p->a, p->b, p->c, kernels->panel_columns, p->m, p->n, p->k, p->flags, 0});
    return DSL_OK;
}

#if defined(__x86_64__)
#define BEST_KERNELS(type)                                                                  \
    (__builtin_cpu_supports("avx512f")                                 ? &dsl_avx512_##type \
     : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &dsl_avx2_##type   \
                                                                       : &dsl_baseline_##type)
#else
#define BEST_KERNELS(type) (&dsl_baseline_##type)
#endif

int dsl_product_f32(dsl_worker *worker, const dsl_product *product, const char *location)
{
    return dsl_product_with(BEST_KERNELS(f32), worker, product, location);
}

int dsl_product_f64(dsl_worker *worker, const dsl_product *product, const char *location)
{
    return dsl_product_with(BEST_KERNELS(f64), worker, product, location);
}
