/* Basic indexing gives a view. With integer arrays or masks, every axis up to the last of those
 * gets an array of indexes, so that one gather or scatter touches only the elements picked. */
#include "stage/index.h"

#include "stage/array.h"
#include "stage/broadcast.h"
#include "stage/call.h"
#include "stage/convert.h"
#include "stage/number.h"
#include "stage/operators.h"
#include "stage/unmask.h"

/* ---- One axis ---- */

static const Size *choose_size(Stager *st, Value *condition, const Size *a, const Size *b)
{
    bool truth;
    if (is_known(condition, &truth))
        return truth ? a : b;
    Builder *builder = &st->at.b;
    return ir_size_of(st->cx,
                      ir_select(builder, condition, ir_size(builder, a), ir_size(builder, b)));
}

/* An index that is provably not negative stays as it is, and so stays affine. */
static const Size *from_start(Stager *st, const Size *index, const Size *size)
{
    const Size *zero = size_const(st->cx, 0);
    if (size_proves_nonnegative(index) || (st->at.unchecked && !size_proves_lt(index, zero)))
        return index;
    return choose_size(st, sizes_ordered(st, zero, index), index, size_add(index, size));
}

const Size *resolve_index(Stager *st, const Size *index, const Size *size, const char *format)
{
    const Size *position = from_start(st, index, size);
    if (st->at.unchecked && !(size_is_const(index, NULL) && size_is_const(size, NULL)))
        return position;
    if (size_proves_nonnegative(position) && size_proves_lt(position, size))
        return position;
    Builder *b = &st->at.b;
    Value *inside = ir_binary(b, OP_AND, sizes_ordered(st, size_const(st->cx, 0), position),
                              sizes_ordered(st, position, size_offset(size, -1)));
    require(st, inside, FAULT_INDEX, format, VALUES(ir_size(b, index), ir_size(b, size)));
    return position;
}

static const Size *strides_within(const Size *distance, const Size *step)
{
    return size_positive_part(size_is(step, 1) ? distance : size_ceildiv(distance, step));
}

const Size *stride_count(Stager *st, const Size *start, const Size *stop, const Size *step)
{
    const Size *zero = size_const(st->cx, 0), *one = size_const(st->cx, 1);
    Value *rises = sizes_ordered(st, zero, step);
    const Size *distance = choose_size(st, rises, size_sub(stop, start), size_sub(start, stop));
    return strides_within(distance,
                          size_max(choose_size(st, rises, step, size_scale(step, -1)), one));
}

/* NULL if there is none. */
static const Size *slice_bound(Stager *st, Object *bound)
{
    const int64_t far = (int64_t)1 << 60;
    if (is_none(bound))
        return NULL;
    if (bound->kind == OBJ_INT && mpz_cmpabs_ui(bound->integer, far) > 0)
        bound = object_int(st, mpz_sgn(bound->integer) * far);
    return expect_size(st, bound, "a bound of a slice");
}

/* Whether a rising slice is empty wherever its stop is negative, even though that counts from the
 * end. Such a stop can stay as it is, so that x[1 : n - 1] has the same size as x[1:-1]. */
static bool is_empty_if_wrapped(const Size *start, const Size *stop, const Size *size)
{
    const Size *furthest = size_offset(size_sub(size, stop), -2); /* stop + size, if stop < 0 */
    return size_proves_le(furthest, start);
}

static const Size *slice_step(Stager *st, Object *given)
{
    if (is_none(given))
        return size_const(st->cx, 1);
    const Size *step = expect_size(st, given, "the step of a slice");
    Value *is_zero = sizes_equal(st, step, size_const(st->cx, 0));
    if (!st->at.unchecked)
        require(st, ir_unary(&st->at.b, OP_NOT, is_zero), FAULT_VALUE,
                "the step of a slice cannot be zero", NO_VALUES);
    return step;
}

static bool spans_one(Stager *st, Object *start, Object *stop)
{
    return !is_none(start) && !is_none(stop) && start->kind == OBJ_SCALAR &&
           stop->kind == OBJ_SCALAR &&
           size_is(size_sub(expect_size(st, stop, "a bound"), expect_size(st, start, "a bound")),
                   1);
}

