#include "dump/mlir.h"

#include "ir/scalar.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* ---- Spelling ---- */

const char *mlir_string(Context *cx, const char *string)
{
    Text text = {0};
    text_printf(cx, &text, "\"");
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        text_printf(cx, &text, *c < ' ' || *c == '"' || *c == '\\' ? "\\%02X" : "%c", *c);
    text_printf(cx, &text, "\"");
    return text_string(&text);
}

const char *mlir_type(Mlir *m, Tensor x)
{
    static const char *const prefixes[] = {
        [KIND_BOOL] = "i", [KIND_SIGNED] = "i", [KIND_UNSIGNED] = "ui", [KIND_FLOAT] = "f"};
    Text text = {0};
    text_printf(m->cx, &text, "tensor<");
    for (int k = 0; k < x.shape.rank; k++) {
        if (size_is_const(x.shape.dims[k], NULL))
            text_printf(m->cx, &text, "%" PRId64 "x", x.shape.dims[k]->constant);
        else
            text_printf(m->cx, &text, "?x");
    }
    text_printf(m->cx, &text, "%s%d>", prefixes[dtype_kind(x.dtype)],
                x.dtype == DT_BOOL ? 1 : 8 * dtype_bytes(x.dtype));
    return text_string(&text);
}

const char *mlir_names(Mlir *m, Tensors list)
{
    Text text = {0};
    for (int i = 0; i < list.count; i++)
        text_printf(m->cx, &text, "%s%s", i ? ", " : "", list.at[i].name);
    return text_string(&text);
}

const char *mlir_types(Mlir *m, Tensors list)
{
    Text text = {0};
    for (int i = 0; i < list.count; i++)
        text_printf(m->cx, &text, "%s%s", i ? ", " : "", mlir_type(m, list.at[i]));
    return text_string(&text);
}

const char *mlir_axes(Mlir *m, Axes axes)
{
    Text text = {0};
    for (int k = 0; k < axes.count; k++)
        text_printf(m->cx, &text, "%s%d", k ? ", " : "", axes.at[k]);
    return string_printf(m->cx, "[%s]", text_string(&text));
}

const char *mlir_location(Mlir *m)
{
    Span span = origin_user(m->origin)->span;
    Position position = source_position(span.source, span.begin);
    const char *name =
        string_printf(m->cx, "%s/%s", origin_name_stack(m->cx, m->origin), m->op_name);
    return string_printf(m->cx, "loc(%s(%s:%d:%d))", mlir_string(m->cx, name),
                         mlir_string(m->cx, span.source->path), position.line, position.column);
}

/* ---- Values, lines and ops ---- */

Tensor mlir_new(Mlir *m, DType dtype, const Shape *shape)
{
    return (Tensor){string_printf(m->cx, "%%%d", m->next_number++), dtype, *shape};
}

void mlir_bind(Mlir *m, const Value *value, Tensor x)
{
    map_put(m->cx, &m->tensors, value, context_copy(m->cx, &x, sizeof x));
}

Tensor mlir_value(const Mlir *m, const Value *value)
{
    const Tensor *x = map_get(&m->tensors, value);
    ASSERT(x);
    return *x;
}

Tensors mlir_values(const Mlir *m, Values values)
{
    Tensors list = {0};
    FOR_EACH (value, values)
        vec_push(m->cx, &list, mlir_value(m, value));
    return list;
}

void mlir_line(Mlir *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *text = string_vprintf(m->cx, format, arguments);
    va_end(arguments);
    listing_printf(m->cx, m->listing, m->origin, "%*s%s", 2 * m->scopes.count, "", text);
}

void mlir_open(Mlir *m)
{
    vec_push(m->cx, &m->scopes, (Map){0});
}

void mlir_close(Mlir *m)
{
    m->scopes.count--;
}

/* `text` is all of the op between its result's name and its result's type. */
static Tensor define(Mlir *m, const char *text, DType dtype, const Shape *shape)
{
    Tensor result = {NULL, dtype, *shape};
    text = string_printf(m->cx, "%s %s", text, mlir_type(m, result));
    for (int i = 0; i < m->scopes.count && !result.name; i++)
        result.name = map_get_string(&m->scopes.at[i], text);
    if (!result.name) {
        result = mlir_new(m, dtype, shape);
        map_put_string(m->cx, &vec_last(m->scopes), text, result.name);
        mlir_line(m, "%s = %s %s", result.name, text, mlir_location(m));
    }
    return result;
}

