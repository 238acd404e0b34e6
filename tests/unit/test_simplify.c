/* Random expressions and chains of views are built, and so simplified, beside a direct evaluation
 * of each step. */
#include "ir/scalar.h"
#include "ir_testing.h"

#include <math.h>
#include <stdlib.h>

static unsigned seed;

static int below(int limit)
{
    return rand_r(&seed) % limit;
}

/* ---- Expressions ---- */

typedef struct {
    Value *value;
    Scalar expected;
} Sample;

static Scalar awkward(DType dtype)
{
    static const double floats[] = {0, -0.0, 1, -1, 2, 0.25, 3, 0x1p-149, INFINITY, -INFINITY, NAN};
    static const int64_t integers[] = {0, 1, -1, 2, 3, 64, 1LL << 33, INT64_MAX, INT64_MIN};
    if (dtype_is_float(dtype))
        return (Scalar){.f = floats[below(COUNT_OF(floats))]};
    return scalar_convert((Scalar){.i = integers[below(COUNT_OF(integers))]}, DT_I64, dtype);
}

static Sample random_expression(Builder *b, const Sample *leaves, DType dtype, int depth)
{
    if (depth == 0 || below(6) == 0) {
        Scalar constant = awkward(dtype);
        return below(3) ? leaves[below(2)] : (Sample){ir_scalar(b, dtype, constant), constant};
    }
    OpKind kind;
    do
        kind = (OpKind)below(OP_LE + 1);
    while (!(op_info(kind)->accepts & 1 << dtype_kind(dtype)) || kind == OP_STRONG_MUL ||
           kind == OP_STRONG_DIV || kind == OP_COPYSIGN);
    Values operands = {0};
    Scalar scalars[3];
    for (int i = 0; i < op_info(kind)->arity; i++) {
        Sample operand = random_expression(b, leaves, dtype, depth - 1);
        vec_push(cx, &operands, operand.value);
        scalars[i] = operand.expected;
    }
    Value *value = ir_elementwise(b, kind, operands);
    return (Sample){ir_convert(b, value, dtype),
                    scalar_convert(scalar_apply(kind, dtype, scalars), value->dtype, dtype)};
}

TEST(identities_hold_for_awkward_inputs)
{
    static const DType dtypes[] = {DT_F32, DT_F64, DT_I64, DT_I64, DT_U8, DT_BOOL};
    for (unsigned trial = 0; trial < 6000; trial++) {
        seed = trial;
        DType dtype = dtypes[trial % COUNT_OF(dtypes)];
        Builder b = ir_begin_function(cx, NULL);
        Sample leaves[2];
        Array arguments[2];
        for (int i = 0; i < 2; i++) {
            leaves[i] = (Sample){ir_param(&b, dtype, &SCALAR_SHAPE), awkward(dtype)};
            arguments[i] = scalar_array(dtype, leaves[i].expected);
        }
        Sample sample = random_expression(&b, leaves, dtype, 3);
        Function *f = finish(&b, VALUES(sample.value));
        const char *wanted = scalar_string(cx, dtype, sample.expected);
        if (!string_equal(scalar_string(cx, dtype, *run(f, arguments).data), wanted))
            fail_msg("trial %u should give %s:\n%s", trial, wanted, ir_function_string(cx, f));
    }
}

TEST(comparisons_of_sizes_are_decided_unless_they_may_wrap)
{
    Builder b = ir_begin_function(cx, NULL);
    Value *n = ir_size_param(&b, "n"), *k = ir_param(&b, DT_I64, &SCALAR_SHAPE),
          *one = ir_int(&b, 1);
    Shape shape = {1, {ir_size_of(cx, n)}};
    assert_true(ir_is_splat(ir_binary(&b, OP_LT, n, ir_binary(&b, OP_ADD, n, one)), NULL));
    assert_true(ir_is_splat(ir_binary(&b, OP_LT, ir_iota(&b, DT_I64, &shape, 0), n), NULL));
    assert_false(ir_is_splat(ir_binary(&b, OP_LT, k, ir_binary(&b, OP_ADD, k, one)), NULL));
    Value *cube = ir_binary(&b, OP_MUL, n, ir_binary(&b, OP_MUL, n, n));
    assert_false(ir_is_splat(ir_binary(&b, OP_LT, cube, ir_int(&b, 0)), NULL));
}

TEST(large_splats_and_iotas_are_not_expanded)
{
    Builder b = ir_begin_function(cx, NULL);
    Shape large = {1, {number(100000)}}, small = {1, {number(3)}};
    Value *twos = ir_full(&b, DT_F64, &large, 2), *few = ir_iota(&b, DT_F64, &small, 0);
    assert_non_null(ir_defined_by(ir_binary(&b, OP_MUL, twos, twos), OP_BROADCAST));
    assert_non_null(ir_defined_by(ir_unary(&b, OP_SQRT, ir_iota(&b, DT_F64, &large, 0)), OP_SQRT));
    assert_non_null(ir_defined_by(ir_unary(&b, OP_SQRT, few), OP_CONST));
}

