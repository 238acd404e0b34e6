/* Array IR as StableHLO. Sizes are computed from the arguments' dimensions with ops that shape
 * refinement folds, so a module with "?" in its types runs once the arguments' shapes are known.
 *
 * Code that never runs may index an empty array, and StableHLO still wants it to be well typed.
 * So unless the sizes are constants, an update is a scatter, and a slice gathers after a pad. */
#include "dump/dump.h"
#include "dump/legalize.h"
#include "dump/mlir.h"
#include "ir/loop.h"

#include <inttypes.h>

static Tensors write_ops(Mlir *m, const Region *region);

static bool is_static(const Shape *shape)
{
    return shape_const_elements(shape) >= 0;
}

static Tensor zeros_like(Mlir *m, const Value *like)
{
    return mlir_full(m, like->dtype, &like->shape, (Scalar){0});
}

/* ---- Elementwise ops, reductions and products ---- */

static const char *spelling(OpKind kind, DType dtype)
{
    switch (kind) {
    case OP_RINT: return "round_nearest_even";
    case OP_SUB: return "subtract";
    case OP_MUL: return "multiply";
    case OP_DIV: return "divide";
    case OP_MIN: return "minimum";
    case OP_MAX: return "maximum";
    case OP_SHR:
        return dtype_kind(dtype) == KIND_SIGNED ? "shift_right_arithmetic" : "shift_right_logical";
    case OP_EQ: return "EQ";
    case OP_NE: return "NE";
    case OP_LT: return "LT";
    case OP_LE: return "LE";
    default: return op_info(kind)->name;
    }
}

static bool adds_float_constant(const Op *op)
{
    return op && (op->kind == OP_ADD || op->kind == OP_SUB) &&
           dtype_is_float(op->operands.at[0]->dtype) &&
           (ir_is_splat(op->operands.at[0], NULL) || ir_is_splat(op->operands.at[1], NULL));
}

static Tensor write_elementwise(Mlir *m, const Op *op, Tensors x)
{
    /* XLA would merge the constants of (x + c) - c, which is how the library rounds. */
    for (int i = 0; i < x.count && adds_float_constant(op); i++)
        if (adds_float_constant(op->operands.at[i]->op))
            x.at[i] = mlir_elementwise(m, "optimization_barrier", TENSORS(x.at[i]));
    const Value *result = op->results.at[0];
    Tensor first = x.at[0];
    switch (op->kind) {
    case OP_FLOORDIV:
    case OP_MOD: return mlir_floor_division(m, op->kind, first, x.at[1]);
    case OP_APPLY: return mlir_elementwise(m, stablehlo_function(op->attributes.callee), x);
    case OP_BITCAST: return mlir_op(m, "bitcast_convert", x, "", result->dtype, &result->shape);
    case OP_CONVERT:
        if (result->dtype == DT_BOOL)
            return mlir_compare(m, "NE", first, zeros_like(m, op->operands.at[0]));
        return mlir_op(m, "convert", x, "", result->dtype, &result->shape);
    default: break;
    }
    if (op_info(op->kind)->class == CLASS_COMPARISON)
        return mlir_compare(m, spelling(op->kind, first.dtype), first, x.at[1]);
    /* Shape refinement folds a subtraction, but not a negation. */
    if (op->kind == OP_NEG && dtype_is_integer(first.dtype))
        return mlir_elementwise(m, "subtract", TENSORS(zeros_like(m, result), first));
    return mlir_elementwise(m, spelling(op->kind, first.dtype), x);
}

static Tensor write_reduce(Mlir *m, const Op *op, Tensor x)
{
    OpKind combiner = op->attributes.combiner;
    Tensor initial = mlir_full(m, x.dtype, &SCALAR_SHAPE, op_identity(combiner, x.dtype));
    Tensor result = mlir_new(m, x.dtype, &op->results.at[0]->shape);
    mlir_line(m,
              "%s = stablehlo.reduce(%s init: %s) applies stablehlo.%s across dimensions = %s : "
              "(%s) -> %s %s",
              result.name, x.name, initial.name, spelling(combiner, x.dtype),
              mlir_axes(m, op->attributes.axes), mlir_types(m, TENSORS(x, initial)),
              mlir_type(m, result), mlir_location(m));
    return result;
}

