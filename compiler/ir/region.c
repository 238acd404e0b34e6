/* Regions and functions under construction, and the link between i64 scalars and sizes. */
#include "ir/infer.h"
#include "ir/wrap.h"

Builder ir_begin(const Builder *b)
{
    return (Builder){b->cx, MAKE(b->cx, Region, .parent = b->region), b->origin};
}

Builder ir_begin_function(Context *cx, const Origin *origin)
{
    return (Builder){cx, NEW(cx, Region), origin};
}

Builder ir_begin_loop(const Builder *b, const Size *count)
{
    Builder body = ir_begin(b);
    const Size *last = count ? size_offset(size_if_positive(count), -1) : NULL;
    ir_declare_size(b->cx, ir_param(&body, DT_I64, &SCALAR_SHAPE), NULL, last);
    return body;
}

Value *ir_param(Builder *b, DType dtype, const Shape *shape)
{
    Value *param = ir_new_value(b->cx, b->region, dtype, shape);
    param->index = b->region->params.count;
    vec_push(b->cx, &b->region->params, param);
    return param;
}

Value *ir_size_param(Builder *b, const char *name)
{
    Value *param = ir_param(b, DT_I64, &SCALAR_SHAPE);
    ir_declare_size(b->cx, param, name, NULL);
    return param;
}

Value *ir_param_like(Builder *b, const Value *like, const Shape *shape)
{
    const Atom *symbol = !like->op && like->size ? size_as_atom(like->size) : NULL;
    const char *name = symbol ? symbol->name : NULL;
    if (ir_is_size_param(like))
        return ir_size_param(b, name);
    Value *param = ir_param(b, like->dtype, shape);
    if (name)
        param->size = size_symbol(b->cx, (Atom){.name = name, .value = param});
    return param;
}

typedef struct {
    const Region *region;
    ValueSet found;
} Captures;

static void note_use(void *state, Value *used)
{
    Captures *captures = state;
    if (used->region != captures->region)
        value_set_add(&captures->found, used);
}

static void note_with_sizes(Captures *captures, Values values)
{
    FOR_EACH (value, values) {
        note_use(captures, value);
        for (int axis = 0; axis < value->shape.rank; axis++)
            FOR_EACH (symbol, value->shape.dims[axis]->symbols)
                note_use(captures, symbol->value);
    }
}

Region *ir_end(Builder *b, Values yields)
{
    Region *region = b->region;
    region->yields = values_concat(b->cx, yields, NO_VALUES);
    Captures captures = {.region = region, .found.cx = b->cx};
    note_with_sizes(&captures, region->params);
    FOR_EACH (op, region->ops)
        ir_visit_uses(op, note_use, &captures);
    note_with_sizes(&captures, yields);
    region->captures = captures.found.values;
    return region;
}

static bool has_size(Context *cx, Values values, const Size *size)
{
    FOR_EACH (value, values)
        if (value->dtype == DT_I64 && value->shape.rank == 0 && ir_size_of(cx, value) == size)
            return true;
    return false;
}

Function *ir_end_function(Builder *b, const char *name, Values yields)
{
    Values all = values_concat(b->cx, yields, NO_VALUES);
    FOR_EACH (yield, yields) {
        for (int axis = 0; axis < yield->shape.rank; axis++) {
            const Size *dim = yield->shape.dims[axis];
            if (!ir_follows_from_params(dim) && !has_size(b->cx, all, dim))
                vec_push(b->cx, &all, ir_size(b, dim));
        }
    }
    return MAKE(b->cx, Function, .name = name, .origin = b->origin, .body = ir_end(b, all));
}

/* ---- Scalars as sizes ---- */

/* Hashes and generators are integer arithmetic too, but as polynomials they would only grow. */
static bool is_manageable(const Size *size, int depth)
{
    enum { MOST_TERMS = 16, HIGHEST_DEGREE = 6, DEEPEST = 6 };
    const int64_t largest = (int64_t)1 << 40;
    bool fits = depth <= DEEPEST && size->term_count <= MOST_TERMS;
    for (int i = 0; fits && i < size->term_count; i++) {
        const Term *term = &size->terms[i];
        fits = term->degree <= HIGHEST_DEGREE && term->coefficient < largest &&
               term->coefficient > -largest;
        for (int f = 0; fits && f < term->degree; f++) {
            const Atom *atom = term->factors[f];
            fits = (!atom->left || is_manageable(atom->left, depth + 1)) &&
                   (!atom->right || is_manageable(atom->right, depth + 1));
        }
    }
    return fits;
}

static const Size *arithmetic_size(Context *cx, const Op *op)
{
    static const Size *(*const binary[OP_COUNT])(const Size *, const Size *) = {
        [OP_ADD] = size_add, [OP_SUB] = size_sub, [OP_MUL] = size_mul,
        [OP_MIN] = size_min, [OP_MAX] = size_max, [OP_FLOORDIV] = size_floordiv,
    };
    if (op->kind == OP_CONST)
        return size_const(cx, op->attributes.data[0].i);
    if (op->kind == OP_NEG)
        return size_scale(ir_size_of(cx, op->operands.at[0]), -1);
    if (!binary[op->kind])
        return NULL;
    const Size *left = ir_size_of(cx, op->operands.at[0]);
    const Size *size = binary[op->kind](left, ir_size_of(cx, op->operands.at[1]));
    return is_manageable(size, 0) ? size : NULL;
}

/* What the op that defines a scalar says about its range. */
static void find_bounds(Context *cx, const Op *op, Atom *symbol)
{
    const Size *zero = size_const(cx, 0);
    if (op->kind == OP_CONVERT) {
        DType from = op->operands.at[0]->dtype;
        if (!dtype_is_float(from) && dtype_bytes(from) < 8) {
            symbol->low = size_const(cx, op_identity(OP_MAX, from).i);
            symbol->high = size_const(cx, op_identity(OP_MIN, from).i);
        }
    } else if (op->kind == OP_MOD) {
        const Size *divisor = ir_size_of(cx, op->operands.at[1]);
        if (size_proves_nonnegative(divisor)) {
            symbol->low = zero;
            symbol->high = size_positive_part(size_offset(divisor, -1));
        }
    } else if (op->kind == OP_AND) {
        FOR_EACH (operand, op->operands) {
            const Size *mask = ir_size_of(cx, operand);
            if (size_is_const(mask, NULL) && mask->constant >= 0) {
                symbol->low = zero;
                symbol->high = mask;
            }
        }
    }
}

const Size *ir_size_of(Context *cx, Value *value)
{
    ASSERT(value->dtype == DT_I64 && value->shape.rank == 0);
    const Size *formula = !value->size && value->op ? arithmetic_size(cx, value->op) : NULL;
    Fidelity fidelity = formula ? wrap_fidelity(cx, value->op, formula) : FORMULA_MISLEADS;
    if (fidelity != FORMULA_MISLEADS) {
        value->size = formula;
        value->fidelity = fidelity;
    }
    if (!value->size) {
        Atom symbol = {.value = value};
        if (value->op)
            find_bounds(cx, value->op, &symbol);
        value->size = size_symbol(cx, symbol);
    }
    return value->size;
}

Value *ir_size(Builder *b, const Size *size)
{
    const Atom *atom = size_as_atom(size);
    if (atom && atom->kind == ATOM_SYMBOL)
        return atom->value;
    if (size_is_const(size, NULL))
        return ir_int(b, size->constant);
    return ir_build(b, &(Op){.kind = OP_SIZE, .attributes.size = size}).at[0];
}
