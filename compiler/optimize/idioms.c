/* Patterns of a few ops that have a cheaper form. They wait until here because they depend on how
 * often a value is used, which the builder cannot know. */
#include "ir/element.h"
#include "optimize/passes.h"

typedef struct {
    Tally uses;
    bool changed;
} Matcher;

static void count_uses(Tally *uses, const Region *region)
{
    tally_uses(uses, region);
    FOR_EACH (op, region->ops)
        for (int k = 0; k < 2 && op->regions[k]; k++)
            count_uses(uses, op->regions[k]);
}

static bool is_used_once(Cloner *c, const Value *value)
{
    return *tally_of(&((Matcher *)c->state)->uses, value) == 1;
}

/* x[w] = x[w] + v, which need not read x apart from the update. */
static Value *accumulate(Cloner *c, Builder *b, const Op *update)
{
    Value *x = update->operands.at[0], *part = update->operands.at[1];
    const Op *sum = part->op;
    if (update->attributes.accumulate || !sum || (sum->kind != OP_ADD && sum->kind != OP_SUB) ||
        !is_used_once(c, part))
        return NULL;
    for (int side = 0; side < (sum->kind == OP_ADD ? 2 : 1); side++) {
        const Op *old = ir_defined_by(sum->operands.at[side], OP_SLICE);
        if (!old || old->operands.at[0] != x ||
            !window_equal(old->attributes.window, update->attributes.window))
            continue;
        Value *term = clone_value(c, sum->operands.at[!side]);
        Window window = clone_window(c, update->attributes.window);
        return ir_update(b, clone_value(c, x), &window,
                         sum->kind == OP_SUB ? ir_unary(b, OP_NEG, term) : term, true);
    }
    return NULL;
}

/* Describes as a window the leading indexes that are fixed or that step along the axes of their
 * common shape, in order. Returns how many those are, or 0 unless they span every axis. */
static int leading_window(Context *cx, Values indexes, Window *window)
{
    const Shape *shape = &indexes.at[0]->shape;
    Positions positions = ir_positions(cx, shape);
    int spanned = 0, count = 0;
    FOR_EACH (index, indexes) {
        const Size *rest = ir_element_size(cx, index, &positions), *slope = NULL;
        for (int k = 0; rest && k < shape->rank; k++) {
            const Atom *position = size_as_atom(positions.along[k]);
            if (!size_uses(rest, position))
                continue;
            bool steps = !slope && k == spanned && size_split_linear(rest, position, &slope, &rest);
            if (!steps || !size_is_const(slope, NULL))
                rest = NULL;
        }
        if (!rest)
            break;
        window->axes[count++] = (WindowAxis){rest, slope, slope ? shape->dims[spanned++] : NULL};
    }
    return spanned == shape->rank ? count : 0;
}

/* x[i, j[i]] = v[i] as a choice at each element, which fuses with whatever computes x. */
static Value *scatter_as_select(Builder *b, Value *x, Values picked, Value *parts, bool adds)
{
    Axes rows = axes_range(0, picked.at[0]->shape.rank), part_axes = rows;
    Value *is_hit = ir_bool(b, true);
    for (int i = 0; i < picked.count; i++) {
        Value *here = ir_binary(b, OP_EQ, ir_broadcast(b, picked.at[i], &x->shape, rows),
                                ir_iota(b, DT_I64, &x->shape, rows.count + i));
        is_hit = ir_binary(b, OP_AND, is_hit, here);
    }
    for (int k = rows.count + picked.count; k < x->shape.rank; k++)
        axes_push(&part_axes, k);
    Value *spread = ir_broadcast(b, parts, &x->shape, part_axes);
    return ir_select(b, is_hit, adds ? ir_binary(b, OP_ADD, x, spread) : spread, x);
}

/* Whether every element of the array is computed just for this use. */
static bool is_fresh(Cloner *c, const Value *array, const Op *user)
{
    return ir_defined_by(array, OP_BROADCAST) ||
           (array->op && op_is_elementwise(array->op->kind) && array->region == user->parent &&
            is_used_once(c, array));
}