Tensor mlir_op(Mlir *m, const char *name, Tensors operands, const char *attributes, DType dtype,
               const Shape *shape)
{
    return define(m,
                  string_printf(m->cx, "stablehlo.%s %s%s : (%s) ->", name, mlir_names(m, operands),
                                attributes, mlir_types(m, operands)),
                  dtype, shape);
}

Tensor mlir_generic_op(Mlir *m, const char *name, Tensors operands, const char *attributes,
                       DType dtype, const Shape *shape)
{
    return define(m,
                  string_printf(m->cx, "\"stablehlo.%s\"(%s) <{%s}> : (%s) ->", name,
                                mlir_names(m, operands), attributes, mlir_types(m, operands)),
                  dtype, shape);
}

Tensor mlir_elementwise(Mlir *m, const char *name, Tensors operands)
{
    Tensor last = vec_last(operands);
    const char *condition = string_equal(name, "select")
                                ? string_printf(m->cx, " %s,", mlir_type(m, operands.at[0]))
                                : "";
    return define(
        m, string_printf(m->cx, "stablehlo.%s %s :%s", name, mlir_names(m, operands), condition),
        last.dtype, &last.shape);
}

Tensor mlir_compare(Mlir *m, const char *direction, Tensor x, Tensor y)
{
    return mlir_op(m, string_printf(m->cx, "compare %s,", direction), TENSORS(x, y), "", DT_BOOL,
                   &x.shape);
}

Tensor mlir_floor_division(Mlir *m, OpKind kind, Tensor x, Tensor y)
{
    Tensor zero = mlir_full(m, x.dtype, &x.shape, (Scalar){0});
    Tensor one = mlir_full(m, x.dtype, &x.shape, (Scalar){.i = 1});
    Tensor by_zero = mlir_compare(m, "EQ", y, zero);
    y = mlir_elementwise(m, "select", TENSORS(by_zero, one, y));
    Tensor remainder = mlir_elementwise(m, "remainder", TENSORS(x, y));
    Tensor result = kind == OP_MOD ? remainder : mlir_elementwise(m, "divide", TENSORS(x, y));
    if (dtype_kind(x.dtype) == KIND_SIGNED) {
        Tensor is_below = mlir_compare(m, "LT", remainder, zero);
        Tensor signs_differ = mlir_compare(m, "NE", is_below, mlir_compare(m, "LT", y, zero));
        Tensor is_inexact = mlir_compare(m, "NE", remainder, zero);
        Tensor rounded_up = mlir_elementwise(m, "and", TENSORS(is_inexact, signs_differ));
        Tensor floored = kind == OP_MOD ? mlir_elementwise(m, "add", TENSORS(result, y))
                                        : mlir_elementwise(m, "subtract", TENSORS(result, one));
        result = mlir_elementwise(m, "select", TENSORS(rounded_up, floored, result));
    }
    return kind == OP_MOD ? result : mlir_elementwise(m, "select", TENSORS(by_zero, zero, result));
}

/* ---- Constants and sizes ---- */

/* A float needs a point, and one that is not finite is given by its bits. */
static const char *literal(Context *cx, DType dtype, Scalar x)
{
    if (dtype_is_float(dtype) && !isfinite(x.f))
        return string_printf(cx, "0x%" PRIX64,
                             scalar_bitcast(x, dtype, dtype == DT_F32 ? DT_U32 : DT_U64).u);
    const char *text = scalar_string(cx, dtype, x);
    if (!dtype_is_float(dtype) || strchr(text, '.'))
        return text;
    int digits = (int)strcspn(text, "e");
    return string_printf(cx, "%.*s.0%s", digits, text, text + digits);
}

static void write_elements(Context *cx, Text *text, DType dtype, const Shape *shape, int axis,
                           const Scalar **next)
{
    if (axis == shape->rank) {
        text_printf(cx, text, "%s", literal(cx, dtype, *(*next)++));
        return;
    }
    for (int64_t i = 0; i < shape->dims[axis]->constant; i++) {
        text_printf(cx, text, "%s", i ? ", " : "[");
        write_elements(cx, text, dtype, shape, axis + 1, next);
    }
    text_printf(cx, text, "]");
}

