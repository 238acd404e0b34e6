#include "transform/tape.h"

#include "ir/loop.h"

/* How a loop keeps one value of each trip. Where the value's first `ragged_rank` axes may differ
 * between trips, they are flattened, and the tape's next values give each trip's offset and then
 * those of its `dims` that are NULL. */
typedef struct {
    int position; /* among the tape's values */
    int ragged_rank;
    const Size *dims[MAX_RANK];
} Column;

/* What one run of a region keeps: the plan's saved values, then the tape of each link. */
typedef struct {
    Values values;
    VEC(Tape) links; /* good for their lengths and packings */
} Kept;

typedef struct Packing {
    Kept kept[2];
    VEC(Column) columns; /* for a loop, one for each kept value */
} Packing;

typedef struct {
    Mixed *mixed;
    const Plan *plan; /* of the region being copied; NULL to keep the tape of every op */
    bool is_replay;
    Map tapes;
} Recorder;

static const Plan keeps_nothing;

Mixed mixed_callee(const Mixed *caller, const Op *call)
{
    const Planner *planner = &caller->planner;
    return (Mixed){{.cx = planner->cx, .linear = flow_in_callee(planner->linear, call)},
                   mixed_origin(caller, call->origin)};
}

const Origin *mixed_origin(const Mixed *mixed, const Origin *origin)
{
    return mixed->call ? origin_inlined(mixed->planner.cx, origin, mixed->call) : origin;
}

static Values primal_among(const Recorder *r, Values values)
{
    return flow_select(r->mixed->planner.linear, values, false);
}

static bool is_primal(const void *recorder, const Value *value)
{
    return !flow_reaches(((const Recorder *)recorder)->mixed->planner.linear, value);
}

/* ---- One run of a region ---- */

/* Copies the primal ops of region `k` of a control op. */
static Kept record_region(Cloner *c, Builder *b, const Op *op, int k, bool keeps)
{
    Recorder *r = c->state;
    const Plan *outer = r->plan;
    const Plan *plan = r->plan = keeps ? plan_of(&r->mixed->planner, op, k) : &keeps_nothing;
    clone_ops(c, b, op->regions[k]);
    r->plan = outer;

    Kept kept = {.values = clone_values(c, plan->saved)};
    FOR_EACH (link, plan->links) {
        const Tape *tape = map_get(&r->tapes, link);
        vec_push(c->cx, &kept.links, *tape);
        kept.values = values_concat(c->cx, kept.values, tape->values);
    }
    return kept;
}

static Primals unpack(Context *cx, const Plan *plan, const Kept *kept, Values values)
{
    Primals primals = {0};
    int next = 0;
    FOR_EACH (saved, plan->saved)
        map_put(cx, &primals.values, saved, values.at[next++]);
    for (int i = 0; i < plan->links.count; i++) {
        const Tape *like = &kept->links.at[i];
        Values part = values_slice(values, next, next + like->values.count);
        map_put(cx, &primals.tapes, plan->links.at[i], MAKE(cx, Tape, part, like->packing));
        next += part.count;
    }
    return primals;
}

/* ---- Loops ---- */

/* The rows of `value`, once its first `rank` axes are flattened into one. */
static Shape flattened(Context *cx, const Shape *shape, int rank)
{
    Shape leading = *shape, flat = {.rank = 1};
    leading.rank = rank;
    flat.dims[0] = shape_elements(cx, &leading);
    for (int axis = rank; axis < shape->rank; axis++)
        flat.dims[flat.rank++] = shape->dims[axis];
    return flat;
}

/* Returns the carried array to which each trip appends `value`. */
static Value *append_each_trip(Loop *loop, Value *value, int rank)
{
    Builder *b = &loop->body;
    Shape rows = flattened(b->cx, &value->shape, rank), empty = rows;
    empty.dims[0] = size_const(b->cx, 0);
    Value *log = loop_carry(loop, ir_full(loop->outer, value->dtype, &empty, 0), 1);
    loop_next(loop, log, ir_concat(b, VALUES(log, ir_reshape(b, value, &rows)), 0));
    return log;
}

/* An output of a loop under construction: a row, or the parameter of an array that grows. */
typedef struct {
    Value *value;
    bool grows;
} Output;

typedef VEC(Output) Outputs;

static void keep_each_trip(Loop *loop, Outputs *outputs, Value *value)
{
    Output output = {value, loop->kind == OP_WHILE};
    if (output.grows)
        output.value = append_each_trip(loop, value, 0);
    else
        loop_stack(loop, value);
    vec_push(loop->body.cx, outputs, output);
}

