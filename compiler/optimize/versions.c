/* An index such as x[i + k] or x[i * m + j] cannot be proved in range, but its extremes can be
 * tested before the loops. If they pass, a version of the nest runs in which the index neither
 * wraps around nor is checked, so it can be put in lanes and on threads. Otherwise the original
 * runs. Each test goes before the outermost loop that it can. */
#include "optimize/passes.h"

#include <math.h>

enum { HEAVIEST_NEST = 400, ARRAY_OP_WEIGHT = 25, MOST_BITS = 48, FEWEST_BITS = 12 };

/* A loop whose fast version is being built. */
typedef struct Nest {
    struct Nest *outer; /* the loop directly around it, if that has versions too */
    const Region *fast; /* the branch that holds it */
    const Atom *counter;
    Builder before;
    ValueSet tests;
} Nest;

typedef struct {
    Context *cx;
    Map expected; /* comparisons that hold for an ordinary index */
    Nest *nest;
    bool changed;
} Versioner;

/* ---- What to expect ---- */

static void expect(Versioner *v, const Value *condition)
{
    const Op *op = condition->op;
    if (!op || condition->shape.rank > 0 || map_get(&v->expected, op))
        return;
    if (op->kind == OP_AND) {
        map_put(v->cx, &v->expected, op, op);
        expect(v, op->operands.at[0]);
        expect(v, op->operands.at[1]);
    } else if ((op->kind == OP_LE || op->kind == OP_LT) && op->operands.at[0]->dtype == DT_I64) {
        map_put(v->cx, &v->expected, op, op);
    }
}

/* select(0 <= i, i, i + n) */
static bool wraps_index(const Op *op)
{
    const Op *test = op->kind == OP_SELECT ? ir_defined_by(op->operands.at[0], OP_LE) : NULL;
    Scalar low;
    return test && test->operands.at[1] == op->operands.at[1] &&
           ir_is_splat(test->operands.at[0], &low) && low.i == 0;
}

static void find_expected(Versioner *v, const Region *region)
{
    FOR_EACH (op, region->ops) {
        if (op->kind == OP_CHECK || wraps_index(op))
            expect(v, op->operands.at[0]);
        for (int k = 0; k < 2 && op->regions[k]; k++)
            find_expected(v, op->regions[k]);
    }
}

/* Roughly what a second copy would cost to compile. */
static int weight_of(const Region *region)
{
    int weight = 0;
    FOR_EACH (op, region->ops) {
        for (int k = 0; k < 2 && op->regions[k]; k++)
            weight += weight_of(op->regions[k]);
        const Value *data = op->operands.count ? vec_last(op->operands) : NULL;
        bool works_on_array =
            data && data->shape.rank > 0 && !op->regions[0] && op->kind != OP_SLICE && !is_view(op);
        weight += works_on_array ? ARRAY_OP_WEIGHT : 1;
    }
    return weight;
}

/* ---- Tests ---- */

/* A size that does not mention the counter and is at most `size` on every trip, or NULL. */
static const Size *least_over(const Size *size, const Atom *counter)
{
    const Size *slope, *rest;
    if (!size_split_linear(size, counter, &slope, &rest))
        return NULL;
    if (size_proves_nonnegative(slope))
        return rest;
    const Size *last = size_add(rest, size_mul(slope, counter->high));
    return size_proves_nonnegative(size_scale(slope, -1)) ? last : size_min(rest, last);
}

/* A bound on a size, if the symbols from outside the nest, which it collects, are within `limit`.
 */
static double magnitude(const Nest *nest, const Size *size, double limit, ValueSet *symbols)
{
    double sum = fabs((double)size->constant);
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        double product = fabs((double)term->coefficient);
        for (int f = 0; f < term->degree; f++) {
            const Atom *atom = term->factors[f];
            if (atom->kind != ATOM_SYMBOL) {
                product *= magnitude(nest, atom->left, limit, symbols);
            } else if (ir_region_defines(nest->fast, atom->value)) {
                product *= atom->high ? magnitude(nest, atom->high, limit, symbols) : INFINITY;
            } else {
                value_set_add(symbols, atom->value);
                product *= limit;
            }
        }
        sum += product;
    }
    return sum;
}

static void require(Nest *nest, Value *low, Value *high)
{
    value_set_add(&nest->tests, ir_binary(&nest->before, OP_LE, low, high));
}

