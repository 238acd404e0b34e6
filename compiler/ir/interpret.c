/* An op may overwrite a block that it alone holds. Every array is compared with its value's shape,
 * which catches IR that is well formed but untrue. */
#include "ir/interpret.h"

#include "ir/steps.h"

#include <string.h>

typedef struct {
    const InterpretOptions *options;
    Planner planner; /* its context lasts for one run */
    Block *blocks;
    int64_t work;
    const Op *op; /* being run */
    jmp_buf stop;
} Machine;

/* ---- Stopping ---- */

static _Noreturn void fault(Machine *m, FaultKind kind, const char *format, const Array *arguments,
                            int count)
{
    if (m->options->fault)
        m->options->fault(m->options->state, kind, m->op->origin, format, arguments, count);
    longjmp(m->stop, 1);
}

static void require(Machine *m, bool condition, const char *what)
{
    if (!condition && m->options->work_limit)
        longjmp(m->stop, 1);
    if (!condition)
        BUG("%s: %s in %s",
            m->op && m->op->origin ? origin_location(m->planner.cx, m->op->origin) : "?", what,
            m->op ? op_info(m->op->kind)->name : "an argument");
}

static void spend(Machine *m, int64_t work)
{
    if (!m->options->work_limit)
        return;
    require(m, work <= m->options->work_limit - m->work, "too much work");
    m->work += work;
}

/* ---- Memory ---- */

static Held new_block(Machine *m, const Array *array, int64_t capacity)
{
    Block *block = block_new(&m->blocks, array, capacity);
    if (!block)
        fault(m, FAULT_MEMORY, "out of memory", NULL, 0);
    return (Held){.block = block};
}

static void drop(Machine *m, Slots slots)
{
    FOR_EACH (slot, slots)
        held_release(&m->blocks, &slot->held);
}

static Held borrow(Machine *m, const Array *array)
{
    return array->rank ? new_block(m, array, -1) : (Held){*array->data, NULL};
}

static void copy_elements(Scalar *to, const Array *from)
{
    memcpy(to, from->data, sizeof(Scalar) * (size_t)array_elements(from));
}

/* ---- Sizes ---- */

static int64_t symbol_value(void *state, const Atom *symbol)
{
    const Slot *slot = map_get(&((Machine *)state)->planner.slots, symbol->value);
    require(state, slot, "a size is out of scope");
    return slot->held.scalar.i;
}

static int64_t value_of(Machine *m, const Size *size)
{
    return size_evaluate(size, symbol_value, m);
}

/* The type of a value, with no elements yet. */
static Array type_of(Machine *m, const Value *value)
{
    Array array = {.dtype = value->dtype, .rank = value->shape.rank};
    for (int k = 0; k < array.rank; k++) {
        array.dims[k] = value_of(m, value->shape.dims[k]);
        require(m, array.dims[k] >= 0, "a dimension is negative");
    }
    return array;
}

/* Gives a slot zeros of its type. */
static Array allocate(Machine *m, Slot *slot)
{
    Array type = type_of(m, slot->value);
    spend(m, array_elements(&type));
    slot->held = type.rank ? new_block(m, &type, array_elements(&type)) : (Held){0};
    return held_array(&slot->held, type.dtype);
}

static void check_shapes(Machine *m, Slots slots)
{
    FOR_EACH (slot, slots)
        for (int k = 0; k < slot->value->shape.rank; k++)
            require(m, slot->held.block->array.dims[k] == value_of(m, slot->value->shape.dims[k]),
                    "an array does not have its shape");
}

static View window_view(Machine *m, const Array *array, const Window *window)
{
    View whole = view_of(array), view = {.data = array->data};
    bool is_empty = false, is_inside = true;
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        int64_t first = value_of(m, axis->start), last = first;
        if (axis->step) {
            int64_t step = value_of(m, axis->step), length = value_of(m, axis->length);
            view.dims[view.rank] = length;
            view.strides[view.rank++] = length > 1 ? step * whole.strides[k] : 0;
            last += (length - 1) * step;
            is_empty |= length == 0;
        }
        is_inside &= first >= 0 && first < whole.dims[k] && last >= 0 && last < whole.dims[k];
        if (is_inside)
            view.data += first * whole.strides[k];
    }
    require(m, is_empty || is_inside, "a window is out of range");
    return view;
}