static Tensor transposed(Mlir *m, Tensor x, Axes permutation, const Shape *shape)
{
    for (int k = 0; k < permutation.count; k++)
        if (permutation.at[k] != k)
            return mlir_op(m, "transpose", TENSORS(x),
                           string_printf(m->cx, ", dims = %s", mlir_axes(m, permutation)), x.dtype,
                           shape);
    return x;
}

/* dot_general gives the shared axes, then the left operand's own, then the right's. */
static Tensor write_contract(Mlir *m, const Op *op, Tensors x)
{
    const Attributes *a = &op->attributes;
    const Shape *wanted = &op->results.at[0]->shape;
    const Axes *labels[] = {&a->axes, &a->right_axes};
    Axes shared[2] = {0}, summed[2] = {0}, order = {0}, permutation = {0};
    for (int k = 0; k < a->axes.count; k++) {
        int label = a->axes.at[k], other = axes_find(&a->right_axes, label);
        if (other < 0)
            continue;
        Axes *pair = label < a->result_rank ? shared : summed;
        axes_push(&pair[0], k);
        axes_push(&pair[1], other);
        if (label < a->result_rank)
            axes_push(&order, label);
    }
    for (int side = 0; side < 2; side++)
        for (int k = 0; k < labels[side]->count; k++)
            if (axes_find(labels[!side], labels[side]->at[k]) < 0)
                axes_push(&order, labels[side]->at[k]);
    Shape shape = {.rank = order.count};
    for (int k = 0; k < order.count; k++) {
        shape.dims[k] = wanted->dims[order.at[k]];
        axes_push(&permutation, axes_find(&order, k));
    }
    const char *numbers = string_printf(
        m->cx, ", batching_dims = %s x %s, contracting_dims = %s x %s", mlir_axes(m, shared[0]),
        mlir_axes(m, shared[1]), mlir_axes(m, summed[0]), mlir_axes(m, summed[1]));
    return transposed(m, mlir_op(m, "dot_general", x, numbers, x.at[0].dtype, &shape), permutation,
                      wanted);
}

/* ---- Windows and indexes ---- */

/* Parts of an array. The last axis of `starts` holds the start of one along the `indexed` axes. */
typedef struct {
    Tensor starts;
    Axes indexed;
    Axes dropped;  /* axes of the array where a part has one element and no axis */
    Shape lengths; /* of a part, along every axis of the array */
} Access;

static Access window_access(Mlir *m, const Window *window)
{
    Access access = {.indexed = axes_range(0, window->rank), .lengths.rank = window->rank};
    Shape starts = {.rank = window->rank};
    for (int k = 0; k < window->rank; k++) {
        const WindowAxis *axis = &window->axes[k];
        starts.dims[k] = axis->start;
        access.lengths.dims[k] = axis->step ? axis->length : size_const(m->cx, 1);
        if (!axis->step)
            axes_push(&access.dropped, k);
    }
    access.starts = mlir_shape(m, &starts);
    return access;
}

static Access indexed_access(Mlir *m, Tensor x, const Tensor *indexes, int count)
{
    Axes leading = axes_range(0, count);
    Access access = {.indexed = leading, .dropped = leading, .lengths = x.shape};
    int rank = indexes[0].shape.rank;
    Shape shape = shape_insert(&indexes[0].shape, rank, size_const(m->cx, 1));
    Tensors columns = {0};
    for (int k = 0; k < count; k++) {
        access.lengths.dims[k] = size_const(m->cx, 1);
        vec_push(m->cx, &columns, mlir_broadcast(m, indexes[k], &shape, axes_range(0, rank)));
    }
    shape.dims[rank] = size_const(m->cx, count);
    access.starts = count == 1 ? columns.at[0]
                               : mlir_op(m, "concatenate", columns,
                                         string_printf(m->cx, ", dim = %d", rank), DT_I64, &shape);
    return access;
}

static const char *numbers(Mlir *m, const Shape *shape)
{
    Text text = {0};
    for (int k = 0; k < shape->rank; k++)
        text_printf(m->cx, &text, "%s%" PRId64, k ? ", " : "", shape->dims[k]->constant);
    return text_string(&text);
}

