/* Chooses what to save, as a minimum cut in the graph of a region's primal values.
 *
 * The sinks are what the reverse reads. The sources are what it cannot compute again, or should
 * not: carried values, reads of a version that is not yet restored when they are wanted, and small
 * costly results. A version is never saved; cutting a thread at its start stands for undoing it.
 *
 * Time in the reverse is told by position: op k is transposed at 2k, and if it is a link, undone
 * just before that, at 2k + 1. */
#include "ir/loop.h"
#include "transform/cut.h"
#include "transform/plan.h"

typedef struct {
    Value *value;
    int index;        /* in the graph */
    int first_wanted; /* the highest position at which it may be */
} Node;

typedef struct {
    Planner *planner;
    const Plan *plan;
    const Region *region;
    CutGraph graph;
    Map nodes;
    VEC(Node *) all;
    Map restored_at; /* version to the position of the link that replaces it */
    Map varying;     /* values that depend on something that the region overwrites */
    Map computed;    /* values that the primal needs anyway */
} Saving;

/* ---- Costs ---- */

enum { TYPICAL_SIZE = 1000, GREATEST_COST_BITS = 40 };

static int64_t times(int64_t cost, int64_t factor)
{
    const int64_t greatest = (int64_t)1 << GREATEST_COST_BITS;
    return factor > greatest / cost ? greatest : cost * (factor > 1 ? factor : 1);
}

/* All unknown sizes are taken to be alike, but n - 2 is still less than n. */
static int64_t estimated_size(const Size *size)
{
    int64_t constant = size_if_positive(size)->constant;
    if (size_is_const(size, NULL))
        return constant;
    return TYPICAL_SIZE + (constant > -TYPICAL_SIZE / 2 && constant < TYPICAL_SIZE ? constant : 0);
}

static int64_t estimated_bytes(const Value *value)
{
    int64_t bytes = dtype_bytes(value->dtype);
    for (int axis = 0; axis < value->shape.rank; axis++)
        bytes = times(bytes, estimated_size(value->shape.dims[axis]));
    return bytes;
}

/* What the links that lead to `version` write to their logs. */
static int64_t log_bytes(Planner *planner, const Region *region, const Value *version)
{
    int64_t bytes = 1;
    for (; version && version->op && version->region == region;
         version = plan_previous(planner, version)) {
        const Op *link = version->op;
        if (link->kind == OP_UPDATE || link->kind == OP_SCATTER)
            bytes += estimated_bytes(link->operands.at[1]);
        for (int r = 0; r < COUNT_OF(link->regions) && link->regions[r]; r++) {
            const Region *inner = link->regions[r];
            int64_t once = log_bytes(planner, inner, inner->yields.at[version->index]);
            bytes += link->kind == OP_IF ? once : times(once, TYPICAL_SIZE);
        }
    }
    return bytes;
}

static int64_t cost_of(const Saving *s, const Value *value)
{
    if (!plan_has(s->plan, value))
        return times(estimated_bytes(value), axes_sized_in(s->region, value) ? 2 : 1);
    FOR_EACH (thread, s->plan->threads)
        if (thread.start == value)
            return times(log_bytes(s->planner, s->region, s->region->yields.at[thread.result]), 1);
    return UNCUTTABLE;
}

/* ---- Sources ---- */

static bool is_costly(const Op *op)
{
    if (op->kind == OP_REDUCE || op->kind == OP_CONTRACT)
        return !shape_is_small(&op->operands.at[0]->shape) ||
               !shape_is_small(&vec_last(op->operands)->shape);
    return op->kind == OP_APPLY || op_info(op->kind)->class == CLASS_CONTROL;
}

/* Whether saving it adds at most a constant factor to what the region overwrites. */
static bool is_affordable(const Saving *s, const Value *value)
{
    Context *cx = s->planner->cx;
    const Size *elements = shape_elements(cx, &value->shape);
    FOR_EACH (param, flow_select(s->planner->linear, s->region->params, false))
        if (!plan_has(s->plan, param) &&
            size_proves_le(elements, shape_elements(cx, &param->shape)))
            return true;
    return shape_is_small(&value->shape);
}

static bool is_worth_saving(const Saving *s, const Value *value)
{
    return is_costly(value->op) && map_get(&s->varying, value) && map_get(&s->computed, value) &&
           is_affordable(s, value);
}

static bool is_wanted_too_early(const Saving *s, const Node *node, Values uses)
{
    FOR_EACH (used, uses) {
        const int *restored_at = map_get(&s->restored_at, used);
        if (restored_at && node->first_wanted > *restored_at)
            return true;
    }
    return false;
}

static Values primal_uses(const Saving *s, const Op *op)
{
    return flow_select(s->planner->linear, ir_uses(s->planner->cx, op), false);
}

static void include_all(Context *cx, Map *set, Values values)
{
    FOR_EACH (value, values)
        map_put(cx, set, value, value);
}

static bool includes_any(const Map *set, Values values)
{
    FOR_EACH (value, values)
        if (map_get(set, value))
            return true;
    return false;
}

