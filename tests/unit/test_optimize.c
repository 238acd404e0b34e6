/* Each function takes n, an f64[n, n] and an i64. Optimising it must give the wanted ops and the
 * same results, also with no trips. tests/test_optimizer.py has more, written in the language. */
#include "ir/loop.h"
#include "ir_testing.h"
#include "optimize/optimize.h"

typedef struct {
    Builder b;
    const Size *n;
    Value *matrix, *k;
} Subject;

static Subject begin(void)
{
    Subject s = {.b = ir_begin_function(cx, NULL)};
    s.n = ir_size_of(cx, ir_size_param(&s.b, "n"));
    s.matrix = ir_param(&s.b, DT_F64, &(Shape){2, {s.n, s.n}});
    s.k = ir_param(&s.b, DT_I64, &SCALAR_SHAPE);
    return s;
}

static const Region *optimized(Subject *s, Value *result)
{
    Function *before = finish(&s->b, VALUES(result));
    Function *after = optimize_function(cx, before, OPTIMIZE_FULL);
    for (int64_t n = 0; n < 5; n++) {
        Array arguments[] = {integer(n), counting((Array){.rank = 2, .dims = {n, n}}), integer(0)};
        assert_same_array(run(after, arguments), run(before, arguments));
    }
    return after->body;
}

static const Op *first_op(const Region *region, OpKind kind)
{
    FOR_EACH (op, region->ops)
        if (op->kind == kind)
            return op;
    return NULL;
}

static Value *sum_all(Builder *b, Value *x)
{
    return ir_reduce(b, OP_ADD, x, axes_range(0, x->shape.rank));
}

TEST(dead_and_unchanging_values_are_not_carried)
{
    Subject s = begin();
    Loop loop = loop_begin(&s.b, OP_FOR, s.n);
    Value *same = loop_carry(&loop, s.matrix, 0), *dead = loop_carry(&loop, s.matrix, 0);
    Value *live = loop_carry(&loop, s.matrix, 0);
    loop_next(&loop, dead, ir_binary(&loop.body, OP_MUL, dead, live));
    loop_next(&loop, live, ir_binary(&loop.body, OP_ADD, live, same));
    loop_end(&loop);
    const Region *body = optimized(&s, loop_final(&loop, live));
    assert_int_equal(first_op(body, OP_FOR)->operands.count, 1);
    assert_int_equal(count_ops(body, OP_MUL), 0);
}

TEST(a_checked_invariant_moves_under_a_guard)
{
    Subject s = begin();
    Loop loop = loop_begin(&s.b, OP_FOR, s.n);
    Builder *b = &loop.body;
    Value *total = loop_carry(&loop, ir_full(&s.b, DT_F64, &SCALAR_SHAPE, 1), 0);
    ir_check(b, ir_binary(b, OP_LT, s.k, ir_size(b, s.n)), FAULT_INDEX, "", NO_VALUES);
    loop_next(&loop, total, ir_binary(b, OP_MUL, total, sum_all(b, element_at(b, s.matrix, s.k))));
    loop_end(&loop);
    const Region *body = optimized(&s, loop_final(&loop, total));
    assert_int_equal(first_op(body, OP_FOR)->regions[0]->ops.count, 1);
    assert_non_null(first_op(first_op(body, OP_IF)->regions[0], OP_REDUCE));
}

TEST(products_in_a_map_become_one_product)
{
    Subject s = begin();
    Loop loop = loop_begin(&s.b, OP_MAP, s.n);
    Value *row = element_at(&loop.body, s.matrix, loop_counter(&loop));
    Value *image = ir_contract(&loop.body, s.matrix, AXES(0, 1), row, AXES(1), 1, false);
    Value *outer = ir_contract(&loop.body, image, AXES(0), row, AXES(1), 2, false);
    loop_sum(&loop, outer);
    loop_end(&loop);
    const Region *body = optimized(&s, loop_summed(&loop, outer));
    assert_int_equal(body->ops.count, 2);
    assert_int_equal(count_ops(body, OP_CONTRACT), 2);
}

TEST(a_late_read_comes_before_the_update)
{
    Subject s = begin();
    Window first_rows = window_whole(cx, &s.matrix->shape);
    first_rows.axes[0].length = size_min(s.n, number(1));
    Value *updated =
        ir_update(&s.b, s.matrix, &first_rows, ir_full(&s.b, DT_F64, &SCALAR_SHAPE, 0), false);
    Value *scaled = ir_binary(&s.b, OP_MUL, updated, sum_all(&s.b, s.matrix));
    const Region *body = optimized(&s, scaled);
    assert_true(first_op(body, OP_REDUCE)->results.at[0]->id <
                first_op(body, OP_UPDATE)->results.at[0]->id);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_CONTEXT(dead_and_unchanging_values_are_not_carried),
        WITH_CONTEXT(a_checked_invariant_moves_under_a_guard),
        WITH_CONTEXT(products_in_a_map_become_one_product),
        WITH_CONTEXT(a_late_read_comes_before_the_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
