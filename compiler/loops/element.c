/* Fusion by index: one element of an array, as statements. Elementwise ops pass the index on, views
 * rewrite it, and it ends at a load. */
#include "loops/lowering.h"

Stmt *scalar_of(Lowering *l, const Value *value)
{
    return binding_of(&l->planner, value)->scalar;
}

void bind_scalar(Lowering *l, const Value *value, Stmt *scalar)
{
    binding_of(&l->planner, value)->scalar = scalar;
    const Atom *symbol = value->size ? size_as_atom(value->size) : NULL;
    if (symbol && symbol->value == value)
        loop_define_symbol(value->size, scalar);
}

OpNote *note_on(Lowering *l, const Op *op)
{
    OpNote *note = map_get(&l->notes, op);
    if (!note) {
        note = NEW(l->planner.cx, OpNote);
        map_put(l->planner.cx, &l->notes, op, note);
    }
    return note;
}

/* ---- Addresses ---- */

Access storage_place(Context *cx, Storage *storage)
{
    const Value *value = storage->value;
    if (!storage->place.buffer) {
        ASSERT(ir_defined_by(value, OP_CONST));
        storage->place.shape = value->shape;
        storage->place.buffer =
            loop_buffer(cx, (Buffer){.kind = BUFFER_CONSTANT,
                                     .dtype = value->dtype,
                                     .elements = shape_const_elements(&value->shape),
                                     .data = value->op->attributes.data});
    }
    return storage->place;
}

/* Where one counter runs along several axes at once, they are one axis to the access. */
static Access with_axes_joined(const Lowering *l, const Access *element)
{
    Access joined = {.buffer = element->buffer};
    for (int axis = 0; axis < element->index.rank; axis++) {
        const Size *dim = element->shape.dims[axis], *at = element->index.at[axis];
        const int *spanned = map_get(&l->spans, at);
        for (int outer = 0; spanned && outer < *spanned; outer++) {
            at = size_add(size_mul(joined.index.at[--joined.index.rank], dim), at);
            dim = size_mul(joined.shape.dims[--joined.shape.rank], dim);
        }
        joined.shape.dims[joined.shape.rank++] = dim;
        joined.index.at[joined.index.rank++] = at;
    }
    for (int axis = element->index.rank; axis < element->shape.rank; axis++)
        joined.shape.dims[joined.shape.rank++] = element->shape.dims[axis];
    return joined;
}

Access storage_element(Lowering *l, Storage *storage, const Shape *shape, const Index *index)
{
    Access place = storage_place(l->planner.cx, storage);
    Shape dims = *shape;
    Index at = *index;
    if (storage->tile_axis >= 0) {
        dims.dims[storage->tile_axis] = place.shape.dims[storage->tile_axis];
        const Size **row = &at.at[storage->tile_axis];
        *row =
            size_sub(*row, size_is(dims.dims[storage->tile_axis], 1) ? *row : storage->tile_begin);
    }
    for (int i = 0; i < storage->fixed.count; i++) {
        dims.dims[storage->fixed.at[i]] = size_const(l->planner.cx, 1);
        at.at[storage->fixed.at[i]] = size_const(l->planner.cx, 0);
    }
    Access element = place_reshaped(&place, &dims);
    for (int k = 0; k < at.rank; k++) {
        int axis = storage->layout.count ? storage->layout.at[k] : k;
        element.shape.dims[element.index.rank] = dims.dims[axis];
        element = place_at(&element, at.at[axis]);
    }
    return with_axes_joined(l, &element);
}

static Storage *memory_of(Lowering *l, const Value *value)
{
    Storage *storage = binding_of(&l->planner, value)->storage;
    return storage && !storage->elided ? storage : NULL;
}

Access element_address(Lowering *l, const Value *value, const Index *index)
{
    Context *cx = l->planner.cx;
    if (memory_of(l, value))
        return storage_element(l, memory_of(l, value), &value->shape, index);
    const Value *operand = value->op->operands.at[0];
    if (op_merges_axes(value->op))
        return storage_element(l, memory_of(l, operand), &value->shape, index);
    Index at = view_operand_index(cx, value->op, index);
    return element_address(l, operand, &at);
}

/* ---- Formulas ---- */