Tensor mlir_constant(Mlir *m, DType dtype, const Shape *shape, const Scalar *data)
{
    Text text = {0};
    text_printf(m->cx, &text, "stablehlo.constant dense<");
    if (shape_const_elements(shape) > 0)
        write_elements(m->cx, &text, dtype, shape, 0, &data);
    text_printf(m->cx, &text, "> :");
    return define(m, text_string(&text), dtype, shape);
}

static Tensor integer(Mlir *m, int64_t number)
{
    return mlir_constant(m, DT_I64, &SCALAR_SHAPE, &(Scalar){.i = number});
}

static Tensor atom_value(Mlir *m, const Atom *atom)
{
    if (atom->kind == ATOM_SYMBOL)
        return mlir_value(m, atom->value);
    Tensor left = mlir_size(m, atom->left);
    if (atom->kind == ATOM_POSITIVE_PART)
        return mlir_elementwise(m, "maximum", TENSORS(left, integer(m, 0)));
    Tensor right = mlir_size(m, atom->right);
    if (size_proves_nonnegative(atom->left) && size_is_const(atom->right, NULL))
        return mlir_elementwise(m, "divide", TENSORS(left, right));
    return mlir_floor_division(m, OP_FLOORDIV, left, right);
}

Tensor mlir_size(Mlir *m, const Size *size)
{
    Tensor sum = size->constant || !size->term_count ? integer(m, size->constant) : (Tensor){0};
    for (const Term *term = size->terms; term < size->terms + size->term_count; term++) {
        Tensor product = atom_value(m, term->factors[0]);
        for (int f = 1; f < term->degree; f++)
            product =
                mlir_elementwise(m, "multiply", TENSORS(product, atom_value(m, term->factors[f])));
        if (term->coefficient != 1)
            product =
                mlir_elementwise(m, "multiply", TENSORS(product, integer(m, term->coefficient)));
        sum = sum.name ? mlir_elementwise(m, "add", TENSORS(product, sum)) : product;
    }
    return sum;
}

Tensor mlir_shape(Mlir *m, const Shape *shape)
{
    Shape vector = {1, {size_const(m->cx, shape->rank)}}, single = {1, {size_const(m->cx, 1)}};
    Scalar numbers[MAX_RANK];
    bool is_known = true;
    for (int k = 0; k < shape->rank; k++)
        is_known &= size_is_const(shape->dims[k], &numbers[k].i);
    if (is_known)
        return mlir_constant(m, DT_I64, &vector, numbers);
    Tensors parts = {0};
    for (int k = 0; k < shape->rank; k++)
        vec_push(m->cx, &parts,
                 mlir_op(m, "reshape", TENSORS(mlir_size(m, shape->dims[k])), "", DT_I64, &single));
    return parts.count == 1 ? parts.at[0]
                            : mlir_op(m, "concatenate", parts, ", dim = 0", DT_I64, &vector);
}

Tensor mlir_broadcast(Mlir *m, Tensor x, const Shape *shape, Axes axes)
{
    const char *dims = string_printf(m->cx, ", dims = %s", mlir_axes(m, axes));
    if (shape_const_elements(shape) >= 0)
        return mlir_op(m, "broadcast_in_dim", TENSORS(x), dims, x.dtype, shape);
    return mlir_op(m, "dynamic_broadcast_in_dim", TENSORS(x, mlir_shape(m, shape)), dims, x.dtype,
                   shape);
}

Tensor mlir_full(Mlir *m, DType dtype, const Shape *shape, Scalar element)
{
    Tensor scalar = mlir_constant(m, dtype, &SCALAR_SHAPE, &element);
    return shape->rank ? mlir_broadcast(m, scalar, shape, (Axes){0}) : scalar;
}

Tensor mlir_cast(Mlir *m, Tensor x, const Shape *shape)
{
    Tensor cast = {x.name, x.dtype, *shape};
    if (string_equal(mlir_type(m, x), mlir_type(m, cast)))
        return cast;
    /* Constants that differ are in code that a failed check keeps from running. */
    for (int k = 0; k < shape->rank; k++)
        if (size_is_const(x.shape.dims[k], NULL) && size_is_const(shape->dims[k], NULL) &&
            x.shape.dims[k] != shape->dims[k])
            return mlir_full(m, x.dtype, shape, (Scalar){0});
    return mlir_op(m, "convert", TENSORS(x), "", x.dtype, shape);
}
