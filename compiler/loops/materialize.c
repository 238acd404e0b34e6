/* Decides which arrays of a region get memory. A formula is inlined into its readers unless that
 * would repeat costly work, or would read an array after it has been overwritten in place. */
#include "loops/plan.h"

#include <limits.h>

enum {
    NEVER = INT_MAX,
    CHEAP_TO_SHARE = 3,  /* the most instructions that are repeated for another reader */
    CHEAP_TO_REPEAT = 1, /* or for every element of a broadcast */
    MOST_COST = 1 << 20,
};

/* How a value's elements are asked for. */
typedef struct {
    const void *context; /* stands for a loop nest and an index in it */
    bool shared;         /* in several contexts */
    bool repeated;       /* the same element on many trips of a loop */
    bool from_region;    /* by a region inside this one */
    bool as_memory;      /* through strides */
    int position;        /* of the last op that asks */
} Demand;

typedef struct {
    Decision decision;
    int users, last_use;
    int cost;        /* of one element, with all that would be inlined into it */
    int source_rank; /* the most long axes in any array that it would read */
    int expires;     /* the first position at which such an array is overwritten */
    bool must_store;
    Demand demand;
} Facts;

typedef struct {
    Plan *plan;
    Context *cx;
    int position;
    Map facts;
} Analysis;

static Facts *facts_of(const Analysis *a, const Value *value)
{
    return map_get(&a->facts, value);
}

static void introduce(Analysis *a, Value *value)
{
    if (value->shape.rank == 0)
        return;
    const Decision *earlier = decision_of(a->plan, value);
    Facts *facts = MAKE(a->cx, Facts, .last_use = -1, .expires = NEVER, .demand.position = -1,
                        .decision = {.taken_at = -1, .recompute = earlier && earlier->recompute});
    map_put(a->cx, &a->facts, value, facts);
    map_put(a->cx, &a->plan->decisions, value, &facts->decision);
}

static bool is_inlinable(const Value *value)
{
    return value->op && op_form(value->op) != FORM_WHOLE;
}

/* ---- Ownership ---- */

static void note_use(void *state, Value *used)
{
    Analysis *a = state;
    Facts *facts = facts_of(a, used);
    if (facts && facts->last_use != a->position) {
        facts->users++;
        facts->last_use = a->position;
    }
}

static void add_wanted_from_outside(ValueSet *wanted, const Region *region, Values candidates)
{
    FOR_EACH (candidate, candidates) {
        while (candidate->region == region && candidate->op && op_is_alias(candidate->op))
            candidate = candidate->op->operands.at[0];
        if (candidate->shape.rank && candidate->region != region)
            value_set_add(wanted, candidate);
    }
}

Values op_wanted_arrays(Context *cx, const Op *op)
{
    if (op->kind == OP_FOR || op->kind == OP_WHILE)
        return op->operands;
    if (op->kind == OP_IF) {
        ValueSet wanted = {.cx = cx};
        for (int r = 0; r < 2; r++) {
            FOR_EACH (inner, op->regions[r]->ops)
                add_wanted_from_outside(&wanted, op->regions[r], op_wanted_arrays(cx, inner));
            add_wanted_from_outside(&wanted, op->regions[r], op->regions[r]->yields);
        }
        return wanted.values;
    }
    bool overwrites = op->kind == OP_UPDATE || op->kind == OP_SCATTER ||
                      (op->kind == OP_CONCAT && op_is_append(op));
    return overwrites && op_form(op) == FORM_WHOLE ? values_slice(op->operands, 0, 1) : NO_VALUES;
}

/* Lets `taker` (NULL for the yields) have the value's memory, if nothing needs it afterwards. */
static bool try_to_take(Analysis *a, const Op *taker, Value *value)
{
    Facts *facts = facts_of(a, value);
    bool is_loop = taker && (taker->kind == OP_FOR || taker->kind == OP_WHILE);
    if (!facts || facts->last_use > a->position || facts->decision.taken_at >= 0 ||
        (is_loop && values_find(taker->regions[0]->captures, value) >= 0))
        return false;

    const Op *op = value->region == a->plan->region ? value->op : NULL;
    if (op && op_is_alias(op) && !facts->must_store && !(taker && taker->kind == OP_IF)) {
        /* A reshape that merges axes needs its operand in memory anyway. */
        Facts *inner = facts_of(a, op->operands.at[0]);
        if (inner && op_merges_axes(op))
            inner->must_store = true;
        if (!try_to_take(a, taker, op->operands.at[0]))
            return false;
    } else if (op && ((op_form(op) == FORM_VIEW && !facts->must_store) || op->kind == OP_CONST)) {
        return false;
    } else {
        facts->must_store = true;
    }
    facts->decision.taken_at = a->position;
    return true;
}

