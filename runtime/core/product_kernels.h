/* The kernels of matrix products, for one instruction set and one element type. The including
 * file defines:
 *
 *   REAL, NAME(name)        the element type; a name made unique to it
 *   KERNELS                 the name of the table
 *   TARGET                  the attribute that enables the instructions
 *   VECTOR_BYTES            a vector's size
 *   PANEL_VECTORS           a register tile's width: 2 or 4
 *   MULTIPLY_ADD(a, b, c)   a * b + c
 *   LOAD_PART(p, count)     a vector from the first `count` lanes, which may be all; the rest are 0
 *   STORE_PART(p, count, v)
 *   LOAD_PIECES(p, stride)  a vector whose piece i, of 16 bytes, comes from p + i * stride
 *   ZIP_LOW(a, b), ZIP_HIGH(a, b)   within each piece, one half of a's lanes and b's in turn
 *
 * A parameter in capitals is a constant after inlining, so its loops unroll and a tile's sums stay
 * in registers. Every outer tile adds an output's terms in the same order, whatever its shape. */
#include "core/product.h"

#include <string.h>

#define Vector NAME(Vector)
#define Piece NAME(Piece)
#define LANES ((int)(VECTOR_BYTES / sizeof(REAL)))
#define PIECE_LANES ((int)(16 / sizeof(REAL)))
#define PANEL_COLUMNS (PANEL_VECTORS * LANES)
#define WIDEST_TILE 8
#define PREFETCH_DEPTH 128 /* shallower tiles end before memory could answer */
#define INLINED static inline __attribute__((always_inline)) TARGET
#define OUTLINED static __attribute__((noinline)) TARGET
#define UNROLLED(i, count) _Pragma("GCC unroll 16") for (int i = 0; i < (count); i++)

typedef REAL Vector __attribute__((vector_size(VECTOR_BYTES)));
typedef REAL Piece __attribute__((vector_size(16)));

INLINED Vector NAME(load)(const REAL *from)
{
    Vector v;
    memcpy(&v, from, sizeof v);
    return v;
}

INLINED Vector NAME(load_either)(const REAL *from, bool is_part, int count)
{
    return is_part ? (Vector)LOAD_PART(from, count) : NAME(load)(from);
}

INLINED void NAME(store)(REAL *to, Vector v)
{
    memcpy(to, &v, sizeof v);
}

INLINED REAL NAME(sum_lanes)(Vector v)
{
    union {
        Vector whole;
        Piece pieces[LANES / PIECE_LANES];
    } split = {v};
    Piece sum = split.pieces[0];
    UNROLLED (i, LANES / PIECE_LANES - 1)
        sum += split.pieces[i + 1];
    REAL pair = sum[0] + sum[1];
    return PIECE_LANES == 2 ? pair : pair + (sum[PIECE_LANES - 2] + sum[PIECE_LANES - 1]);
}

/* Zero in the lanes where either factor is. */
INLINED Vector NAME(strong_product)(Vector a, Vector b)
{
    typedef __typeof__(a != 0) Mask;
    return (Vector)((Mask)(a * b) & (a != 0) & (b != 0));
}

INLINED REAL *NAME(at)(const dsl_matrix *matrix, int64_t row, int64_t column)
{
    return (REAL *)matrix->data + row * matrix->row_stride + column * matrix->column_stride;
}

INLINED void NAME(put)(const dsl_block *block, int64_t row, int64_t column, REAL value)
{
    REAL *c = NAME(at)(&block->c, row, column);
    *c = block->flags & DSL_PRODUCT_ACCUMULATE ? *c + value : value;
}

/* Outer products */

/* Writes one row of a vector's width, for a c with any strides and for strong products that met a
 * NaN. Only the lanes that did are replaced, so no output depends on its neighbours. */
OUTLINED void NAME(finish_slowly)(const dsl_block *block, int64_t row, int64_t column, Vector sums)
{
    int count = block->n - column < LANES ? (int)(block->n - column) : LANES;
    if (block->flags & DSL_PRODUCT_STRONG && __builtin_isnan(NAME(sum_lanes)(sums))) {
        const REAL *b = (const REAL *)block->b.data + column % PANEL_COLUMNS +
                        column / PANEL_COLUMNS * block->panel_stride;
        Vector strong = {0};
        for (int64_t p = 0; p < block->k; p++, b += block->b.row_stride) {
            Vector a = *NAME(at)(&block->a, row, p) - (Vector){0};
            strong += NAME(strong_product)(a, LOAD_PART(b, count));
        }
        for (int j = 0; j < count; j++)
            sums[j] = __builtin_isnan(sums[j]) ? strong[j] : sums[j];
    }
    for (int j = 0; j < count; j++)
        NAME(put)(block, row, column + j, sums[j]);
}

