#include "stage/broadcast.h"

#include "stage/convert.h"

/* ---- Promotion ---- */

/* Bools, then integers, then floats. */
static int category(DType dtype)
{
    return dtype_is_float(dtype) ? 2 : dtype != DT_BOOL;
}

static DType promote_dtypes(DType a, DType b)
{
    if (dtype_kind(a) > dtype_kind(b))
        return promote_dtypes(b, a);
    if (a == DT_BOOL || dtype_kind(a) == dtype_kind(b))
        return dtype_bytes(a) > dtype_bytes(b) ? a : b;
    if (dtype_is_float(b))
        return dtype_bytes(a) < dtype_bytes(b) ? b : DT_F64;
    if (dtype_bytes(a) > dtype_bytes(b))
        return a;
    return b == DT_U8 ? DT_I16 : b == DT_U16 ? DT_I32 : b == DT_U32 ? DT_I64 : DT_F64;
}

NumberType promote(NumberType a, NumberType b)
{
    if (a.weak && !b.weak && category(a.dtype) <= category(b.dtype))
        return b;
    if (b.weak && !a.weak && category(b.dtype) <= category(a.dtype))
        return a;
    return (NumberType){promote_dtypes(a.dtype, b.dtype), a.weak && b.weak};
}

NumberType promote_all(Stager *st, Objects objects)
{
    /* Python numbers yield to the promotion of all the rest, so they are kept apart till last. */
    NumberType types[2] = {{DT_BOOL, true}, {DT_BOOL, true}};
    FOR_EACH (object, objects) {
        bool is_type = is_callable(object) || object->kind == OBJ_STRING;
        DType dtype = is_type                   ? expect_dtype(st, object)
                      : object->kind == OBJ_INT ? DT_I64
                                                : dtype_of(st, object);
        NumberType type = {dtype, is_weak(object)};
        types[type.weak] = promote(types[type.weak], type);
    }
    return promote(types[0], types[1]);
}

bool casts_within_kind(DType from, DType to)
{
    bool loses_sign = dtype_kind(from) == KIND_SIGNED && dtype_kind(to) == KIND_UNSIGNED;
    return category(from) <= category(to) && !loses_sign;
}

/* ---- Sizes ---- */

Value *sizes_equal(Stager *st, const Size *a, const Size *b)
{
    Builder *builder = &st->at.b;
    if (size_proves_equal(a, b))
        return ir_bool(builder, true);
    if (size_proves_different(a, b))
        return ir_bool(builder, false);
    return ir_binary(builder, OP_EQ, ir_size(builder, a), ir_size(builder, b));
}

Value *sizes_ordered(Stager *st, const Size *a, const Size *b)
{
    Builder *builder = &st->at.b;
    if (size_proves_le(a, b))
        return ir_bool(builder, true);
    if (size_proves_lt(b, a))
        return ir_bool(builder, false);
    return ir_binary(builder, OP_LE, ir_size(builder, a), ir_size(builder, b));
}

static bool is_signature_name(const Size *size)
{
    const Atom *atom = size_as_atom(size);
    return atom && atom->kind == ATOM_SYMBOL && atom->name && atom->low;
}

bool sizes_clash(const Size *a, const Size *b)
{
    return a != b &&
           ((is_signature_name(a) && is_signature_name(b)) || size_proves_different(a, b));
}

const char *size_text(const Size *size)
{
    return size_string(size, NULL, NULL);
}

const char *shape_text(Stager *st, const Shape *shape)
{
    Text text = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(st->cx, &text, "%s%s", axis ? ", " : "", size_text(shape->dims[axis]));
    return string_printf(st->cx, "[%s]", text_string(&text));
}

static const char *clash_hint(Stager *st, const Size *a, const Size *b)
{
    if (!is_signature_name(a) || !is_signature_name(b))
        return NULL;
    return string_printf(st->cx,
                         "if %s and %s are always equal, use one name for both in the signature",
                         size_text(a), size_text(b));
}

static void check_sizes(Stager *st, const Size *a, const Size *b, const char *format)
{
    if (a != b && !st->at.unchecked)
        require(st, sizes_equal(st, a, b), FAULT_VALUE, format,
                VALUES(ir_size(&st->at.b, a), ir_size(&st->at.b, b)));
}

const Size *same_size(Stager *st, const Size *a, const Size *b, const char *what)
{
    if (sizes_clash(a, b) && !st->at.unchecked)
        refuse(st, "shape-mismatch", clash_hint(st, a, b), "%s differ: %s and %s", what,
               size_text(a), size_text(b));
    if (a != b)
        check_sizes(st, a, b, string_printf(st->cx, "%s differ: {} and {}", what));
    return a;
}

