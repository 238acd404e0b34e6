/* Bounds on integers, from the types that they were converted from. A loop over pixels computes in
 * Python's 64-bit integers, although 32 bits would do. */
#include "loops/loop_ir.h"

#include <math.h>

/* Floats cannot overflow here, and are exact within the bounds that are kept. */
typedef struct {
    double low, high;
} Range;

static const Range UNKNOWN = {-0x1p64, 0x1p64};

static Range range_of_type(DType dtype)
{
    if (dtype_is_float(dtype) || dtype_bytes(dtype) == 8)
        return UNKNOWN;
    return (Range){(double)op_identity(OP_MAX, dtype).i, (double)op_identity(OP_MIN, dtype).i};
}

static Range sum(Range a, Range b)
{
    return (Range){a.low + b.low, a.high + b.high};
}

static Range product(Range a, Range b)
{
    double corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
    return (Range){fmin(fmin(corners[0], corners[1]), fmin(corners[2], corners[3])),
                   fmax(fmax(corners[0], corners[1]), fmax(corners[2], corners[3]))};
}

static Range range_of(const Stmt *value, int *budget);

static Range range_of_size(const Size *size, int *budget)
{
    Range total = {(double)size->constant, (double)size->constant};
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        Range part = {(double)term->coefficient, (double)term->coefficient};
        for (int f = 0; f < term->degree; f++) {
            if (term->factors[f]->kind != ATOM_SYMBOL)
                return UNKNOWN;
            part = product(part, range_of(term->factors[f]->definition, budget));
        }
        total = sum(total, part);
    }
    return total;
}

static Range range_of_result(const Stmt *value, int *budget)
{
    if (value->kind == STMT_INDEX)
        return range_of_size(value->size, budget);
    if (value->op == OP_CONVERT)
        return range_of_type(value->operands.at[0]->dtype);
    Range x = range_of(value->operands.at[value->op == OP_SELECT], budget);
    Range y = range_of(vec_last(value->operands), budget);
    switch ((int)value->op) {
    case OP_ADD: return sum(x, y);
    case OP_SUB: return sum(x, (Range){-y.high, -y.low});
    case OP_MUL: return product(x, y);
    case OP_MIN: return (Range){fmin(x.low, y.low), fmin(x.high, y.high)};
    case OP_MAX: return (Range){fmax(x.low, y.low), fmax(x.high, y.high)};
    case OP_SELECT: return (Range){fmin(x.low, y.low), fmax(x.high, y.high)};
    case OP_ABS: return (Range){0, fmax(-x.low, x.high)};
    default: return UNKNOWN;
    }
}

/* Of an i64. */
static Range range_of(const Stmt *value, int *budget)
{
    if (value->kind == STMT_CONSTANT)
        return (Range){(double)value->constant.i, (double)value->constant.i};
    if ((value->kind != STMT_INDEX && value->kind != STMT_COMPUTE) || --*budget < 0)
        return UNKNOWN;
    Range range = range_of_result(value, budget);
    return range.low >= -0x1p52 && range.high <= 0x1p52 ? range : UNKNOWN;
}

bool stmt_fits_bits(const Stmt *value, int bits)
{
    int budget = 200;
    Range range = value->dtype == DT_I64 ? range_of(value, &budget) : UNKNOWN;
    return fmax(-range.low, range.high) < ldexp(1, bits);
}