INLINED bool NAME(may_hold_nan)(Vector sums[][WIDEST_TILE], int ROWS, int VECTORS)
{
    Vector total = {0};
    UNROLLED (i, ROWS) {
        Vector row = sums[i][0];
        UNROLLED (v, VECTORS - 1)
            row += sums[i][v + 1];
        total += row;
    }
    return __builtin_isnan(NAME(sum_lanes)(total));
}

/* Fetches a tile of c while its sums are formed. */
INLINED void NAME(prefetch)(const dsl_block *block, int64_t row, int64_t column, int ROWS)
{
    UNROLLED (i, ROWS) {
        const char *c = (const char *)NAME(at)(&block->c, row + i, column);
        UNROLLED (line, PANEL_VECTORS * VECTOR_BYTES / 64 + 1)
            __builtin_prefetch(c + 64 * line, 1, 2);
    }
}

/* The tile of c at (row, column). If it IS_LAST, its final vector has only `last_lanes` lanes. */
INLINED void NAME(outer_tile)(const dsl_block *block, int64_t row, int64_t column, int ROWS,
                              int VECTORS, bool IS_LAST, int last_lanes)
{
    const REAL *a = NAME(at)(&block->a, row, 0);
    const REAL *b =
        (const REAL *)block->b.data + (uint64_t)column / PANEL_COLUMNS * block->panel_stride;
    const int64_t a_down = block->a.row_stride, a_right = block->a.column_stride;
    const int64_t b_down = block->b.row_stride, next_panel = block->panel_stride;
    /* Masked loads teach some prefetchers nothing, and a batch of tiny matrices has no others. */
    if (IS_LAST && VECTORS == 1)
        __builtin_prefetch((const char *)b + 2048);
    Vector sums[DSL_OUTER_ROWS][WIDEST_TILE];
    UNROLLED (i, ROWS)
        UNROLLED (v, VECTORS)
            sums[i][v] = (Vector){0};

    int64_t left = block->k;
    do {
        Vector b_row[WIDEST_TILE];
        UNROLLED (v, VECTORS) {
            const REAL *from = b + v / PANEL_VECTORS * next_panel + v % PANEL_VECTORS * LANES;
            b_row[v] = NAME(load_either)(from, IS_LAST && v == VECTORS - 1, last_lanes);
        }
        UNROLLED (i, ROWS) {
            Vector factor = a[i * a_down] - (Vector){0};
            UNROLLED (v, VECTORS)
                sums[i][v] = MULTIPLY_ADD(factor, b_row[v], sums[i][v]);
        }
        a += a_right;
        b += b_down;
    } while (--left);

    if (block->c.column_stride != 1 ||
        (block->flags & DSL_PRODUCT_STRONG && NAME(may_hold_nan)(sums, ROWS, VECTORS))) {
        Vector spilled[DSL_OUTER_ROWS * WIDEST_TILE];
        UNROLLED (i, ROWS)
            UNROLLED (v, VECTORS)
                spilled[i * VECTORS + v] = sums[i][v];
        for (int t = 0; t < ROWS * VECTORS; t++)
            NAME(finish_slowly)(block, row + t / VECTORS, column + t % VECTORS * LANES, spilled[t]);
        return;
    }
    const int64_t c_down = block->c.row_stride;
    REAL *c = (REAL *)block->c.data + row * c_down + column;
    if (block->flags & DSL_PRODUCT_ACCUMULATE)
        UNROLLED (i, ROWS)
            UNROLLED (v, VECTORS) {
                const REAL *from = c + i * c_down + v * LANES;
                sums[i][v] += NAME(load_either)(from, IS_LAST && v == VECTORS - 1, last_lanes);
            }
    UNROLLED (i, ROWS)
        UNROLLED (v, VECTORS) {
            REAL *to = c + i * c_down + v * LANES;
            if (IS_LAST && v == VECTORS - 1)
                STORE_PART(to, last_lanes, sums[i][v]);
            else
                NAME(store)(to, sums[i][v]);
        }
}

