#include "stage/array.h"

#include "stage/convert.h"

typedef struct View {
    enum { VIEW_WINDOW, VIEW_TRANSPOSE, VIEW_EXPAND, VIEW_RESHAPE, VIEW_CAST, VIEW_BROADCAST } kind;
    const struct View *base; /* NULL for the storage itself */
    Shape shape;
    Axes axes;            /* transpose, expand, broadcast */
    const Window *window; /* window */
    bool is_contiguous;   /* if the storage is */
} View;

Object *storage_content(Stager *st, Value *value)
{
    Object *elements = object_new(st, OBJ_ELEMENTS);
    elements->value = value;
    return elements;
}

const Value *storage_type(const Object *content)
{
    return content->kind == OBJ_FOLLOWER ? storage_type(content->otherwise) : content->value;
}

Value *storage_value(Stager *st, const Object *content)
{
    if (content->kind != OBJ_FOLLOWER)
        return value_here(st, content->value);
    spend(st, 1);
    Value *leader = storage_value(st, cell_read(st, content->leader)),
          *own = storage_value(st, content->otherwise);
    Builder led = ir_begin(&st->at.b), apart = ir_begin(&st->at.b);
    Region *then = ir_end(&led, VALUES(ir_cast_shape(&led, leader, &own->shape)));
    return ir_if(&st->at.b, content->is_led, then, ir_end(&apart, VALUES(own))).at[0];
}

Diagnostic *storage_poison(const Object *content)
{
    if (content->kind != OBJ_FOLLOWER)
        return content->kind == OBJ_POISON ? content->refusal : NULL;
    Diagnostic *poison = storage_poison(content->leader->content);
    return poison ? poison : storage_poison(content->otherwise);
}

static Object *viewed(Stager *st, Cell *storage, const View *view)
{
    Object *array = object_new(st, OBJ_ARRAY);
    array->cell = storage;
    array->view = view;
    return array;
}

Object *array_new(Stager *st, Value *value)
{
    return viewed(st, cell_new(st, storage_content(st, value)), NULL);
}

Object *as_array(Stager *st, Object *object)
{
    return object->kind == OBJ_ARRAY ? object : array_new(st, value_of(st, object));
}

Object *array_or_scalar(Stager *st, Object *array)
{
    return array_shape(st, array).rank ? array : object_tensor(st, array_read(st, array));
}

static bool is_reordered(const Object *array)
{
    for (const View *view = array->view; view; view = view->base)
        if (view->kind == VIEW_TRANSPOSE)
            return true;
    return array->cell->is_strided;
}

Object *array_computed(Stager *st, Value *value, Objects operands)
{
    Object *result = object_tensor(st, value);
    FOR_EACH (operand, operands)
        if (value->shape.rank > 1 && operand->kind == OBJ_ARRAY && is_reordered(operand))
            result->cell->is_strided = true;
    return result;
}

DType array_dtype(Stager *st, const Object *array)
{
    return storage_type(cell_read(st, array->cell))->dtype;
}

Shape array_shape(Stager *st, const Object *array)
{
    return array->view ? array->view->shape : storage_type(cell_read(st, array->cell))->shape;
}

bool array_is_contiguous(const Object *array)
{
    return !array->cell->is_strided && (!array->view || array->view->is_contiguous);
}

const Frozen *array_frozen(const Object *array)
{
    static const Frozen broadcast = {.message =
                                         "this array is a broadcast view, which is read-only",
                                     .hint = "update a .copy() of it"};
    for (const View *view = array->view; view; view = view->base)
        if (view->kind == VIEW_BROADCAST)
            return &broadcast;
    return array->cell->frozen;
}

/* ---- Reading and writing ---- */

static Value *read_view(Builder *b, Value *stored, const View *view)
{
    if (!view)
        return stored;
    Value *base = read_view(b, stored, view->base);
    switch (view->kind) {
    case VIEW_WINDOW: return ir_slice(b, base, view->window);
    case VIEW_TRANSPOSE: return ir_transpose(b, base, view->axes);
    case VIEW_RESHAPE: return ir_reshape(b, base, &view->shape);
    case VIEW_CAST: return ir_cast_shape(b, base, &view->shape);
    case VIEW_EXPAND:
    case VIEW_BROADCAST: break;
    }
    return ir_broadcast(b, base, &view->shape, view->axes);
}