/* Requires symbols small enough that the size cannot wrap, at the extremes or between them. */
static bool require_no_wrapping(Nest *nest, const Size *size)
{
    Builder *b = &nest->before;
    ValueSet symbols = {.cx = b->cx};
    int bits = MOST_BITS;
    while (bits >= FEWEST_BITS && magnitude(nest, size, ldexp(1, bits), &symbols) > 0x1p62)
        bits--;
    if (bits < FEWEST_BITS)
        return false;
    FOR_EACH (symbol, symbols.values) {
        require(nest, ir_int(b, -((int64_t)1 << bits)), symbol);
        require(nest, symbol, ir_int(b, (int64_t)1 << bits));
    }
    return true;
}

/* Adds to a loop's test what makes the comparison hold on every trip, if that is possible. */
static bool assume(Nest *innermost, OpKind kind, const Size *left, const Size *right)
{
    Nest *chosen = NULL;
    const Size *gap = size_offset(size_sub(right, left), -(kind == OP_LT)), *least = NULL;
    bool varies = false;
    for (Nest *nest = innermost; nest; nest = nest->outer) {
        varies |= size_uses(gap, nest->counter);
        gap = least_over(gap, nest->counter);
        if (!gap || ir_region_defines_size(nest->fast, gap) ||
            size_proves_lt(gap, size_const(gap->cx, 0)))
            break;
        chosen = varies ? nest : NULL; /* what does not vary is hoisted instead */
        least = gap;
    }
    if (!chosen || !require_no_wrapping(chosen, left) || !require_no_wrapping(chosen, right))
        return false;
    require(chosen, ir_int(&chosen->before, 0), ir_size(&chosen->before, least));
    return true;
}

static bool assume_comparison(Cloner *c, Builder *b, const Op *op)
{
    Versioner *v = c->state;
    Value *built = clone_op(c, b, op).at[0];
    Values x = clone_values(c, op->operands);
    if (!ir_is_splat(built, NULL) &&
        assume(v->nest, op->kind, ir_size_of(v->cx, x.at[0]), ir_size_of(v->cx, x.at[1])))
        clone_bind(c, op->results.at[0], ir_bool(b, true));
    return true;
}

/* ---- Versions ---- */

static bool rewrite(Cloner *c, Builder *b, const Op *op);

static void clone_versions(Cloner *c, Builder *b, const Op *op, Nest *outer)
{
    Versioner *v = c->state;
    Builder fast = ir_begin(b), original = ir_begin(b);
    Loop loop = loop_begin_copy(c, &fast, op, NULL);
    const Atom *counter = size_as_atom(ir_size_of(v->cx, loop_counter(&loop)));
    Nest nest = {outer, fast.region, counter, .before = *b, .tests.cx = v->cx};
    v->nest = &nest;
    clone_ops(c, &loop.body, op->regions[0]);
    v->nest = NULL;
    loop_end_copy(&loop, c, op, NULL);
    Region *fast_version = ir_end(&fast, clone_values(c, op->results));

    Value *test = ir_bool(b, true);
    FOR_EACH (part, nest.tests.values)
        test = ir_binary(b, OP_AND, test, part);
    /* The builder inlines the branch that a constant test picks. */
    Scalar always = {0};
    ir_is_splat(test, &always);
    c->rewrite = NULL;
    Region *fallback = always.i ? fast_version : ir_end(&original, clone_op(c, &original, op));
    c->rewrite = rewrite;
    clone_bind_all(c, op->results, ir_if(b, test, fast_version, fallback));
    v->changed |= !always.i;
}

static bool rewrite(Cloner *c, Builder *b, const Op *op)
{
    Versioner *v = c->state;
    if (!op->regions[0])
        return v->nest && op->kind != OP_AND && map_get(&v->expected, op) &&
               assume_comparison(c, b, op);
    Nest *outer = v->nest;
    v->nest = NULL;
    if (op->attributes.size && weight_of(op->regions[0]) <= HEAVIEST_NEST)
        clone_versions(c, b, op, outer);
    else
        clone_op(c, b, op);
    v->nest = outer;
    return true;
}

const Function *version_loops(Context *cx, const Function *function)
{
    Versioner v = {.cx = cx};
    find_expected(&v, function->body);
    if (v.expected.count == 0 || !has_loop(function->body))
        return function;
    Cloner c = {.cx = cx, .rewrite = rewrite, .state = &v};
    const Function *versioned = clone_function(&c, function);
    return v.changed ? versioned : function;
}
