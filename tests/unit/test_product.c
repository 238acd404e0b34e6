/* Matrix products against a plain loop, for every set of kernels that this processor can run. */
#include "core/module.h"
#include "core/product.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

typedef enum { ROW_MAJOR, COLUMN_MAJOR, SPACED, REVERSED, SHARED, LAYOUT_COUNT } Layout;

/* Small integers make every sum exact; the specials add zeros, infinities and NaNs to those. */
typedef enum { INTEGERS, SPECIALS, FRACTIONS } Filling;

typedef struct {
    int64_t batch, m, n, k;
} Shape;

/* Its elements end where an unreadable page begins. */
typedef struct {
    dsl_matrix matrix;
    char *mapping, *elements;
    size_t mapped_bytes, bytes;
    int element_bytes;
} Operand;

static const dsl_product_kernels *kernel_sets[6];
static int kernel_set_count;

static int find_kernels(void **state)
{
    (void)state;
    kernel_sets[kernel_set_count++] = &dsl_baseline_f32;
    kernel_sets[kernel_set_count++] = &dsl_baseline_f64;
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
        kernel_sets[kernel_set_count++] = &dsl_avx2_f32;
        kernel_sets[kernel_set_count++] = &dsl_avx2_f64;
    }
    if (__builtin_cpu_supports("avx512f")) {
        kernel_sets[kernel_set_count++] = &dsl_avx512_f32;
        kernel_sets[kernel_set_count++] = &dsl_avx512_f64;
    }
#endif
    return 0;
}

static int below(int limit)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (int)((state >> 33) % (uint64_t)limit);
}

static double draw(Filling filling)
{
    if (filling == FRACTIONS)
        return below(1 << 30) / 3e8 - 1.5;
    if (filling == SPECIALS && below(100) == 0)
        return (double[]){NAN, INFINITY, -INFINITY}[below(3)];
    return below(5) - 2;
}

static char *address(const Operand *x, int64_t matrix, int64_t i, int64_t j)
{
    const dsl_matrix *m = &x->matrix;
    return (char *)m->data +
           (matrix * m->batch_stride + i * m->row_stride + j * m->column_stride) * x->element_bytes;
}

static double get(const Operand *x, int64_t matrix, int64_t i, int64_t j)
{
    const void *at = address(x, matrix, i, j);
    return x->element_bytes == 4 ? *(const float *)at : *(const double *)at;
}

static void set(const Operand *x, void *at, double value)
{
    if (x->element_bytes == 4)
        *(float *)at = (float)value;
    else
        *(double *)at = value;
}