/* ---- Control ---- */

static void run_step(Machine *m, const Step *step);

/* Takes the arguments, and gives a hold on each yield. */
static void run_plan(Machine *m, const Plan *plan, Held *arguments, Held *yields)
{
    spend(m, 1);
    for (int i = 0; i < plan->params.count; i++)
        plan->params.at[i]->held = held_take(&arguments[i]);
    check_shapes(m, plan->params);
    drop(m, plan->drop_first);
    for (int i = plan->steps.count - 1; i >= 0; i--)
        run_step(m, &plan->steps.at[i]);
    for (int i = 0; i < plan->yields.count; i++)
        yields[i] = held_share(plan->yields.at[i]->held);
    drop(m, plan->drop_last);
}

static void take_results(const Step *step, Held *from, int count)
{
    for (int i = 0; i < count; i++)
        step->results.at[i]->held = held_take(&from[i]);
}

/* One trip of a loop whose carried values are the first inputs. */
static void run_trip(Machine *m, const Step *step, int64_t trip, int carried)
{
    memmove(step->inputs + 1, step->inputs, sizeof(Held) * (size_t)carried);
    step->inputs[0] = (Held){.scalar.i = trip};
    run_plan(m, step->plans[0], step->inputs, step->outputs);
    for (int i = 0; i < carried; i++)
        step->inputs[i] = held_take(&step->outputs[i]);
}

static void run_for_or_map(Machine *m, const Step *step)
{
    int carried = step->operands.count;
    int64_t count = value_of(m, step->op->attributes.size);
    for (int i = carried; i < step->results.count; i++)
        allocate(m, step->results.at[i]);
    for (int64_t trip = 0; trip < count; trip++) {
        run_trip(m, step, trip, carried);
        for (int i = carried; i < step->results.count; i++) {
            Slot *slot = step->results.at[i];
            Array row = held_array(&step->outputs[i], slot->value->dtype);
            View from = view_of(&row), to = from;
            bool is_sum = i < step->op->attributes.summed;
            to.data = held_array(&slot->held, row.dtype).data;
            to.data += is_sum ? 0 : trip * array_elements(&row);
            view_write(&to, &from, row.dtype, is_sum);
            held_release(&m->blocks, &step->outputs[i]);
        }
    }
    take_results(step, step->inputs, carried);
}

static void run_while(Machine *m, const Step *step)
{
    int carried = step->operands.count - 1;
    int64_t trips = 0;
    for (bool go = step->inputs[carried].scalar.i; go; go = step->outputs[carried].scalar.i)
        run_trip(m, step, trips++, carried);
    take_results(step, step->inputs, carried);
    step->results.at[carried]->held.scalar.i = trips;
}

/* ---- Elementwise ops and effects ---- */

static Scalar *element_of(Held *held, int64_t index)
{
    return held->block ? &held->block->array.data[index] : &held->scalar;
}

static Scalar run_element(Machine *m, const Step *step, int64_t index)
{
    if (step->op->kind == OP_APPLY) {
        Held arguments[step->operands.count + 1], result = {0};
        for (int i = 0; i < step->operands.count; i++)
            arguments[i] = (Held){*element_of(&step->inputs[i], index), NULL};
        run_plan(m, step->plans[0], arguments, &result);
        return result.scalar;
    }
    Scalar operands[3];
    for (int i = 0; i < step->operands.count; i++)
        operands[i] = *element_of(&step->inputs[i], index);
    return evaluate_element(step->op, operands);
}

static void run_elementwise(Machine *m, const Step *step)
{
    Slot *slot = step->results.at[0];
    if (slot->value->shape.rank == 0) {
        slot->held.scalar = run_element(m, step, 0);
        return;
    }
    Array result = allocate(m, slot);
    for (int64_t i = 0, count = array_elements(&result); i < count; i++)
        result.data[i] = run_element(m, step, i);
}