static void survey(Saving *s)
{
    Context *cx = s->planner->cx;
    const Region *region = s->region;
    include_all(cx, &s->varying, values_slice(region->params, 1, region->params.count));
    FOR_EACH (thread, s->plan->threads)
        map_put(cx, &s->varying, thread.start, thread.start);
    for (int k = 0; k < region->ops.count; k++) {
        const Op *op = region->ops.at[k];
        if (includes_any(&s->varying, primal_uses(s, op)))
            include_all(cx, &s->varying, op->results);
        FOR_EACH (result, op->results)
            if (plan_has(s->plan, result))
                map_put(cx, &s->restored_at, plan_previous(s->planner, result),
                        MAKE(cx, int, 2 * k));
    }
    include_all(cx, &s->computed, flow_select(s->planner->linear, region->yields, false));
    FOR_EACH_REVERSED (op, region->ops)
        if (includes_any(&s->computed, op->results))
            include_all(cx, &s->computed, primal_uses(s, op));
}

/* ---- The graph ---- */

/* NULL for a value from outside, which costs nothing. */
static const Node *want(Saving *s, Value *value, int position)
{
    if (value->region != s->region && !plan_has(s->plan, value))
        return NULL;
    Context *cx = s->planner->cx;
    Node *node = map_get(&s->nodes, value);
    if (!node) {
        node = MAKE(cx, Node, value, cut_add_node(&s->graph, cost_of(s, value)), position);
        map_put(cx, &s->nodes, value, node);
        vec_push(cx, &s->all, node);
    }
    node->first_wanted = position > node->first_wanted ? position : node->first_wanted;
    return node;
}

static void add_sinks(Saving *s, Values values, int position)
{
    FOR_EACH (value, values) {
        const Node *node = want(s, value, position);
        if (node)
            cut_add_sink(&s->graph, node->index);
    }
}

static void add_inputs(Saving *s, const Node *node, Values inputs)
{
    FOR_EACH (input, inputs) {
        const Node *from = want(s, input, node->first_wanted);
        if (from)
            cut_add_edge(&s->graph, from->index, node->index);
    }
}

/* What it takes to undo a link: where it wrote or, for a control op, all that its reverse reads. */
static Values undoing_needs(const Saving *s, const Op *link)
{
    Context *cx = s->planner->cx;
    Values needs = {0};
    FOR_EACH (used, primal_uses(s, link)) {
        bool is_size = used->dtype == DT_I64 && used->shape.rank == 0;
        bool is_index =
            link->kind == OP_SCATTER &&
            values_find(values_slice(link->operands, 2, link->operands.count), used) >= 0;
        bool is_captured = link->regions[0] && (link->kind == OP_IF ||
                                                values_find(link->regions[0]->captures, used) >= 0);
        if (is_size || is_index || is_captured)
            vec_push(cx, &needs, used);
    }
    if (link->regions[0])
        FOR_EACH (thread, plan_of(s->planner, link, 0)->threads)
            vec_push(cx, &needs, link->results.at[thread.result]);
    FOR_EACH (result, link->results)
        for (int axis = 0; axis < result->shape.rank; axis++)
            FOR_EACH (symbol, result->shape.dims[axis]->symbols)
                vec_push(cx, &needs, symbol->value);
    return needs;
}

static void add_op(Saving *s, const Op *op, int position)
{
    bool is_link = plan_has(s->plan, op);
    Values uses = primal_uses(s, op);
    if (is_link)
        add_sinks(s, undoing_needs(s, op), position + 1);
    else if (plan_is_mixed(s->planner, op))
        add_sinks(s, uses, position);
    FOR_EACH (result, op->results) {
        const Node *node = map_get(&s->nodes, result);
        if (!node)
            continue;
        if (plan_has(s->plan, result))
            add_inputs(s, node, VALUES(plan_previous(s->planner, result)));
        else if (is_link || is_wanted_too_early(s, node, uses) || is_worth_saving(s, result))
            cut_add_source(&s->graph, node->index);
        else
            add_inputs(s, node, uses);
    }
}

Values plan_choose_saved(Planner *planner, const Plan *plan, const Region *region)
{
    if (region->params.count <= 1 && !plan->threads.count)
        return NO_VALUES;
    Saving s = {.planner = planner, .plan = plan, .region = region, .graph.cx = planner->cx};
    survey(&s);
    for (int k = region->ops.count; k-- > 0;)
        add_op(&s, region->ops.at[k], 2 * k);
    FOR_EACH (param, flow_select(planner->linear, region->params, true))
        for (int axis = 0; axis < param->shape.rank; axis++)
            FOR_EACH (symbol, param->shape.dims[axis]->symbols)
                add_sinks(&s, VALUES(symbol->value), 0);
    FOR_EACH (node, s.all)
        if (node->value->region != region || (!node->value->op && node->value->index > 0))
            cut_add_source(&s.graph, node->index);

    cut_solve(&s.graph);
    Values saved = {0};
    FOR_EACH (node, s.all)
        if (cut_contains(&s.graph, node->index) && !plan_has(plan, node->value))
            vec_push(planner->cx, &saved, node->value);
    FOR_EACH (thread, plan->threads)
        if (!plan_has(plan, thread.start))
            vec_push(planner->cx, &saved, thread.start);
    return saved;
}
