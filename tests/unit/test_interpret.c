/* Scalars, the interpreter, the verifier and the printer. */
#include "ir/scalar.h"
#include "ir_testing.h"

#include <math.h>

static int64_t on_integers(OpKind kind, DType dtype, int64_t x, int64_t y)
{
    return scalar_apply(kind, dtype, (Scalar[]){{.i = x}, {.i = y}}).i;
}

static double on_floats(OpKind kind, double x, double y)
{
    return scalar_apply(kind, DT_F64, (Scalar[]){{.f = x}, {.f = y}}).f;
}

TEST(integers_wrap_floor_and_shift_as_in_numpy)
{
    assert_int_equal(on_integers(OP_ADD, DT_I8, 127, 1), -128);
    assert_int_equal(on_integers(OP_SUB, DT_U8, 0, 1), 255);
    assert_int_equal(on_integers(OP_FLOORDIV, DT_I64, -7, 2), -4);
    assert_int_equal(on_integers(OP_MOD, DT_I64, 7, -2), -1);
    assert_int_equal(on_integers(OP_MOD, DT_I64, 7, 0), 0);
    assert_int_equal(on_integers(OP_FLOORDIV, DT_I64, INT64_MIN, -1), INT64_MIN);
    assert_int_equal(on_integers(OP_SHR, DT_I32, -8, 40), -1);
    assert_int_equal(on_integers(OP_SHL, DT_I32, 1, -1), 0);
    assert_int_equal(on_integers(OP_LT, DT_U64, 1, -1), true);
    assert_int_equal(on_integers(OP_NOT, DT_BOOL, 1, 0), false);
}

TEST(strong_ops_absorb_only_what_meets_a_zero)
{
    assert_true(on_floats(OP_STRONG_MUL, 0, NAN) == 0);
    assert_true(on_floats(OP_STRONG_DIV, INFINITY, INFINITY) == 0);
    assert_true(isnan(on_floats(OP_STRONG_MUL, 1, NAN)));
    assert_true(isnan(on_floats(OP_MIN, 1, NAN)) && isnan(on_floats(OP_MAX, NAN, 1)));
}

TEST(conversions_saturate_and_round_once)
{
    assert_int_equal(scalar_convert((Scalar){.f = 1e30}, DT_F64, DT_I64).i, INT64_MAX);
    assert_int_equal(scalar_convert((Scalar){.f = -200}, DT_F64, DT_I8).i, -128);
    assert_int_equal(scalar_convert((Scalar){.f = -1}, DT_F64, DT_U8).i, 0);
    assert_int_equal(scalar_convert((Scalar){.f = NAN}, DT_F64, DT_I32).i, 0);
    Scalar above_a_tie = {.i = (1LL << 60) + (1LL << 36) + 1};
    assert_true(scalar_convert(above_a_tie, DT_I64, DT_F32).f == 0x1p60 + 0x1p37);
    assert_string_equal(scalar_string(cx, DT_F32, (Scalar){.f = 0.1F}), "0.1");
}

TEST(sums_are_pairwise)
{
    Builder b = ir_begin_function(cx, NULL);
    Value *tenths = ir_full(&b, DT_F32, &(Shape){1, {number(1 << 18)}}, 0.1);
    Array sum = run(finish(&b, VALUES(ir_reduce(&b, OP_ADD, tenths, AXES(0)))), NULL);
    assert_true(fabs(sum.data->f / (0.1F * (1 << 18)) - 1) < 1e-6);
}