static Value *index_by_window(Cloner *c, Builder *b, const Op *op)
{
    Values operands = clone_values(c, op->operands);
    Value *x = operands.at[0];
    Values indexes = values_slice(operands, op->kind == OP_GATHER ? 1 : 2, operands.count);
    Window whole = window_whole(c->cx, &x->shape), window = whole;
    int regular = leading_window(c->cx, indexes, &window);
    if (regular == indexes.count)
        return op->kind == OP_GATHER
                   ? ir_slice(b, x, &window)
                   : ir_update(b, x, &window, operands.at[1], op->attributes.accumulate);
    if (op->kind == OP_GATHER || regular == 0 || !window_equal(&window, &whole) ||
        !is_fresh(c, op->operands.at[0], op))
        return NULL;
    return scatter_as_select(b, x, values_slice(indexes, regular, indexes.count), operands.at[1],
                             op->attributes.accumulate);
}

/* np.sum(a[:, :, None] * b, axis=1), where each factor has an axis that the other lacks. */
static Value *sum_as_contraction(Cloner *c, Builder *b, const Op *sum)
{
    Value *terms = sum->operands.at[0];
    const Op *product = terms->op;
    if (sum->attributes.combiner != OP_ADD || !dtype_is_float(terms->dtype) || !product ||
        (product->kind != OP_MUL && product->kind != OP_STRONG_MUL) || !is_used_once(c, terms))
        return NULL;
    int result_rank = sum->results.at[0]->shape.rank;
    Axes label_of = {0}, labels[2] = {0};
    for (int k = 0, kept = 0, summed = result_rank; k < terms->shape.rank; k++)
        axes_push(&label_of, axes_find(&sum->attributes.axes, k) < 0 ? kept++ : summed++);
    Value *factors[2];
    for (int side = 0; side < 2; side++) {
        const Op *broadcast = ir_defined_by(product->operands.at[side], OP_BROADCAST);
        if (!broadcast)
            return NULL;
        Value *source = broadcast->operands.at[0];
        for (int k = 0; k < source->shape.rank; k++) {
            if (size_is(source->shape.dims[k], 1))
                return NULL;
            axes_push(&labels[side], label_of.at[broadcast->attributes.axes.at[k]]);
        }
        factors[side] = clone_value(c, source);
    }
    for (int label = 0; label < terms->shape.rank; label++) {
        int holders = (axes_find(&labels[0], label) >= 0) + (axes_find(&labels[1], label) >= 0);
        if (holders < (label < result_rank ? 1 : 2))
            return NULL;
    }
    return ir_contract(b, factors[0], labels[0], factors[1], labels[1], result_rank,
                       product->kind == OP_STRONG_MUL);
}

/* np.diag(a @ b) and np.trace(a @ b), which need only the products of matching rows and columns. */
static Value *diagonal_of_product(Cloner *c, Builder *b, const Op *gather)
{
    Value **operands = gather->operands.at;
    const Op *product = ir_defined_by(operands[0], OP_CONTRACT);
    if (!product || operands[0]->shape.rank != 2 || gather->operands.count != 3 ||
        operands[1] != operands[2] || !ir_defined_by(operands[1], OP_IOTA) ||
        operands[1]->shape.rank != 1 || !is_used_once(c, operands[0]) ||
        product->parent != gather->parent)
        return NULL;
    Axes labels[] = {product->attributes.axes, product->attributes.right_axes};
    Value *factors[2];
    for (int side = 0; side < 2; side++) {
        if ((axes_find(&labels[side], 0) < 0) == (axes_find(&labels[side], 1) < 0))
            return NULL;
        factors[side] = clone_value(c, product->operands.at[side]);
        Window window = window_whole(c->cx, &factors[side]->shape);
        for (int k = 0; k < labels[side].count; k++) {
            if (labels[side].at[k] < 2)
                window.axes[k].length = clone_size(c, operands[1]->shape.dims[0]);
            labels[side].at[k] -= labels[side].at[k] > 0;
        }
        factors[side] = ir_slice(b, factors[side], &window);
    }
    return ir_contract(b, factors[0], labels[0], factors[1], labels[1], 1,
                       product->attributes.strong);
}

