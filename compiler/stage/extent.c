#include "stage/extent.h"

#include "ir/wrap.h"

/* More than any machine can address, and yet a hundred such arrays can be joined. */
static const double MOST_ELEMENTS = 0x1p56;

static Value *real(Builder *b, double number)
{
    return ir_scalar(b, DT_F64, (Scalar){.f = number});
}

static Value *estimate(Builder *b, const Size *size);

static Value *estimate_atom(Builder *b, const Atom *atom)
{
    if (atom->kind == ATOM_SYMBOL)
        return ir_convert(b, atom->value, DT_F64);
    Value *left = estimate(b, atom->left);
    if (atom->kind == ATOM_POSITIVE_PART)
        return ir_binary(b, OP_MAX, left, real(b, 0));
    Value *divisor = ir_convert(b, ir_size(b, atom->right), DT_F64);
    Value *quotient = ir_unary(b, OP_FLOOR, ir_binary(b, OP_DIV, left, divisor));
    return ir_select(b, ir_binary(b, OP_EQ, divisor, real(b, 0)), divisor, quotient);
}

static Value *estimate(Builder *b, const Size *size)
{
    Value *sum = real(b, (double)size->constant);
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        Value *product = real(b, (double)term->coefficient);
        for (int k = 0; k < term->degree; k++)
            product = ir_binary(b, OP_MUL, product, estimate_atom(b, term->factors[k]));
        sum = ir_binary(b, OP_ADD, sum, product);
    }
    return sum;
}

static bool could_be_enormous(const Shape *shape)
{
    double known = 1;
    for (int axis = 0; axis < shape->rank; axis++) {
        const Size *dim = shape->dims[axis];
        if (dim->constant > 0)
            known *= (double)dim->constant;
        FOR_EACH (symbol, dim->symbols)
            if (!wrap_is_bounded(symbol))
                return true;
    }
    return known > MOST_ELEMENTS;
}

/* An array that is fused away is never allocated, so nothing else would notice its size. The
 * elements are counted in floating point, which cannot wrap. */
void require_modest_shape(Stager *st, const Shape *shape)
{
    if (!could_be_enormous(shape))
        return;
    Builder *b = &st->at.b;
    Value *elements = real(b, 1);
    for (int axis = 0; axis < shape->rank; axis++) {
        Value *length = ir_unary(b, OP_ABS, estimate(b, shape->dims[axis]));
        elements = ir_binary(b, OP_MUL, elements, ir_binary(b, OP_MAX, length, real(b, 1)));
    }
    Value *is_enormous = ir_binary(b, OP_LT, real(b, MOST_ELEMENTS), elements);
    require(st, ir_unary(b, OP_NOT, is_enormous), FAULT_MEMORY,
            "array is too big: it would have {:.3g} elements", VALUES(elements));
}

const Size *checked_size(Stager *st, Value *integer)
{
    Builder *b = &st->at.b;
    const Size *size = ir_size_of(st->cx, integer);
    if (integer->fidelity == FORMULA_HIDES_OVERFLOW && !st->at.unchecked)
        require(st, ir_binary(b, OP_EQ, integer, ir_size(b, size)), FAULT_OVERFLOW,
                "a product overflows in computing this size or index", NO_VALUES);
    return size;
}

/* Counted as often as they would be written. */
static int compound_atoms(const Size *size)
{
    int count = 0;
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++)
        for (const Atom **atom = term->factors; atom < term->factors + term->degree; atom++)
            count += (*atom)->left ? 1 + compound_atoms((*atom)->left) : 0;
    return count;
}

Value *with_simple_length(Stager *st, Value *array, int axis)
{
    enum { MOST_ATOMS = 48 };
    Shape shape = array->shape;
    if (compound_atoms(shape.dims[axis]) <= MOST_ATOMS)
        return array;
    /* The algebra does not see through `abs`. */
    Value *length = ir_unary(&st->at.b, OP_ABS, ir_size(&st->at.b, shape.dims[axis]));
    shape.dims[axis] = size_positive_part(ir_size_of(st->cx, length));
    return ir_cast_shape(&st->at.b, array, &shape);
}