/* ---- Cost ---- */

static int own_cost(const Op *op)
{
    switch ((int)op->kind) {
    case OP_APPLY:
    case OP_FLOORDIV:
    case OP_MOD: return 20;
    case OP_DIV:
    case OP_STRONG_DIV:
    case OP_SQRT: return 6;
    case OP_GATHER: /* of whole rows, it is as good as reading a copy of them */
        return shape_long_axes(&op->results.at[0]->shape) >
                       shape_long_axes(&vec_last(op->operands)->shape)
                   ? 1
                   : 4;
    case OP_REDUCE:
    case OP_CONTRACT: return 4;
    case OP_STRONG_MUL:
    case OP_UPDATE: return 2;
    case OP_NEG: return 0;
    case OP_CONCAT: return dim_is_short(op->results.at[0]->shape.dims[op->attributes.axis]) ? 0 : 2;
    default: return op_form(op) == FORM_VIEW ? 0 : 1;
    }
}

/* Whether the op reads each element of its operand for many of its own. */
static bool repeats_operand(const Op *op, int operand)
{
    if (op->kind == OP_BROADCAST)
        return shape_long_axes(&op->results.at[0]->shape) >
               shape_long_axes(&op->operands.at[0]->shape);
    if (op->kind == OP_GATHER || op->kind == OP_SCATTER) {
        int first_index = op->kind == OP_GATHER ? 1 : 2;
        const Shape *indexed =
            op->kind == OP_GATHER ? &op->results.at[0]->shape : &op->operands.at[1]->shape;
        return operand == 0 ||
               (operand >= first_index &&
                shape_long_axes(indexed) > shape_long_axes(&op->operands.at[operand]->shape));
    }
    if (op->kind != OP_CONTRACT)
        return false;
    FoldSpace space = fold_space(op);
    for (int axis = 0; axis < space.rank; axis++)
        if (!dim_is_short(space.extents[axis]) && axes_find(&space.labels[operand], axis) < 0)
            return true;
    return false;
}

static void estimate(Analysis *a, const Op *op, Facts *facts)
{
    facts->cost = own_cost(op);
    for (int i = 0; i < op->operands.count; i++) {
        Value *operand = op->operands.at[i];
        const Facts *inner = facts_of(a, operand);
        bool inlined =
            inner && operand->region == op->parent && is_inlinable(operand) && !inner->must_store;
        int rank = inlined ? inner->source_rank : shape_long_axes(&operand->shape);
        facts->source_rank = rank > facts->source_rank ? rank : facts->source_rank;
        if (!inner)
            continue;
        int ends[] = {inner->decision.taken_at, inlined ? inner->expires : NEVER};
        for (int e = 0; e < COUNT_OF(ends); e++)
            if (ends[e] > a->position && ends[e] < facts->expires)
                facts->expires = ends[e];
        bool is_spread =
            op->kind == OP_BROADCAST && !shape_equal(&operand->shape, &op->results.at[0]->shape);
        bool will_be_stored = inner->cost > CHEAP_TO_SHARE && !inner->decision.recompute &&
                              (inner->users > 1 || is_spread);
        if (inlined && !will_be_stored && !repeats_operand(op, i) && facts->cost < MOST_COST)
            facts->cost += inner->cost;
    }
    facts->decision.expands =
        facts->source_rank > 0 && shape_long_axes(&op->results.at[0]->shape) > facts->source_rank;
}

/* ---- Demand ---- */

static void demand(Analysis *a, const Value *value, Demand more)
{
    Facts *facts = facts_of(a, value);
    if (!facts)
        return;
    Demand *d = &facts->demand;
    d->shared |= more.shared || (d->context && d->context != more.context);
    d->context = more.context;
    d->repeated |= more.repeated;
    d->from_region |= more.from_region;
    d->as_memory |= more.as_memory;
    d->position = more.position > d->position ? more.position : d->position;
}

/* Whether the value would be read after an array in its formula has been overwritten. An update
 * deals with its own reads, and nothing is overwritten at the yields. */
static bool outlives_its_source(const Analysis *a, const Facts *facts)
{
    Ops ops = a->plan->region->ops;
    if (facts->expires >= ops.count)
        return false;
    bool is_control = op_info(ops.at[facts->expires]->kind)->class == CLASS_CONTROL;
    return facts->demand.position > facts->expires - is_control;
}