static Stmt *reshaped_element(Elements *e, const LoopBuilder *b, const Op *op, const Index *index)
{
    const Value *operand = op->operands.at[0];
    Storage *storage = memory_of(e->lowering, operand);
    if (storage) {
        Access element = storage_element(e->lowering, storage, &op->attributes.shape, index);
        return loop_load_unchanging(b, &element);
    }
    const Size *flat =
        access_offset(b->cx, &(Access){.shape = op->attributes.shape, .index = *index});
    Index at = {.rank = operand->shape.rank};
    for (int axis = at.rank - 1; axis > 0; axis--) {
        at.at[axis] = size_mod(flat, operand->shape.dims[axis]);
        flat = size_floordiv(flat, operand->shape.dims[axis]);
    }
    at.at[0] = flat;
    return element_of(e, b, operand, &at);
}

static Stmt *lies_in(const LoopBuilder *b, const Op *update, const Index *index)
{
    const Window *window = update->attributes.window;
    Stmt *inside = loop_constant(b, DT_BOOL, (Scalar){.i = 1});
    for (int k = 0; k < window->rank; k++) {
        if (!op_counts_along(update, k))
            continue;
        const WindowAxis *axis = &window->axes[k];
        const Size *end =
            axis->step ? size_add(axis->start, axis->length) : size_offset(axis->start, 1);
        inside = loop_binary(b, OP_AND, inside, loop_on_sizes(b, OP_LE, axis->start, index->at[k]));
        inside = loop_binary(b, OP_AND, inside, loop_on_sizes(b, OP_LT, index->at[k], end));
    }
    return inside;
}

static Stmt *updated_element(Elements *e, const LoopBuilder *b, const Op *op, const Index *index)
{
    const Window *window = op->attributes.window;
    Stmt *old = element_of(e, b, op->operands.at[0], index), *inside = lies_in(b, op, index);
    bool is_known = inside->kind == STMT_CONSTANT;
    if (is_known && !inside->constant.i)
        return old;

    Stmt *branch = is_known ? NULL : loop_open_if(b, inside);
    LoopBuilder then = branch ? loop_inside(b, branch, 0) : *b;
    Index at = array_to_window(window, index);
    Stmt *value = element_of(e, &then, op->operands.at[1], &at);
    if (op->attributes.accumulate)
        value = loop_binary(&then, OP_ADD, old, value);
    if (!branch)
        return value;
    Access result = loop_variable(b, old);
    loop_store(&then, &result, value);
    loop_append(b, branch);
    return loop_load(b, &result);
}

/* Of the parts from `first` on, where the index along the axis counts from the start of that one.
 */
static Stmt *concatenated_element(Elements *e, const LoopBuilder *b, const Op *op, int first,
                                  const Index *index)
{
    const Value *part = op->operands.at[first];
    int axis = op->attributes.axis;
    if (first == op->operands.count - 1)
        return element_of(e, b, part, index);
    Index beyond = *index;
    beyond.at[axis] = size_sub(index->at[axis], part->shape.dims[axis]);
    Stmt *inside = loop_on_sizes(b, OP_LT, index->at[axis], part->shape.dims[axis]);
    if (inside->kind == STMT_CONSTANT)
        return inside->constant.i ? element_of(e, b, part, index)
                                  : concatenated_element(e, b, op, first + 1, &beyond);

    Access result = loop_declare(b, part->dtype, &SCALAR_SHAPE);
    Stmt *branch = loop_open_if(b, inside);
    LoopBuilder then = loop_inside(b, branch, 0), otherwise = loop_inside(b, branch, 1);
    loop_store(&then, &result, element_of(e, &then, part, index));
    loop_store(&otherwise, &result, concatenated_element(e, &otherwise, op, first + 1, &beyond));
    loop_append(b, branch);
    return loop_load(b, &result);
}

Stmts element_term(Elements *e, const LoopBuilder *b, const Op *op, const Size *const *point,
                   bool may_fuse_product)
{
    FoldSpace space = fold_space(op);
    Value *x = op->operands.at[0];
    bool is_float = dtype_is_float(x->dtype);
    bool sums_products = may_fuse_product && is_float && fold_combiner(op) == OP_ADD &&
                         op->kind == OP_REDUCE && ir_defined_by(x, OP_MUL) &&
                         !binding_of(&e->lowering->planner, x)->storage;
    Values factors = sums_products ? x->op->operands : op->operands;
    Stmts term = {0};
    for (int side = 0; side < factors.count; side++) {
        Index at = fold_operand_index(&space, sums_products ? 0 : side, point);
        vec_push(b->cx, &term, element_of(e, b, factors.at[side], &at));
    }
    if (term.count == 2 && (!is_float || op->attributes.strong)) {
        term.at[0] = loop_binary(b, is_float ? OP_STRONG_MUL : OP_MUL, term.at[0], term.at[1]);
        term.count = 1;
    }
    return term;
}