/* Adds nothing to an array that is ever read, since that one already holds the part. */
static Tensor padded_to_hold(Mlir *m, Tensor x, const Shape *part)
{
    Shape padded = x.shape, extra = x.shape, none = x.shape;
    for (int k = 0; k < x.shape.rank; k++) {
        padded.dims[k] = size_max(x.shape.dims[k], part->dims[k]);
        extra.dims[k] = size_sub(padded.dims[k], x.shape.dims[k]);
        none.dims[k] = size_const(m->cx, 0);
    }
    if (shape_equal(&extra, &none))
        return x;
    Tensor zero = mlir_full(m, x.dtype, &SCALAR_SHAPE, (Scalar){0}), nothing = mlir_shape(m, &none);
    if (is_static(&x.shape) && is_static(&padded))
        return mlir_full(m, x.dtype, &padded, (Scalar){0});
    return mlir_op(m, "dynamic_pad", TENSORS(x, zero, nothing, mlir_shape(m, &extra), nothing), "",
                   x.dtype, &padded);
}

static Tensor write_gather(Mlir *m, Tensor x, Access access, const Shape *shape)
{
    int batch_rank = access.starts.shape.rank - 1;
    x = padded_to_hold(m, x, &access.lengths);
    const char *layout =
        string_printf(m->cx,
                      "dimension_numbers = #stablehlo.gather<offset_dims = %s, "
                      "collapsed_slice_dims = %s, start_index_map = %s, index_vector_dim = %d>",
                      mlir_axes(m, axes_range(batch_rank, shape->rank)),
                      mlir_axes(m, access.dropped), mlir_axes(m, access.indexed), batch_rank);
    if (!is_static(&access.lengths))
        return mlir_generic_op(m, "dynamic_gather",
                               TENSORS(x, access.starts, mlir_shape(m, &access.lengths)), layout,
                               x.dtype, shape);
    return mlir_generic_op(m, "gather", TENSORS(x, access.starts),
                           string_printf(m->cx, "%s, slice_sizes = array<i64: %s>", layout,
                                         numbers(m, &access.lengths)),
                           x.dtype, shape);
}

static void write_return(Mlir *m, const char *keyword, Tensors x)
{
    mlir_line(m, "%s %s%s%s %s", keyword, mlir_names(m, x), x.count ? " : " : "", mlir_types(m, x),
              mlir_location(m));
}

static Tensor write_scatter(Mlir *m, Tensor x, Access access, Tensor parts, bool accumulate)
{
    int batch_rank = access.starts.shape.rank - 1;
    Tensors operands = TENSORS(x, access.starts, parts);
    Tensor result = mlir_new(m, x.dtype, &x.shape);
    Tensor old = mlir_new(m, x.dtype, &SCALAR_SHAPE), part = mlir_new(m, x.dtype, &SCALAR_SHAPE);
    mlir_line(m,
              "%s = \"stablehlo.scatter\"(%s) <{scatter_dimension_numbers = #stablehlo.scatter<"
              "update_window_dims = %s, inserted_window_dims = %s, "
              "scatter_dims_to_operand_dims = %s, index_vector_dim = %d>}> ({",
              result.name, mlir_names(m, operands),
              mlir_axes(m, axes_range(batch_rank, parts.shape.rank)), mlir_axes(m, access.dropped),
              mlir_axes(m, access.indexed), batch_rank);
    mlir_line(m, "^bb0(%s: %s, %s: %s):", old.name, mlir_type(m, old), part.name,
              mlir_type(m, part));
    mlir_open(m);
    write_return(m, "stablehlo.return",
                 TENSORS(accumulate ? mlir_elementwise(m, "add", TENSORS(old, part)) : part));
    mlir_close(m);
    mlir_line(m, "}) : (%s) -> %s %s", mlir_types(m, operands), mlir_type(m, result),
              mlir_location(m));
    return result;
}

/* The window's length along every axis of the array, or false if one is surely too long. */
static bool window_lengths(Mlir *m, const Window *window, const Shape *shape, Shape *lengths)
{
    lengths->rank = window->rank;
    for (int k = 0; k < window->rank; k++) {
        lengths->dims[k] = window->axes[k].step ? window->axes[k].length : size_const(m->cx, 1);
        if (size_proves_lt(shape->dims[k], lengths->dims[k]))
            return false;
    }
    return true;
}

static Tensor reshaped(Mlir *m, Tensor x, const Shape *shape)
{
    if (shape_equal(&x.shape, shape))
        return x;
    if (!is_static(shape) || !is_static(&x.shape))
        return mlir_op(m, "dynamic_reshape", TENSORS(x, mlir_shape(m, shape)), "", x.dtype, shape);
    if (shape_const_elements(shape) != shape_const_elements(&x.shape))
        return mlir_full(m, x.dtype, shape, (Scalar){0});
    return mlir_op(m, "reshape", TENSORS(x), "", x.dtype, shape);
}