WindowAxis resolve_slice(Stager *st, Object *slice, const Size *size)
{
    Object *const *parts = slice->items.at;
    const Size *zero = size_const(st->cx, 0), *before = size_const(st->cx, -1);
    const Size *last = size_offset(size, -1), *step = slice_step(st, parts[2]);
    const Size *start = slice_bound(st, parts[0]), *stop = slice_bound(st, parts[1]);
    Value *rises = sizes_ordered(st, zero, step);
    start = start ? from_start(st, start, size) : NULL;
    /* Each is clamped at one end only: past the other, the slice is empty anyway. */
    start = choose_size(st, rises, start ? size_positive_part(start) : zero,
                        start ? size_min(start, last) : last);
    if (stop && !(size_proves_nonnegative(step) && is_empty_if_wrapped(start, stop, size)))
        stop = from_start(st, stop, size);
    stop = choose_size(st, rises, stop ? size_min(stop, size) : size,
                       stop ? size_max(stop, before) : before);
    const Size *length = stride_count(st, start, stop, step), *one = size_const(st->cx, 1);
    /* i:i+1 broadcasts whatever the sign of i. */
    if (size_is(step, 1) && spans_one(st, parts[0], parts[1]) && !size_proves_le(length, one))
        length = ir_size_of(st->cx, ir_convert(&st->at.b, sizes_ordered(st, one, length), DT_I64));
    return (WindowAxis){start, step, length};
}

static const char *bounds_format(Stager *st, int axis)
{
    return string_printf(st->cx, "index {} is out of bounds for axis %d with size {}", axis);
}

static Value *resolve_index_array(Stager *st, Value *given, const Size *size, int axis)
{
    Builder *b = &st->at.b;
    Value *index = ir_convert(b, given, DT_I64), *zero = ir_int(b, 0), *end = ir_size(b, size);
    const Op *iota = ir_defined_by(index, OP_IOTA);
    if (st->at.unchecked ||
        (iota && size_proves_le(index->shape.dims[iota->attributes.axis], size)))
        return index;
    if (dtype_kind(given->dtype) == KIND_SIGNED && !iota)
        index =
            ir_select(b, ir_binary(b, OP_LT, index, zero), ir_binary(b, OP_ADD, index, end), index);
    Value *inside =
        ir_binary(b, OP_AND, ir_binary(b, OP_LE, zero, index), ir_binary(b, OP_LT, index, end));
    require(st, inside, FAULT_INDEX, bounds_format(st, axis), VALUES(given, end));
    return index;
}

/* ---- Whole indexes ---- */

/* What an index does to one axis, or for TERM_NEW between two. */
typedef struct {
    enum { TERM_SINGLE, TERM_SLICE, TERM_NEW, TERM_ARRAY } kind;
    WindowAxis along; /* single, slice */
    Value *positions; /* array */
    bool follows_ellipsis;
} IndexTerm;

typedef VEC(IndexTerm) IndexTerms;

static bool is_mask(Stager *st, Object *item)
{
    return item->kind == OBJ_ARRAY && array_dtype(st, item) == DT_BOOL;
}

/* An item of an index, with a list or tuple as an array. */
static Object *index_item(Stager *st, Object *item)
{
    item = present(st, item);
    if (is_sequence(item) || item->kind == OBJ_RANGE) {
        Value *value = value_of(st, item);
        if (shape_const_elements(&value->shape) == 0)
            value = ir_convert(&st->at.b, value, DT_I64);
        item = array_new(st, value);
    }
    if (item->kind == OBJ_ARRAY)
        item = array_or_scalar(st, item);
    if (item->kind == OBJ_ARRAY && dtype_is_float(array_dtype(st, item)))
        refuse(st, "type", "convert it with .astype(int)",
               "an array used as an index must hold integers or bools, and this is %s",
               object_description(st, item));
    if (item->kind != OBJ_ARRAY && is_numeric(item) && dtype_of(st, item) == DT_BOOL)
        refuse(st, "unsupported", "convert it with int()", "a single bool cannot index an array");
    return item;
}

static int axes_indexed(Stager *st, Object *item)
{
    if (item->kind == OBJ_NONE || item->kind == OBJ_ELLIPSIS)
        return 0;
    return is_mask(st, item) ? array_shape(st, item).rank : 1;
}