/* NULL if the value is to be inlined. */
static const char *reason_to_store(const Analysis *a, const Op *op, Facts *facts)
{
    const Demand *d = &facts->demand;
    bool may_recompute = facts->decision.expands;
    facts->decision.expands = false;
    if (op_form(op) == FORM_WHOLE)
        return "computed as a whole";
    if (facts->must_store)
        return facts->decision.taken_at < 0 ? "reshaped" : "yielded or updated in place";
    if (outlives_its_source(a, facts))
        return "its source is overwritten before it is read";
    if (op_form(op) == FORM_VIEW)
        return d->as_memory && op->kind == OP_IOTA ? "read by a matrix product" : NULL;
    if (d->as_memory)
        return "read by a matrix product";
    if (!a->plan->planner->fuse)
        return op->kind == OP_CONVERT ? NULL : "fusion is off";
    if (d->from_region && facts->cost > 0)
        return "read inside a loop or branch";
    if (d->repeated && facts->cost > CHEAP_TO_REPEAT)
        return "each element is read many times";
    if (!d->shared || facts->cost <= CHEAP_TO_SHARE || facts->decision.recompute)
        return NULL;
    facts->decision.expands = may_recompute;
    return "read in several loops or at several indexes";
}

/* Whether the op reads two operands at one index. */
static bool reads_alike(const Op *op, int first, int second)
{
    if (op->kind != OP_CONTRACT)
        return op_is_elementwise(op->kind) || op->kind == OP_CHECK || first == second;
    Axes labels[] = {op->attributes.axes, op->attributes.right_axes};
    bool alike = labels[first].count == labels[second].count;
    for (int axis = 0; alike && axis < labels[first].count; axis++)
        alike = labels[first].at[axis] == labels[second].at[axis];
    return alike;
}

static void demand_operands(Analysis *a, const Op *op, Demand own)
{
    bool is_product = op_is_matrix_product(op);
    for (int i = 0; i < op->operands.count; i++) {
        Value *operand = op->operands.at[i];
        Facts *facts = facts_of(a, operand);
        if (!facts)
            continue;
        bool takes_it = facts->decision.taken_at == a->position &&
                        values_find(op->operands, operand) == i &&
                        values_find(op_wanted_arrays(a->cx, op), operand) == i;
        if (takes_it)
            continue;
        Demand passed = own;
        if (!op_is_elementwise(op->kind))
            passed.context = &op->operands.at[reads_alike(op, 0, i) ? 0 : i];
        passed.repeated |= repeats_operand(op, i);
        passed.as_memory |= is_product;
        facts->must_store |= op_merges_axes(op);
        demand(a, operand, passed);
    }
    for (int r = 0; r < COUNT_OF(op->regions) && op->regions[r]; r++)
        FOR_EACH (captured, op->regions[r]->captures)
            demand(a, captured,
                   (Demand){.context = op, .from_region = true, .position = a->position});
}

static void decide(Analysis *a, const Op *op)
{
    Demand own = {.context = op, .position = a->position};
    FOR_EACH (result, op->results) {
        Facts *facts = facts_of(a, result);
        if (!facts)
            continue;
        facts->decision.reason = reason_to_store(a, op, facts);
        facts->decision.stored = facts->decision.reason != NULL;
        if (!facts->decision.stored)
            own = facts->demand;
    }
    if (own.context)
        demand_operands(a, op, own);
}

void plan_materialize(Plan *plan)
{
    const Region *region = plan->region;
    Ops ops = region->ops;
    Analysis a = {.plan = plan, .cx = plan->planner->cx};
    FOR_EACH (value, plan->owned) {
        introduce(&a, value);
        facts_of(&a, value)->decision.stored = true;
    }
    for (a.position = 0; a.position < ops.count; a.position++) {
        ir_visit_uses(ops.at[a.position], note_use, &a);
        FOR_EACH (result, ops.at[a.position]->results)
            introduce(&a, result);
    }
    FOR_EACH (yield, region->yields)
        note_use(&a, yield);

    for (a.position = 0; a.position < ops.count; a.position++)
        FOR_EACH (wanted, op_wanted_arrays(a.cx, ops.at[a.position]))
            try_to_take(&a, ops.at[a.position], wanted);
    for (int i = 0; i < region->yields.count; i++)
        if (!try_to_take(&a, NULL, region->yields.at[i]))
            demand(&a, region->yields.at[i],
                   (Demand){.context = &region->yields.at[i], .position = ops.count});

    for (a.position = 0; a.position < ops.count; a.position++) {
        const Op *op = ops.at[a.position];
        if (op_form(op) != FORM_WHOLE && op->results.at[0]->shape.rank)
            estimate(&a, op, facts_of(&a, op->results.at[0]));
    }
    for (a.position = ops.count - 1; a.position >= 0; a.position--)
        decide(&a, ops.at[a.position]);
}
