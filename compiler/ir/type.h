/* Element types, shapes and constant data. */
#pragma once

#include "ir/size.h"

typedef enum { KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT } DTypeKind;

/* In the order of the runtime's dsl_dtype. */
#define DTYPES(X)                   \
    X(BOOL, "bool", KIND_BOOL, 1)   \
    X(I8, "i8", KIND_SIGNED, 1)     \
    X(I16, "i16", KIND_SIGNED, 2)   \
    X(I32, "i32", KIND_SIGNED, 4)   \
    X(I64, "i64", KIND_SIGNED, 8)   \
    X(U8, "u8", KIND_UNSIGNED, 1)   \
    X(U16, "u16", KIND_UNSIGNED, 2) \
    X(U32, "u32", KIND_UNSIGNED, 4) \
    X(U64, "u64", KIND_UNSIGNED, 8) \
    X(F32, "f32", KIND_FLOAT, 4)    \
    X(F64, "f64", KIND_FLOAT, 8)

typedef enum {
#define X(name, spelling, kind, bytes) DT_##name,
    DTYPES(X)
#undef X
} DType;

enum { DTYPE_COUNT = DT_F64 + 1, MAX_RANK = 12 };

const char *dtype_name(DType dtype);
DTypeKind dtype_kind(DType dtype);
int dtype_bytes(DType dtype);
bool dtype_is_float(DType dtype);
/* Signed or unsigned; not bool. */
bool dtype_is_integer(DType dtype);

/* One element. Floats are in `f` (an f32 exactly); the rest are in `i`, sign- or zero-extended. */
typedef union {
    int64_t i;
    uint64_t u;
    double f;
} Scalar;

/* Dimensions are never negative at run time. */
typedef struct {
    int rank;
    const Size *dims[MAX_RANK];
} Shape;

#define SCALAR_SHAPE ((Shape){0})

/* Arrays of up to this many elements cost next to nothing to compute or copy. */
enum { SMALL_ARRAY = 64 };

/* The same forms, not merely provably equal ones. */
bool shape_equal(const Shape *a, const Shape *b);
const Size *shape_elements(Context *cx, const Shape *shape);
/* The number of elements if every dimension is a constant, saturating; otherwise -1. */
int64_t shape_const_elements(const Shape *shape);
/* Whether it has a constant size of at most SMALL_ARRAY. */
bool shape_is_small(const Shape *shape);
Shape shape_insert(const Shape *shape, int axis, const Size *dim);
Shape shape_remove(const Shape *shape, int axis);
/* "f32[n, 3]", or "f32" for rank 0. */
const char *type_string(Context *cx, DType dtype, const Shape *shape);

/* A short list of axes or labels. */
typedef struct {
    int count;
    int8_t at[MAX_RANK];
} Axes;

#define AXES(...) ((Axes){sizeof((int8_t[]){__VA_ARGS__}), {__VA_ARGS__}})

/* first, first + 1, ..., end - 1. */
Axes axes_range(int first, int end);
void axes_push(Axes *axes, int axis);
/* The position of `axis`, or -1. */
int axes_find(const Axes *axes, int axis);

/* Part of an array. Along each axis it takes `length` elements, `step` apart from `start` on, or
 * with no step the one element at `start`, and then the axis is dropped. All of those elements
 * exist, unless the window is empty: then the starts mean nothing. A step is never 0. */
typedef struct {
    const Size *start, *step, *length;
} WindowAxis;

typedef struct {
    int rank;
    WindowAxis axes[MAX_RANK];
} Window;

Window window_whole(Context *cx, const Shape *shape);
/* array[..., index, ...] with the index at `axis`. */
Window window_at(Context *cx, const Shape *shape, int axis, const Size *index);
Shape window_shape(const Window *window);
bool window_equal(const Window *a, const Window *b);
/* The part `inner` of the part `outer`, as a part of the whole. */
Window window_compose(const Window *outer, const Window *inner);
/* Whether two windows on one array provably share no element. */
bool window_disjoint(const Window *a, const Window *b);
/* Whether what is taken of an axis is proved to lie within it. */
bool window_axis_is_inside(const WindowAxis *taken, const Size *dim);
