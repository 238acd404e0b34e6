/* Between the planning of matrix products (product.c), which knows no element type and no
 * instruction set, and the kernels (product_kernels.h), which are compiled once for each.
 *
 * Strides count elements. Kernels ignore batch strides, and touch nothing outside their operands.
 */
#pragma once

#include "core/abi.h"

#include <stdbool.h>

static inline dsl_matrix dsl_transposed(dsl_matrix x)
{
    return (dsl_matrix){x.data, x.batch_stride, x.column_stride, x.row_stride};
}

/* The same product, as that of the transposes. */
static inline dsl_product dsl_flipped(const dsl_product *p)
{
    return (dsl_product){
        dsl_transposed(p->b),
        dsl_transposed(p->a),
        dsl_transposed(p->c),
        p->batch,
        p->n,
        p->m,
        p->k,
        p->flags,
    };
}

/* The rows of c that a kernel holds in registers at once. */
enum { DSL_OUTER_ROWS = 6, DSL_INNER_ROWS = 4 };

/* A flag: only the lower triangle of the whole c is needed. A kernel may compute more. */
enum { DSL_PRODUCT_LOWER = 1 << 8 };

/* A product that fits in the caches. Its b comes in panels, each of `panel_columns` columns. */
typedef struct {
    dsl_matrix a, b, c;
    int64_t panel_stride;
    int64_t m, n, k; /* none is 0 */
    int64_t flags;
    int64_t diagonal; /* the column in which the whole c has its diagonal, in this first row */
} dsl_block;

typedef struct {
    int element_bytes, lanes, panel_columns;
    const void *one;
    /* By outer products, with the lanes along n. b's column stride is 1. */
    void (*outer)(const dsl_block *block);
    /* By inner products, with the lanes along k. a's column stride and b's row stride are 1. */
    void (*inner)(const dsl_block *block);
    /* Copies a matrix to consecutive row-major panels that are `width` wide, a multiple of the
     * lanes. What lies past the last column is unspecified. */
    void (*pack)(void *panels, int64_t width, const dsl_matrix *from, int64_t rows,
                 int64_t columns);
} dsl_product_kernels;

extern const dsl_product_kernels dsl_baseline_f32, dsl_baseline_f64;
#if defined(__x86_64__)
extern const dsl_product_kernels dsl_avx2_f32, dsl_avx2_f64, dsl_avx512_f32, dsl_avx512_f64;
#endif

/* dsl_product_f32 or dsl_product_f64, with kernels that the processor can run. */
int dsl_product_with(const dsl_product_kernels *kernels, dsl_worker *worker,
                     const dsl_product *product, const char *location);