static Stmt *folded_element(Elements *e, const LoopBuilder *b, const Op *op, const Index *index)
{
    FoldSpace space = fold_space(op);
    DType dtype = op->results.at[0]->dtype;
    const Size *point[2 * MAX_RANK];
    int64_t terms = 1;
    for (int axis = 0; axis < space.rank; axis++) {
        point[axis] = axis < space.kept ? index->at[axis] : NULL;
        terms *= axis < space.kept ? 1 : space.extents[axis]->constant;
    }
    Stmt *total = loop_constant(b, dtype, op_identity(fold_combiner(op), dtype));
    for (int64_t number = 0; number < terms; number++) {
        int64_t rest = number;
        for (int axis = space.rank - 1; axis >= space.kept; axis--) {
            point[axis] = size_const(b->cx, rest % space.extents[axis]->constant);
            rest /= space.extents[axis]->constant;
        }
        Stmts term = element_term(e, b, op, point, false);
        if (term.count == 1)
            total = number ? loop_binary(b, fold_combiner(op), total, term.at[0]) : term.at[0];
        else if (number)
            total = loop_compute(b, OP_FMA, dtype, STMTS(term.at[0], term.at[1], total));
        else
            total = loop_binary(b, OP_MUL, term.at[0], term.at[1]);
    }
    return total;
}

static Stmt *viewed_element(Elements *e, const LoopBuilder *b, const Op *op, const Index *index)
{
    if (op_merges_axes(op))
        return reshaped_element(e, b, op, index);
    Index at = view_operand_index(b->cx, op, index);
    for (int i = 1; i < op->operands.count; i++) {
        Index position = index_part(index, 0, op->operands.at[i]->shape.rank);
        at.at[i - 1] = loop_size_of(b->cx, element_of(e, b, op->operands.at[i], &position));
    }
    return element_of(e, b, op->operands.at[0], &at);
}

static Stmt *formula_element(Elements *e, const LoopBuilder *b, const Op *op, const Index *index)
{
    const Attributes *a = &op->attributes;
    DType dtype = op->results.at[0]->dtype;
    if (op_is_elementwise(op->kind)) {
        Stmts operands = {0};
        FOR_EACH (operand, op->operands)
            vec_push(b->cx, &operands, element_of(e, b, operand, index));
        return op->kind == OP_APPLY ? loop_apply(b, lower_applied(e->lowering, a->callee), operands)
                                    : loop_compute(b, op->kind, dtype, operands);
    }
    switch ((int)op->kind) {
    case OP_CONST: return loop_constant(b, dtype, a->data[0]);
    case OP_SIZE: return loop_index(b, a->size);
    case OP_IOTA:
        return loop_compute(b, OP_CONVERT, dtype, STMTS(loop_index(b, index->at[a->axis])));
    case OP_CONCAT: return concatenated_element(e, b, op, 0, index);
    case OP_REDUCE:
    case OP_CONTRACT: return folded_element(e, b, op, index);
    case OP_UPDATE: return updated_element(e, b, op, index);
    default: return viewed_element(e, b, op, index);
    }
}

Stmt *element_compute(Elements *e, const LoopBuilder *b, const Value *value, const Index *index)
{
    LoopBuilder here = *b;
    here.origin = value->op->origin;
    note_on(e->lowering, value->op)->kernel = b->kernel;
    Stmt *element = formula_element(e, &here, value->op, index);
    element_map_put(b->cx, &e->known, value, index, element);
    return element;
}

Stmt *element_of(Elements *e, const LoopBuilder *b, const Value *value, const Index *index)
{
    if (value->shape.rank == 0)
        return scalar_of(e->lowering, value);
    Stmt *element = element_map_get(&e->known, value, index);
    if (element && block_contains(element->block, b->block))
        return element;
    Storage *storage = map_get(&e->packed, value);
    storage = storage ? storage : memory_of(e->lowering, value);
    if (!storage)
        return element_compute(e, b, value, index);
    Access address = storage_element(e->lowering, storage, &value->shape, index);
    element = loop_load_unchanging(b, &address);
    element_map_put(b->cx, &e->known, value, index, element);
    return element;
}
