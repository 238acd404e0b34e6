/* The innermost loop of a matrix product that was written out, `total += a[i, k] * b[k, j]`,
 * becomes a contraction of a row with a column. Stacking and batching then turn the loops around it
 * into one product. Other sums of products stay as loops, which serve them as well. */
#include "optimize/passes.h"

/* One side of the term: an element that moves with the counter, perhaps scaled. */
typedef struct {
    Value *array, *scale;
    Window swept;
} Factor;

static bool match_factor(Context *cx, const Op *loop, const Value *value, Factor *factor)
{
    const Region *body = loop->regions[0];
    const Op *scaling = ir_defined_by(value, OP_MUL);
    for (int side = 0; scaling && side < 2; side++) {
        if (!ir_region_defines(body, scaling->operands.at[side])) {
            factor->scale = scaling->operands.at[side];
            value = scaling->operands.at[!side];
        }
    }
    const Op *load = ir_defined_by(value, OP_SLICE);
    if (!load || ir_region_defines(body, load->operands.at[0]))
        return false;
    factor->array = load->operands.at[0];
    return swept_window(cx, loop, load->attributes.window, &factor->swept) >= 0;
}

static bool is_counter(const Atom *symbol)
{
    return symbol->high && !symbol->value->op;
}

/* The counters of outer loops that choose the vector, also through the rows that it is part of. */
static void find_counters(const Value *array, const Window *window, ValueSet *counters)
{
    for (int k = 0; k < window->rank; k++)
        FOR_EACH (symbol, window->axes[k].start->symbols)
            if (is_counter(symbol))
                value_set_add(counters, symbol->value);
    if (ir_defined_by(array, OP_SLICE))
        find_counters(array->op->operands.at[0], array->op->attributes.window, counters);
}

/* Whether each vector is used again as some outer loop moves the other. */
static bool is_matrix_product(Context *cx, const Op *loop, const Factor *factors)
{
    FOR_EACH (symbol, loop->attributes.size->symbols)
        if (is_counter(symbol))
            return false;
    ValueSet counters[2] = {{.cx = cx}, {.cx = cx}};
    for (int side = 0; side < 2; side++)
        find_counters(factors[side].array, &factors[side].swept, &counters[side]);
    bool has_own[2] = {false, false};
    for (int side = 0; side < 2; side++)
        FOR_EACH (counter, counters[side].values)
            has_own[side] |= values_find(counters[!side].values, counter) < 0;
    return has_own[0] && has_own[1];
}

static bool contract(Builder *b, const Op *loop, Values *results)
{
    const Region *body = loop->regions[0];
    if (loop->kind != OP_FOR || body->effects || body->yields.count != 1 ||
        carried_count(loop) != 1)
        return false;
    const Op *sum = body->yields.at[0]->op;
    if (!sum || (sum->kind != OP_ADD && sum->kind != OP_SUB) ||
        sum->operands.at[0] != loop_carried(loop).at[0] || sum->results.at[0]->shape.rank > 0 ||
        !dtype_is_float(sum->results.at[0]->dtype))
        return false;
    const Op *term = ir_defined_by(sum->operands.at[1], OP_MUL);
    Factor factors[2] = {0};
    if (!term || !match_factor(b->cx, loop, term->operands.at[0], &factors[0]) ||
        !match_factor(b->cx, loop, term->operands.at[1], &factors[1]) ||
        !is_matrix_product(b->cx, loop, factors))
        return false;

    b->origin = term->origin;
    Value *vectors[2];
    for (int side = 0; side < 2; side++) {
        vectors[side] = ir_slice(b, factors[side].array, &factors[side].swept);
        if (factors[side].scale)
            vectors[side] = ir_binary(b, OP_MUL, factors[side].scale, vectors[side]);
    }
    Value *product = ir_contract(b, vectors[0], AXES(0), vectors[1], AXES(0), 0, false);
    vec_push(b->cx, results, ir_binary(b, sum->kind, loop->operands.at[0], product));
    return true;
}

const Function *find_matrix_products(Context *cx, const Function *function)
{
    return rewrite_loops(cx, function, contract);
}