static void check_mask(Stager *st, Object *mask, const Shape *shape, int first_axis)
{
    Shape own = array_shape(st, mask);
    for (int k = 0; k < own.rank; k++)
        same_size(st, shape->dims[first_axis + k], own.dims[k],
                  "the sizes of the array and its mask");
}

/* One mask gives one set of indexes, so that x[mask] and y[mask] are known to have one size. */
static Values mask_positions(Stager *st, Object *mask)
{
    Value *key = array_read(st, mask);
    Values *positions = map_get(&st->nonzeros, key);
    if (!positions || !ir_is_in_scope(st->at.b.region, positions->at[0])) {
        positions = NEW(st->cx, Values);
        FOR_EACH (along, call_library(st, "numpy", "nonzero", OBJECTS(mask))->items)
            vec_push(st->cx, positions, value_as(st, along, DT_I64));
        map_put(st->cx, &st->nonzeros, key, positions);
    }
    return values_concat(st->cx, *positions, NO_VALUES);
}

static IndexTerm whole_axis(Stager *st, const Size *size)
{
    return (IndexTerm){TERM_SLICE, .along = {size_const(st->cx, 0), size_const(st->cx, 1), size}};
}

static IndexTerm plain_term(Stager *st, Object *item, const Size *size, int axis)
{
    if (item->kind == OBJ_SLICE)
        return (IndexTerm){TERM_SLICE, .along = resolve_slice(st, item, size)};
    if (item->kind == OBJ_ARRAY)
        return (IndexTerm){TERM_ARRAY,
                           .positions = resolve_index_array(st, array_read(st, item), size, axis)};
    const Size *index = expect_size(st, item, "an index");
    return (IndexTerm){TERM_SINGLE,
                       .along.start = resolve_index(st, index, size, bounds_format(st, axis))};
}

/* `spare` is the number of axes that no item indexes. */
static IndexTerms index_terms(Stager *st, Objects items, const Shape *shape, int spare)
{
    IndexTerms terms = {0};
    int axis = 0, after_ellipsis = -1;
    FOR_EACH (item, items) {
        if (item->kind == OBJ_NONE) {
            vec_push(st->cx, &terms, (IndexTerm){.kind = TERM_NEW});
        } else if (item->kind == OBJ_ELLIPSIS) {
            if (after_ellipsis >= 0)
                refuse(st, "index-error", NULL, "an index can have only one `...`");
            for (; spare > 0; spare--)
                vec_push(st->cx, &terms, whole_axis(st, shape->dims[axis++]));
            after_ellipsis = terms.count;
        } else if (is_mask(st, item)) {
            check_mask(st, item, shape, axis);
            FOR_EACH (positions, mask_positions(st, item))
                vec_push(st->cx, &terms, (IndexTerm){TERM_ARRAY, .positions = positions});
        } else {
            vec_push(st->cx, &terms, plain_term(st, item, shape->dims[axis], axis));
        }
        axis += axes_indexed(st, item);
    }
    while (axis < shape->rank)
        vec_push(st->cx, &terms, whole_axis(st, shape->dims[axis++]));
    if (after_ellipsis >= 0 && after_ellipsis < terms.count)
        terms.at[after_ellipsis].follows_ellipsis = true;
    return terms;
}

/* Applies the terms from `first` on, and leaves whole the axes of those before. */
static Object *basic_view(Stager *st, Object *array, IndexTerms terms, int first)
{
    Shape shape = array_shape(st, array);
    Window window = window_whole(st->cx, &shape);
    Axes kept = {0};
    int axis = 0, rank = 0;
    for (int t = 0; t < terms.count; t++) {
        const IndexTerm *term = &terms.at[t];
        if (term->kind == TERM_NEW) {
            rank += t >= first;
            continue;
        }
        if (t >= first)
            window.axes[axis] = term->along;
        if (window.axes[axis++].step)
            axes_push(&kept, rank++);
    }
    return array_expand(st, array_window(st, array, &window), kept, rank);
}

static bool is_advanced(const IndexTerm *term)
{
    return term->kind == TERM_ARRAY || term->kind == TERM_SINGLE;
}

/* How many axes of the result come before those of the index arrays: as many as precede the
 * arrays and integers if those are all neighbours, else none. */
