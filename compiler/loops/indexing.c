#include "loops/indexing.h"

bool dim_is_short(const Size *dim)
{
    return size_is_const(dim, NULL) && dim->constant <= LONGEST_UNROLLED;
}

int shape_long_axes(const Shape *shape)
{
    int count = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        count += !dim_is_short(shape->dims[axis]);
    return count;
}

/* Whether an update covers nearly all of its array, so that testing each index costs less than a
 * pass over the array. */
static bool has_thin_margins(const Op *op)
{
    enum { WIDEST_MARGIN = 16 };
    const Window *window = op->attributes.window;
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        const Size *dim = op->operands.at[0]->shape.dims[k];
        bool is_thin = axis->step
                           ? size_is(axis->step, 1) &&
                                 size_proves_le(dim, size_offset(axis->length, WIDEST_MARGIN))
                           : dim_is_short(dim);
        if (!is_thin || (!size_is_const(axis->start, NULL) && size_is_const(dim, NULL)))
            return false;
    }
    return true;
}

static bool is_pad(const Op *op)
{
    const Value *base = op->operands.at[0];
    const Op *inner = ir_defined_by(base, OP_UPDATE);
    return (base->shape.rank == 0 || ir_is_splat(base, NULL) ||
            (inner && op->attributes.accumulate && is_pad(inner))) &&
           has_thin_margins(op);
}

/* Whether an elementwise formula reads the array of an update at an offset from its window. */
static bool reads_neighbours(const Op *update, const Value *value, int *budget)
{
    const Op *op = value->op;
    if (!op || op->parent != update->parent || --*budget < 0 ||
        values_find(op->parent->yields, value) >= 0)
        return false;
    if (op->kind == OP_SLICE)
        return op->operands.at[0] == update->operands.at[0] &&
               !window_equal(op->attributes.window, update->attributes.window);
    for (int i = 0; op_is_elementwise(op->kind) && i < op->operands.count; i++)
        if (reads_neighbours(update, op->operands.at[i], budget))
            return true;
    return false;
}

/* In place, a stencil would need a temporary and a second pass. It is better to write a new array.
 */
static bool is_stencil(const Op *op)
{
    int budget = 100;
    const Shape *shape = &op->operands.at[0]->shape;
    return op->operands.at[1]->shape.rank == shape->rank && shape_const_elements(shape) < 0 &&
           reads_neighbours(op, op->operands.at[1], &budget) && has_thin_margins(op);
}

static bool is_short_fold(const Op *op)
{
    enum { MOST_TERMS = 16 };
    FoldSpace space = fold_space(op);
    int64_t terms = 1;
    for (int axis = space.kept; axis < space.rank; axis++) {
        if (!dim_is_short(space.extents[axis]))
            return false;
        terms *= space.extents[axis]->constant;
    }
    return terms <= MOST_TERMS;
}

static Value *behind_aliases(Value *value)
{
    while (value->op && op_is_alias(value->op))
        value = value->op->operands.at[0];
    return value;
}

bool op_is_append(const Op *op)
{
    const Value *list = behind_aliases(op->operands.at[0]);
    if (op->attributes.axis != 0 || size_is_const(list->shape.dims[0], NULL))
        return false;
    /* An array that is flattened must be stored first, so that may as well be in the result. */
    if (op->operands.at[0]->op && op_merges_axes(op->operands.at[0]->op) &&
        values_find(op->parent->yields, op->results.at[0]) >= 0)
        return true;
    return list->op ? op_info(list->op->kind)->class == CLASS_CONTROL ||
                          (list->op->kind == OP_CONCAT && op_is_append(list->op))
                    : list->region->parent != NULL;
}

static bool is_simple_concat(const Op *op)
{
    const Size *length = op->results.at[0]->shape.dims[op->attributes.axis];
    if (size_is_const(length, NULL))
        return dim_is_short(length);
    return op->operands.count <= 3 && !op_is_append(op);
}