static void run_check(Machine *m, const Step *step)
{
    Array *arrays = step->arrays;
    for (int64_t at = 0, count = array_elements(&arrays[0]); at < count; at++) {
        if (arrays[0].data[at].i)
            continue;
        for (int i = 1; i < step->operands.count && arrays[0].rank > 0; i++)
            arrays[i] = (Array){.dtype = arrays[i].dtype, .data = element_of(&step->inputs[i], at)};
        fault(m, step->op->attributes.fault, step->op->attributes.format, arrays + 1,
              step->operands.count - 1);
    }
}

/* ---- Array ops ---- */

/* Makes the result hold the elements of the first operand, in a block that it may write. */
static Array claim_first_operand(Machine *m, const Step *step)
{
    Slot *slot = step->results.at[0];
    Array type = type_of(m, slot->value);
    require(m, array_elements(&type) == array_elements(&step->arrays[0]), "the size changes");
    if (!held_is_exclusive(step->inputs[0]) || type.rank == 0) {
        Array result = allocate(m, slot);
        copy_elements(result.data, &step->arrays[0]);
        return result;
    }
    slot->held = held_take(&step->inputs[0]);
    type.data = slot->held.block->storage;
    return slot->held.block->array = type;
}

static void run_slice(Machine *m, const Step *step)
{
    const Array *x = &step->arrays[0];
    Slot *slot = step->results.at[0];
    View from = window_view(m, x, step->op->attributes.window), whole = view_of(x);
    size_t bytes = sizeof(int64_t) * (size_t)from.rank;
    bool is_prefix = held_is_exclusive(step->inputs[0]) && from.data == x->data &&
                     from.rank == x->rank && !memcmp(from.strides, whole.strides, bytes) &&
                     !memcmp(from.dims + 1, whole.dims + 1, bytes - sizeof(int64_t));
    if (is_prefix) {
        slot->held = held_take(&step->inputs[0]);
        slot->held.block->array.dims[0] = from.dims[0];
        return;
    }
    Array result = allocate(m, slot);
    View to = view_of(&result);
    view_write(&to, &from, result.dtype, false);
}

static void run_concat(Machine *m, const Step *step)
{
    int axis = step->op->attributes.axis;
    Slot *slot = step->results.at[0];
    Array type = type_of(m, slot->value);
    int64_t count = array_elements(&type), start = 0;
    bool may_append = axis == 0 && held_is_exclusive(step->inputs[0]);
    bool appends = may_append && step->inputs[0].block->capacity >= count;
    if (appends) {
        slot->held = held_take(&step->inputs[0]);
        slot->held.block->array.dims[0] = type.dims[0];
    } else {
        spend(m, count);
        bool doubles = may_append && count < INT64_MAX / 2;
        slot->held = new_block(m, &type, doubles ? 2 * count : count);
    }
    for (int i = 0; i < step->operands.count; start += step->arrays[i++].dims[axis])
        if (i > 0 || !appends)
            evaluate_concat_part(&slot->held.block->array, &step->arrays[i], axis, start);
}

/* The ops that fill a new array. */
static void run_fill(Machine *m, const Step *step)
{
    const Attributes *attributes = &step->op->attributes;
    const Array *x = step->arrays, result = allocate(m, step->results.at[0]);
    switch (step->op->kind) {
    case OP_IOTA: evaluate_iota(&result, attributes->axis); break;
    case OP_BROADCAST: evaluate_broadcast(&result, x, &attributes->axes); break;
    case OP_TRANSPOSE: evaluate_transpose(&result, x, &attributes->axes); break;
    case OP_REDUCE: evaluate_reduce(&result, x, attributes); break;
    case OP_CONTRACT: evaluate_contract(&result, &x[0], &x[1], attributes); break;
    case OP_GATHER:
        require(m, evaluate_gather(&result, x, x + 1, step->operands.count - 1),
                "an index is out of range");
        break;
    default: BUG("cannot interpret %s", op_info(step->op->kind)->name);
    }
}

