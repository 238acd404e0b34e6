/* A loop that steps many independent rows at once, as a simulation of many paths does, sweeps all
 * of memory on every trip. It becomes a loop over blocks of rows, each of which takes all the trips
 * while it is in the cache. The threads then meet once, and not after every step. */
#include "optimize/passes.h"

enum { WHOLE = -1, MIXES_ROWS = -2 };

/* Builds the loop's body for one block, a value at a time as each is asked for. */
typedef struct {
    Cloner whole;        /* the small values that all blocks compute alike */
    Map parts[MAX_RANK]; /* from a value to its block along each axis */
    const Region *body;
    Builder *b;
    const Size *rows, *begin, *count;
    bool failed;
} Block;

static bool is_short(const Size *length)
{
    return shape_is_tiny(&(Shape){1, {length}});
}

/* The first axis that is not known to be short, or WHOLE. */
static int row_axis(const Value *value)
{
    for (int axis = 0; axis < value->shape.rank; axis++)
        if (!is_short(value->shape.dims[axis]))
            return axis;
    return WHOLE;
}

static Window block_window(const Block *k, const Shape *shape, int axis)
{
    Window window = window_whole(k->rows->cx, shape);
    window.axes[axis].start = k->begin;
    window.axes[axis].length = k->count;
    return window;
}

static Value *sliced(const Block *k, Builder *b, Value *array, int axis)
{
    Window window = block_window(k, &array->shape, axis);
    return ir_slice(b, array, &window);
}

/* ---- Following the rows through an op ---- */

/* The axis of the array for an axis of its window. */
static int array_axis(const Window *window, int axis)
{
    for (int k = 0;; k++)
        if (window->axes[k].step && axis-- == 0)
            return k;
}

static bool takes_all(const WindowAxis *along, const Size *length)
{
    return along->step && size_is(along->step, 1) && size_is(along->start, 0) &&
           along->length == length;
}

/* Whether an update writes much of each row. Otherwise copying a block would cost more than it. */
static bool fills_rows(const Op *update, int axis)
{
    const Shape *shape = &update->results.at[0]->shape;
    for (int k = 0; k < shape->rank; k++)
        if (!takes_all(&update->attributes.window->axes[k], shape->dims[k]) &&
            (k == axis || !is_short(shape->dims[k])))
            return false;
    return true;
}

/* The axis of an operand that has the rows which lie along `axis` of the result. */
static int operand_axis(const Op *op, int operand, int axis)
{
    const Attributes *a = &op->attributes;
    const Shape *from = &op->operands.at[operand]->shape;
    int found = 0;
    switch ((int)op->kind) {
    case OP_BROADCAST:
        found = axes_find(&a->axes, axis);
        return found >= 0 && !size_is(from->dims[found], 1) ? found : WHOLE;
    case OP_TRANSPOSE: return a->axes.at[axis];
    case OP_CONCAT: return axis == a->axis ? MIXES_ROWS : axis;
    case OP_CONTRACT: return axes_find(operand ? &a->right_axes : &a->axes, axis);
    case OP_REDUCE:
        while (axes_find(&a->axes, found) >= 0 || axis-- > 0)
            found++;
        return found;
    case OP_GATHER:
        return axis >= op->operands.at[1]->shape.rank ? MIXES_ROWS : operand ? axis : WHOLE;
    case OP_SLICE:
        found = array_axis(a->window, axis);
        return takes_all(&a->window->axes[found], from->dims[found]) ? found : MIXES_ROWS;
    case OP_UPDATE:
        for (int k = 0; k < axis; k++)
            found += a->window->axes[k].step != NULL;
        return !fills_rows(op, axis) ? MIXES_ROWS : operand ? found : axis;
    default: return op_is_elementwise(op->kind) ? axis : MIXES_ROWS;
    }
}

/* ---- The body ---- */

static Value *whole_of(Block *k, Value *value);