TEST(a_row_taken_before_an_update_is_not_read_again_after_it)
{
    Builder b = ir_begin_function(cx, NULL);
    Value *x = ir_param(&b, DT_F64, &(Shape){2, {number(100), number(100)}});
    Value *row = element_at(&b, x, ir_int(&b, 0));
    assert_ptr_equal(element_at(&b, row, ir_int(&b, 1))->op->operands.at[0], x);
    ir_update(&b, x, row->op->attributes.window, ir_full_like(&b, row, 0), false);
    assert_ptr_equal(element_at(&b, row, ir_int(&b, 2))->op->operands.at[0], row);
}

/* ---- Views ---- */

typedef struct {
    Value *value;
    Array expected;
} ArraySample;

static Shape shape_of(const Array *array)
{
    Shape shape = {.rank = array->rank};
    for (int k = 0; k < array->rank; k++)
        shape.dims[k] = number(array->dims[k]);
    return shape;
}

static Array room_for(const Value *value)
{
    Array array = {.rank = value->shape.rank};
    for (int k = 0; k < array.rank; k++)
        array.dims[k] = value->shape.dims[k]->constant;
    return counting(array);
}

static Window random_window(const Array *array, View *view)
{
    View whole = view_of(array);
    Window window = {.rank = array->rank};
    *view = (View){.data = array->data};
    for (int k = 0; k < array->rank; k++) {
        int dim = (int)array->dims[k], start = below(2) ? below(dim) : 0;
        int step = (int[]){0, 1, 1, 1, 2, -1}[below(6)];
        window.axes[k].start = number(start);
        view->data += start * whole.strides[k];
        if (!step)
            continue;
        int most = step > 0 ? (dim - start + step - 1) / step : start + 1;
        view->dims[view->rank] = below(2) ? most : 1 + below(most);
        window.axes[k].step = number(step);
        window.axes[k].length = number(view->dims[view->rank]);
        view->strides[view->rank++] = step * whole.strides[k];
    }
    return window;
}

static ArraySample random_broadcast(Builder *b, ArraySample x)
{
    Shape shape = x.value->shape;
    for (int k = 0; k < shape.rank; k++)
        if (size_is(shape.dims[k], 1))
            shape.dims[k] = number(1 + below(2));
    int added = below(shape.rank + 1);
    Axes axes = {0};
    for (int k = 0; k < shape.rank; k++)
        axes_push(&axes, k + (k >= added));
    shape = shape_insert(&shape, added, number(1 + below(3)));
    ArraySample y = {.value = ir_broadcast(b, x.value, &shape, axes)};
    y.expected = room_for(y.value);
    evaluate_broadcast(&y.expected, &x.expected, &axes);
    return y;
}

static ArraySample random_step(Builder *b, ArraySample x)
{
    int rank = x.expected.rank, choice = below(rank ? 7 : 1), axis = rank ? below(rank) : 0;
    if (choice == 0 && rank < 4)
        return random_broadcast(b, x);
    ArraySample y;
    View part, whole;
    Window window = random_window(&x.expected, &part);
    if (choice <= 2) {
        y.expected = room_for(y.value = ir_slice(b, x.value, &window));
        whole = view_of(&y.expected);
        view_write(&whole, &part, DT_F64, false);
    } else if (choice == 3) {
        Axes rotation = {0};
        for (int k = 0; k < rank; k++)
            axes_push(&rotation, (k + axis) % rank);
        y.expected = room_for(y.value = ir_transpose(b, x.value, rotation));
        evaluate_transpose(&y.expected, &x.expected, &rotation);
    } else if (choice == 4) {
        Shape merged = shape_remove(&x.value->shape, axis);
        merged = shape_insert(&merged, below(rank), x.value->shape.dims[axis]);
        y.expected = room_for(y.value = ir_reshape(b, x.value, &merged));
        y.expected.data = x.expected.data;
    } else if (choice == 5) {
        y.expected = room_for(y.value = ir_concat(b, VALUES(x.value, x.value), axis));
        evaluate_concat_part(&y.expected, &x.expected, axis, 0);
        evaluate_concat_part(&y.expected, &x.expected, axis, x.expected.dims[axis]);
    } else {
        Value *old = ir_slice(b, x.value, &window);
        y.value = ir_update(b, x.value, &window, ir_binary(b, OP_ADD, old, old), false);
        y.expected = x.expected;
        view_write(&part, &part, DT_F64, true);
    }
    return y;
}

TEST(views_compose)
{
    for (unsigned trial = 0; trial < 1500; trial++) {
        seed = trial;
        Array type = {.rank = 2, .dims = {1 + below(4), 1 + below(4)}}, argument = counting(type);
        Shape shape = shape_of(&type);
        Builder b = ir_begin_function(cx, NULL);
        ArraySample x = {ir_param(&b, DT_F64, &shape), counting(type)};
        for (int step = 0; step < 6; step++)
            x = random_step(&b, x);
        assert_same_array(run(finish(&b, VALUES(x.value)), &argument), x.expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CONTEXT(identities_hold_for_awkward_inputs),
        WITH_CONTEXT(comparisons_of_sizes_are_decided_unless_they_may_wrap),
        WITH_CONTEXT(large_splats_and_iotas_are_not_expanded),
        WITH_CONTEXT(a_row_taken_before_an_update_is_not_read_again_after_it),
        WITH_CONTEXT(views_compose),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
