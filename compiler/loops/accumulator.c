/* Recognises `total += term` or `best = max(best, term)`, through any branches and inner loops, in
 * a loop that does nothing else with `total`. Each trip can then start from the identity, and the
 * trips need no order. */
#include "loops/lowering.h"

static void count_use(void *state, Value *used)
{
    Lowering *l = state;
    int *count = map_get(&l->use_counts, used);
    if (!count && used->shape.rank == 0)
        map_put(l->planner.cx, &l->use_counts, used, count = NEW(l->planner.cx, int));
    if (count)
        ++*count;
}

void count_uses(Lowering *l, const Region *region)
{
    FOR_EACH (op, region->ops) {
        Op without_regions = *op;
        without_regions.regions[0] = NULL;
        ir_visit_uses(&without_regions, count_use, l);
        for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
            count_uses(l, op->regions[r]);
    }
    FOR_EACH (yield, region->yields)
        count_use(l, yield);
}

static int use_count(const Lowering *l, const Value *scalar)
{
    return *(int *)map_get(&l->use_counts, scalar);
}

static bool is_never_minus_zero(const Value *value, int depth)
{
    const Op *op = value->op;
    if (!dtype_is_float(value->dtype) || !op || depth == 0)
        return !dtype_is_float(value->dtype);
    Value **operands = op->operands.at;
    switch ((int)op->kind) {
    case OP_ABS: return true;
    case OP_MUL: return operands[0] == operands[1];
    case OP_SQRT: return is_never_minus_zero(operands[0], depth - 1);
    case OP_ADD:
        return is_never_minus_zero(operands[0], depth - 1) ||
               is_never_minus_zero(operands[1], depth - 1);
    default: return false;
    }
}

/* A running value of the total. */
typedef struct {
    const Value *value;
    bool is_link;
    Values sources;        /* the running values that it is made from */
    OpKind combiner;       /* OP_CONST if it only passes on one of its sources */
    const Value *compared; /* the term, in Python's min or max */
    int uses;              /* by other links */
} Link;

typedef struct {
    Lowering *lowering;
    Context *cx;
    const Value *start;
    Map links;
    VEC(Link *) used;
    OpKind combiner; /* OP_CONST until one is met */
    bool is_mixed;
    bool compares_zeros; /* of either sign, of which Python keeps the first */
} Chain;

static Link *link_of(Chain *c, const Value *value);

static void accept(Chain *c, Link *link, Values sources)
{
    FOR_EACH (source, sources)
        if (!link_of(c, source)->is_link)
            return;
    link->is_link = true;
    link->sources = values_concat(c->cx, sources, NO_VALUES);
}

/* `term if best < term else best`, which passes over a NaN term. It uses `best` twice. */
static void accept_extreme(Chain *c, Link *link, const Op *select)
{
    Value *term = select->operands.at[1], *best = select->operands.at[2];
    const Op *test = ir_defined_by(select->operands.at[0], OP_LT);
    if (!test || use_count(c->lowering, select->operands.at[0]) != 1)
        return;
    int side = values_find(test->operands, best);
    if (side < 0 || test->operands.at[!side] != term)
        return;
    accept(c, link, VALUES(best, best));
    link->combiner = side == 0 ? OP_MAX : OP_MIN;
    link->compared = term;
}

static Link *link_of(Chain *c, const Value *value)
{
    Link *link = map_get(&c->links, value);
    if (link)
        return link;
    link = MAKE(c->cx, Link, .value = value, .is_link = value == c->start, .combiner = OP_CONST);
    map_put(c->cx, &c->links, value, link);
    const Op *op = value->op;
    if (!op || !ir_region_defines(c->start->region, value))
        return link;

    Value **operands = op->operands.at;
    if (op->kind == OP_ADD || op->kind == OP_SUB || op->kind == OP_MIN || op->kind == OP_MAX) {
        accept(c, link, VALUES(operands[0]));
        if (!link->is_link && op->kind != OP_SUB)
            accept(c, link, VALUES(operands[1]));
        link->combiner = op->kind == OP_SUB ? OP_ADD : op->kind;
    } else if (op->kind == OP_SELECT) {
        accept(c, link, VALUES(operands[1], operands[2]));
        if (!link->is_link)
            accept_extreme(c, link, op);
    } else if (op->kind == OP_IF) {
        accept(c, link,
               VALUES(op->regions[0]->yields.at[value->index],
                      op->regions[1]->yields.at[value->index]));
    } else if ((op->kind == OP_FOR || op->kind == OP_WHILE) &&
               value->index < op->regions[0]->params.count - 1 &&
               link_of(c, operands[value->index])->is_link) {
        link_of(c, op->regions[0]->params.at[value->index + 1])->is_link = true;
        accept(c, link, VALUES(operands[value->index], op->regions[0]->yields.at[value->index]));
    }
    return link;
}

static void use_link(Chain *c, const Value *value)
{
    Link *link = link_of(c, value);
    if (link->uses++)
        return;
    vec_push(c->cx, &c->used, link);
    if (link->combiner != OP_CONST) {
        c->is_mixed |= c->combiner != OP_CONST && c->combiner != link->combiner;
        c->combiner = link->combiner;
    }
    c->compares_zeros |= link->compared && !is_never_minus_zero(link->compared, 4);
    FOR_EACH (source, link->sources)
        use_link(c, source);
}

/* Whether no zero can replace the value, so that it does not matter which zero comes first. */
static bool outranks_zeros(const Lowering *l, const Value *initial, OpKind combiner)
{
    Scalar known;
    if (ir_is_splat(initial, &known))
        return combiner == OP_MAX ? known.f >= 0 : known.f <= 0;
    return map_get(&l->running_totals, initial) != NULL;
}

bool is_accumulator(Lowering *l, const Op *loop, int carried, OpKind *combiner)
{
    const Region *body = loop->regions[0];
    Chain c = {.lowering = l,
               .cx = l->planner.cx,
               .start = body->params.at[carried + 1],
               .combiner = OP_CONST};
    if (!l->planner.fuse || loop->kind != OP_FOR || c.start->shape.rank ||
        ir_is_size_param(c.start) || !link_of(&c, body->yields.at[carried])->is_link)
        return false;
    use_link(&c, body->yields.at[carried]);
    FOR_EACH (link, c.used)
        if (link->uses != use_count(l, link->value))
            return false;
    if (c.is_mixed || c.combiner == OP_CONST || !link_of(&c, c.start)->uses)
        return false;
    if (c.compares_zeros && !outranks_zeros(l, loop->operands.at[carried], c.combiner))
        return false;
    FOR_EACH (link, c.used)
        map_put(c.cx, &l->running_totals, link->value, link);
    *combiner = c.combiner;
    return true;
}