static void clone_whole(Block *k, const Op *op)
{
    FOR_EACH (used, ir_uses(k->rows->cx, op))
        whole_of(k, used);
    /* Each block would repeat the work. */
    bool is_cheap = is_view(op) || op->kind == OP_SLICE;
    FOR_EACH (array, values_concat(k->rows->cx, op->operands, op->results))
        k->failed |= !is_cheap && !shape_is_tiny(&array->shape);
    k->failed |=
        op->regions[0] && (is_loop(op) || has_loop(op->regions[0]) || has_loop(op->regions[1]));
    k->b->origin = op->origin;
    if (!k->failed)
        clone_op(&k->whole, k->b, op);
}

/* After a failure, these two return anything. */
static Value *whole_of(Block *k, Value *value)
{
    if (!k->failed && value->region == k->body && !map_get(&k->whole.values, value)) {
        k->failed = !value->op;
        if (value->op)
            clone_whole(k, value->op);
    }
    return clone_value(&k->whole, value);
}

static Value *part_of(Block *k, Value *value, int axis);

static Value *rebuilt_part(Block *k, const Op *op, int axis)
{
    Context *cx = k->rows->cx;
    Op part = {.kind = op->kind};
    FOR_EACH (used, ir_uses(cx, op))
        if (used->shape.rank == 0)
            whole_of(k, used);
    for (int i = 0; i < op->operands.count; i++) {
        Value *operand = op->operands.at[i];
        int along = operand_axis(op, i, axis);
        /* A large factor would be read again for each block. */
        k->failed |= along == MIXES_ROWS ||
                     (along == WHOLE && op->kind == OP_CONTRACT && !shape_is_tiny(&operand->shape));
        vec_push(cx, &part.operands, along < 0 ? whole_of(k, operand) : part_of(k, operand, along));
    }
    if (k->failed)
        return op->results.at[0];
    part.attributes = clone_attributes(&k->whole, &op->attributes);
    if (op->kind == OP_BROADCAST)
        part.attributes.shape.dims[axis] = k->count;
    if (op->attributes.window) {
        Window *window = context_copy(cx, part.attributes.window, sizeof *window);
        window->axes[op->kind == OP_SLICE ? array_axis(window, axis) : axis].length = k->count;
        part.attributes.window = window;
    }
    k->b->origin = op->origin;
    return ir_build(k->b, &part).at[0];
}

static Value *part_of(Block *k, Value *value, int axis)
{
    Value *part = map_get(&k->parts[axis], value);
    const Op *op = value->op;
    if (part || k->failed)
        return part;
    if (value->region != k->body ||
        (op && (op->kind == OP_IOTA || op->kind == OP_CONST ||
                (is_view(op) && op->operands.at[0]->region != k->body)))) {
        Value *whole = whole_of(k, value);
        part = k->failed ? value : sliced(k, k->b, whole, axis);
    } else {
        k->failed = !op || op->regions[0];
        part = k->failed ? value : rebuilt_part(k, op, axis);
    }
    map_put(k->rows->cx, &k->parts[axis], value, part);
    return part;
}

/* Takes a block of each array through all the trips, and stores it back. */
static void step_block(Block *k, const Op *loop, Loop *blocks, Values arrays)
{
    Loop steps = loop_begin(&blocks->body, OP_FOR, loop->attributes.size);
    k->b = &steps.body;
    clone_bind(&k->whole, counter_of(loop), loop_counter(&steps));
    Values carried = loop_carried(loop), own = {0};
    for (int i = 0; i < carried.count; i++) {
        int axis = row_axis(carried.at[i]);
        Value *initial =
            axis == WHOLE ? arrays.at[i] : sliced(k, &blocks->body, arrays.at[i], axis);
        vec_push(k->rows->cx, &own, loop_carry(&steps, initial, 0));
        map_put(k->rows->cx, axis == WHOLE ? &k->whole.values : &k->parts[axis], carried.at[i],
                own.at[i]);
    }
    FOR_EACH (op, k->body->ops)
        if (op->effects)
            clone_whole(k, op);
    for (int i = 0; i < carried.count; i++) {
        int axis = row_axis(carried.at[i]);
        Value *next = axis == WHOLE ? whole_of(k, k->body->yields.at[i])
                                    : part_of(k, k->body->yields.at[i], axis);
        if (k->failed)
            return;
        loop_next(&steps, own.at[i], next);
    }
    loop_end(&steps);
    for (int i = 0; i < carried.count; i++) {
        if (row_axis(carried.at[i]) == WHOLE)
            continue;
        Window window = block_window(k, &arrays.at[i]->shape, row_axis(carried.at[i]));
        loop_next(
            blocks, arrays.at[i],
            ir_update(&blocks->body, arrays.at[i], &window, loop_final(&steps, own.at[i]), false));
    }
}