static int advanced_position(IndexTerms terms)
{
    int first = 0, end = terms.count;
    while (!is_advanced(&terms.at[first]))
        first++;
    while (!is_advanced(&terms.at[end - 1]))
        end--;
    for (int t = first + 1; t < end; t++)
        if (!is_advanced(&terms.at[t]) || terms.at[t].follows_ellipsis)
            return 0;
    return first;
}

/* An array of positions for each axis that the first `count` terms index. */
static Values gather_indexes(Stager *st, IndexTerms terms, int count)
{
    Builder *b = &st->at.b;
    Values arrays = {0}, indexes = {0};
    FOR_EACH (term, terms)
        if (term.kind == TERM_ARRAY)
            vec_push(st->cx, &arrays, term.positions);
    broadcast_together(st, arrays);

    const Shape *common = &arrays.at[0]->shape;
    int position = advanced_position(terms), *result_axis = NEW_ARRAY(st->cx, int, count);
    Shape shape = {0};
    for (int t = 0; t < count; t++) {
        for (int k = 0; t == position && k < common->rank; k++)
            shape_push(st, &shape, common->dims[k]);
        result_axis[t] = shape.rank;
        if (!is_advanced(&terms.at[t]))
            shape_push(st, &shape,
                       terms.at[t].kind == TERM_NEW ? size_const(st->cx, 1)
                                                    : terms.at[t].along.length);
    }
    for (int t = 0, next = 0; t < count; t++) {
        const IndexTerm *term = &terms.at[t];
        if (term->kind == TERM_NEW)
            continue;
        Value *index = term->kind == TERM_ARRAY
                           ? ir_broadcast(b, arrays.at[next++], &shape,
                                          axes_range(position, position + common->rank))
                           : ir_splat(b, ir_size(b, term->along.start), &shape);
        if (term->kind == TERM_SLICE) {
            Value *steps = ir_iota(b, DT_I64, &shape, result_axis[t]);
            index = ir_binary(b, OP_ADD, ir_binary(b, OP_MUL, steps, ir_size(b, term->along.step)),
                              index);
        }
        vec_push(st->cx, &indexes, index);
    }
    return indexes;
}

Selection selection_new(Stager *st, Object *array, Object *index)
{
    Shape shape = array_shape(st, array);
    Objects items = {0};
    int indexed = 0;
    bool has_ellipsis = false;
    FOR_EACH (item, index->kind == OBJ_TUPLE ? index->items : OBJECTS(index)) {
        vec_push(st->cx, &items, index_item(st, item));
        indexed += axes_indexed(st, vec_last(items));
        has_ellipsis |= item->kind == OBJ_ELLIPSIS;
    }
    if (indexed > shape.rank)
        refuse(st, "index-error", NULL, "too many indexes: %d for %s", indexed,
               object_description(st, array_or_scalar(st, array)));
    if (items.count == 1 && is_mask(st, items.at[0])) {
        check_mask(st, items.at[0], &shape, 0);
        return (Selection){.view = array, .mask = array_new(st, array_read(st, items.at[0]))};
    }

    IndexTerms terms = index_terms(st, items, &shape, shape.rank - indexed);
    int gathered = terms.count;
    while (gathered > 0 && terms.at[gathered - 1].kind != TERM_ARRAY)
        gathered--;
    while (gathered > 0 && gathered < terms.count && terms.at[gathered].kind == TERM_SINGLE)
        gathered++;
    Selection selection = {.view = basic_view(st, array, terms, gathered)};
    if (gathered)
        selection.indexes = gather_indexes(st, terms, gathered);
    else
        selection.is_element = !has_ellipsis && array_shape(st, selection.view).rank == 0;
    return selection;
}

/* ---- Reading and storing ---- */

static Values selection_indexes(Stager *st, Selection *selection)
{
    if (selection->mask && !selection->indexes.count)
        selection->indexes = mask_positions(st, selection->mask);
    return selection->indexes;
}

Object *selection_read(Stager *st, Selection *selection)
{
    if (selection->is_element)
        return array_or_scalar(st, selection->view);
    Values indexes = selection_indexes(st, selection);
    if (!indexes.count)
        return selection->view;
    Object *picked = array_new(st, ir_gather(&st->at.b, array_read(st, selection->view), indexes));
    picked->cell->is_strided = indexes.count > 1 && array_shape(st, picked).rank > 1;
    return picked;
}