static Column add_column(Loop *loop, Outputs *outputs, Value *value)
{
    Builder *b = &loop->body;
    Column column = {.position = outputs->count};
    while (axes_sized_in(b->region, value) >> column.ragged_rank)
        column.ragged_rank++;
    if (!column.ragged_rank) {
        keep_each_trip(loop, outputs, value);
        return column;
    }
    Value *log = append_each_trip(loop, value, column.ragged_rank);
    vec_push(b->cx, outputs, (Output){log, true});
    keep_each_trip(loop, outputs, ir_size(b, log->shape.dims[0]));
    for (int axis = 0; axis < column.ragged_rank; axis++) {
        if (size_is_const(value->shape.dims[axis], NULL))
            column.dims[axis] = value->shape.dims[axis];
        else
            keep_each_trip(loop, outputs, ir_size(b, value->shape.dims[axis]));
    }
    return column;
}

static Tape record_loop(Cloner *c, Builder *b, const Op *op, bool keeps)
{
    LoopFilter filter = {is_primal, c->state};
    Loop loop = loop_begin_copy(c, b, op, &filter);
    Packing *packing = MAKE(c->cx, Packing, .kept = {record_region(c, &loop.body, op, 0, keeps)});
    Outputs outputs = {0};
    FOR_EACH (value, packing->kept[0].values)
        vec_push(c->cx, &packing->columns, add_column(&loop, &outputs, value));
    loop_end_copy(&loop, c, op, &filter);

    Tape tape = {.packing = packing};
    FOR_EACH (output, outputs)
        vec_push(c->cx, &tape.values,
                 (output.grows ? loop_final : loop_stacked)(&loop, output.value));
    if (op->kind == OP_WHILE)
        vec_push(c->cx, &tape.values, loop_trips(&loop));
    return tape;
}

Value *tape_trips(const Tape *of_while)
{
    return vec_last(of_while->values);
}

static Value *row_of(Builder *b, Value *stack, const Size *trip)
{
    Window row = window_at(b->cx, &stack->shape, 0, trip);
    return ir_slice(b, stack, &row);
}

static Value *read_column(Builder *b, const Tape *tape, const Column *column, const Size *trip)
{
    Value *const *next = tape->values.at + column->position;
    Value *data = *next++;
    if (!column->ragged_rank)
        return row_of(b, data, trip);
    Window rows = window_whole(b->cx, &data->shape);
    rows.axes[0].start = ir_size_of(b->cx, row_of(b, *next++, trip));
    Shape shape = {.rank = column->ragged_rank};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.dims[axis] = column->dims[axis]
                               ? column->dims[axis]
                               : size_positive_part(ir_size_of(b->cx, row_of(b, *next++, trip)));
    rows.axes[0].length = shape_elements(b->cx, &shape);
    for (int axis = 1; axis < data->shape.rank; axis++)
        shape.dims[shape.rank++] = data->shape.dims[axis];
    return ir_reshape(b, ir_slice(b, data, &rows), &shape);
}

Primals tape_read_trip(Mixed *mixed, Builder *b, const Op *loop, const Tape *tape, const Size *trip)
{
    Values values = {0};
    FOR_EACH (column, tape->packing->columns)
        vec_push(b->cx, &values, read_column(b, tape, &column, trip));
    return unpack(b->cx, plan_of(&mixed->planner, loop, 0), &tape->packing->kept[0], values);
}

/* ---- Branches ---- */

/* What the branch that did not run yields for a value of the other. It is small or empty, so that
 * a branch that is seldom taken keeps little. */
static Value *placeholder(Builder *b, const Region *other, const Value *value)
{
    Shape shape = value->shape;
    unsigned emptied = axes_sized_in(other, value);
    for (int axis = 0; !emptied && !shape_is_small(&shape); axis++)
        if (!size_is(shape.dims[axis], 1))
            emptied = 1U << axis;
    for (int axis = 0; axis < shape.rank; axis++)
        if (emptied >> axis & 1)
            shape.dims[axis] = size_const(b->cx, 0);
    return ir_full(b, value->dtype, &shape, 0);
}