Form op_form(const Op *op)
{
    bool is_formula;
    switch ((int)op->kind) {
    case OP_IOTA:
    case OP_BROADCAST:
    case OP_TRANSPOSE:
    case OP_RESHAPE:
    case OP_CAST_SHAPE:
    case OP_BARRIER:
    case OP_SLICE: return FORM_VIEW;
    case OP_SIZE:
    case OP_GATHER: return FORM_FORMULA;
    case OP_CONST: is_formula = op->attributes.shape.rank == 0; break;
    case OP_UPDATE: is_formula = is_pad(op) || is_stencil(op); break;
    case OP_CONCAT: is_formula = is_simple_concat(op); break;
    case OP_REDUCE:
    case OP_CONTRACT: is_formula = is_short_fold(op); break;
    default: is_formula = op_is_elementwise(op->kind);
    }
    return is_formula ? FORM_FORMULA : FORM_WHOLE;
}

bool op_is_alias(const Op *op)
{
    if (op->kind != OP_SLICE)
        return op->kind == OP_CAST_SHAPE ||
               (op->kind == OP_BARRIER && op->operands.at[0]->shape.rank) ||
               (op->kind == OP_RESHAPE && op->operands.at[0]->shape.rank);
    const Window *window = op->attributes.window;
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        if (!axis->step || !size_is(axis->step, 1) || !size_is(axis->start, 0) ||
            (k > 0 && axis->length != op->operands.at[0]->shape.dims[k]))
            return false;
    }
    return true;
}

/* Reads each operand axis from a run of result axes, for as long as the sizes match. Returns how
 * many axes that gave. */
static int split_axes(Context *cx, const Op *op, const Index *index, Index *operand)
{
    const Shape *from = &op->operands.at[0]->shape, *to = &op->attributes.shape;
    int next = 0;
    for (int axis = 0; axis < from->rank; axis++) {
        const Size *extent = size_const(cx, 1), *at = size_const(cx, 0);
        bool is_last = axis == from->rank - 1;
        for (; next < to->rank && (is_last || extent != from->dims[axis]); next++) {
            extent = size_mul(extent, to->dims[next]);
            at = at && index->at[next] ? size_add(size_mul(at, to->dims[next]), index->at[next])
                                       : NULL;
        }
        if (!is_last && extent != from->dims[axis])
            return axis;
        operand->at[axis] = at;
    }
    return from->rank;
}

bool op_merges_axes(const Op *op)
{
    const Shape *from = op->kind == OP_RESHAPE ? &op->operands.at[0]->shape : &SCALAR_SHAPE;
    return from->rank > 1 &&
           split_axes(from->dims[0]->cx, op, &(Index){0}, &(Index){0}) < from->rank;
}

bool op_counts_along(const Op *op, int axis)
{
    if (op->kind == OP_IOTA || op->kind == OP_CONCAT)
        return axis == op->attributes.axis;
    if (op->kind != OP_UPDATE)
        return op_merges_axes(op);
    const WindowAxis *along = &op->attributes.window->axes[axis];
    return !along->step || along->length != op->results.at[0]->shape.dims[axis];
}

bool op_is_matrix_product(const Op *op)
{
    enum { MOST_INLINE_TERMS = 4096 };
    if (op->kind != OP_CONTRACT || !dtype_is_float(op->results.at[0]->dtype))
        return false;
    FoldSpace space = fold_space(op);
    bool rows = false, columns = false, depth = false;
    double terms = 1;
    for (int axis = 0; axis < space.rank; axis++) {
        bool in_left = axes_find(&space.labels[0], axis) >= 0;
        bool in_right = axes_find(&space.labels[1], axis) >= 0;
        if (axis < space.kept && in_left && in_right)
            continue;
        const Size *extent = space.extents[axis];
        *(axis >= space.kept ? &depth : in_left ? &rows : &columns) |= !dim_is_short(extent);
        terms *= size_is_const(extent, NULL) ? (double)extent->constant : MOST_INLINE_TERMS;
    }
    return rows && columns && depth && terms > MOST_INLINE_TERMS;
}