static Tensors with_starts(Mlir *m, Tensors operands, const Window *window)
{
    for (int k = 0; k < window->rank; k++)
        vec_push(m->cx, &operands, mlir_size(m, window->axes[k].start));
    return operands;
}

static Tensor write_slice(Mlir *m, const Op *op, Tensor x)
{
    const Window *window = op->attributes.window;
    const Shape *shape = &op->results.at[0]->shape;
    Shape lengths;
    if (!window_lengths(m, window, &x.shape, &lengths))
        return zeros_like(m, op->results.at[0]);
    if (!is_static(&x.shape) || !is_static(&lengths))
        return write_gather(m, x, window_access(m, window), shape);
    const char *sizes = string_printf(m->cx, ", sizes = [%s]", numbers(m, &lengths));
    return reshaped(
        m,
        mlir_op(m, "dynamic_slice", with_starts(m, TENSORS(x), window), sizes, x.dtype, &lengths),
        shape);
}

static Tensor write_update(Mlir *m, const Op *op, Tensor x, Tensor part)
{
    const Window *window = op->attributes.window;
    Shape lengths;
    if (!window_lengths(m, window, &x.shape, &lengths))
        return x;
    if (!is_static(&x.shape) || !is_static(&lengths) || op->attributes.accumulate)
        return write_scatter(m, x, window_access(m, window), part, op->attributes.accumulate);
    return mlir_op(m, "dynamic_update_slice",
                   with_starts(m, TENSORS(x, reshaped(m, part, &lengths)), window), "", x.dtype,
                   &x.shape);
}

static Tensor write_iota(Mlir *m, const Attributes *a)
{
    if (!is_static(&a->shape))
        return mlir_op(m, "dynamic_iota", TENSORS(mlir_shape(m, &a->shape)),
                       string_printf(m->cx, ", dim = %d", a->axis), a->dtype, &a->shape);
    return mlir_generic_op(m, "iota", (Tensors){0},
                           string_printf(m->cx, "iota_dimension = %d : i64", a->axis), a->dtype,
                           &a->shape);
}

static Tensor write_array_op(Mlir *m, const Op *op, Tensors x)
{
    const Attributes *a = &op->attributes;
    const Shape *shape = &op->results.at[0]->shape;
    switch (op->kind) {
    case OP_CONST: return mlir_constant(m, a->dtype, shape, a->data);
    case OP_SIZE: return mlir_size(m, a->size);
    case OP_IOTA: return write_iota(m, a);
    case OP_BROADCAST: return mlir_broadcast(m, x.at[0], shape, a->axes);
    case OP_TRANSPOSE: return transposed(m, x.at[0], a->axes, shape);
    case OP_RESHAPE: return reshaped(m, x.at[0], shape);
    case OP_CAST_SHAPE: return mlir_cast(m, x.at[0], shape);
    case OP_SLICE: return write_slice(m, op, x.at[0]);
    case OP_UPDATE: return write_update(m, op, x.at[0], x.at[1]);
    case OP_CONCAT:
        return mlir_op(m, "concatenate", x, string_printf(m->cx, ", dim = %d", a->axis),
                       x.at[0].dtype, shape);
    case OP_GATHER:
        return write_gather(m, x.at[0], indexed_access(m, x.at[0], x.at + 1, x.count - 1), shape);
    case OP_SCATTER:
        return write_scatter(m, x.at[0], indexed_access(m, x.at[0], x.at + 2, x.count - 2), x.at[1],
                             a->accumulate);
    case OP_REDUCE: return write_reduce(m, op, x.at[0]);
    default: return write_contract(m, op, x);
    }
}

/* ---- Control ---- */

static Tensors new_tensors(Mlir *m, Values values)
{
    Tensors list = {0};
    FOR_EACH (value, values) {
        vec_push(m->cx, &list, mlir_new(m, value->dtype, &value->shape));
        mlir_bind(m, value, vec_last(list));
    }
    return list;
}

