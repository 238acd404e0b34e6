#include "ir/evaluate.h"

#include "ir/scalar.h"

static int64_t product_of(const int64_t *dims, int count)
{
    int64_t product = 1;
    for (int k = 0; k < count; k++)
        if (__builtin_mul_overflow(product, dims[k], &product))
            product = INT64_MAX;
    return product;
}

int64_t array_elements(const Array *array)
{
    return product_of(array->dims, array->rank);
}

View view_of(const Array *array)
{
    View view = {.rank = array->rank, .data = array->data};
    for (int k = 0; k < array->rank; k++) {
        view.dims[k] = array->dims[k];
        view.strides[k] = product_of(array->dims + k + 1, array->rank - k - 1);
    }
    return view;
}

static Scalar combine(OpKind kind, DType dtype, Scalar x, Scalar y)
{
    return scalar_apply(kind, dtype, (Scalar[]){x, y});
}

static void write_axis(const View *to, Scalar *target, const View *from, const Scalar *source,
                       int axis, const DType *accumulate)
{
    if (axis == to->rank) {
        *target = accumulate ? combine(OP_ADD, *accumulate, *target, *source) : *source;
        return;
    }
    for (int64_t i = 0; i < to->dims[axis]; i++)
        write_axis(to, target + i * to->strides[axis], from, source + i * from->strides[axis],
                   axis + 1, accumulate);
}

void view_write(const View *to, const View *from, DType dtype, bool accumulate)
{
    if (product_of(to->dims, to->rank) > 0)
        write_axis(to, to->data, from, from->data, 0, accumulate ? &dtype : NULL);
}

static void fill_from(const Array *result, const View *from)
{
    View to = view_of(result);
    view_write(&to, from, result->dtype, false);
}

Scalar evaluate_element(const Op *op, const Scalar *operands)
{
    DType from = op->operands.at[0]->dtype;
    switch (op->kind) {
    case OP_SELECT: return operands[operands[0].i ? 1 : 2];
    case OP_CONVERT: return scalar_convert(operands[0], from, op->attributes.dtype);
    case OP_BITCAST: return scalar_bitcast(operands[0], from, op->attributes.dtype);
    default: return scalar_apply(op->kind, from, operands);
    }
}

void evaluate_iota(const Array *result, int axis)
{
    int64_t stride = view_of(result).strides[axis], count = array_elements(result);
    for (int64_t i = 0; i < count; i++) {
        Scalar index = {.i = i / stride % result->dims[axis]};
        result->data[i] = scalar_convert(index, DT_I64, result->dtype);
    }
}

/* `x` seen from a space of `rank` axes, in which its axis k is axes[k]. */
static View view_along(const Array *x, const Axes *axes, int rank)
{
    View own = view_of(x), view = {.rank = rank, .data = x->data};
    for (int k = 0; k < x->rank; k++)
        view.strides[axes->at[k]] = x->dims[k] == 1 ? 0 : own.strides[k];
    return view;
}

void evaluate_broadcast(const Array *result, const Array *x, const Axes *axes)
{
    View from = view_along(x, axes, result->rank);
    fill_from(result, &from);
}

void evaluate_transpose(const Array *result, const Array *x, const Axes *permutation)
{
    View own = view_of(x), from = own;
    for (int k = 0; k < x->rank; k++)
        from.strides[k] = own.strides[permutation->at[k]];
    fill_from(result, &from);
}

void evaluate_concat_part(const Array *result, const Array *part, int axis, int64_t start)
{
    View to = view_of(result), from = view_of(part);
    to.data += start * to.strides[axis];
    to.dims[axis] = part->dims[axis];
    view_write(&to, &from, result->dtype, false);
}

/* Moves rows between `x`, at the indexes, and `rows`, in order. */
static bool transfer_rows(const Array *x, const Array *rows, const Array *indexes, int index_count,
                          bool to_x, bool accumulate)
{
    if (array_elements(rows) == 0)
        return true;
    View whole = view_of(x);
    int64_t length = whole.strides[index_count - 1], count = array_elements(&indexes[0]);
    View indexed = {.rank = 1, .dims = {length}, .strides = {1}}, row = indexed;
    for (int64_t i = 0; i < count; i++) {
        indexed.data = x->data;
        row.data = rows->data + i * length;
        for (int k = 0; k < index_count; k++) {
            if (indexes[k].data[i].u >= (uint64_t)x->dims[k])
                return false;
            indexed.data += indexes[k].data[i].i * whole.strides[k];
        }
        view_write(to_x ? &indexed : &row, to_x ? &row : &indexed, x->dtype, accumulate);
    }
    return true;
}