INLINED void NAME(outer_strip)(const dsl_block *block, int64_t row, int ROWS)
{
    int64_t column = 0, n = block->n;
    if (block->flags & DSL_PRODUCT_LOWER) {
        int64_t needed = (block->diagonal + row + ROWS + LANES - 1) & -LANES;
        n = needed < n ? needed : n;
    }
    /* A few rows need more columns to keep the multipliers busy. */
    const int WIDE = ROWS == 1 ? WIDEST_TILE : ROWS <= 3 ? 4 : PANEL_VECTORS;
    if (WIDE > PANEL_VECTORS)
        for (; n - column >= WIDE * LANES; column += WIDE * LANES)
            NAME(outer_tile)(block, row, column, ROWS, WIDE, false, 0);
    for (; n - column >= PANEL_COLUMNS; column += PANEL_COLUMNS) {
        if (ROWS == DSL_OUTER_ROWS && block->k >= PREFETCH_DEPTH)
            NAME(prefetch)(block, row, column, ROWS);
        NAME(outer_tile)(block, row, column, ROWS, PANEL_VECTORS, false, 0);
    }
    UNROLLED (v, PANEL_VECTORS) {
        int64_t last_lanes = n - column - v * LANES;
        if (last_lanes > 0 && last_lanes <= LANES)
            NAME(outer_tile)(block, row, column, ROWS, v + 1, true, (int)last_lanes);
    }
}

