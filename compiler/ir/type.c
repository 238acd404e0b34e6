#include "ir/type.h"

static const struct {
    const char *name;
    DTypeKind kind;
    int bytes;
} dtypes[] = {
#define X(name, spelling, kind, bytes) {spelling, kind, bytes},
    DTYPES(X)
#undef X
};

const char *dtype_name(DType dtype)
{
    return dtypes[dtype].name;
}

DTypeKind dtype_kind(DType dtype)
{
    return dtypes[dtype].kind;
}

int dtype_bytes(DType dtype)
{
    return dtypes[dtype].bytes;
}

bool dtype_is_float(DType dtype)
{
    return dtype_kind(dtype) == KIND_FLOAT;
}

bool dtype_is_integer(DType dtype)
{
    return dtype_kind(dtype) == KIND_SIGNED || dtype_kind(dtype) == KIND_UNSIGNED;
}

bool shape_equal(const Shape *a, const Shape *b)
{
    bool equal = a->rank == b->rank;
    for (int axis = 0; equal && axis < a->rank; axis++)
        equal = a->dims[axis] == b->dims[axis];
    return equal;
}

const Size *shape_elements(Context *cx, const Shape *shape)
{
    const Size *elements = size_const(cx, 1);
    for (int axis = 0; axis < shape->rank; axis++)
        elements = size_mul(elements, shape->dims[axis]);
    return elements;
}

int64_t shape_const_elements(const Shape *shape)
{
    int64_t elements = 1, dim;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!size_is_const(shape->dims[axis], &dim))
            return -1;
        if (__builtin_mul_overflow(elements, dim < 0 ? 0 : dim, &elements))
            elements = INT64_MAX;
    }
    return elements;
}

bool shape_is_small(const Shape *shape)
{
    int64_t elements = shape_const_elements(shape);
    return elements >= 0 && elements <= SMALL_ARRAY;
}

Shape shape_insert(const Shape *shape, int axis, const Size *dim)
{
    ASSERT(shape->rank < MAX_RANK);
    Shape grown = {.rank = shape->rank + 1};
    for (int k = 0; k < grown.rank; k++)
        grown.dims[k] = k == axis ? dim : shape->dims[k - (k > axis)];
    return grown;
}

Shape shape_remove(const Shape *shape, int axis)
{
    Shape shrunk = {.rank = shape->rank - 1};
    for (int k = 0; k < shrunk.rank; k++)
        shrunk.dims[k] = shape->dims[k + (k >= axis)];
    return shrunk;
}

const char *type_string(Context *cx, DType dtype, const Shape *shape)
{
    Text text = {0};
    text_printf(cx, &text, "%s", dtype_name(dtype));
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(cx, &text, "%s%s%s", axis ? ", " : "[",
                    size_string(shape->dims[axis], NULL, NULL), axis == shape->rank - 1 ? "]" : "");
    return text.chars;
}

Axes axes_range(int first, int end)
{
    Axes axes = {0};
    for (int axis = first; axis < end; axis++)
        axes_push(&axes, axis);
    return axes;
}

void axes_push(Axes *axes, int axis)
{
    ASSERT(axes->count < MAX_RANK);
    axes->at[axes->count++] = (int8_t)axis;
}

int axes_find(const Axes *axes, int axis)
{
    for (int i = 0; i < axes->count; i++)
        if (axes->at[i] == axis)
            return i;
    return -1;
}

Window window_whole(Context *cx, const Shape *shape)
{
    Window window = {.rank = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        window.axes[axis] = (WindowAxis){size_const(cx, 0), size_const(cx, 1), shape->dims[axis]};
    return window;
}

Window window_at(Context *cx, const Shape *shape, int axis, const Size *index)
{
    Window window = window_whole(cx, shape);
    window.axes[axis] = (WindowAxis){.start = index};
    return window;
}

Shape window_shape(const Window *window)
{
    Shape shape = {0};
    for (int axis = 0; axis < window->rank; axis++)
        if (window->axes[axis].step)
            shape.dims[shape.rank++] = window->axes[axis].length;
    return shape;
}

bool window_equal(const Window *a, const Window *b)
{
    bool equal = a->rank == b->rank;
    for (int axis = 0; equal && axis < a->rank; axis++) {
        const WindowAxis *x = &a->axes[axis], *y = &b->axes[axis];
        equal = x->start == y->start && x->step == y->step && (!x->step || x->length == y->length);
    }
    return equal;
}

Window window_compose(const Window *outer, const Window *inner)
{
    Window whole = *outer;
    const WindowAxis *part = inner->axes;
    for (WindowAxis *axis = whole.axes; axis < whole.axes + whole.rank; axis++) {
        if (!axis->step)
            continue;
        *axis = (WindowAxis){size_add(axis->start, size_mul(axis->step, part->start)),
                             part->step ? size_mul(axis->step, part->step) : NULL, part->length};
        part++;
    }
    return whole;
}

/* The least and greatest index, given that the axis is not empty. */
static bool axis_extent(const WindowAxis *axis, const Size **least, const Size **greatest)
{
    *least = *greatest = axis->start;
    int64_t step;
    if (!axis->step || !size_is_const(axis->step, &step))
        return !axis->step;
    const Size *span = size_scale(size_offset(size_if_positive(axis->length), -1), step);
    *(step > 0 ? greatest : least) = size_add(axis->start, span);
    return true;
}

bool window_disjoint(const Window *a, const Window *b)
{
    for (int axis = 0; axis < a->rank; axis++) {
        const Size *a_least, *a_greatest, *b_least, *b_greatest;
        if (axis_extent(&a->axes[axis], &a_least, &a_greatest) &&
            axis_extent(&b->axes[axis], &b_least, &b_greatest) &&
            (size_proves_lt(a_greatest, b_least) || size_proves_lt(b_greatest, a_least)))
            return true;
    }
    return false;
}

bool window_axis_is_inside(const WindowAxis *taken, const Size *dim)
{
    if (taken->step && !size_is(taken->step, 1))
        return false;
    const Size *end = taken->step ? size_add(taken->start, size_if_positive(taken->length))
                                  : size_offset(taken->start, 1);
    return size_proves_nonnegative(taken->start) && size_proves_le(end, dim);
}