/* `value` as what may be stored in elements of this type and shape. */
static Value *stored_value(Stager *st, Object *value, DType dtype, const Shape *shape)
{
    Value *part = value_as(st, value, dtype);
    while (part->shape.rank > shape->rank && size_is(part->shape.dims[0], 1)) {
        Window first = window_at(st->cx, &part->shape, 0, size_const(st->cx, 0));
        part = ir_slice(&st->at.b, part, &first);
    }
    return broadcast_value(st, part, shape);
}

/* Whether storing `value` through a mask gives every element picked the same. */
static bool is_uniform_store(Stager *st, const Selection *selection, Object *value)
{
    if (!selection->mask || !is_numeric(value))
        return false;
    int rank = value->kind == OBJ_ARRAY ? array_shape(st, value).rank : 0;
    return rank <= array_shape(st, selection->view).rank - array_shape(st, selection->mask).rank;
}

/* Takes the elements of `whole`, of the array's shape, where the mask is true. */
static void store_where(Stager *st, const Selection *selection, Value *whole)
{
    Builder *b = &st->at.b;
    Value *old = array_read(st, selection->view), *mask = array_read(st, selection->mask);
    Shape leading = old->shape;
    leading.rank = mask->shape.rank;
    mask =
        ir_broadcast(b, ir_cast_shape(b, mask, &leading), &old->shape, axes_range(0, leading.rank));
    array_write(st, selection->view, ir_select(b, mask, whole, old), false);
}

static void store(Stager *st, Selection *selection, Object *value, bool accumulate)
{
    Object *view = selection->view;
    Shape shape = array_shape(st, view);
    DType dtype = array_dtype(st, view);
    Values indexes = selection_indexes(st, selection);
    if (!indexes.count) {
        array_write(st, view, stored_value(st, value, dtype, &shape), accumulate);
        return;
    }
    Shape picked = indexes.at[0]->shape;
    for (int axis = indexes.count; axis < shape.rank; axis++)
        shape_push(st, &picked, shape.dims[axis]);
    Value *parts = stored_value(st, value, dtype, &picked);
    /* The elements that are not picked may well give NaN. */
    bool may_choose = selection->mask && !accumulate && !st->options->traps_nan;
    Value *whole = may_choose ? unmask(&st->at.b, parts, indexes, &shape) : NULL;
    if (whole) {
        store_where(st, selection, whole);
        return;
    }
    array_write(st, view, ir_scatter(&st->at.b, array_read(st, view), indexes, parts, accumulate),
                false);
}

void selection_store(Stager *st, Selection *selection, Object *value)
{
    if (!is_uniform_store(st, selection, value)) {
        store(st, selection, value, false);
        return;
    }
    Shape shape = array_shape(st, selection->view);
    store_where(st, selection, stored_value(st, value, array_dtype(st, selection->view), &shape));
}

void selection_add(Stager *st, Selection *selection, Object *value)
{
    DType dtype = array_dtype(st, selection->view);
    DType sum = promote_all(st, OBJECTS(selection->view, value)).dtype;
    if (dtype == DT_BOOL || !casts_within_kind(sum, dtype))
        refuse(st, "lossy-update", "convert one of them with .astype()",
               "cannot add %s in place to %s", object_description(st, value),
               object_description(st, selection->view));
    store(st, selection, value, true);
}

void selection_augment(Stager *st, Selection *selection, AstOperator op, Value *before,
                       Object *value)
{
    bool is_view = !selection->is_element && !selection->mask && !selection->indexes.count;
    bool is_current = is_view || before == array_read(st, selection->view);
    if (is_current && selection->is_element && accumulate_in_place(st, op, selection->view, value))
        return;
    if (is_current && is_uniform_store(st, selection, value) && op != AST_OP_MATMUL) {
        store_where(st, selection,
                    array_read(st, operate_in_place(st, op, array_new(st, before), value)));
        return;
    }
    Selection source = *selection;
    source.view = is_view ? selection->view : array_new(st, before);
    /* An element is a scalar, so the result is stored whatever its type. */
    Object *part = operate_in_place(st, op, selection_read(st, &source), value);
    if (!is_view)
        store(st, selection, part, false);
}