/* Gives the first tensors of `x` the types of `wanted`. */
static Tensors cast_all(Mlir *m, Tensors x, Tensors wanted)
{
    for (int i = 0; i < wanted.count && i < x.count; i++) {
        /* The wanted sizes may be out of scope here, and only their constants matter. */
        Shape shape = wanted.at[i].shape;
        for (int k = 0; k < shape.rank; k++)
            if (!size_is_const(shape.dims[k], NULL) && !size_is_const(x.at[i].shape.dims[k], NULL))
                shape.dims[k] = x.at[i].shape.dims[k];
        x.at[i] = mlir_cast(m, x.at[i], &shape);
    }
    return x;
}

static void write_if(Mlir *m, const Op *op)
{
    Tensors results = new_tensors(m, op->results);
    mlir_line(m, "%s = \"stablehlo.if\"(%s) ({", mlir_names(m, results),
              mlir_value(m, op->operands.at[0]).name);
    for (int k = 0; k < 2; k++) {
        if (k > 0)
            mlir_line(m, "}, {");
        mlir_open(m);
        write_return(m, "stablehlo.return", cast_all(m, write_ops(m, op->regions[k]), results));
        mlir_close(m);
    }
    mlir_line(m, "}) : (tensor<i1>) -> (%s) %s", mlir_types(m, results), mlir_location(m));
}

/* Carries the loop's own values, then for a `while` whether to go on, and last the counter. */
static void write_loop(Mlir *m, const Op *op)
{
    const Region *body = op->regions[0];
    bool is_while = op->kind == OP_WHILE;
    int carried = body->params.count - 1;
    Tensors params = new_tensors(m, loop_carried(op));
    Tensors results = new_tensors(m, values_slice(op->results, 0, carried));
    Tensors initial = cast_all(m, mlir_values(m, op->operands), params);
    if (is_while) {
        vec_push(m->cx, &params, mlir_new(m, DT_BOOL, &SCALAR_SHAPE));
        vec_push(m->cx, &results, mlir_new(m, DT_BOOL, &SCALAR_SHAPE));
    }
    Tensor counter = new_tensors(m, VALUES(body->params.at[0])).at[0];
    Tensor count = is_while ? counter : mlir_size(m, op->attributes.size);
    vec_push(m->cx, &params, counter);
    vec_push(m->cx, &results, mlir_new(m, DT_I64, &SCALAR_SHAPE));
    vec_push(m->cx, &initial, mlir_size(m, size_const(m->cx, 0)));
    if (is_while)
        mlir_bind(m, vec_last(op->results), vec_last(results));

    Text starts = {0};
    for (int i = 0; i < params.count; i++)
        text_printf(m->cx, &starts, "%s%s = %s", i ? ", " : "", params.at[i].name,
                    initial.at[i].name);
    mlir_line(m, "%s = stablehlo.while(%s) : %s", mlir_names(m, results), text_string(&starts),
              mlir_types(m, params));
    mlir_line(m, "cond {");
    mlir_open(m);
    write_return(m, "stablehlo.return",
                 TENSORS(is_while ? params.at[carried] : mlir_compare(m, "LT", counter, count)));
    mlir_close(m);
    mlir_line(m, "} do {");
    mlir_open(m);
    Tensors next = cast_all(m, write_ops(m, body), params);
    vec_push(m->cx, &next,
             mlir_elementwise(m, "add", TENSORS(counter, mlir_size(m, size_const(m->cx, 1)))));
    write_return(m, "stablehlo.return", next);
    mlir_close(m);
    mlir_line(m, "} %s", mlir_location(m));
}

/* Returns the yields. */
static Tensors write_ops(Mlir *m, const Region *region)
{
    const Origin *origin = m->origin;
    const char *op_name = m->op_name;
    FOR_EACH (op, region->ops) {
        m->origin = op->origin;
        m->op_name = op_info(op->kind)->name;
        if (op->regions[0])
            (op->kind == OP_IF ? write_if : write_loop)(m, op);
        else
            mlir_bind(m, op->results.at[0],
                      (op_is_elementwise(op->kind) ? write_elementwise : write_array_op)(
                          m, op, mlir_values(m, op->operands)));
    }
    m->origin = origin;
    m->op_name = op_name;
    return mlir_values(m, region->yields);
}

/* ---- Entries ---- */

/* A dimension of an argument that is slope * size + rest, for constants. */
typedef struct {
    const Value *argument;
    int axis;
    const Size *slope, *rest;
} SizeSource;