/* ---- The loop over blocks ---- */

/* NULL unless every large carried array has the same rows. */
static const Size *common_rows(const Op *loop)
{
    const Size *rows = NULL;
    FOR_EACH (param, loop_carried(loop)) {
        int axis = row_axis(param);
        if (axes_sized_in(loop->regions[0], param) ||
            (axis != WHOLE && rows && param->shape.dims[axis] != rows))
            return NULL;
        rows = axis == WHOLE ? rows : param->shape.dims[axis];
    }
    return rows;
}

/* Few enough for the carried arrays to fit the first-level cache and for the threads to share, and
 * whole vectors if that many fit. */
static const Size *rows_per_block(Builder *b, const Op *loop, const Size *rows)
{
    enum { BYTES = 12 << 10, FEWEST_BLOCKS = 8, VECTOR = 32 };
    const Size *one = size_const(b->cx, 1), *bytes = size_const(b->cx, 0);
    FOR_EACH (param, loop_carried(loop)) {
        Shape row = param->shape;
        if (row_axis(param) == WHOLE)
            continue;
        row.dims[row_axis(param)] = one;
        bytes = size_add(bytes, size_scale(shape_elements(b->cx, &row), dtype_bytes(param->dtype)));
    }
    Value *fit = ir_binary(b, OP_FLOORDIV, ir_int(b, BYTES), ir_size(b, size_max(bytes, one)));
    Value *share =
        ir_size(b, size_offset(size_floordiv(rows, size_const(b->cx, FEWEST_BLOCKS)), VECTOR));
    Value *most = ir_binary(b, OP_MIN, fit, share),
          *whole = ir_binary(b, OP_AND, most, ir_int(b, -VECTOR));
    Value *chosen = ir_select(b, ir_binary(b, OP_LT, most, ir_int(b, VECTOR)), most, whole);
    return size_max(ir_size_of(b->cx, chosen), one);
}

static bool block_rows(Builder *b, const Op *loop, Values *results)
{
    enum { FEWEST_ROWS = 256 };
    const Region *body = loop->regions[0];
    if (loop->kind != OP_FOR || body->effects & EFFECT_PRINT ||
        body->yields.count != carried_count(loop))
        return false;
    const Size *rows = common_rows(loop);
    if (!rows || size_proves_lt(rows, size_const(b->cx, FEWEST_ROWS)))
        return false;
    const Size *length = rows_per_block(b, loop, rows);
    Loop blocks = loop_begin(b, OP_FOR, size_ceildiv(rows, length));
    const Size *begin = size_mul(loop_counter(&blocks)->size, length);
    Block k = {.whole.cx = b->cx,
               .body = body,
               .rows = rows,
               .begin = begin,
               .count = size_positive_part(size_min(length, size_sub(rows, begin)))};
    Values arrays = {0};
    FOR_EACH (param, loop_carried(loop)) {
        Value *initial = ir_cast_shape(b, loop->operands.at[param->index - 1], &param->shape);
        vec_push(b->cx, &arrays,
                 row_axis(param) == WHOLE ? initial : loop_carry(&blocks, initial, 0));
    }
    step_block(&k, loop, &blocks, arrays);
    if (k.failed)
        return false;
    /* The original gives the small results and the faults, even for no rows. The rest of it is
     * dead. */
    *results = values_concat(b->cx, ir_build(b, loop), NO_VALUES);
    loop_end(&blocks);
    for (int i = 0; i < arrays.count; i++)
        if (row_axis(arrays.at[i]) != WHOLE)
            results->at[i] = loop_final(&blocks, arrays.at[i]);
    return true;
}

const Function *block_loops(Context *cx, const Function *function)
{
    return rewrite_loops_outside_maps(cx, function, block_rows);
}
