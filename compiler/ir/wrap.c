#include "ir/wrap.h"

#include "ir/builder.h"

#include <math.h>

/* ---- The range of a size ---- */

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

bool wrap_is_bounded(const Atom *symbol)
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

bool wrap_is_impossible(const Size *size)
{
    return fits(range_of(size));
}

/* ---- The formula of an op ---- */

typedef enum { BOUNDED, UNBOUNDED_BELOW, UNBOUNDED_ABOVE, UNBOUNDED } Reach;

/* Towards which ends of i64 a scalar may go. */
static Reach reach_of(Context *cx, Value *value, int depth)
{
    enum { DEEPEST = 6 };
    const Op *op = value->op;
    if (op && op->kind == OP_SIZE)
        return BOUNDED;
    bool is_bounded = true;
    FOR_EACH (symbol, ir_size_of(cx, value)->symbols)
        is_bounded &= wrap_is_bounded(symbol);
    if (is_bounded || !op || depth == DEEPEST || op->operands.count != 2 ||
        op_info(op->kind)->class != CLASS_ARITHMETIC)
        return is_bounded ? BOUNDED : UNBOUNDED;
    Reach x = reach_of(cx, op->operands.at[0], depth + 1),
          y = reach_of(cx, op->operands.at[1], depth + 1);
    if (op->kind == OP_MIN || op->kind == OP_MAX)
        return (x & y) | ((x | y) & (op->kind == OP_MIN ? UNBOUNDED_BELOW : UNBOUNDED_ABOVE));
    if (op->kind == OP_FLOORDIV)
        return x;
    return x == BOUNDED && y == BOUNDED ? BOUNDED : UNBOUNDED;
}

/* The algebra would prove that max(k, 0) + 1 is positive, although it wraps for the largest k. Of
 * k + 1 it can prove nothing, so that is harmless. */
static bool has_one_sided_operand(Context *cx, const Op *op)
{
    bool found = false;
    FOR_EACH (operand, op->operands) {
        Reach reach = reach_of(cx, operand, 0);
        found |= reach == UNBOUNDED_BELOW || reach == UNBOUNDED_ABOVE;
    }
    return found;
}

static bool has_product(const Size *size)
{
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++)
        if (term->degree > 1 || term->coefficient > 1 || term->coefficient < -1)
            return true;
    return false;
}

/* The algebra takes (c * k) // k for c, which is wrong if k is 0 or the product wraps. */
static Fidelity quotient_fidelity(Context *cx, const Op *op, const Size *quotient)
{
    const Size *dividend = ir_size_of(cx, op->operands.at[0]);
    Value *divisor = op->operands.at[1];
    if (size_is_quotient_of(quotient, dividend))
        return FORMULA_EXACT;
    if (reach_of(cx, divisor, 0) != BOUNDED)
        return FORMULA_MISLEADS;
    if (!wrap_is_impossible(dividend))
        return has_product(dividend) ? FORMULA_HIDES_OVERFLOW : FORMULA_NEARLY_EXACT;
    return size_proves_different(ir_size_of(cx, divisor), size_const(cx, 0)) ? FORMULA_EXACT
                                                                             : FORMULA_NEARLY_EXACT;
}

Fidelity wrap_fidelity(Context *cx, const Op *op, const Size *formula)
{
    bool can_wrap =
        op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_MUL || op->kind == OP_NEG;
    if (can_wrap && has_one_sided_operand(cx, op))
        return FORMULA_MISLEADS;
    Fidelity worst = op->kind == OP_FLOORDIV ? quotient_fidelity(cx, op, formula) : FORMULA_EXACT;
    FOR_EACH (operand, op->operands)
        worst = operand->fidelity > worst ? operand->fidelity : worst;
    return worst;
}