/* Copying the array on each trip would pass the limit a hundred times over. */
TEST(updates_in_a_branch_in_a_loop_are_in_place)
{
    enum { LENGTH = 5000 };
    Builder b = ir_begin_function(cx, NULL);
    Shape shape = {1, {number(LENGTH)}};
    Value *x = ir_param(&b, DT_F64, &shape);
    Builder body = ir_begin_loop(&b, shape.dims[0]);
    Value *i = body.region->params.at[0], *carried = ir_param(&body, DT_F64, &shape);
    Value *is_late = ir_binary(&body, OP_LT, ir_int(&body, 1), i);
    Builder then = ir_begin(&body), otherwise = ir_begin(&body);
    Window here = window_at(cx, &shape, 0, ir_size_of(cx, i));
    Value *updated = ir_update(&then, carried, &here, element_at(&then, carried, i), true);
    Values next =
        ir_if(&body, is_late, ir_end(&then, VALUES(updated)), ir_end(&otherwise, VALUES(carried)));
    Function *f = finish(&b, ir_for(&b, shape.dims[0], VALUES(x), ir_end(&body, next)));

    Array argument = counting((Array){.rank = 1, .dims = {LENGTH}}), result;
    assert_true(ir_interpret(cx, f, &argument, &result, &(InterpretOptions){.work_limit = 100000}));
    assert_true(result.data[1].f == 2 && result.data[2].f == 6 && argument.data[2].f == 3);
}

static void record_fault(void *shown, FaultKind fault, const Origin *origin, const char *format,
                         const Array *arguments, int count)
{
    assert_true(fault == FAULT_VALUE && !origin && string_equal(format, "{}") && count == 1);
    *(double *)shown = arguments[0].data->f;
}

TEST(a_failed_check_shows_the_failing_element)
{
    Builder b = ir_begin_function(cx, NULL);
    Value *x = ir_param(&b, DT_F64, &(Shape){1, {number(5)}});
    ir_check(&b, ir_binary(&b, OP_LT, x, ir_full_like(&b, x, 3)), FAULT_VALUE, "{}", VALUES(x));
    double shown = 0;
    Array argument = counting((Array){.rank = 1, .dims = {5}});
    assert_false(ir_interpret(cx, finish(&b, NO_VALUES), &argument, NULL,
                              &(InterpretOptions){.fault = record_fault, .state = &shown}));
    assert_true(shown == 3);
}

TEST(the_verifier_finds_a_size_that_left_its_region)
{
    Builder b = ir_begin_function(cx, NULL), body = ir_begin_loop(&b, number(9));
    Shape leaked = {1, {ir_size_of(cx, body.region->params.at[0])}};
    Value *iota = ir_iota(&body, DT_I64, &leaked, 0);
    Values rows = ir_for(&b, number(9), NO_VALUES, ir_end(&body, VALUES(iota)));
    Function f = {.name = "f", .body = ir_end(&b, rows)};
    f.body->captures = NO_VALUES;
    assert_non_null(strstr(ir_find_flaw(cx, &f), "out of scope"));
}

TEST(the_verifier_finds_mixed_element_types)
{
    Builder b = ir_begin_function(cx, NULL);
    Value *x = ir_param(&b, DT_F32, &SCALAR_SHAPE), *y = ir_param(&b, DT_F64, &SCALAR_SHAPE);
    Function *f = ir_end_function(&b, "f", VALUES(ir_binary(&b, OP_ADD, x, y)));
    assert_non_null(strstr(ir_find_flaw(cx, f), "found f32 in place of f64"));
}

TEST(values_are_numbered_as_they_appear)
{
    Builder b = ir_begin_function(cx, NULL);
    Value *x = ir_param(&b, DT_F32, &(Shape){1, {ir_size_of(cx, ir_size_param(&b, "n"))}});
    assert_string_equal(
        ir_function_string(cx, finish(&b, VALUES(ir_reduce(&b, OP_MAX, x, AXES(0))))),
        "ENTRY @f(n: i64[], %0: f32[n]) {\n"
        "  %1 = f32[] reduce(%0), dimensions={0}, to_apply=max\n"
        "  yield(%1)\n"
        "}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CONTEXT(integers_wrap_floor_and_shift_as_in_numpy),
        WITH_CONTEXT(strong_ops_absorb_only_what_meets_a_zero),
        WITH_CONTEXT(conversions_saturate_and_round_once),
        WITH_CONTEXT(sums_are_pairwise),
        WITH_CONTEXT(updates_in_a_branch_in_a_loop_are_in_place),
        WITH_CONTEXT(a_failed_check_shows_the_failing_element),
        WITH_CONTEXT(the_verifier_finds_a_size_that_left_its_region),
        WITH_CONTEXT(the_verifier_finds_mixed_element_types),
        WITH_CONTEXT(values_are_numbered_as_they_appear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
