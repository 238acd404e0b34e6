/* The array ops on concrete elements. The caller provides each result with its dimensions and
 * storage, and has checked that shapes agree. */
#pragma once

#include "ir/ir.h"

/* A row-major array. A scalar has rank 0. */
typedef struct {
    DType dtype;
    int rank;
    int64_t dims[MAX_RANK];
    Scalar *data;
} Array;

/* Saturates. */
int64_t array_elements(const Array *array);

/* Element (i, j, ...) is data[i * strides[0] + j * strides[1] + ...]. */
typedef struct {
    int rank;
    int64_t dims[MAX_RANK], strides[MAX_RANK];
    Scalar *data;
} View;

View view_of(const Array *array);
/* Stores or adds the elements of `from`, which has at least the dimensions of `to`. */
void view_write(const View *to, const View *from, DType dtype, bool accumulate);

/* Any elementwise op but apply. */
Scalar evaluate_element(const Op *op, const Scalar *operands);

void evaluate_iota(const Array *result, int axis);
void evaluate_broadcast(const Array *result, const Array *x, const Axes *axes);
void evaluate_transpose(const Array *result, const Array *x, const Axes *permutation);
/* Writes `part` from `start` on along `axis`. */
void evaluate_concat_part(const Array *result, const Array *part, int axis, int64_t start);
/* These two return false if an index is out of range. A scatter changes `x`. */
bool evaluate_gather(const Array *result, const Array *x, const Array *indexes, int index_count);
bool evaluate_scatter(const Array *x, const Array *parts, const Array *indexes, int index_count,
                      bool accumulate);
/* Sums are pairwise. */
void evaluate_reduce(const Array *result, const Array *x, const Attributes *attributes);
void evaluate_contract(const Array *result, const Array *left, const Array *right,
                       const Attributes *attributes);