/* Whether both branches make a result by updates that differ only in the scalar that they store. */
static bool stores_in_one_place(Cloner *c, const Op *branch, int index)
{
    const Op *updates[2];
    for (int k = 0; k < 2; k++) {
        const Value *yield = branch->regions[k]->yields.at[index];
        updates[k] = ir_defined_by(yield, OP_UPDATE);
        if (!updates[k] || yield->region != branch->regions[k] || !is_used_once(c, yield) ||
            updates[k]->operands.at[1]->shape.rank > 0)
            return false;
    }
    const Attributes *a = &updates[0]->attributes, *other = &updates[1]->attributes;
    return updates[0]->operands.at[0] == updates[1]->operands.at[0] &&
           a->accumulate == other->accumulate && window_equal(a->window, other->window);
}

/* `if c: x[i] = a else: x[i] = b` chooses a scalar and then stores it. */
static bool store_after_branch(Cloner *c, Builder *b, const Op *op)
{
    Values stored = {0};
    FOR_EACH (result, op->results)
        if (stores_in_one_place(c, op, result->index))
            vec_push(c->cx, &stored, result);
    if (stored.count == 0)
        return false;
    Region *branches[2];
    for (int k = 0; k < 2; k++) {
        Builder inside = ir_begin(b);
        Values yields = clone_ops(c, &inside, op->regions[k]);
        FOR_EACH (result, stored)
            yields.at[result->index] =
                clone_value(c, op->regions[k]->yields.at[result->index]->op->operands.at[1]);
        branches[k] = ir_end(&inside, yields);
    }
    clone_bind_all(c, op->results,
                   ir_if(b, clone_value(c, op->operands.at[0]), branches[0], branches[1]));
    FOR_EACH (result, stored) {
        const Op *update = op->regions[0]->yields.at[result->index]->op;
        Window window = clone_window(c, update->attributes.window);
        clone_bind(c, result,
                   ir_update(b, clone_value(c, update->operands.at[0]), &window,
                             clone_value(c, result), update->attributes.accumulate));
    }
    return ((Matcher *)c->state)->changed = true;
}

/* Whether a branch only compares a few elements that surely exist. */
static bool is_short_test(const Op *branch, int *budget)
{
    FOR_EACH (result, branch->results)
        if (result->dtype != DT_BOOL || result->shape.rank)
            return false;
    for (int k = 0; k < 2; k++) {
        FOR_EACH (op, branch->regions[k]->ops) {
            if (op->kind == OP_CONST || op->kind == OP_SIZE)
                continue;
            bool is_quick = op->kind == OP_IF      ? is_short_test(op, budget)
                            : op->kind == OP_SLICE ? !ir_is_partial(op)
                                                   : ir_is_cheap(op);
            if (!is_quick || op->results.at[0]->shape.rank || --*budget < 0)
                return false;
        }
    }
    return true;
}

/* `x[i] > 0 and x[i + 1] > 0` as one condition, which is one branch to mispredict. */
static bool test_without_branch(Cloner *c, Builder *b, const Op *op)
{
    int budget = 8;
    if (op->effects || !is_short_test(op, &budget))
        return false;
    Values then = clone_ops(c, b, op->regions[0]), otherwise = clone_ops(c, b, op->regions[1]);
    FOR_EACH (result, op->results)
        clone_bind(c, result,
                   ir_select(b, clone_value(c, op->operands.at[0]), then.at[result->index],
                             otherwise.at[result->index]));
    return ((Matcher *)c->state)->changed = true;
}

static bool replace(Cloner *c, Builder *b, const Op *op)
{
    if (op->kind == OP_IF)
        return test_without_branch(c, b, op) || store_after_branch(c, b, op);
    Value *better = NULL;
    if (op->kind == OP_UPDATE)
        better = accumulate(c, b, op);
    else if (op->kind == OP_GATHER || op->kind == OP_SCATTER)
        better = index_by_window(c, b, op);
    else if (op->kind == OP_REDUCE)
        better = sum_as_contraction(c, b, op);
    if (!better && op->kind == OP_GATHER)
        better = diagonal_of_product(c, b, op);
    if (!better)
        return false;
    clone_bind(c, op->results.at[0], better);
    ((Matcher *)c->state)->changed = true;
    return true;
}

const Function *replace_idioms(Context *cx, const Function *function)
{
    Matcher matcher = {.uses.cx = cx};
    count_uses(&matcher.uses, function->body);
    Cloner c = {.cx = cx, .rewrite = replace, .state = &matcher};
    const Function *replaced = clone_function(&c, function);
    return matcher.changed ? replaced : function;
}