static Tape record_branches(Cloner *c, Builder *b, const Op *op, bool keeps)
{
    Packing *packing = NEW(c->cx, Packing);
    Values primal = primal_among(c->state, op->results);
    Builder inside[] = {ir_begin(b), ir_begin(b)};
    for (int r = 0; r < 2; r++)
        packing->kept[r] = record_region(c, &inside[r], op, r, keeps);
    for (int r = 0; r < 2; r++) {
        Values yields = {0};
        FOR_EACH (result, primal)
            vec_push(c->cx, &yields, clone_value(c, op->regions[r]->yields.at[result->index]));
        for (int k = 0; k < 2; k++)
            FOR_EACH (value, packing->kept[k].values)
                vec_push(c->cx, &yields,
                         k == r ? value : placeholder(&inside[r], inside[k].region, value));
        ir_end(&inside[r], yields);
    }
    int end = inside[0].region->yields.count;
    Values results =
        ir_if(b, clone_value(c, op->operands.at[0]), inside[0].region, inside[1].region);
    clone_bind_all(c, primal, results);
    return (Tape){values_slice(results, primal.count, end), packing};
}

Primals tape_read_branch(Mixed *mixed, const Op *branch, const Tape *tape, int r)
{
    const Kept *kept = tape->packing->kept;
    Values values = values_slice(tape->values, r ? kept[0].values.count : 0, tape->values.count);
    return unpack(mixed->planner.cx, plan_of(&mixed->planner, branch, r), &kept[r], values);
}

/* ---- Any op ---- */

static Cloner recording_cloner(Context *cx, Recorder *r);

/* Nothing is kept of a call: its reverse runs it again. */
static void record_call(Cloner *c, Builder *b, const Op *op)
{
    const Recorder *r = c->state;
    const Region *body = op->attributes.callee->body;
    Mixed callee = mixed_callee(r->mixed, op);
    Recorder inner = {&callee, &keeps_nothing, r->is_replay, {0}};
    Cloner inside = recording_cloner(c->cx, &inner);
    FOR_EACH (param, primal_among(&inner, body->params))
        clone_bind(&inside, param, clone_value(c, op->operands.at[param->index]));
    Values yields = clone_ops(&inside, b, body);
    FOR_EACH (result, primal_among(r, op->results))
        clone_bind(c, result, yields.at[result->index]);
}

static Tape record_link(Cloner *c, Builder *b, const Op *op)
{
    Values operands = clone_values(c, op->operands);
    Tape tape = {0};
    if (op->kind == OP_UPDATE) {
        Window window = clone_window(c, op->attributes.window);
        vec_push(c->cx, &tape.values, ir_slice(b, operands.at[0], &window));
    } else if (op->kind == OP_SCATTER) {
        Values indexes = values_slice(operands, 2, operands.count);
        vec_push(c->cx, &tape.values, ir_gather(b, operands.at[0], indexes));
    }
    clone_op(c, b, op);
    return tape;
}

bool tape_is_needed(Mixed *mixed, const Op *op)
{
    return op->kind == OP_FOR || op->kind == OP_WHILE ||
           (op->kind == OP_IF && plan_of(&mixed->planner, op, 0)->threads.count);
}

static bool record_op(Cloner *c, Builder *b, const Op *op)
{
    Recorder *r = c->state;
    bool is_link = r->plan && plan_has(r->plan, op);
    if (!is_link && !plan_is_mixed(&r->mixed->planner, op))
        return r->is_replay && rewrite_without_effects(c, b, op);
    bool keeps = is_link || (!r->plan && tape_is_needed(r->mixed, op));
    Tape tape = {0};
    if (op->regions[0])
        tape = (op->kind == OP_IF ? record_branches : record_loop)(c, b, op, keeps);
    else if (op->kind == OP_CALL)
        record_call(c, b, op);
    else if (is_link)
        tape = record_link(c, b, op);
    if (keeps)
        map_put(c->cx, &r->tapes, op, context_copy(c->cx, &tape, sizeof tape));
    return true;
}

static const Origin *recorded_origin(Cloner *c, const Origin *origin)
{
    const Recorder *r = c->state;
    return mixed_origin(r->mixed, origin);
}

static Cloner recording_cloner(Context *cx, Recorder *r)
{
    return (Cloner){.cx = cx, .rewrite = record_op, .relocate = recorded_origin, .state = r};
}

Primals tape_record(Mixed *mixed, Builder *b, const Region *lambda)
{
    Recorder r = {.mixed = mixed};
    Cloner c = recording_cloner(b->cx, &r);
    clone_ops(&c, b, lambda);
    return (Primals){c.values, r.tapes};
}

Primals tape_replay(Mixed *mixed, Builder *b, const Op *op, Map uses)
{
    Recorder r = {.mixed = mixed, .is_replay = true};
    Cloner c = recording_cloner(b->cx, &r);
    c.values = uses;
    if (!record_op(&c, b, op))
        clone_op(&c, b, op);
    return (Primals){c.values, r.tapes};
}