static Operand operand_new(int element_bytes, int64_t batch, int64_t rows, int64_t columns,
                           Layout layout, Filling filling)
{
    int64_t count = batch * rows * columns * (layout == SPACED ? 2 : 1);
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    Operand x = {.element_bytes = element_bytes, .bytes = (size_t)(count * element_bytes)};
    x.mapped_bytes = (x.bytes / page + 2) * page;
    x.mapping =
        mmap(NULL, x.mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ptr_not_equal(x.mapping, MAP_FAILED);
    char *end = x.mapping + x.mapped_bytes - page;
    assert_int_equal(mprotect(end, page, PROT_NONE), 0);
    x.elements = end - x.bytes;
    for (char *at = x.elements; at < end; at += element_bytes)
        set(&x, at, draw(filling));
    x.matrix = (dsl_matrix[]){
        [ROW_MAJOR] = {x.elements, rows * columns, columns, 1},
        [COLUMN_MAJOR] = {x.elements, rows * columns, 1, rows},
        [SPACED] = {x.elements, 2 * rows * columns, 2 * columns, 2},
        [REVERSED] = {end - columns * element_bytes, -rows * columns, -columns, 1},
        [SHARED] = {x.elements, 0, columns, 1},
    }[layout];
    return x;
}

static void multiply(const dsl_product_kernels *kernels, int threads, const dsl_product *product)
{
    dsl_context *context = dsl_context_new(&(dsl_options){.threads = threads});
    dsl_worker *worker = dsl_call_begin(context, "");
    assert_int_equal(dsl_call_end(context, dsl_product_with(kernels, worker, product, "")), DSL_OK);
    dsl_context_free(context);
}

/* Turns `c` into what the product should make of it. */
static void multiply_plainly(const dsl_product *p, const Operand *a, const Operand *b,
                             const Operand *c)
{
    for (int64_t matrix = 0; matrix < p->batch; matrix++)
        for (int64_t i = 0; i < p->m; i++)
            for (int64_t j = 0; j < p->n; j++) {
                double sum = p->flags & DSL_PRODUCT_ACCUMULATE ? get(c, matrix, i, j) : 0;
                for (int64_t t = 0; t < p->k; t++) {
                    double x = get(a, matrix, i, t), y = get(b, matrix, t, j);
                    sum += p->flags & DSL_PRODUCT_STRONG && (x == 0 || y == 0) ? 0 : x * y;
                }
                set(c, address(c, matrix, i, j), sum);
            }
}

static bool hold_the_same(const Operand *x, char *x_elements, char *y_elements)
{
    Operand left = {.matrix = {x_elements, 1, 0, 0}, .element_bytes = x->element_bytes},
            right = left;
    right.matrix.data = y_elements;
    for (int64_t i = 0; i < (int64_t)x->bytes / x->element_bytes; i++) {
        double a = get(&left, i, 0, 0), b = get(&right, i, 0, 0);
        if (a != b && !(isnan(a) && isnan(b)))
            return false;
    }
    return true;
}

/* Fractions are compared between thread counts, and the other fillings with the plain loop. */
static void check(const dsl_product_kernels *kernels, Shape s, Filling filling, Layout a_layout,
                  Layout b_layout, Layout c_layout)
{
    Operand a = operand_new(kernels->element_bytes, s.batch, s.m, s.k, a_layout, filling);
    Operand b = operand_new(kernels->element_bytes, s.batch, s.k, s.n, b_layout, filling);
    Operand c = operand_new(kernels->element_bytes, s.batch, s.m, s.n, c_layout, filling);
    dsl_product product = {a.matrix, b.matrix, c.matrix, s.batch, s.m, s.n, s.k, below(4)};
    char *before = malloc(c.bytes + 1), *expected = malloc(c.bytes + 1);
    memcpy(before, c.elements, c.bytes);
    if (filling == FRACTIONS)
        multiply(kernels, 1, &product);
    else
        multiply_plainly(&product, &a, &b, &c);
    memcpy(expected, c.elements, c.bytes);

    for (int threads = 2; threads <= 7; threads += 5) {
        memcpy(c.elements, before, c.bytes);
        multiply(kernels, threads, &product);
        if (!hold_the_same(&c, c.elements, expected))
            fail_msg("%d lanes of %d bytes, %d threads: %ld of %ld x %ld x %ld, layouts %d %d %d, "
                     "flags %ld",
                     kernels->lanes, kernels->element_bytes, threads, s.batch, s.m, s.n, s.k,
                     a_layout, b_layout, c_layout, product.flags);
    }
    free(before);
    free(expected);
    munmap(a.mapping, a.mapped_bytes);
    munmap(b.mapping, b.mapped_bytes);
    munmap(c.mapping, c.mapped_bytes);
}

static void check_any_layouts(const dsl_product_kernels *kernels, Shape s, Filling filling)
{
    check(kernels, s, filling, below(LAYOUT_COUNT), below(LAYOUT_COUNT), below(SHARED));
}

static void check_small_shapes(Filling filling)
{
    for (int set = 0; set < kernel_set_count; set++)
        for (int i = 0; i < 700; i++) {
            Shape s = {below(40) ? 1 + below(3) : 0, below(1 + below(30)), below(1 + below(160)),
                       below(1 + below(90))};
            check_any_layouts(kernel_sets[set], s, filling);
        }
}

/* Each goes past the limit of a block, a task or a part in some direction. */
static void check_large_shapes(Filling filling)
{
    static const Shape SHAPES[] = {
        {1, 53, 330, 390}, {1, 290, 70, 400}, {1, 1, 1, 70001},  {1, 1, 1300, 130},
        {1, 700, 1, 2100}, {1, 3, 5, 20011},  {2, 20, 33, 1500}, {1, 310, 410, 3},
        {1, 9, 700, 300},  {1, 500, 3, 300},  {900, 3, 4, 5},    {5, 40, 50, 60},
        {1, 14, 9000, 9},  {300, 1, 40, 50},
    };
    for (int set = 0; set < kernel_set_count; set++)
        for (size_t i = 0; i < sizeof SHAPES / sizeof *SHAPES; i++) {
            for (int transposes = 0; transposes < 4; transposes++)
                check(kernel_sets[set], SHAPES[i], filling, transposes & 1, transposes >> 1,
                      ROW_MAJOR);
            check_any_layouts(kernel_sets[set], SHAPES[i], filling);
        }
}

static void small_shapes_are_exact(void **state)
{
    (void)state;
    check_small_shapes(INTEGERS);
}

static void large_shapes_are_exact(void **state)
{
    (void)state;
    check_large_shapes(INTEGERS);
}

static void zeros_hide_nans_only_in_strong_products(void **state)
{
    (void)state;
    check_small_shapes(SPECIALS);
}

static void symmetric_products_are_whole(void **state)
{
    (void)state;
    static const Shape SHAPES[] = {{1, 33, 33, 130}, {1, 70, 70, 1100}, {1, 301, 301, 400}};
    for (int set = 0; set < kernel_set_count; set++)
        for (size_t i = 0; i < 2 * sizeof SHAPES / sizeof *SHAPES; i++) {
            Shape s = SHAPES[i / 2];
            int bytes = kernel_sets[set]->element_bytes;
            Operand a = operand_new(bytes, 1, s.m, s.k, i % 2, INTEGERS), b = a;
            Operand got = operand_new(bytes, 1, s.m, s.n, ROW_MAJOR, INTEGERS);
            Operand want = operand_new(bytes, 1, s.m, s.n, ROW_MAJOR, INTEGERS);
            b.matrix = dsl_transposed(a.matrix);
            dsl_product product = {a.matrix, b.matrix, got.matrix, 1, s.m, s.n, s.k, 0};
            multiply(kernel_sets[set], 1 + below(7), &product);
            multiply_plainly(&product, &a, &b, &want);
            assert_true(hold_the_same(&got, got.elements, want.elements));
            munmap(a.mapping, a.mapped_bytes);
            munmap(got.mapping, got.mapped_bytes);
            munmap(want.mapping, want.mapped_bytes);
        }
}

static void bits_are_the_same_on_1_2_and_7_threads(void **state)
{
    (void)state;
    check_large_shapes(FRACTIONS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_shapes_are_exact),
        cmocka_unit_test(large_shapes_are_exact),
        cmocka_unit_test(zeros_hide_nans_only_in_strong_products),
        cmocka_unit_test(symmetric_products_are_whole),
        cmocka_unit_test(bits_are_the_same_on_1_2_and_7_threads),
    };
    return cmocka_run_group_tests(tests, find_kernels, NULL);
}