static void run_on_arrays(Machine *m, const Step *step)
{
    const Attributes *attributes = &step->op->attributes;
    Array *x = step->arrays, result;
    for (int i = 0; i < step->operands.count; i++)
        x[i] = held_array(&step->inputs[i], step->operands.at[i]->value->dtype);
    switch (step->op->kind) {
    case OP_RESHAPE: claim_first_operand(m, step); break;
    case OP_SLICE: run_slice(m, step); break;
    case OP_CONCAT: run_concat(m, step); break;
    case OP_UPDATE: {
        result = claim_first_operand(m, step);
        View to = window_view(m, &result, attributes->window), from = view_of(&x[1]);
        view_write(&to, &from, result.dtype, attributes->accumulate);
        break;
    }
    case OP_SCATTER:
        result = claim_first_operand(m, step);
        require(m,
                evaluate_scatter(&result, &x[1], x + 2, step->operands.count - 2,
                                 attributes->accumulate),
                "an index is out of range");
        break;
    case OP_CHECK: run_check(m, step); break;
    case OP_PRINT:
        if (m->options->print)
            m->options->print(m->options->state, attributes->format, x, step->operands.count);
        break;
    default: run_fill(m, step);
    }
}

static void run_op(Machine *m, const Step *step)
{
    const Op *op = step->op;
    switch (op->kind) {
    case OP_CONST: {
        Array constant = type_of(m, op->results.at[0]);
        constant.data = (Scalar *)op->attributes.data;
        step->results.at[0]->held = borrow(m, &constant);
        break;
    }
    case OP_SIZE: step->results.at[0]->held.scalar.i = value_of(m, op->attributes.size); break;
    case OP_CAST_SHAPE: take_results(step, step->inputs, 1); break;
    case OP_IF:
    case OP_CALL: {
        bool is_else = op->kind == OP_IF && !step->inputs[0].scalar.i;
        run_plan(m, step->plans[is_else], step->inputs, step->outputs);
        take_results(step, step->outputs, step->results.count);
        break;
    }
    case OP_FOR:
    case OP_MAP: run_for_or_map(m, step); break;
    case OP_WHILE: run_while(m, step); break;
    default: (op_is_elementwise(op->kind) ? run_elementwise : run_on_arrays)(m, step);
    }
}

static void run_step(Machine *m, const Step *step)
{
    m->op = step->op;
    spend(m, 1);
    for (int i = 0; i < step->operands.count; i++)
        step->inputs[i] = held_share(step->operands.at[i]->held);
    drop(m, step->drop_before);
    run_op(m, step);
    m->op = step->op;
    for (int i = 0; i < step->operands.count; i++)
        held_release(&m->blocks, &step->inputs[i]);
    check_shapes(m, step->results);
    drop(m, step->drop_after);
}

/* ---- Entry points ---- */

static void run_region(Machine *m, Context *cx, const Region *region, const Array *arguments,
                       Array *results)
{
    Held *inputs = NEW_ARRAY(m->planner.cx, Held, region->params.count);
    Held *outputs = NEW_ARRAY(m->planner.cx, Held, region->yields.count);
    for (int i = 0; i < region->params.count; i++)
        inputs[i] = borrow(m, &arguments[i]);
    run_plan(m, steps_plan(&m->planner, region), inputs, outputs);
    for (int i = 0; i < region->yields.count; i++) {
        Array result = held_array(&outputs[i], region->yields.at[i]->dtype);
        results[i] = result;
        results[i].data = NEW_ARRAY(cx, Scalar, array_elements(&result));
        copy_elements(results[i].data, &result);
    }
}

static bool interpret_region(Context *cx, const Region *region, const Array *arguments,
                             Array *results, const InterpretOptions *options)
{
    Context *scratch = context_new();
    Machine *m = MAKE(scratch, Machine, .planner.cx = scratch, .options = options);
    volatile bool finished = false;
    if (!setjmp(m->stop)) {
        run_region(m, cx, region, arguments, results);
        finished = true;
    }
    blocks_free(m->blocks);
    context_free(scratch);
    return finished;
}

bool ir_interpret(Context *cx, const Function *function, const Array *arguments, Array *results,
                  const InterpretOptions *options)
{
    return interpret_region(cx, function->body, arguments, results, options);
}

bool ir_interpret_op(Context *cx, const Op *op, const Array *operands, Array *results,
                     const InterpretOptions *options)
{
    Region alone = {
        .params = op->operands, .ops = {(Op *[]){(Op *)op}, 1, 0}, .yields = op->results};
    return interpret_region(cx, &alone, operands, results, options);
}
