#include "ir/element.h"

#include "ir/builder.h"

#include <math.h>

enum { DEEPEST = 4 };

Positions ir_positions(Context *cx, const Shape *shape)
{
    Positions positions = {0};
    for (int k = 0; k < shape->rank; k++)
        positions.along[k] =
            size_symbol(cx, (Atom){.low = size_const(cx, 0),
                                   .high = size_offset(size_if_positive(shape->dims[k]), -1)});
    return positions;
}

/* A new symbol for an element of which only the bounds are known, or NULL. */
static const Size *bounded_element(Context *cx, const Op *op)
{
    int64_t low = 0, high = -1;
    Scalar known;
    if (op->kind == OP_CONVERT) {
        DType from = op->operands.at[0]->dtype;
        if (!dtype_is_float(from) && dtype_bytes(from) < 8) {
            low = op_identity(OP_MAX, from).i;
            high = op_identity(OP_MIN, from).i;
        }
    } else if ((op->kind == OP_AND || op->kind == OP_MOD) &&
               ir_is_splat(op->operands.at[1], &known) && known.i > 0) {
        high = known.i - (op->kind == OP_MOD);
    }
    if (high < low)
        return NULL;
    return size_symbol(cx, (Atom){.low = size_const(cx, low), .high = size_const(cx, high)});
}

static const Size *element_size(Context *cx, Value *value, const Positions *positions, int depth)
{
    const Op *op = value->op;
    if (value->shape.rank == 0)
        return ir_size_of(cx, value);
    if (!op || depth > DEEPEST)
        return NULL;
    if (op->kind == OP_IOTA)
        return positions->along[op->attributes.axis];
    if (op->kind == OP_BROADCAST) {
        Positions inner = {.allows_unknowns = positions->allows_unknowns};
        for (int k = 0; k < op->attributes.axes.count; k++)
            inner.along[k] = size_is(op->operands.at[0]->shape.dims[k], 1)
                                 ? size_const(cx, 0)
                                 : positions->along[op->attributes.axes.at[k]];
        return element_size(cx, op->operands.at[0], &inner, depth);
    }
    if (op->kind != OP_ADD && op->kind != OP_SUB && op->kind != OP_MUL && op->kind != OP_NEG)
        return positions->allows_unknowns ? bounded_element(cx, op) : NULL;
    const Size *x = element_size(cx, op->operands.at[0], positions, depth + 1);
    if (!x || op->kind == OP_NEG)
        return x ? size_scale(x, -1) : NULL;
    const Size *y = element_size(cx, op->operands.at[1], positions, depth + 1);
    if (!y || (op->kind == OP_MUL && x->term_count * y->term_count > DEEPEST))
        return NULL;
    return (op->kind == OP_ADD ? size_add : op->kind == OP_SUB ? size_sub : size_mul)(x, y);
}

const Size *ir_element_size(Context *cx, Value *value, const Positions *positions)
{
    return element_size(cx, value, positions, 0);
}

/* ---- Wrapping ---- */

/* Memory and time bound a count of elements or trips, though its symbol does not say so. Each
 * further one in a product, such as the n * m of a matrix, is allowed less. */
static const long double LARGEST_COUNT = 0x1p40L, LARGEST_COFACTOR = 0x1p16L;

/* Infinite where something has wrapped. */
typedef struct {
    long double low, high;
} Range;

static const Range ANY_I64 = {INT64_MIN, INT64_MAX}, WRAPPED = {-INFINITY, INFINITY};

static bool fits(Range range)
{
    return range.low >= ANY_I64.low && range.high <= ANY_I64.high;
}

static Range range_of(const Size *size);

static Range symbol_range(const Atom *symbol, long double largest)
{
    int64_t low, high;
    if (!symbol->low || !size_is_const(symbol->low, &low))
        return ANY_I64;
    if (symbol->high && size_is_const(symbol->high, &high))
        return (Range){low, high};
    const Op *definition = symbol->value ? symbol->value->op : NULL;
    bool is_count = !definition || op_info(definition->kind)->class == CLASS_CONTROL;
    return (Range){low, is_count ? largest : ANY_I64.high};
}

bool ir_symbol_is_bounded(const Atom *symbol)
{
    return symbol_range(symbol, LARGEST_COUNT).high <= LARGEST_COUNT;
}

static Range atom_range(const Atom *atom, long double largest)
{
    if (atom->kind == ATOM_SYMBOL)
        return symbol_range(atom, largest);
    Range left = range_of(atom->left);
    if (!fits(left))
        return WRAPPED;
    if (atom->kind == ATOM_POSITIVE_PART)
        return (Range){0, fmaxl(left.high, 0)};
    Range right = range_of(atom->right);
    if (!fits(right))
        return WRAPPED;
    long double least = fmaxl(right.low, 1), most = fmaxl(-left.low, left.high);
    if (right.low >= 0)
        return (Range){fminl(floorl(left.low / least), 0), fmaxl(left.high / least, 0)};
    return (Range){-most, most};
}

static Range product(Range a, Range b)
{
    return (Range){
        fminl(fminl(a.low * b.low, a.low * b.high), fminl(a.high * b.low, a.high * b.high)),
        fmaxl(fmaxl(a.low * b.low, a.low * b.high), fmaxl(a.high * b.low, a.high * b.high))};
}

static Range range_of(const Size *size)
{
    Range sum = {size->constant, size->constant};
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        Range range = {term->coefficient, term->coefficient};
        for (int k = 0; k < term->degree; k++) {
            Range factor = atom_range(term->factors[k], k ? LARGEST_COFACTOR : LARGEST_COUNT);
            if (!fits(factor))
                return WRAPPED;
            range = product(range, factor);
        }
        sum = (Range){sum.low + range.low, sum.high + range.high};
    }
    return sum;
}

/* Whether a scalar's formula has lost a division that was by zero, or of a number that wrapped. */
static bool hides_division(Context *cx, Value *value, int depth)
{
    const Op *op = value->op;
    if (!op || depth == DEEPEST || op_info(op->kind)->class != CLASS_ARITHMETIC ||
        value->dtype != DT_I64 || value->shape.rank)
        return false;
    const Size *size = ir_size_of(cx, value);
    const Atom *atom = size_as_atom(size);
    if (atom && atom->value == value)
        return false;
    if (op->kind == OP_FLOORDIV) {
        const Size *dividend = ir_size_of(cx, op->operands.at[0]);
        if (!size_is_quotient_of(size, dividend) &&
            !(fits(range_of(dividend)) &&
              size_proves_different(ir_size_of(cx, op->operands.at[1]), size_const(cx, 0))))
            return true;
    }
    FOR_EACH (operand, op->operands)
        if (hides_division(cx, operand, depth + 1))
            return true;
    return false;
}

const Size *ir_exact_size(Context *cx, Value *value, const Positions *positions)
{
    const Size *size = ir_element_size(cx, value, positions);
    while (ir_defined_by(value, OP_BROADCAST))
        value = value->op->operands.at[0];
    if (!size || ir_defined_by(value, OP_SIZE))
        return size;
    return fits(range_of(size)) && !hides_division(cx, value, 0) ? size : NULL;
}