Value *array_read(Stager *st, const Object *array)
{
    return read_view(&st->at.b, storage_value(st, cell_read(st, array->cell)), array->view);
}

static Axes inverse(Axes permutation)
{
    Axes inverted = {.count = permutation.count};
    for (int k = 0; k < permutation.count; k++)
        inverted.at[permutation.at[k]] = (int8_t)k;
    return inverted;
}

static Value *without_new_axes(Builder *b, Value *expanded, const Axes *kept)
{
    Window window = window_whole(b->cx, &expanded->shape);
    for (int axis = 0; axis < window.rank; axis++)
        if (axes_find(kept, axis) < 0)
            window.axes[axis] = (WindowAxis){.start = size_const(b->cx, 0)};
    return ir_slice(b, expanded, &window);
}

/* The storage's value once the view has been replaced by `part`, or increased by it. */
static Value *write_view(Builder *b, Value *stored, const View *view, Value *part, bool accumulate)
{
    if (!view)
        return ir_cast_shape(b, accumulate ? ir_binary(b, OP_ADD, stored, part) : part,
                             &stored->shape);
    const Shape *base_shape = view->base ? &view->base->shape : &stored->shape;
    switch (view->kind) {
    case VIEW_WINDOW:
        part = ir_update(b, read_view(b, stored, view->base), view->window, part, accumulate);
        accumulate = false;
        break;
    case VIEW_TRANSPOSE: part = ir_transpose(b, part, inverse(view->axes)); break;
    case VIEW_EXPAND: part = without_new_axes(b, part, &view->axes); break;
    case VIEW_RESHAPE: part = ir_reshape(b, part, base_shape); break;
    case VIEW_CAST: part = ir_cast_shape(b, part, base_shape); break;
    case VIEW_BROADCAST: BUG("a write to a broadcast view");
    }
    return write_view(b, stored, view->base, part, accumulate);
}

void array_write(Stager *st, const Object *array, Value *value, bool accumulate)
{
    static const Frozen global = {
        .message = "this array belongs to the module, and is read-only in an entry",
        .hint = "update a .copy() of it, or pass it as a parameter"};
    const Frozen *frozen = array->cell->birth < 0 && st->clock >= 0 ? &global : array_frozen(array);
    if (frozen)
        refuse_frozen(st, frozen);
    Value *stored = storage_value(st, cell_read(st, array->cell));
    stored = write_view(&st->at.b, stored, array->view, value, accumulate);
    cell_update(st, array->cell, storage_content(st, stored));
}

/* ---- Views ---- */

static Object *with_view(Stager *st, const Object *array, View view)
{
    view.base = array->view;
    view.is_contiguous &= !view.base || view.base->is_contiguous;
    Object *result = viewed(st, array->cell, context_copy(st->cx, &view, sizeof view));
    /* These are partial ops, which nothing could lift out of a loop that was the first to read
     * them. Made here, beside their checks, they are found again there. */
    if (view.kind == VIEW_RESHAPE || view.kind == VIEW_CAST)
        array_read(st, result);
    return result;
}

static Object *without_last_view(Stager *st, const Object *array)
{
    return viewed(st, array->cell, array->view->base);
}

/* Some single indexes, then at most one run of neighbours, then whole axes. */
static bool window_is_contiguous(const Window *window, const Shape *shape)
{
    int axis = 0;
    while (axis < window->rank && !window->axes[axis].step)
        axis++;
    for (int k = axis; k < window->rank; k++) {
        const WindowAxis *along = &window->axes[k];
        if (!along->step || !size_is(along->step, 1) ||
            (k > axis && along->length != shape->dims[k]))
            return false;
    }
    return true;
}

/* Takes the window first, so that writing to it costs no more than its size. */
static Object *window_of_transpose(Stager *st, Object *array, const Window *window)
{
    Axes permutation = array->view->axes, kept = {0}, remaining = {0};
    Window permuted = *window;
    for (int k = 0; k < window->rank; k++)
        permuted.axes[permutation.at[k]] = window->axes[k];
    for (int axis = 0; axis < window->rank; axis++)
        if (permuted.axes[axis].step)
            axes_push(&kept, axis);
    for (int k = 0; k < window->rank; k++)
        if (window->axes[k].step)
            axes_push(&remaining, axes_find(&kept, permutation.at[k]));
    return array_transpose(st, array_window(st, without_last_view(st, array), &permuted),
                           remaining);
}