static bool find_source(Context *cx, Value *size, Values params, SizeSource *found)
{
    const Atom *symbol = size_as_atom(ir_size_of(cx, size));
    FOR_EACH (param, params) {
        for (int k = 0; k < param->shape.rank; k++) {
            *found = (SizeSource){.argument = param, .axis = k};
            if (size_split_linear(param->shape.dims[k], symbol, &found->slope, &found->rest) &&
                size_is_const(found->slope, NULL) && !size_is(found->slope, 0) &&
                size_is_const(found->rest, NULL))
                return true;
        }
    }
    return false;
}

/* An integer is read from an argument's shape if it can be, since refinement knows it there. */
static void read_size(Mlir *m, Value *size, Values params)
{
    SizeSource source;
    if (!find_source(m->cx, size, params, &source))
        return;
    Tensor x = mlir_op(m, "get_dimension_size", TENSORS(mlir_value(m, source.argument)),
                       string_printf(m->cx, ", dim = %d", source.axis), DT_I32, &SCALAR_SHAPE);
    x = mlir_op(m, "convert", TENSORS(x), "", DT_I64, &SCALAR_SHAPE);
    if (!size_is(source.rest, 0))
        x = mlir_elementwise(m, "subtract", TENSORS(x, mlir_size(m, source.rest)));
    if (!size_is(source.slope, 1))
        x = mlir_elementwise(m, "divide", TENSORS(x, mlir_size(m, source.slope)));
    mlir_bind(m, size, x);
}

static void add_argument(Mlir *m, Text *list, Value *param, const char *name)
{
    Tensor x = new_tensors(m, VALUES(param)).at[0];
    text_printf(m->cx, list, "%s%s: %s loc(%s)", list->length ? ", " : "", x.name, mlir_type(m, x),
                mlir_string(m->cx, name));
}

static void write_entry(Mlir *m, const Entry *entry, const char *name)
{
    const Function *function = stablehlo_legalize(m->cx, entry->function);
    const Region *body = function->body;
    int sizes = entry->size_names.count, result_count = entry->result_count;
    m->origin = function->origin;
    m->op_name = "entry";
    m->next_number = 0;

    Text params = {0};
    for (int i = 0; i < entry->params.count; i++) {
        add_argument(m, &params, body->params.at[sizes + i], entry->params.at[i].name);
        result_count += entry->params.at[i].is_updated;
    }
    for (int i = 0; i < sizes; i++)
        if (!find_source(m->cx, body->params.at[i], body->params, &(SizeSource){0}))
            add_argument(m, &params, body->params.at[i], entry->size_names.at[i]);
    Tensors declared = {0};
    FOR_EACH (yield, values_slice(body->yields, 0, result_count))
        vec_push(m->cx, &declared, (Tensor){NULL, yield->dtype, yield->shape});
    mlir_line(m, "func.func %s @%s(%s) -> (%s) {",
              string_equal(name, "main") ? "public" : "private", name, text_string(&params),
              mlir_types(m, declared));

    mlir_open(m);
    FOR_EACH (param, body->params)
        if (param->dtype == DT_I64 && param->shape.rank == 0)
            read_size(m, param, body->params);
    Tensors results = write_ops(m, body);
    results.count = result_count;
    write_return(m, "return", results);
    mlir_close(m);
    mlir_line(m, "} %s", mlir_location(m));
}

/* A program's only entry is "main", which is what tools run; they ignore the others, being private.
 * Of the forms of one entry, the last has its name, and the others a number too. */
static const char *symbol_of(Context *cx, const Program *program, int index)
{
    const char *name = program->entries.at[index]->name;
    int earlier = 0, later = 0;
    for (int i = 0; i < program->entries.count; i++) {
        earlier += i < index && string_equal(program->entries.at[i]->name, name);
        later += i > index && string_equal(program->entries.at[i]->name, name);
    }
    if (earlier + later + 1 == program->entries.count)
        name = "main";
    if (later)
        name = string_printf(cx, "%s.%d", name, earlier);
    return string_equal(name, "main") ? name : mlir_string(cx, name);
}

Listing dump_stablehlo(Context *cx, const Program *program)
{
    Listing listing = {0};
    Mlir m = {.cx = cx, .listing = &listing};
    mlir_line(&m, "module @%s {", mlir_string(cx, program->name));
    mlir_open(&m);
    for (int i = 0; i < program->entries.count; i++)
        write_entry(&m, program->entries.at[i], symbol_of(cx, program, i));
    mlir_close(&m);
    m.origin = NULL;
    mlir_line(&m, "}");
    return listing;
}