FoldSpace fold_space(const Op *op)
{
    const Attributes *a = &op->attributes;
    int kept = op->results.at[0]->shape.rank;
    FoldSpace space = {.kept = kept, .rank = kept};
    int8_t position[2 * MAX_RANK] = {0}; /* of each combined label, once it has one */
    for (int side = 0; side < op->operands.count; side++) {
        const Shape *shape = &op->operands.at[side]->shape;
        for (int axis = 0, next_kept = 0; axis < shape->rank; axis++) {
            int label;
            if (op->kind == OP_REDUCE)
                label = axes_find(&a->axes, axis) < 0 ? next_kept++ : space.rank++;
            else if ((label = (side ? &a->right_axes : &a->axes)->at[axis]) >= kept)
                label = (position[label] ? position[label] : (position[label] = ++space.rank)) - 1;
            space.extents[label] = shape->dims[axis];
            axes_push(&space.labels[side], label);
        }
    }
    return space;
}

Index fold_operand_index(const FoldSpace *space, int operand, const Size *const *point)
{
    Index index = {.rank = space->labels[operand].count};
    for (int axis = 0; axis < index.rank; axis++)
        index.at[axis] = point[space->labels[operand].at[axis]];
    return index;
}

Index view_operand_index(Context *cx, const Op *op, const Index *index)
{
    const Attributes *a = &op->attributes;
    const Shape *from = &op->operands.at[0]->shape;
    Index operand = {.rank = from->rank};
    if (op->kind == OP_SLICE)
        return window_to_array(a->window, index);
    if (op->kind == OP_CAST_SHAPE || op->kind == OP_BARRIER)
        return *index;
    if (op->kind == OP_RESHAPE)
        split_axes(cx, op, index, &operand);
    for (int axis = 0; axis < from->rank; axis++) {
        if (op->kind == OP_TRANSPOSE)
            operand.at[a->axes.at[axis]] = index->at[axis];
        else if (op->kind == OP_BROADCAST)
            operand.at[axis] =
                size_is(from->dims[axis], 1) ? size_const(cx, 0) : index->at[a->axes.at[axis]];
        else if (op->kind == OP_GATHER && axis >= op->operands.count - 1)
            operand.at[axis] = index->at[index->rank - (from->rank - axis)];
    }
    return operand;
}

Index window_to_array(const Window *window, const Index *index)
{
    Index whole = {.rank = window->rank};
    for (int k = 0, next = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        if (!axis->step)
            whole.at[k] = axis->start;
        else if (index->at[next++])
            whole.at[k] = size_add(axis->start, size_mul(axis->step, index->at[next - 1]));
    }
    return whole;
}

Index array_to_window(const Window *window, const Index *index)
{
    Index part = {0};
    for (int k = 0; k < window->rank; k++)
        if (window->axes[k].step)
            part.at[part.rank++] =
                index->at[k] ? size_sub(index->at[k], window->axes[k].start) : NULL;
    return part;
}

Index index_part(const Index *index, int begin, int end)
{
    Index part = {0};
    for (int k = begin; k < end; k++)
        part.at[part.rank++] = index->at[k];
    return part;
}

bool index_equal(const Index *a, const Index *b)
{
    bool equal = a->rank == b->rank;
    for (int k = 0; equal && k < a->rank; k++)
        equal = a->at[k] && a->at[k] == b->at[k];
    return equal;
}

Index index_substitute(const Index *index, SymbolMap replace, void *state)
{
    Index result = {.rank = index->rank};
    for (int k = 0; k < index->rank; k++)
        result.at[k] = index->at[k] ? size_substitute(index->at[k], replace, state) : NULL;
    return result;
}

typedef struct {
    const Value *value;
    Index index;
} Element;

static bool same_element(const void *left, const void *right)
{
    const Element *a = left, *b = right;
    bool same = a->value == b->value;
    for (int k = 0; same && k < a->index.rank; k++)
        same = a->index.at[k] == b->index.at[k];
    return same;
}

static uint64_t hash_element(const Element *element)
{
    uint64_t hash = hash_word(0, (uint64_t)element->value->id);
    for (int k = 0; k < element->index.rank; k++)
        hash = hash_word(hash, (uintptr_t)element->index.at[k]);
    return hash;
}

void *element_map_get(const Map *map, const Value *value, const Index *index)
{
    Element key = {value, *index};
    return map_find(map, &key, hash_element(&key), same_element);
}

void element_map_put(Context *cx, Map *map, const Value *value, const Index *index,
                     const void *item)
{
    const Element *key = MAKE(cx, Element, value, *index);
    map_insert(cx, map, key, hash_element(key), same_element, item);
}