Object *array_window(Stager *st, Object *array, const Window *window)
{
    Shape shape = array_shape(st, array);
    Window whole = window_whole(st->cx, &shape);
    if (window_equal(window, &whole))
        return viewed(st, array->cell, array->view);
    if (array->view && array->view->kind == VIEW_TRANSPOSE)
        return window_of_transpose(st, array, window);
    if (array->view && array->view->kind == VIEW_WINDOW) {
        Window composed = window_compose(array->view->window, window);
        return array_window(st, without_last_view(st, array), &composed);
    }
    return with_view(st, array,
                     (View){.kind = VIEW_WINDOW,
                            .shape = window_shape(window),
                            .window = context_copy(st->cx, window, sizeof *window),
                            .is_contiguous = window_is_contiguous(window, &shape)});
}

Object *array_transpose(Stager *st, Object *array, Axes permutation)
{
    if (array->view && array->view->kind == VIEW_TRANSPOSE) {
        for (int k = 0; k < permutation.count; k++)
            permutation.at[k] = array->view->axes.at[permutation.at[k]];
        array = without_last_view(st, array);
    }
    Shape from = array_shape(st, array), shape = from;
    bool moves = false;
    for (int k = 0; k < permutation.count; k++) {
        shape.dims[k] = from.dims[permutation.at[k]];
        moves |= permutation.at[k] != k;
    }
    if (!moves)
        return viewed(st, array->cell, array->view);
    return with_view(st, array,
                     (View){.kind = VIEW_TRANSPOSE, .shape = shape, .axes = permutation});
}

void shape_push(Stager *st, Shape *shape, const Size *dim)
{
    if (shape->rank == MAX_RANK)
        refuse(st, "too-many-axes", "merge some axes with reshape",
               "an array here would have more than %d axes", MAX_RANK);
    shape->dims[shape->rank++] = dim;
}

Object *array_expand(Stager *st, Object *array, Axes axes, int rank)
{
    if (axes.count == rank)
        return array;
    Shape from = array_shape(st, array), shape = {0};
    for (int axis = 0; axis < rank; axis++) {
        int source = axes_find(&axes, axis);
        shape_push(st, &shape, source < 0 ? size_const(st->cx, 1) : from.dims[source]);
    }
    return with_view(
        st, array,
        (View){.kind = VIEW_EXPAND, .shape = shape, .axes = axes, .is_contiguous = true});
}

static Shape without_ones(const Shape *shape)
{
    Shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (!size_is(shape->dims[axis], 1))
            rest.dims[rest.rank++] = shape->dims[axis];
    return rest;
}

Object *array_reshape(Stager *st, Object *array, const Shape *shape, bool contiguous)
{
    Shape from = array_shape(st, array), before = without_ones(&from), after = without_ones(shape);
    bool is_view = array_is_contiguous(array) ||
                   (!contiguous && (before.rank <= 1 || shape_equal(&before, &after)));
    if (is_view && shape_equal(&from, shape))
        return viewed(st, array->cell, array->view);
    if (is_view)
        return with_view(st, array,
                         (View){.kind = VIEW_RESHAPE, .shape = *shape, .is_contiguous = true});
    Object *copy = array_new(st, ir_reshape(&st->at.b, array_read(st, array), shape));
    copy->cell->is_strided = !contiguous;
    cell_share(st, copy->cell, array->cell);
    return copy;
}

Object *array_cast_shape(Stager *st, Object *array, const Shape *shape)
{
    Shape from = array_shape(st, array);
    if (shape_equal(&from, shape))
        return array;
    return with_view(st, array, (View){.kind = VIEW_CAST, .shape = *shape, .is_contiguous = true});
}

Object *array_broadcast(Stager *st, Object *array, const Shape *shape)
{
    Axes axes = axes_range(shape->rank - array_shape(st, array).rank, shape->rank);
    return with_view(st, array, (View){.kind = VIEW_BROADCAST, .shape = *shape, .axes = axes});
}