/* ---- Broadcasting ---- */

/* The size of a slice such as :1, which is 1 unless the axis is empty. */
static bool is_one_or_empty(const Size *size)
{
    return !size_is_const(size, NULL) && size_proves_le(size, size_const(size->cx, 1));
}

static int newest_symbol(const Size *size)
{
    return size->symbols.count ? vec_last(size->symbols)->id : -1;
}

/* Of two sizes that broadcast, the result's. An older form is invariant in more loops. */
static const Size *broadcast_dim(const Size *a, const Size *b)
{
    if (a == b || size_is(b, 1))
        return a;
    if (size_is(a, 1))
        return b;
    if (is_one_or_empty(a) != is_one_or_empty(b))
        return is_one_or_empty(a) ? b : a;
    return newest_symbol(b) < newest_symbol(a) ? b : a;
}

static bool dims_clash(const Size *a, const Size *b)
{
    return !size_is(a, 1) && sizes_clash(a, b) && !is_one_or_empty(a);
}

/* Whether the shorter shape would fit if it were aligned on the left. */
static bool fits_leading_axes(const Shape *shorter, const Shape *longer)
{
    bool fits = shorter->rank < longer->rank;
    for (int axis = 0; fits && axis < shorter->rank; axis++)
        fits = shorter->dims[axis] == longer->dims[axis];
    return fits;
}

static const char *broadcast_hint(Stager *st, const Shape *a, const Shape *b, const Size *a_dim,
                                  const Size *b_dim)
{
    if (fits_leading_axes(a, b) || fits_leading_axes(b, a))
        return string_printf(
            st->cx, "shapes are aligned on the right; index the one of shape %s with [%s, None]",
            shape_text(st, a->rank < b->rank ? a : b), a->rank == 1 || b->rank == 1 ? ":" : "...");
    const char *hint = clash_hint(st, a_dim, b_dim);
    if (hint && a->rank == 1 && b->rank == 1)
        return string_printf(st->cx, "%s; for a table of all pairs, index the first with [:, None]",
                             hint);
    return hint;
}

Shape broadcast_shapes(Stager *st, const Shape *a, const Shape *b)
{
    Shape shape = a->rank > b->rank ? *a : *b;
    for (int back = 1; back <= a->rank && back <= b->rank; back++) {
        const Size *x = a->dims[a->rank - back], *y = b->dims[b->rank - back];
        if (dims_clash(x, y) && dims_clash(y, x) && !st->at.unchecked)
            refuse(st, "shape-mismatch", broadcast_hint(st, a, b, x, y),
                   "cannot broadcast shapes %s and %s together: %s is not %s", shape_text(st, a),
                   shape_text(st, b), size_text(x), size_text(y));
        shape.dims[shape.rank - back] = broadcast_dim(x, y);
    }
    return shape;
}

Shape broadcast_source(Stager *st, const Shape *from, const Shape *to)
{
    if (from->rank > to->rank)
        refuse(st, "shape-mismatch", NULL, "cannot broadcast shape %s to %s, which has fewer axes",
               shape_text(st, from), shape_text(st, to));
    Shape source = *from;
    for (int axis = 0; axis < from->rank; axis++) {
        const Size *dim = from->dims[axis], *target = to->dims[to->rank - from->rank + axis];
        if (dim == target || size_is(dim, 1))
            continue;
        if (dims_clash(dim, target) && !st->at.unchecked)
            refuse(st, "shape-mismatch", broadcast_hint(st, from, to, dim, target),
                   "cannot broadcast shape %s to %s: %s is not %s", shape_text(st, from),
                   shape_text(st, to), size_text(dim), size_text(target));
        bool stretches = is_one_or_empty(dim) && !is_one_or_empty(target);
        source.dims[axis] = stretches ? size_const(st->cx, 1) : target;
        check_sizes(st, dim, source.dims[axis],
                    stretches ? "a slice that broadcasts has size {}, and must have size {}"
                              : "sizes {} and {} do not match; only a size that is 1 in the "
                                "program broadcasts");
    }
    return source;
}

Value *broadcast_value(Stager *st, Value *value, const Shape *to)
{
    Shape source = broadcast_source(st, &value->shape, to);
    return ir_broadcast(&st->at.b, ir_cast_shape(&st->at.b, value, &source), to,
                        axes_range(to->rank - source.rank, to->rank));
}

void broadcast_together(Stager *st, Values values)
{
    Shape shape = SCALAR_SHAPE;
    FOR_EACH (value, values)
        shape = broadcast_shapes(st, &shape, &value->shape);
    for (int i = 0; i < values.count; i++)
        values.at[i] = broadcast_value(st, values.at[i], &shape);
}