#define DEFINE_STRIP(ROWS)                                                      \
    OUTLINED void NAME(outer_strip_##ROWS)(const dsl_block *block, int64_t row) \
    {                                                                           \
        NAME(outer_strip)(block, row, ROWS);                                    \
    }
DEFINE_STRIP(1)
DEFINE_STRIP(2)
DEFINE_STRIP(3)
DEFINE_STRIP(4)
DEFINE_STRIP(5)
DEFINE_STRIP(6)

/* A strip of a stays in the first-level cache while b streams past it from the second. */
static void NAME(outer)(const dsl_block *block)
{
    static void (*const STRIPS[DSL_OUTER_ROWS])(const dsl_block *, int64_t) = {
        NAME(outer_strip_1), NAME(outer_strip_2), NAME(outer_strip_3),
        NAME(outer_strip_4), NAME(outer_strip_5), NAME(outer_strip_6),
    };
    for (int64_t row = 0, rows; row < block->m; row += rows) {
        int64_t left = block->m - row;
        /* The last two strips share their rows, since a very short one would wait on its loads. */
        rows = left <= DSL_OUTER_ROWS      ? left
               : left < DSL_OUTER_ROWS + 4 ? (left + 1) / 2
                                           : DSL_OUTER_ROWS;
        STRIPS[rows - 1](block, row);
    }
}

/* Inner products */

OUTLINED REAL NAME(strong_inner_product)(const REAL *a, const REAL *b, int64_t k)
{
    Vector sums = {0};
    for (int64_t p = 0; p < k; p += LANES) {
        int count = k - p < LANES ? (int)(k - p) : LANES;
        sums += NAME(strong_product)(LOAD_PART(a + p, count), LOAD_PART(b + p, count));
    }
    return NAME(sum_lanes)(sums);
}

/* Each output is summed in WAYS interleaved vectors, to make eight independent sums. */
INLINED void NAME(inner_tile)(const dsl_block *block, int64_t row, int64_t column, int ROWS,
                              int COLUMNS, int WAYS)
{
    const REAL *a = NAME(at)(&block->a, row, 0), *b = NAME(at)(&block->b, 0, column);
    const int64_t a_down = block->a.row_stride, b_right = block->b.column_stride, k = block->k;
    Vector sums[DSL_INNER_ROWS][2][4];
    UNROLLED (i, ROWS)
        UNROLLED (j, COLUMNS)
            UNROLLED (w, WAYS)
                sums[i][j][w] = (Vector){0};

    int64_t p = 0;
    for (; k - p >= WAYS * LANES; p += WAYS * LANES)
        UNROLLED (w, WAYS)
            UNROLLED (i, ROWS)
                UNROLLED (j, COLUMNS)
                    sums[i][j][w] =
                        MULTIPLY_ADD(NAME(load)(a + i * a_down + p + w * LANES),
                                     NAME(load)(b + j * b_right + p + w * LANES), sums[i][j][w]);
    UNROLLED (w, WAYS - 1)
        UNROLLED (i, ROWS)
            UNROLLED (j, COLUMNS)
                sums[i][j][0] += sums[i][j][w + 1];
    for (; p < k; p += LANES) {
        int count = k - p < LANES ? (int)(k - p) : LANES;
        UNROLLED (i, ROWS)
            UNROLLED (j, COLUMNS)
                sums[i][j][0] = MULTIPLY_ADD(LOAD_PART(a + i * a_down + p, count),
                                             LOAD_PART(b + j * b_right + p, count), sums[i][j][0]);
    }

    UNROLLED (i, ROWS)
        UNROLLED (j, COLUMNS) {
            REAL sum = NAME(sum_lanes)(sums[i][j][0]);
            if (block->flags & DSL_PRODUCT_STRONG && __builtin_isnan(sum))
                sum = NAME(strong_inner_product)(a + i * a_down, b + j * b_right, k);
            NAME(put)(block, row + i, column + j, sum);
        }
}

OUTLINED void NAME(inner)(const dsl_block *block)
{
    int64_t row = 0;
    for (; block->m - row >= DSL_INNER_ROWS; row += DSL_INNER_ROWS) {
        for (int64_t column = 0; column + 2 <= block->n; column += 2)
            NAME(inner_tile)(block, row, column, DSL_INNER_ROWS, 2, 1);
        if (block->n % 2)
            NAME(inner_tile)(block, row, block->n - 1, DSL_INNER_ROWS, 1, 2);
    }
    for (; row < block->m; row++)
        for (int64_t column = 0; column < block->n; column++)
            NAME(inner_tile)(block, row, column, 1, 1, 4);
}

/* Packing */

/* PIECE_LANES rows of LANES columns, from a matrix whose row stride is 1. Each round of zips moves
 * one bit of an element's index from its vector to its lane. */
INLINED void NAME(transpose)(REAL *to, int64_t width, const REAL *from, int64_t column_stride)
{
    Vector v[PIECE_LANES], zipped[PIECE_LANES];
    UNROLLED (i, PIECE_LANES)
        v[i] = LOAD_PIECES(from + i * column_stride, PIECE_LANES * column_stride);
    UNROLLED (round, PIECE_LANES / 2) {
        UNROLLED (i, PIECE_LANES / 2) {
            zipped[2 * i] = ZIP_LOW(v[i], v[i + PIECE_LANES / 2]);
            zipped[2 * i + 1] = ZIP_HIGH(v[i], v[i + PIECE_LANES / 2]);
        }
        UNROLLED (i, PIECE_LANES)
            v[i] = zipped[i];
    }
    UNROLLED (i, PIECE_LANES)
        NAME(store)(to + i * width, v[i]);
}

/* Reads along each row in turn. */
INLINED void NAME(pack_rows)(REAL *panels, int64_t width, const REAL *from, int64_t row_stride,
                             int64_t rows, int64_t columns)
{
    for (int64_t i = 0; i < rows; i++, from += row_stride) {
        REAL *to = panels + i * width;
        for (int64_t j = 0, used = 0; j < columns; j += LANES, used += LANES) {
            if (used == width)
                to += rows * width, used = 0;
            NAME(store)(to + used,
                        NAME(load_either)(from + j, columns - j < LANES, (int)(columns - j)));
        }
    }
}

/* Reads down a vector's worth of columns at a time. */
INLINED void NAME(pack_columns)(REAL *panels, int64_t width, dsl_matrix from, int64_t rows,
                                int64_t columns)
{
    for (int64_t j = 0, used = 0; j < columns; j += LANES, used += LANES) {
        if (used == width)
            panels += rows * width, used = 0;
        int64_t i = 0, count = columns - j < LANES ? columns - j : LANES;
        const REAL *top = NAME(at)(&from, 0, j);
        if (from.row_stride == 1 && count == LANES)
            for (; rows - i >= PIECE_LANES; i += PIECE_LANES)
                NAME(transpose)(panels + i * width + used, width, top + i, from.column_stride);
        for (; i < rows; i++)
            for (int64_t lane = 0; lane < count; lane++)
                panels[i * width + used + lane] = *NAME(at)(&from, i, j + lane);
    }
}

OUTLINED void NAME(pack)(void *panels, int64_t width, const dsl_matrix *from, int64_t rows,
                         int64_t columns)
{
    if (from->column_stride == 1)
        NAME(pack_rows)(panels, width, from->data, from->row_stride, rows, columns);
    else
        NAME(pack_columns)(panels, width, *from, rows, columns);
}

const dsl_product_kernels KERNELS = {
    .element_bytes = sizeof(REAL),
    .lanes = LANES,
    .panel_columns = PANEL_COLUMNS,
    .one = &(const REAL){1},
    .outer = NAME(outer),
    .inner = NAME(inner),
    .pack = NAME(pack),
};

#undef REAL
#undef NAME
#undef KERNELS