bool evaluate_gather(const Array *result, const Array *x, const Array *indexes, int index_count)
{
    return transfer_rows(x, result, indexes, index_count, false, false);
}

bool evaluate_scatter(const Array *x, const Array *parts, const Array *indexes, int index_count,
                      bool accumulate)
{
    return transfer_rows(x, parts, indexes, index_count, true, accumulate);
}

/* ---- Reductions and contractions ---- */

/* Terms over a space whose first `kept` axes are those of the result. A term is an element of one
 * factor, or the product of elements of two. */
typedef struct {
    DType dtype;
    OpKind combiner, multiplier;
    int kept, rank, factor_count;
    int64_t dims[2 * MAX_RANK];
    struct {
        const Scalar *data;
        int64_t strides[2 * MAX_RANK];
    } factors[2];
} Terms;

/* The term at a row-major position in the space. */
static Scalar term_at(const Terms *terms, int64_t position)
{
    int64_t offsets[2] = {0};
    for (int k = terms->rank - 1; k >= 0; k--) {
        int64_t index = position % terms->dims[k];
        position /= terms->dims[k];
        offsets[0] += index * terms->factors[0].strides[k];
        offsets[1] += index * terms->factors[1].strides[k];
    }
    Scalar first = terms->factors[0].data[offsets[0]];
    if (terms->factor_count == 1)
        return first;
    return combine(terms->multiplier, terms->dtype, first, terms->factors[1].data[offsets[1]]);
}

static Scalar combine_terms(const Terms *terms, int64_t first, int64_t count)
{
    enum { SEQUENTIAL_TERMS = 8 };
    if (count > SEQUENTIAL_TERMS)
        return combine(terms->combiner, terms->dtype, combine_terms(terms, first, count / 2),
                       combine_terms(terms, first + count / 2, count - count / 2));
    Scalar total = op_identity(terms->combiner, terms->dtype);
    for (int64_t i = 0; i < count; i++)
        total = combine(terms->combiner, terms->dtype, total, term_at(terms, first + i));
    return total;
}

static void add_factor(Terms *terms, const Array *factor, const Axes *labels)
{
    View view = view_of(factor);
    terms->factors[terms->factor_count].data = factor->data;
    for (int k = 0; k < factor->rank; k++) {
        int label = labels->at[k];
        for (; terms->rank <= label; terms->rank++)
            terms->dims[terms->rank] = 1;
        terms->dims[label] = factor->dims[k];
        terms->factors[terms->factor_count].strides[label] = view.strides[k];
    }
    terms->factor_count++;
}

static void fill_from_terms(const Array *result, const Terms *terms)
{
    int64_t count = array_elements(result);
    int64_t each = product_of(terms->dims + terms->kept, terms->rank - terms->kept);
    for (int64_t i = 0; i < count; i++)
        result->data[i] = combine_terms(terms, i * each, each);
}

void evaluate_reduce(const Array *result, const Array *x, const Attributes *attributes)
{
    Terms terms = {.dtype = x->dtype, .combiner = attributes->combiner, .kept = result->rank};
    Axes labels = {0};
    for (int k = 0, kept = 0, dropped = result->rank; k < x->rank; k++)
        axes_push(&labels, axes_find(&attributes->axes, k) < 0 ? kept++ : dropped++);
    add_factor(&terms, x, &labels);
    fill_from_terms(result, &terms);
}

void evaluate_contract(const Array *result, const Array *left, const Array *right,
                       const Attributes *attributes)
{
    bool strong = attributes->strong && dtype_is_float(result->dtype);
    Terms terms = {.dtype = result->dtype,
                   .combiner = OP_ADD,
                   .multiplier = strong ? OP_STRONG_MUL : OP_MUL,
                   .kept = result->rank};
    add_factor(&terms, left, &attributes->axes);
    add_factor(&terms, right, &attributes->right_axes);
    fill_from_terms(result, &terms);
}
