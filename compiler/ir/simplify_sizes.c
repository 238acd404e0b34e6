/* Decides ops on i64 scalars and iotas with the algebra of sizes. The algebra is exact and the ops wrap, so
 * it is asked only about values whose range shows that they did not. */
#include "ir/element.h"
#include "ir/simplify_rules.h"

#include <math.h>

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

/* The value as a size if the two are surely equal, else NULL. A `size` op is so by definition. */
static const Size *exact_size(Context *cx, Value *value, const Positions *positions)
{
    const Size *size = ir_element_size(cx, value, positions);
    while (ir_defined_by(value, OP_BROADCAST))
        value = value->op->operands.at[0];
    return size && (ir_defined_by(value, OP_SIZE) || fits(range_of(size))) ? size : NULL;
}

static bool has_quotient(const Size *size)
{
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++)
        for (int k = 0; k < term->degree; k++)
            if (term->factors[k]->kind == ATOM_QUOTIENT)
                return true;
    return false;
}

static Value *decided(Builder *b, const Op *op, bool is_true, bool is_false)
{
    return is_true || is_false ? ir_full_like(b, op->results.at[0], is_true) : NULL;
}

static Value *decide(Builder *b, const Op *op, const Size *x, const Size *y)
{
    Value *const *operands = op->operands.at;
    switch (op->kind) {
    case OP_EQ: return decided(b, op, size_proves_equal(x, y), size_proves_different(x, y));
    case OP_NE: return decided(b, op, size_proves_different(x, y), size_proves_equal(x, y));
    case OP_LT: return decided(b, op, size_proves_lt(x, y), size_proves_le(y, x));
    case OP_LE: return decided(b, op, size_proves_le(x, y), size_proves_lt(y, x));
    case OP_MIN:
    case OP_MAX:
        if (size_proves_le(x, y))
            return operands[op->kind == OP_MAX];
        return size_proves_le(y, x) ? operands[op->kind == OP_MIN] : NULL;
    default: break;
    }
    bool is_below_divisor = size_proves_nonnegative(x) && size_proves_lt(x, y);
    if (is_below_divisor)
        return op->kind == OP_MOD ? operands[0] : ir_full_like(b, operands[0], 0);
    if (operands[0]->shape.rank > 0 || !size_proves_lt(size_const(b->cx, 0), y))
        return NULL;
    const Size *result = op->kind == OP_MOD ? size_mod(x, y) : size_floordiv(x, y);
    return has_quotient(result) ? NULL : ir_size(b, result);
}

Value *simplify_by_sizes(Builder *b, const Op *op)
{
    switch (op->kind) {
    case OP_EQ:
    case OP_NE:
    case OP_LT:
    case OP_LE:
    case OP_MIN:
    case OP_MAX:
    case OP_FLOORDIV:
    case OP_MOD: {
        Positions positions = ir_positions(b->cx, &op->results.at[0]->shape);
        const Size *x = exact_size(b->cx, op->operands.at[0], &positions);
        const Size *y = exact_size(b->cx, op->operands.at[1], &positions);
        return x && y ? decide(b, op, x, y) : NULL;
    }
    default: return NULL;
    }
}
